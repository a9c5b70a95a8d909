import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxShell } from '../../shared/platform/instance.ts';
import { Janitor } from '../../shared/platform/janitor.ts';
import { scrub } from '../../shared/platform/secrets.ts';
import { CommandError } from '../errors.ts';
import { invocationFromAnywhere, shellWord } from '../hints.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import { note } from '../terminal.ts';
import { configure } from './configure.ts';
import { openControl } from './control.ts';
import { logFolder } from './logs.ts';
import type { Panel } from './panel.ts';
import { freePort, LOOPBACK, takePort } from './ports.ts';
import { Router } from './router.ts';
import { Sandbox } from './sandbox.ts';
import type { SandboxInfo } from './state.ts';
import { chooseStore } from './store.ts';

export interface PublicOptions {
  apps: AppSpec[];
  folder: string;
  port?: number;
  mongodb?: string;
  settings?: string;
  dataOption: Panel['dataOption'];
  onReady(panel: Panel): void;
  /** Resolves when the sandbox should stop, which may be before it is ready. */
  until: Promise<unknown>;
}

/** Runs the sandbox that owns a data folder: its instances, their routes and the control channel. */
export async function runPublicSandbox(options: PublicOptions): Promise<void> {
  const { folder, mongodb, until } = options;
  const { token, tokenSource } = prepareFolder(folder);
  const shell: SandboxShell = {
    command: invocationFromAnywhere(),
    options: options.dataOption.map(shellWord).join(' '),
    token: tokenSource,
  };
  const apps = configure(options.apps, token, options.settings).map((app) =>
    app.name === 'web' ? { ...app, env: { ...app.env, SMELT_SANDBOX_SHELL: JSON.stringify(shell) } } : app,
  );
  const routes = new Map<string, number>();
  const urisOf = (app: string): string[] => (routes.has(app) ? [`${LOOPBACK}:${routes.get(app)}`] : []);
  const routers: Router[] = [];
  const route = (app: string): Router => {
    const router = new Router(
      () => sandbox.runningPorts(app),
      (port) => sandbox.adopterAt(app, port),
    );
    routers.push(router);
    return router;
  };
  const store = mongodb === undefined ? 'embedded' : scrub(mongodb);
  const info = (): SandboxInfo => ({ url: `http://${urisOf('web')[0]}`, store, instances: sandbox.instances });

  const credentials = await chooseStore(folder, mongodb, apps[0]);
  let markReady = (): void => {};
  const ready = new Promise<void>((resolve) => {
    markReady = resolve;
  });
  const closeControl = await openControl(folder, token, async (scale) => {
    await ready;
    if (scale) await sandbox.scale(scale.app, scale.instances);
    return info();
  });
  const janitor = new Janitor();
  const sandbox = new Sandbox({ apps, credentials, logFolder: logFolder(folder), janitor, urisOf, onCrash: note });
  try {
    // Web's port opens last, as the sign that all is ready. A port in use is found out first.
    routes.set('web', await takePort(options.port, freePort));
    for (const { name, routed } of apps) if (routed && name !== 'web') routes.set(name, await route(name).listen(0));
    if (await Promise.race([sandbox.start().then(() => false), until.then(() => true)])) return;
    const web = route('web');
    // Unless the user named the port, another will do if some program has taken it meanwhile.
    const open = (port: number): Promise<number> =>
      port === 0 ? web.listen(routes.get('web') ?? 0).catch(() => web.listen(0)) : web.listen(port);
    routes.set('web', await takePort(options.port, open));
    options.onReady({ ...info(), apps, folder, token, tokenSource, dataOption: options.dataOption });
    markReady();
    await until;
  } finally {
    closeControl();
    for (const router of routers) router.close();
    await sandbox.stop();
    await janitor.dismiss();
  }
}

/** A token that the sandbox makes is kept, so that browsers stay signed in through a restart. */
function prepareFolder(folder: string): Pick<Panel, 'token' | 'tokenSource'> {
  const file = join(folder, 'token');
  try {
    mkdirSync(logFolder(folder), { recursive: true, mode: 0o700 });
    const given = process.env.SMELT_TOKEN?.trim();
    if (given) return { token: given, tokenSource: '$SMELT_TOKEN' };
    const token = (existsSync(file) && readFileSync(file, 'utf8').trim()) || randomBytes(24).toString('hex');
    writeFileSync(file, token, { mode: 0o600 });
    chmodSync(file, 0o600);
    return { token, tokenSource: `$(cat ${shellWord(file)})` };
  } catch (error) {
    throw new CommandError(
      `Cannot use the data folder ${folder}: ${(error as Error).message}. Name another with --data.`,
    );
  }
}
