import type { BlockCursor } from '../columns/block-cursor.ts';
import type { ByteWriter } from '../columns/bytes.ts';
import type { BatchBuilder } from '../columns/column-batch.ts';
import type { Continuation } from '../model/input-cursor.ts';
import type { Chunk, FileLayout, InputOptions } from '../model/input-options.ts';
import type { RowLayout } from '../model/run.ts';
import type { CountLines } from './count-lines.ts';

/**
 * One way in which records are written in a file. A format says where a file may be cut into chunks, and reads a chunk.
 * To add one, give it a folder here, a line in `registry.ts`, and its name in `FORMAT_NAMES`.
 */
export interface Format {
  /** Names a record that is past the size limit, and says what to do about it. */
  readonly longRecord: { what: string; remedy: string };
  /** True if it has no records or line numbers. Its `boundary` must then be right wherever its bytes start. */
  readonly hasNoRecords?: boolean;
  /** True if its chunks need not be UTF-8. */
  readonly isBinary?: boolean;
  /** True if an empty file still gives a record. */
  readonly readsEmptyFiles?: boolean;
  /** Whether a file that a step reads as a `table` is in this format. */
  recognises?(top: FileTop): boolean;
  /** Reads what the top of a file says about the rest. Throws `InputError` if the file cannot be read as asked. */
  readTop?(top: FileTop, options: InputOptions): TopLayout;
  /** Does the same for a file that may still grow, and returns nothing if it is too early. It goes with `readTop`. */
  readPartialTop?(top: FileTop, options: InputOptions): { layout: TopLayout; isFinal: boolean } | undefined;
  boundary(options: InputOptions, layout: FileLayout): Boundary;
  /**
   * A `boundary` for bytes that may start within a record, where `boundary` itself would often be misled. It may be wrong,
   * which costs time only, since the planner checks every guess.
   */
  guessBoundary?(options: InputOptions, layout: FileLayout): Boundary;
  /** Whether what a record is depends on all those before it. No task may then guess its way into the file. */
  readsInOrder?(layout: FileLayout): boolean;
  /** Passes over a chunk's records, and adds to its `notes` and `totals` as a reader would. */
  skim?(chunk: Chunk): void;
  /** Reads whole records, for `map`. */
  readRecords(chunk: Chunk): RecordReader;
  /** The same, with each record as a `StoredRecord`. A format has this if it is quicker. */
  readStoredRecords?(chunk: Chunk): RecordReader;
  /** Only tables have this. The reader fills `batch` with the batch's own columns, and passes over all others. */
  batchReader?(batch: BatchBuilder, options: InputOptions): BatchReader;
  /** Only formats that a result can be written in have this. The writer adds its text to `out`. */
  writer?(out: ByteWriter, layout: RowLayout): RowWriter;
}

/** The first bytes of a file. */
export interface FileTop {
  file: string;
  bytes: Buffer;
  /** True if the file is longer. The bytes then end with a whole line, unless the first line is longer than they are. */
  isTruncated?: boolean;
  inStream?: boolean;
  madeFrom?: FileLayout['madeFrom'];
  /** Set if the file continues an earlier one of a stream. */
  continued?: Continuation;
  /** The columns of the table before this one, whose spelling it follows. */
  earlierColumns: readonly string[];
}

/** A file's layout, and the number of bytes above its first record. */
export type TopLayout = FileLayout & { headerBytes: number };

/**
 * Finds the first place at or after byte `least` (1 or more) where a record ends. The bytes must start with a record.
 * `last` says that they reach the end of the file. If more bytes could change the answer, it returns their length.
 */
export type Boundary = (bytes: Buffer, least: number, last: boolean) => RecordEnd;

export interface RecordEnd {
  end: number;
  /** The line ends before `end`, if they were counted on the way. */
  lineEnds?: number;
}

/** After a reader throws `BadRecord`, `line` and `text` describe the bad record. The next call goes on after it. */
interface Reader {
  readonly line: number;
  /** Once it has read the whole chunk: the line after the chunk's last, if it has counted them all. */
  readonly nextLine?: number;
  /** The current record as it was written, for messages. */
  text(): string;
}

export interface RecordReader extends Reader {
  /** Moves to the next record. Returns false at the end of the chunk. */
  next(): boolean;
  /** A string for text, an object of strings by column for CSV, or the parsed JSON. */
  readonly record: unknown;
  /** True if the next record has the same `line`. Input is resumed from a line, so a task may not stop here. */
  readonly isWithinLine?: boolean;
}

export interface BatchReader extends Reader {
  open(chunk: Chunk): void;
  /**
   * Adds rows to the batch, which must be empty, and returns whether the chunk may have more. If it throws `BadRecord`,
   * the batch holds the rows before the bad one.
   */
  fill(): boolean;
}

export interface RowWriter {
  /** For a format whose rows are the items of one list. Each row starts with `separator`, which the first row loses. */
  readonly list?: { opening: string; separator: string; closing: string };
  writeHeadings?(headings: readonly string[]): void;
  /** Writes the row that the cursor stands on. `view` is the cursor's memory, as a `ByteWriter`'s. */
  writeRow(cursor: BlockCursor, view: DataView): void;
  /** A quicker way to write the most common rows, where the layout allows it. */
  readonly counts?: CountLines;
}
