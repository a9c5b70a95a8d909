import { setTimeout as sleep } from 'node:timers/promises';
import type { Document } from 'mongodb';
import { heartbeats } from '../../shared/model/heartbeat.ts';
import { unfinished } from '../../shared/model/job.ts';
import { CLUSTER, rosters } from '../../shared/model/leader.ts';
import { openStore } from '../../shared/store/open.ts';
import type { Store } from '../../shared/store/store.ts';
import { MongoProxy } from './proxy.ts';
import { startSandbox, type TestSandbox } from './sandbox.ts';

const ANY_JOB_ID = /[0-9a-z]{9}-[0-9a-f]{8}/;
const POLL_MS = 100;

export interface Cost {
  /** Every request that names a job or whose reply does, such as `web/0 insert queue.events`, until all is tidied up. */
  requests: string[];
  /** The longest chain of them that web's last answer waited for. */
  inARow: number;
  /** Until web's last answer. */
  ms: number;
}

/** A sandbox on MongoDB, behind a proxy that counts what its jobs ask of the server. */
export class MeteredCluster {
  #requests: string[] = [];
  /** By instance, and by queue for its latest message. */
  readonly #clocks = new Map<string, number>();
  sandbox!: TestSandbox;

  /** `store` does not go through the proxy. */
  private constructor(
    readonly proxy: MongoProxy,
    readonly store: Store,
  ) {
    proxy.onRequest = (...request) => this.#note(...request);
  }

  static async start(uri: string): Promise<MeteredCluster> {
    const cluster = new MeteredCluster(await MongoProxy.open(uri), await openStore({ uri }, { queueBytes: 4096 }));
    cluster.sandbox = await startSandbox({ mongodb: cluster.proxy.uri });
    return cluster;
  }

  async stop(): Promise<void> {
    await this.sandbox.stop();
    await this.store.close();
    this.proxy.close();
  }

  /** Counts the words of `text` in one request, and returns the rows as JSON Lines. */
  async words(text: string): Promise<string> {
    const answer = await this.sandbox.api('/api/jobs?blueprint=words&format=jsonl', { method: 'POST', body: text });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.text();
  }

  /**
   * Chains are measured with a logical clock for each instance, so the machine's speed plays no part. A request is one
   * step after the replies that its instance has had, and a message is delivered at the step at which it was sent.
   */
  async costOf(work: () => Promise<unknown>): Promise<Cost> {
    await this.#untilTidy();
    this.#requests = [];
    this.#clocks.clear();
    const startedAt = performance.now();
    await work();
    const webClocks = [...this.#clocks].flatMap(([name, step]) => (name.startsWith('web/') ? step : []));
    const answered = { ms: performance.now() - startedAt, inARow: Math.max(...webClocks) };
    await this.#untilTidy();
    return { requests: [...this.#requests], ...answered };
  }

  /** Each time that the leader has thought a worker gone, in words. */
  async losses(): Promise<string[]> {
    const { workers = [] } = (await this.store.records.get(rosters, CLUSTER))?.value ?? {};
    return workers.flatMap(({ name, changes }) =>
      changes.filter(({ state }) => state === 'gone').map(({ cause }) => `${name}: ${cause}`),
    );
  }

  #note(command: Document, instance: string, request: Buffer): (reply: Buffer) => void {
    const clocks = this.#clocks;
    const advance = (name: string, to = 0): unknown => clocks.set(name, Math.max(clocks.get(name) ?? 0, to));
    const [verb] = Object.keys(command);
    const collection = verb === 'getMore' ? command.collection : command[verb];
    const step = (clocks.get(instance) ?? 0) + 1;
    if (verb === 'insert') advance(collection, step);
    return (reply) => {
      if (!ANY_JOB_ID.test(request.toString('latin1') + reply.toString('latin1'))) return;
      this.#requests.push(`${instance} ${verb} ${collection}`);
      advance(instance, verb === 'getMore' ? clocks.get(collection) : step);
    };
  }

  /** Waits until no job is marked as unfinished, and a new heartbeat from each worker shows that it holds no attempt. */
  async #untilTidy(): Promise<void> {
    const { records } = this.store;
    const firstBeats = new Map((await records.list(heartbeats)).map(({ id, value }) => [id, value.beat]));
    const isTidy = async (): Promise<boolean> =>
      (await records.list(unfinished)).length === 0 &&
      (await records.list(heartbeats)).every(
        ({ id, value }) => value.beat !== firstBeats.get(id) && !value.attempts?.length,
      );
    while (!(await isTidy())) await sleep(POLL_MS);
  }
}
