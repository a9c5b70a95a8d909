import type { FileFormat } from '../formats/file-format.ts';
import type { Row } from '../model/data.ts';
import type { Job } from '../model/job.ts';
import type { DataPlace, OutputPlace, ServerOf } from '../model/place.ts';
import type { Range } from '../model/ranges.ts';
import type { ResultTable } from '../model/run.ts';
import type { Blobs } from '../store/store.ts';

/** What a connector is given to write one result to one place. It runs in an instance's main thread. */
export interface OutputContext<Place extends DataPlace = DataPlace> {
  job: Job;
  place: OutputPlace<Place>;
  /** The place's index among the job's outputs. With the job's id it makes a name that nothing else has. */
  index: number;
  server: ServerOf<Place>;
  table: ResultTable;
  /** How many rounds the job has published. A stream writes its result again and again, each time under a new number. */
  round: number;
  /** Set if the place has an earlier result of this stream. It gives what has changed since, if that can be told. */
  readPatch?(): Promise<RowPatch | undefined>;
  blobs: Blobs;
  /** Reads some of the table's rows, in lists of at most `most`. */
  readRows(range: Range, most: number): AsyncIterable<Row[]>;
  /** The whole table as a file. Each piece is the caller's to keep. */
  exportAs(format: FileFormat['format']): AsyncIterable<Buffer>;
  /** Aborts once the attempt is no longer wanted. */
  signal: AbortSignal;
}

/** Rows that bring a place up to date, if it still has the `rowsBefore` that it was last given. */
export interface RowPatch {
  rows: Row[];
  rowsBefore: number;
}

/** One of the equal shares into which a result's rows are divided, by their numbers. It may be empty. */
export interface Part extends Range {
  index: number;
}

/**
 * Writes a result aside, as a *draft*, and then makes it visible. A draft and a receipt are small, plain JSON, which the
 * ledger keeps.
 *
 * Any call may be cut short, repeated, or made by two workers at once, and one that was given up may still go on after
 * later ones. A call throws `InputError` to fail the job, and `StoreError` to be tried again.
 */
export interface OutputWriter<Draft = unknown, Receipt = unknown> {
  /** Starts the draft, and says how many parts it is to have. Workers write them side by side. */
  begin(): Promise<{ draft: Draft; parts: number }>;
  write(draft: Draft, part: Part): Promise<Receipt>;
  /** Makes the draft visible. It is called only once the ledger has a receipt for every part of every output. */
  commit(draft: Draft, receipts: Receipt[]): Promise<void>;
  /**
   * Removes all that was written aside, and nothing that is visible. It is called after `commit`, and also when the job
   * fails or is cancelled. There is no draft if `begin` never reached the ledger, although it may have run.
   */
  discard(draft: Draft | undefined): Promise<void>;
}

/**
 * What a writer adds to take the mode `reduce`, in which a compute thread folds each row into the value that its place
 * has for that key. Rows travel between the threads as stored values.
 */
export interface ReducingWriter<Draft = unknown> {
  /** The next few rows from `part.from`, as a list of `[key, value]`, each followed by the place's value if it has one. */
  readWithExisting(part: Part): Promise<Uint8Array>;
  /** Writes a list of `[key, value]`, which stand for the rows from number `from` on. */
  writeReduced(draft: Draft, from: number, rows: Uint8Array): Promise<void>;
}
