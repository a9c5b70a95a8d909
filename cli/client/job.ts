import { PassThrough } from 'node:stream';
import { parseExactJson } from '../../shared/formats/json/parse.ts';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { countersOf } from '../../shared/model/counters.ts';
import type { Key, Row, Value } from '../../shared/model/data.ts';
import { type Api, jobPath } from './api.ts';
import { download } from './download.ts';
import { JobError, views } from './outcome.ts';

export interface WaitOptions {
  /** Stops the waiting. The job goes on. */
  signal?: AbortSignal;
}

export interface RowOptions extends WaitOptions {
  /** Needed when the blueprint has several results. */
  result?: string;
  /** Only the first so many rows. */
  top?: number;
}

/** One result of a job, to give to another job as its input. */
export class JobResult {
  constructor(
    readonly job: string,
    readonly name: string,
  ) {}
}

/** A job on the cluster, whose rows have the key type `K` and the value type `V`. */
export class Job<K = Key, V = Value> {
  readonly #api: Api;
  /** A job that has ended never changes, so it is not asked for again. */
  #ended?: JobView;

  constructor(
    api: Api,
    readonly id: string,
  ) {
    this.#api = api;
  }

  /** The job as it stands now. */
  view(): Promise<JobView> {
    return this.#api.json('GET', jobPath(this.id));
  }

  /** Yields the job about once a second, and a last time as soon as it has ended, in whatever state, or has paused. */
  async *progress({ signal }: WaitOptions = {}): AsyncGenerator<JobView> {
    for await (const view of this.#ended ? [this.#ended] : views(this.#api, this.id, signal)) {
      if (hasEnded(view.state)) this.#ended = view;
      yield view;
    }
  }

  /** Resolves once the job is done. Rejects with `JobError` if it fails, pauses or is cancelled. */
  async wait(options?: WaitOptions): Promise<JobView> {
    let last: JobView | undefined;
    for await (last of this.progress(options)) if (last.state === 'done') return last;
    throw new JobError(last as JobView);
  }

  /** Waits for the job, and gives its counters: by name, or by `step.name` if the blueprint has several steps. */
  async counters(options?: WaitOptions): Promise<Record<string, number>> {
    return countersOf((await this.wait(options)).progress?.steps ?? {});
  }

  /** Waits for the job, and yields its rows in order. They are downloaded only as fast as they are taken. */
  async *rows(options?: RowOptions): AsyncGenerator<Row<K, V>> {
    for await (const rows of this.#rowLists(options, true)) yield* rows;
  }

  /** Yields the result's rows, as many at a time as have come. */
  async *#rowLists({ signal, ...request }: RowOptions = {}, isPaced = false): AsyncGenerator<Row<K, V>[]> {
    await this.wait({ signal });
    const left = new AbortController();
    const text = new PassThrough({ encoding: 'utf8' });
    const write = (bytes: Buffer): Promise<unknown> => new Promise((taken) => text.write(bytes, taken));
    const unwanted = AbortSignal.any(signal ? [signal, left.signal] : [left.signal]);
    download(this.#api, this.id, { ...request, format: 'jsonl', isPaced }, write, unwanted).then(
      () => text.end(),
      (error) => text.destroy(error),
    );
    try {
      let unfinished = '';
      for await (const piece of text as AsyncIterable<string>) {
        const lines = piece.split('\n');
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? '';
        yield parseExactJson(`[${lines.join()}]`) as Row<K, V>[];
      }
    } finally {
      left.abort();
    }
  }

  /** Waits for the job, and gives all its rows at once. */
  async collect(options?: RowOptions): Promise<Row<K, V>[]> {
    const lists: Row<K, V>[][] = [];
    for await (const rows of this.#rowLists(options)) lists.push(rows);
    return lists.flat();
  }

  /** Names one of several results as another job's input. A job with one result is an input as it is. */
  result(name: string): JobResult {
    return new JobResult(this.id, name);
  }

  /** Ends the job, unless it has ended. */
  async cancel(): Promise<void> {
    await this.#api.json('POST', jobPath(this.id, '/cancel'));
  }

  /** Cancels the job, and removes it with its input and results. */
  async delete(): Promise<void> {
    await this.#api.json('DELETE', jobPath(this.id));
  }
}
