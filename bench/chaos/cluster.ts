import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api, jobPath } from '../../cli/client/api.ts';
import type { Status } from '../../shared/jobs/status.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import type { Binding } from '../../shared/platform/binding.ts';
import { startSandbox, type TestSandbox } from '../../test/support/sandbox.ts';

/** A sandbox with two reducers, which can be restarted on the same store while `api` carries on. */
export class Cluster {
  readonly #token = randomUUID();
  readonly api = new Api({ token: this.#token, known: true, locate: async () => this.sandbox.url });
  /** The sandbox lists a process as running until it has noticed its death. */
  readonly #killed = new Set<number | undefined>();
  sandbox!: TestSandbox;

  constructor(
    readonly data: string,
    private readonly mongodb: string | undefined,
    /** Every other setting has its default. */
    readonly queueBytes: number,
    /** The URI of a database for jobs to read and write. */
    readonly collections: string,
    /** The endpoint of an S3 server for the same. */
    readonly s3: string,
  ) {}

  get binding(): Binding {
    return this.mongodb ? { uri: this.mongodb } : { embedded: join(this.data, 'store') };
  }

  async start(): Promise<void> {
    const env = { SMELT_TOKEN: this.#token, SMELT_QUEUE_BYTES: String(this.queueBytes) };
    this.sandbox = await startSandbox({ data: this.data, mongodb: this.mongodb, env });
    await this.sandbox.scale('reducer', 2);
  }

  status(): Promise<Status> {
    return this.api.json('GET', '/status');
  }

  job(id: string): Promise<JobView> {
    return this.api.json('GET', jobPath(id));
  }

  /** The running instances' process ids, by names such as `mapper/2`. */
  async pids(): Promise<Map<string, number>> {
    const running = (await this.sandbox.instances()).filter(
      ({ state, pid }) => state === 'running' && !this.#killed.has(pid),
    );
    return new Map(running.map(({ app, index, pid }) => [`${app}/${index}`, pid as number]));
  }

  kill(pid: number): void {
    this.#killed.add(pid);
    process.kill(pid, 'SIGKILL');
  }

  /** The log lines of instances that ended for any reason but a fault. */
  crashes(): string[] {
    const folder = join(this.data, 'logs');
    return readdirSync(folder)
      .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n'))
      .filter((line) => /"level":"fatal"|"msg":"\w+\/\d+ (?!.*SIGKILL)/.test(line));
  }
}
