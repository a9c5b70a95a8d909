import type { Pass } from '../../connectors/pass.ts';
import type { Chunk } from '../../model/input-options.ts';
import { noFiles } from '../../model/planner-state.ts';
import type { InputFindings, SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { TASK_MS } from '../task-ranges.ts';

/** A task does not stop on its own if the next one would need this long to get back to the same place. */
const LONGEST_REREAD_MS = TASK_MS / 4;
/** A scanner cannot be interrupted, so one that may be slow starts with small chunks. They grow for as long as they are quick. */
const SCANNED_CHUNK_BYTES = { least: 64, most: 1 << 18 };

/** Feeds a chunk to a step. If it `mayStop`, it may do so as `Pass.map` says. */
export type ChunkMapper = (chunk: Chunk, mayStop: boolean) => Promise<number | undefined>;

/** The `Pass` of a range task. It decides when the task stops, and measures where its time goes. */
export class InputPass implements Pass {
  readonly from: number;
  to: number;
  readonly known: Pass['known'];
  readonly found: Pass['found'] = { files: noFiles(), unpacked: [], textBytes: 0, skipMs: 0 };
  readonly lookBackBytes: number;
  splitPosition = 0;
  chunkBytes: number | undefined;
  readonly map: Pass['map'];
  private record: number | undefined;
  private positions = 0;
  private mapMs = 0;
  private readMs = 0;
  /** Less the time spent mapping, this is when the task began its current split. */
  private splitStartedAt = 0;

  constructor(
    private readonly taskContext: TaskContext,
    private readonly spec: SpecOf<'range'>,
    mapChunk?: ChunkMapper,
    private readonly adaptsChunks = false,
  ) {
    const { state, job, lookBackBytes } = taskContext;
    const { marks = [], unpacked = [], needsLines } = state.stages[spec.stage];
    this.from = spec.from;
    this.to = spec.to;
    this.known = { marks, unpacked };
    this.lookBackBytes = needsLines && mapChunk ? Number.POSITIVE_INFINITY : lookBackBytes;
    this.chunkBytes = job.chunkSize ?? (adaptsChunks ? SCANNED_CHUNK_BYTES.least : undefined);
    this.map = mapChunk && ((chunk) => this.timeMapping(chunk, mapChunk));
  }

  get findings(): InputFindings {
    const { textBytes, ...found } = this.found;
    // A task that found no record has spent all its time looking for the first.
    const skipMs = this.mapMs === 0 ? this.readMs : found.skipMs;
    return {
      guess: this.record,
      ...found,
      extraBytes: textBytes - this.positions,
      skipMs,
      readMs: this.readMs - skipMs,
    };
  }

  /** Reads the task's part of one split, which fills the positions `from` to `to`, by calling `read`. */
  async through(from: number, to: number, read: () => Promise<void>): Promise<void> {
    this.splitStartedAt = performance.now() - this.mapMs;
    this.splitPosition = from;
    await read();
    this.readMs += this.splitReadMs;
    this.positions += Math.min(to, this.to) - Math.max(from, this.from);
  }

  guess(record: number): void {
    this.record = record;
    this.taskContext.liveness.enterGuess();
  }

  reach(position: number, isSequential: boolean): void {
    const { from, to } = this.spec;
    if (position <= from || !this.taskContext.shouldStop((position - from) / (to - from), this.found.skipMs)) return;
    const isCostly = isSequential && this.splitReadMs > LONGEST_REREAD_MS;
    if (!isCostly || this.taskContext.liveness.askedToStop) this.to = Math.min(this.to, position);
  }

  beat(): void {
    this.taskContext.liveness.beat();
  }

  newFolder(): string {
    return this.taskContext.newFolder();
  }

  private get splitReadMs(): number {
    return performance.now() - this.mapMs - this.splitStartedAt;
  }

  /**
   * A long wait for the first chunk, as from a slow bucket, is the cost of starting. If it counted as work, the task would
   * stop at once and the stage would seem slow, and ever smaller tasks would each wait as long.
   */
  private noteSlowStart(): void {
    const { found, splitReadMs } = this;
    if (splitReadMs > LONGEST_REREAD_MS) found.skipMs = Math.max(found.skipMs, splitReadMs);
  }

  private async timeMapping(chunk: Chunk, mapChunk: ChunkMapper): Promise<number | undefined> {
    const { liveness, job } = this.taskContext;
    if (this.mapMs === 0) this.noteSlowStart();
    const startedAt = performance.now();
    liveness.clearInterrupt();
    const lastLine = await mapChunk(chunk, true);
    this.mapMs += performance.now() - startedAt;
    if (this.adaptsChunks && this.chunkBytes && !job.chunkSize) {
      const wanted = liveness.isInterrupted ? this.chunkBytes / 2 : this.chunkBytes * 2;
      this.chunkBytes = Math.max(SCANNED_CHUNK_BYTES.least, Math.min(wanted, SCANNED_CHUNK_BYTES.most));
    }
    return lastLine;
  }
}
