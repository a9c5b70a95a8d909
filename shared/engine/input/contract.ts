// TEMPORARY: the signatures that the engine calls. Move each to the file named, implement it, and delete this file.
import type { Extent } from '../../store/extent.ts';
import type { BlobIo } from '../io.ts';
import type { Batch, InputLimits } from './batch.ts';
import type { Chunk, Format } from './format.ts';

// ---- prepare.ts
/** How far preparing has come, and what it must remember. Small JSON (it is kept in the ledger); add what you need. */
export interface Cursor {
  /** The batch that comes next, from 1, and the bytes of it that are done. */
  batch: number;
  offset: number;
}
export interface PrepareRequest {
  format: Format;
  /** Files for another input are passed over; a file with no `input` feeds every input. */
  input: string;
  /** Left out at the start of a job. */
  cursor?: Cursor;
  /** The last batch to prepare. Only that one can still be arriving. */
  through: number;
  /** The user's `--chunk-size`; else about 64 KB, or 8 MB for `text`. */
  chunkSize?: number;
  limits: InputLimits;
  /** Everything written goes under this folder. */
  name: string;
  io: BlobIo;
  batch(number: number): Batch;
  /** Call often (each blob or so): it proves the task is alive, and says whether to hand in at the next place possible. */
  shouldStop(): boolean;
}
export interface Prepared {
  /** Past batch `through` once all is done. */
  cursor: Cursor;
  /** Stopped because the next bytes have not arrived, rather than by choice. */
  starved: boolean;
  /** The chunks, in input order. `size` is the sum of their `size`s. Left out when there are none. */
  span?: { index: Extent; size: number };
  /** Files finished in this call, archive entries included. */
  files: number;
  /** At most 100, and how many there were. */
  skipped: { file: string; reason: string }[];
  skippedCount: number;
}
/** Hands in by itself after about 64 MB of text or 4,096 chunks, at the next place where a cursor can stand. */
export declare function prepare(request: PrepareRequest): Promise<Prepared>;

// ---- span.ts
export interface ChunkRef {
  /** Its bytes, or 1 for an empty chunk. */
  size: number;
}
export declare function readSpan(io: BlobIo, index: Extent): ChunkRef[];
/** Reuses one buffer, and reads a blob once for consecutive chunks. Bytes that are not UTF-8 are an `InputError`. */
export declare class ChunkLoader {
  constructor(io: BlobIo);
  load(ref: ChunkRef): Chunk;
}

// ---- records.ts
export interface RecordReader {
  /** False at the end. Throws `BadRecord` for one bad record, and may then be called again. */
  next(): boolean;
  /** A string (lines, paragraphs, file), an object of strings by column (csv), or the parsed JSON (jsonl). */
  readonly record: unknown;
  readonly line: number;
  /** The record in hand as written, for messages. */
  text(): string;
}
export declare function readRecords(chunk: Chunk, format: Format): RecordReader;
/** Wraps lines that the engine rendered from another step's records (strings, or JSON) for a scanner of `format`. */
export declare function chunkOfLines(bytes: Buffer, file: string, line: number, format: Format): Chunk;
