// Starts a built app as Cloud Foundry's documentation says that it does: by the manifest's command, with its variables.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { freePort } from '../../cli/sandbox/ports.ts';
import { ROOT } from './sandbox.ts';

export function manifestApp(name: string) {
  const { applications } = parse(readFileSync(join(ROOT, 'manifest.yml'), 'utf8'));
  return applications.find((each: { path: string }) => each.path === `dist/apps/${name}`);
}

export interface InstanceOptions {
  /** The folder that holds the built app. */
  home: string;
  nodeFolder: string;
  mongodb: string;
  /** The credentials of further services, by name. */
  connections?: Record<string, object>;
  uris?: string[];
  env?: Record<string, string>;
  /** Gets the process as soon as it exists, so that it can be ended even if it never starts. */
  onSpawn(child: ChildProcess): void;
}

/** Resolves once the instance says that it has started. */
export async function startInstance(name: string, index: number, options: InstanceOptions) {
  const { home, nodeFolder, mongodb, connections, uris = [], env, onSpawn } = options;
  const app = manifestApp(name);
  const services = Object.entries({ [app.services[0]]: { uri: mongodb }, ...connections });
  const port = await freePort();
  const child = spawn('bash', ['-c', app.command], {
    cwd: home,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      PATH: `${nodeFolder}:/usr/bin:/bin`,
      HOME: home,
      NODE_ENV: 'production',
      PORT: `${port}`,
      VCAP_APP_HOST: '127.0.0.1',
      MEMORY_LIMIT: '256m',
      CF_INSTANCE_INDEX: `${index}`,
      VCAP_APPLICATION: JSON.stringify({ application_name: app.name, application_uris: uris, limits: { mem: 256 } }),
      VCAP_SERVICES: JSON.stringify({
        'user-provided': services.map(([name, credentials]) => ({ name, credentials })),
      }),
      ...app.env,
      ...env,
    },
  });
  onSpawn(child);
  const instance = { child, port, log: '', exited: once(child, 'close').then(([status]) => status) };
  await new Promise<void>((started, failed) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        instance.log += text;
        if (instance.log.includes('"Started"')) started();
      });
    }
    instance.exited.then(() => failed(new Error(`${name}/${index} did not start:\n${instance.log}`)));
  });
  return instance;
}
