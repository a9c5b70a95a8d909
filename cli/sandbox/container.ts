import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { APP_NAMES } from '../../shared/platform/instance.ts';
import type { Janitor } from '../../shared/platform/janitor.ts';
import type { AppSpec } from '../manifest/manifest.ts';
import { instanceEnvironment, type Placement } from './environment.ts';
import { heldBytes, isHealthy } from './health.ts';

const START_PROBE_MS = 50;
const MEMORY_PROBE_MS = 500;
const EXIT_NOTICE_MS = 250;
const GRACE_MS = 10_000;

/** One start of an app's command, held to the manifest's health check and memory limit. */
export class Container {
  readonly port: number;
  /** Resolves to how it ended, in words. */
  readonly ended: Promise<string>;
  /** Resolves to whether it passed its first health check. */
  readonly started: Promise<boolean>;
  readonly #app: AppSpec;
  readonly #child: ChildProcess;
  readonly #alive = new AbortController();
  #killedFor?: string;
  #isStopping = false;

  constructor(app: AppSpec, placement: Placement, logFile: string, janitor: Janitor) {
    this.#app = app;
    this.port = placement.port;
    const log = openSync(logFile, 'a', 0o600);
    // In a group of its own, so that Ctrl-C reaches only the sandbox, and a kill reaches all that the command started.
    this.#child = spawn('bash', ['-c', app.command], {
      cwd: app.path,
      env: instanceEnvironment(app, placement),
      detached: true,
      stdio: ['ignore', log, log, 'ipc'],
    });
    closeSync(log);
    this.ended = this.#watchExit(janitor);
    this.started = this.#start().catch(() => false);
    // The watches end by rejecting, when the process does.
    this.#watchMemory().catch(() => {});
    this.#watchHealth().catch(() => {});
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Smelt's own apps use the channel to their sandbox. Any other is treated just as Cloud Foundry treats it. */
  get hasChannel(): boolean {
    const { name, command } = this.#app;
    return APP_NAMES.some((own) => own === name) && command.includes('main.js');
  }

  adopt(socket: Socket, read: Buffer): void {
    // Node holds on to a socket until the child has it, and would never close one that a dead child did not take.
    addAbortSignal(this.#alive.signal, socket);
    this.#child.send(read.toString('base64'), socket, { keepOpen: true }, () => socket.destroy());
  }

  /** Lets this process exit while the container runs, until `stop` is called. */
  unref(): void {
    if (this.#isStopping) return;
    this.#child.unref();
    this.#child.channel?.unref();
  }

  /** As Cloud Foundry does: SIGTERM to the root process, and SIGKILL to everything once it has had its time. */
  async stop(graceMs = GRACE_MS): Promise<void> {
    this.#isStopping = true;
    this.#child.ref();
    this.#child.kill('SIGTERM');
    const deadline = setTimeout(() => this.#kill('did not stop in time'), graceMs);
    await this.ended;
    clearTimeout(deadline);
  }

  async #watchExit(janitor: Janitor): Promise<string> {
    const { pid } = this;
    if (pid) janitor.watch(pid);
    const how = await once(this.#child, 'exit').then(
      ([status, signal]) => this.#killedFor ?? (signal ? `was killed by ${signal}` : `exited with status ${status}`),
      (error: Error) => `could not be started in ${this.#app.path} (${error.message})`,
    );
    this.#kill(how);
    this.#alive.abort();
    if (pid) janitor.forget(pid);
    return how;
  }

  async #start(): Promise<boolean> {
    const { health } = this.#app;
    const { signal } = this.#alive;
    const late = setTimeout(() => this.#kill(`was not healthy within ${health.startMs / 1000} s`), health.startMs);
    try {
      // Smelt's own apps say when they have joined the cluster, which no health check can see.
      if (this.hasChannel) await once(this.#child, 'message', { signal });
      while (!(await isHealthy(health, this.port))) await sleep(START_PROBE_MS, undefined, { signal });
      return !signal.aborted;
    } finally {
      clearTimeout(late);
    }
  }

  async #watchHealth(): Promise<void> {
    const { health } = this.#app;
    await this.started;
    do await sleep(health.intervalMs, undefined, { signal: this.#alive.signal, ref: false });
    while (await isHealthy(health, this.port));
    // A probe also fails on a process that has just died of something else, and that cause is the one to report.
    await sleep(EXIT_NOTICE_MS, undefined, { signal: this.#alive.signal });
    this.#kill('failed its health check');
  }

  async #watchMemory(): Promise<void> {
    const { memoryMb } = this.#app;
    do await sleep(MEMORY_PROBE_MS, undefined, { signal: this.#alive.signal, ref: false });
    while ((await heldBytes(this.pid ?? 0)) <= memoryMb * 2 ** 20);
    this.#kill(`passed its memory limit of ${memoryMb}M and was killed (out of memory)`);
  }

  #kill(cause: string): void {
    if (!this.pid || this.#alive.signal.aborted) return;
    this.#killedFor ??= cause;
    try {
      process.kill(-this.pid, 'SIGKILL');
    } catch {
      // Nothing is left of the group.
    }
  }
}
