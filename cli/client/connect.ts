import { CommandError, UsageError } from '../errors.ts';
import { hint } from '../hints.ts';
import { LOOPBACK } from '../sandbox/ports.ts';
import { dataFolder, findSandbox, type SandboxInfo } from '../sandbox/state.ts';
import { Api, LOCAL_HOST } from './api.ts';

export interface Where {
  target?: string;
  /** The target's token, if it is not in `SMELT_TOKEN`. */
  token?: string;
  data?: string;
}

/** A command line that reaches the same cluster when it is pasted into the same shell. */
export function hintAt({ target, data }: Where, ...words: string[]): string {
  const [option, value, inherited] = target
    ? ['--target', target, process.env.SMELT_TARGET]
    : ['--data', data, process.env.SMELT_DATA];
  return hint(...words, ...(value && value !== inherited ? [option, value] : []));
}

const noSandbox = ({ data }: Where): CommandError =>
  new CommandError(`No sandbox is up. Name a deployment with --target, or start one: ${hintAt({ data }, 'up')}`);

/** The target, or else the sandbox that owns the data folder. */
export async function connect(where: Where): Promise<Api> {
  const api = await tryConnect(where);
  if (!api) throw noSandbox(where);
  return api;
}

export async function tryConnect(where: Where, suits?: (sandbox: SandboxInfo) => boolean): Promise<Api | undefined> {
  if (where.target) return connectTarget(where.target, where.token);
  const folder = dataFolder(where.data);
  let found = await findSandbox(folder);
  if (!found || suits?.(found) === false) return undefined;
  let turn = process.pid;
  // Straight to an instance, which spares the router a copy of every byte.
  const locate = async (): Promise<string> => {
    const sandbox = found ?? (await findSandbox(folder));
    found = undefined;
    if (!sandbox)
      throw new CommandError(`The sandbox has stopped. Its jobs go on once it is up: ${hintAt(where, 'up')}`);
    const web = sandbox.instances.filter(({ app }) => app === 'web');
    if (web.length === 0)
      throw new CommandError(`Web has no instance. Run: ${hintAt(where, 'scale', 'web', '-i', '1')}`);
    const running = web.filter(({ state }) => state === 'running');
    return running.length > 0 ? `http://${LOOPBACK}:${running[turn++ % running.length].port}` : sandbox.url;
  };
  return new Api({ token: found.token, locate, known: true });
}

function connectTarget(target: string, given = process.env.SMELT_TOKEN): Api {
  // cf prints routes with no scheme.
  const scheme = LOCAL_HOST.test(target) ? 'http' : 'https';
  const written = target.includes('://') ? target : `${scheme}://${target}`;
  if (!/^https?:/i.test(written) || !URL.canParse(written)) {
    throw new UsageError('The target must be the address of the web app, such as https://smelt.example.com.');
  }
  const token = given?.trim();
  if (!token)
    throw new UsageError("A target needs its token. Set SMELT_TOKEN to the one that the deployment's web app has.");
  const { origin, pathname } = new URL(written);
  return new Api({ token, locate: async () => origin + pathname.replace(/\/+$/, ''), known: false });
}
