// What a `map` emits cannot be traced to a key, since it may hold rows back until the next group or its `teardown`. But a task
// may start at any key. So an open stream runs such a stage as if each small *partition* of its keys were a task, and lists
// the partitions beside the result. An update then runs only those that its batch touches.
import { ByteWriter } from '../../columns/bytes.ts';
import { keyEnd, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { writeValue } from '../../columns/value-codec.ts';
import { bytesOf, rowsIn, runsOf } from '../../model/planner-state.ts';
import { type Counts, countOf, countsLess } from '../../model/task-stats.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { Bound, PAST_ALL_KEYS } from '../../shuffle/run-cursor.ts';
import { planOf } from '../plan.ts';
import { partitionsSink, type Update, updateOf } from '../updates.ts';
import type { StageRunner } from './stage-runner.ts';

/** The value of a row in the list of partitions. Its key is the partition's first. */
export type Partition = [inputRows: number, resultRows: number, counts: Counts];

/** Each update reads the whole list, so a large state has larger partitions. */
const PARTITION = { leastBytes: 16 << 10, most: 4096 };
/** The calls of a concurrent `map` all end with their partition, which therefore has this many rows for each. */
const ROWS_PER_CALL = 16;

/** Sends a sorted sink's rows through a stage, a partition at a time. */
export class Partitioner {
  /** How many rows of the sink a partition should have. */
  size: number;
  /** How many partitions it has listed, and how many rows they have given to the result. */
  readonly listed = { partitions: 0, rows: 0 };
  private current: { key: StoredKey; firstRow: number; earliestEndMs: number; end?: Bound } | undefined;
  private counted: Counts = [];

  /** Gives one if the stage's result is kept in partitions. A scanner gathers too much to be started so often. */
  static of(stageRunner: StageRunner, stage: number, merger: Merger, sendNext: () => void): Partitioner | undefined {
    const { job, state, steps } = stageRunner.taskContext;
    const update = state.round?.before && !state.round.closes ? updateOf(planOf(job), stage) : undefined;
    if (!update?.isPartitioned || stageRunner.stage.steps.some((step) => steps[step].scan)) return undefined;
    return new Partitioner(stageRunner, update, merger, sendNext);
  }

  /** `sendNext` sends on the merger's next row, or several of one key. */
  constructor(
    private readonly stageRunner: StageRunner,
    private readonly update: Update,
    private readonly merger: Merger,
    private readonly sendNext: () => void,
  ) {
    const { job, state, steps } = stageRunner.taskContext;
    const runs = runsOf(state, update.sink);
    const leastBytes = Math.min(PARTITION.leastBytes, job.chunkSize ?? PARTITION.leastBytes);
    const calls = Math.max(...stageRunner.stage.steps.map((step) => steps[step].concurrency ?? 1));
    const share = Math.max(leastBytes / (bytesOf(runs) || 1), 1 / PARTITION.most);
    this.size = Math.max(1, Math.ceil(rowsIn(runs) * share), (calls - 1) * ROWS_PER_CALL);
  }

  /** Sends on rows while there are any, and ends a partition at the first new key after it has `size` rows. */
  async send(hasRow: () => boolean, size = this.size): Promise<void> {
    const { merger, stageRunner } = this;
    while (hasRow()) {
      if (this.current?.end && !merger.top.isBefore(this.current.end)) await this.end();
      this.current ??= await this.begin();
      const { current } = this;
      if (!current.end && merger.passed - current.firstRow + 1 >= size && performance.now() >= current.earliestEndMs)
        current.end = new Bound(this.key().written().toString('hex') + PAST_ALL_KEYS);
      this.sendNext();
      if (stageRunner.task.pending.length > 0) await stageRunner.task.settle();
    }
  }

  /** Ends the current partition, if one has begun, and lists it. */
  async end(): Promise<void> {
    const { current, stageRunner, update } = this;
    if (!current) return;
    this.current = undefined;
    await stageRunner.stopSteps();
    const counted = stageRunner.task.counted();
    const counts = countsLess(counted, this.counted);
    this.counted = counted;
    const rows = countOf({ counts }, 'topic', update.topic);
    this.listed.partitions++;
    this.listed.rows += rows;

    const list = stageRunner.sinks.rows(partitionsSink(update.topic));
    const out = list.begin();
    writeKey(out, current.key);
    const valueStart = out.length;
    writeValue(out, [this.merger.passed - current.firstRow, rows, counts] satisfies Partition);
    list.end(valueStart);
  }

  /** A partition lasts at least as long as its `setup` took, so that a slow one takes no more than half the time. */
  private async begin(): Promise<NonNullable<Partitioner['current']>> {
    await this.stageRunner.start();
    const earliestEndMs = performance.now() + this.stageRunner.setupMs;
    return { key: this.key(), firstRow: this.merger.passed, earliestEndMs };
  }

  /** The key of the merger's current row, without any secondary key. */
  private key(): StoredKey {
    const { bytes, view, keyStart } = this.merger.top;
    const key = new ByteWriter();
    key.append(view, keyStart, keyEnd(bytes, keyStart));
    return key;
  }
}
