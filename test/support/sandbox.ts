import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { askSandbox, findSandbox } from '../../cli/sandbox/state.ts';
import { defaultStoreKind } from './default-store.ts';
import { newMongoUri } from './mongod.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface CliOptions {
  /** Standard input. `null` leaves it open. */
  input?: string | Uint8Array | null;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** A built checkout whose command to run, in place of this one. */
  checkout?: string;
}

export interface CliResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface RunningCli {
  child: ChildProcessWithoutNullStreams;
  /** What it has written so far. */
  output: { stdout: string; stderr: string };
  ended: Promise<CliResult>;
}

export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'smelt-test-'));

/**
 * Starts the built command. It sees none of the developer's own Smelt variables, nor their sandbox. Nor does it get their extra
 * certificates, which it never needs, and which Node takes tens of milliseconds to parse at the start of each process.
 */
export function startCli(
  args: string[],
  { input = '', cwd = ROOT, env, checkout = ROOT }: CliOptions = {},
): RunningCli {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(SMELT_|npm_|NODE_EXTRA_CA_CERTS$)/.test(name));
  const child = spawn(process.execPath, [join(checkout, 'dist/cli/smelt.js'), ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), SMELT_DATA: join(tmpdir(), `smelt-test-none-${process.pid}`), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  return { child, output, ended: once(child, 'close').then(([status]) => ({ status, ...output })) };
}

export const runCli = (args: string[], options?: CliOptions) => startCli(args, options).ended;

export interface SandboxOptions extends Pick<CliOptions, 'checkout'> {
  /** A MongoDB URI. Without it, the default store: the embedded one, except in test/mongodb. */
  mongodb?: string;
  /** Such as `{ SMELT_HEARTBEAT: '200ms' }`. */
  env?: NodeJS.ProcessEnv;
  /** A data folder to use and leave in place. Without it, a fresh one that `stop` removes. */
  data?: string;
  /** More arguments for `smelt up`. */
  args?: string[];
}

export type TestSandbox = Awaited<ReturnType<typeof startSandbox>>;

/** A real `smelt up` on a free port. It runs what is in dist/. */
export async function startSandbox({ mongodb, env, data: kept, args = [], checkout }: SandboxOptions = {}) {
  const data = kept ?? scratchFolder();
  if (!mongodb && defaultStoreKind() === 'mongodb') mongodb = await newMongoUri();
  const store = mongodb ? ['--mongodb', mongodb] : [];
  const up = startCli(['up', '--port', '0', '--data', data, ...store, ...args], { env, checkout });
  await new Promise<void>((resolve, reject) => {
    up.child.stdout.on('data', () => up.output.stdout.includes('to stop') && resolve());
    up.ended.then(({ stderr }) => reject(new Error(`The sandbox did not start:\n${stderr}`)));
  });
  const state = await findSandbox(data);
  if (!state) throw new Error('The sandbox started, but does not answer.');

  const instances = async (app?: string) =>
    ((await askSandbox(state))?.instances ?? []).filter((instance) => !app || instance.app === app);
  const start = (args: string[], options?: CliOptions) =>
    startCli(args, { ...options, checkout, env: { SMELT_DATA: data, ...options?.env } });
  return {
    url: state.url,
    token: state.token,
    data,
    mongodb,
    /** The `smelt up` process. */
    up,
    instances,
    /** Starts a command against this sandbox. */
    start,
    /** Runs a command against this sandbox, to its end. */
    cli: (args: string[], options?: CliOptions) => start(args, options).ended,
    /** `fetch` through the router, with the token. */
    api(path: string, init: RequestInit = {}) {
      const headers = new Headers(init.headers);
      headers.set('authorization', `Bearer ${state.token}`);
      return fetch(`${state.url}${path}`, { ...init, headers });
    },
    /** Resolves once the new instances have joined, or the surplus ones have ended. */
    async scale(app: string, count: number) {
      await askSandbox(state, { app, instances: count });
    },
    /** Signals one instance and returns its pid. The sandbox restarts one that dies. */
    async kill(app: string, index = 0, signal: NodeJS.Signals = 'SIGKILL') {
      const pid = (await instances(app))[index]?.pid;
      if (!pid) throw new Error(`${app}/${index} is not running.`);
      process.kill(pid, signal);
      return pid;
    },
    async stop(signal: NodeJS.Signals = 'SIGTERM') {
      up.child.kill(signal);
      const result = await up.ended;
      if (!kept) rmSync(data, { recursive: true, force: true, maxRetries: 5 });
      return result;
    },
  };
}
