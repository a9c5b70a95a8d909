import type { BatchBuilder } from '../columns/column-batch.ts';
import type { Chunk, FileLayout, InputOptions } from '../model/input-options.ts';

/**
 * One way in which records are written in a file. A format says where a file may be cut into chunks, and reads a chunk.
 * To add one, give it a folder here and a line in `registry.ts`.
 */
export interface Format {
  /** Names a record that is past the size limit, and says what to do about it. */
  readonly longRecord: { what: string; remedy: string };
  /** Whether a file that a step reads as a `table` is in this format. */
  recognises?(top: FileTop): boolean;
  /** Reads what the top of a file says about the rest. Throws `InputError` if the file cannot be read as asked. */
  readTop?(top: FileTop, options: InputOptions): FileLayout & { headerBytes: number };
  boundary(options: InputOptions, layout: FileLayout): Boundary;
  /** Reads whole records, for `map`. */
  readRecords(chunk: Chunk): RecordReader;
  /** Only tables have this. The reader fills `batch` with the batch's own columns, and passes over all others. */
  batchReader?(batch: BatchBuilder, options: InputOptions): BatchReader;
}

/** The start of a file. It ends with a whole line, unless its first line is longer than it. */
export interface FileTop {
  file: string;
  bytes: Buffer;
  isWholeFile: boolean;
  inStream: boolean;
  /** Set if the file continues an earlier one of a stream. */
  continued?: FileLayout;
  /** The columns of the table before this one, whose spelling it follows. */
  earlierColumns: readonly string[];
}

/**
 * Finds the first end of a record at or after byte `least` (1 or more) of bytes that start with a record. If more bytes
 * could change the answer it gives their length, as it must when the bytes are the `last` of their file.
 */
export type Boundary = (bytes: Buffer, least: number, last: boolean) => RecordEnd;

export interface RecordEnd {
  end: number;
  /** The line ends before `end`, if they were counted on the way. */
  lineEnds?: number;
}

/** A reader that throws `BadRecord` stands on the bad record, and goes on after it if it is called again. */
interface Reader {
  readonly line: number;
  /** The current record as it was written, for messages. */
  text(): string;
}

export interface RecordReader extends Reader {
  /** Moves to the next record. Returns false at the end of the chunk. */
  next(): boolean;
  /** A string for text, an object of strings by column for CSV, or the parsed JSON. */
  readonly record: unknown;
}

export interface BatchReader extends Reader {
  open(chunk: Chunk): void;
  /**
   * Adds rows to the batch, which must be empty, and returns whether the chunk may have more. If it throws `BadRecord`,
   * the batch holds the rows before the bad one.
   */
  fill(): boolean;
}
