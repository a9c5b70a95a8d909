import type { Unpacked } from '../model/input-cursor.ts';
import type { Chunk } from '../model/input-options.ts';
import type { Mark } from '../model/marks.ts';
import type { FileTally } from '../model/planner-state.ts';
import type { Range } from '../model/ranges.ts';
import type { TableTally } from '../model/table-findings.ts';

/** One task's way through splits that can be divided. It owns the records that start in its range. `to` falls if it stops early. */
export interface Pass extends Range {
  /** What committed tasks have found. */
  readonly known: { marks: readonly Mark[]; unpacked: readonly Unpacked[] };
  /** What this task has found. The connector adds to it. Files count for the task that owns their split's last position. */
  readonly found: {
    mark?: Mark;
    files: FileTally;
    unpacked: Unpacked[];
    tables?: TableTally;
    textBytes: number;
    skipMs: number;
  };
  /** A task whose range starts within this many bytes of a known record reads on from that record, and does not guess. */
  readonly lookBackBytes: number;
  /** Where the split that is being read starts. */
  readonly splitPosition?: number;
  /** The size wanted for the next chunk, if the connector's own will not do. */
  chunkBytes?: number;
  /**
   * Maps a chunk. If it was interrupted, it returns the line on which the last record that it mapped starts, and the rest
   * of the chunk must come again. A task that only counts lines has no `map`.
   */
  map?(chunk: Chunk): Promise<number | undefined>;
  /** Must be called before mapping from a guess, with the position of the first record. */
  guess(record: number): void;
  /**
   * Must be called after each chunk, with the least `to` that takes in all that has been mapped. `isSequential` says that
   * a task which went on from there would first have to read the split from its start.
   */
  reach(position: number, isSequential: boolean): void;
  /** Shows that the task is alive. */
  beat(): void;
  newFolder(): string;
}
