import { appendFile, readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { CommandError } from '../errors.ts';
import type { Container } from './container.ts';
import { formatLogLine } from './logs.ts';

export interface InstanceInfo {
  app: string;
  index: number;
  state: 'starting' | 'running' | 'crashed';
  pid?: number;
  port?: number;
  crashes: number;
  logFile: string;
}

export interface InstanceOptions {
  app: string;
  index: number;
  logFile: string;
  launch(): Promise<Container>;
  onCrash(message: string): void;
}

const CRASH_LOOP_PAUSE_MS = 500;
/** A first start can fail by chance, when another program takes its port. */
const FIRST_START_TRIES = 2;
const LOG_LINES_SHOWN = 5;

/** One index of an app, restarted whenever it ends unasked. */
export class Instance {
  /** Settles when it first runs, or has shown that it cannot. It keeps trying either way. */
  readonly started: Promise<void>;
  readonly #options: InstanceOptions;
  #supervised?: Promise<void>;
  #container?: Container;
  #state: InstanceInfo['state'] = 'starting';
  #crashes = 0;
  #stopping = false;

  constructor(options: InstanceOptions) {
    this.#options = options;
    this.started = new Promise((resolve, reject) => {
      this.#supervised = this.#supervise(resolve, reject).then(resolve, reject);
    });
  }

  get info(): InstanceInfo {
    const { app, index, logFile } = this.#options;
    const { pid, port } = this.#container ?? {};
    return { app, index, state: this.#state, pid, port, crashes: this.#crashes, logFile };
  }

  get container(): Container | undefined {
    return this.#container;
  }

  async stop(graceMs?: number): Promise<void> {
    this.#stopping = true;
    await this.#container?.stop(graceMs);
    await this.#supervised;
  }

  async #supervise(onRunning: () => void, onFailed: (error: Error) => void): Promise<void> {
    const { app, index, logFile, launch, onCrash } = this.#options;
    while (!this.#stopping) {
      const container = await launch();
      if (this.#stopping) return container.stop(0);
      this.#container = container;
      this.#state = 'starting';
      const launchedAt = performance.now();
      if (await container.started) {
        this.#state = 'running';
        onRunning();
      }
      const message = `${app}/${index} ${await container.ended}.`;
      this.#container = undefined;
      if (this.#stopping) return;
      this.#state = 'crashed';
      if (++this.#crashes === FIRST_START_TRIES) onFailed(await startFailure(message, logFile));
      onCrash(`${message} Restarting it.`);
      const line = { level: 'error', time: new Date(), app, index, msg: message };
      // A full disk may be the very cause of the crash, and must not end the sandbox too.
      await appendFile(logFile, `${JSON.stringify(line)}\n`).catch(() => {});
      await sleep(Math.max(0, launchedAt + CRASH_LOOP_PAUSE_MS - performance.now()));
    }
  }
}

async function startFailure(message: string, logFile: string): Promise<CommandError> {
  const lines = (await readFile(logFile, 'utf8')).split('\n').filter(Boolean).slice(-LOG_LINES_SHOWN);
  return new CommandError([`${message} The end of ${logFile}:`, ...lines.map(formatLogLine)].join('\n  '));
}
