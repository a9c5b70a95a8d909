import type { Extent } from '../store/extent.ts';
import type { FileLayout } from './input-options.ts';

/** How far preparing has come, and what it must remember. Small JSON, since it is kept in the ledger. */
export interface InputCursor extends Expansion, StoredEnds {
  /** The batch that comes next, from 1, and the bytes of it that are done. */
  batch: number;
  offset: number;
  /** The file that comes next, from 0, and the place in it if it is partly cut. */
  file: number;
  partly?: { skipBytes: number; cut: SplitPoint };
  /** A faulty file lies ahead. Preparing waits for the rest of the upload, so that the failure can list every such file. */
  awaitsUpload?: boolean;
  /** The column names of the latest CSV file. */
  columns?: readonly string[];
  /** The files of a stream that are arriving in pieces. */
  partialFiles?: PartialState[];
  /** The name of the latest file, if its pieces are still arriving. Otherwise that file is the last of `ends`. */
  latestPartial?: string;
}

export interface Prepared {
  /** Past batch `through` once all is done. */
  cursor: InputCursor;
  /** Stopped because the next bytes have not arrived, rather than by choice. */
  starved: boolean;
  /** The chunks, in input order. `size` is the sum of their `size`s. Left out when there are none. */
  span?: { index: Extent; size: number };
  chunks: number;
  /** Files finished in this call, archive entries included. */
  files: number;
  /** At most 100, and how many there were. */
  skipped: { file: string; reason: string }[];
  skippedCount: number;
}

/** What the archives of one batch have come to. */
export interface Expansion {
  expandedBytes: number;
  archiveEntries: number;
}

/** Where the next chunk of a file starts, and what holds there. */
export interface SplitPoint extends FileLayout {
  position: number;
  /** 0 for `text`. */
  line: number;
  /** The line of the latest row, if that looks like a sum of those above it. */
  totalsLine?: number;
}

/** What the end of one file leaves for the file that continues it. */
export type Continuation = Pick<SplitPoint, 'line' | 'csv' | 'isJson'>;

export interface FileEnd extends Continuation {
  file: string;
}

/** The part of a cursor that says how a stream's files ended. Its size does not depend on how many there were. */
export interface StoredEnds {
  /** The latest files, oldest first. */
  ends: FileEnd[];
  /** All earlier files, as a hash table by name. Each bucket is a JSON array of `FileEnd`, stored in blobs. */
  olderEnds?: Record<number, Extent>;
}

/** What a cursor keeps of a file whose latest piece said that more would follow. The bytes themselves are in blobs. */
export interface PartialState {
  file: string;
  /** True if the file was found in a folder. */
  found?: boolean;
  /** How the earlier file that this one continues ended. */
  carried?: Continuation;
  /** The first `HEAD_BYTES`, in base64. */
  head: string;
  /** Set once the file is known to be text. */
  encoding?: string;
  /** Bytes that cannot be decoded yet: the last line in an encoding other than UTF-8, or all of a packed file. */
  raw: Extent[];
  /** The text that is kept, in UTF-8, is this extent from `start` on. `line` is the number of the line at `start`. */
  text?: { extent: Extent; start: number; line: number };
  /** Where the next record starts, counted from `text.start`. */
  cut?: SplitPoint;
  /** Where the first record started, for as long as later rows could show that to be wrong. */
  provisional?: SplitPoint;
}

/** The stored bytes that a cursor refers to, which must be kept for as long as it is. */
export function extentsOf({ olderEnds = {}, partialFiles = [] }: InputCursor): Extent[] {
  const held = partialFiles.flatMap(({ raw, text }) => (text ? [...raw, text.extent] : raw));
  return [...Object.values(olderEnds), ...held];
}
