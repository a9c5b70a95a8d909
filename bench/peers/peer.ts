import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Runner } from '../race.ts';

export interface Launch {
  command: string[];
  env?: NodeJS.ProcessEnv;
}

/**
 * Another system, in a process of its own that stays warm. It prints its name and version when it is ready. Then it
 * takes a JSON request a line, and answers each with a line once the rows are written. On an error it ends.
 */
export class Peer {
  /** Known once it has started. */
  version?: string;
  #child?: ChildProcessWithoutNullStreams;
  #answers?: AsyncIterator<string>;
  #complaints = '';
  #absence?: Promise<string | undefined>;

  /** `install` throws if the peer cannot be had. */
  constructor(
    readonly name: string,
    readonly install: () => Launch,
  ) {}

  /** Why it cannot run here, if it cannot. */
  absence(): Promise<string | undefined> {
    this.#absence ??= this.#start().then(
      () => undefined,
      (error: Error) => error.message,
    );
    return this.#absence;
  }

  async ask(request: object): Promise<void> {
    await this.#start();
    this.#child?.stdin.write(`${JSON.stringify(request)}\n`);
    await this.#answer();
  }

  runner(form: string | undefined, request: (input: string, output: string) => object): Runner {
    return {
      name: this.name,
      form,
      absence: () => this.absence(),
      run: (input, output) => this.ask(request(input, output)),
    };
  }

  /** The same, from a new process each time. Its shutdown is not timed. */
  coldRunner(...form: Parameters<Peer['runner']>): Runner {
    const cold = new Peer(`cold ${this.name.replace('warm ', '')}`, this.install);
    return { ...cold.runner(...form), absence: () => this.absence(), after: () => cold.stop() };
  }

  async stop(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.stdin.end();
    await once(child, 'close');
  }

  async #start(): Promise<void> {
    if (this.#child) return;
    const { command, env } = this.install();
    this.#child = spawn(command[0], command.slice(1), { env: { ...process.env, ...env } });
    this.#child.stderr.setEncoding('utf8').on('data', (text) => {
      this.#complaints = (this.#complaints + text).slice(-1000);
    });
    this.#answers = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
    this.version = await this.#answer();
  }

  async #answer(): Promise<string> {
    const answer = await this.#answers?.next();
    if (answer && !answer.done) return answer.value;
    await this.stop();
    throw new Error(`${this.name} ended: ${this.#complaints.trim()}`);
  }
}
