import type { Extent } from '../store/extent.ts';
import type { FileLayout } from './input-options.ts';
import type { FollowPosition } from './place.ts';
import type { Range } from './ranges.ts';
import type { FoundTotals } from './table-findings.ts';

/** How far the listing of an input's splits has come. It is kept in the ledger, so it must be small and plain JSON. */
export interface InputCursor extends Expansion, StoredEnds {
  /** How many of the input's results have been listed, and how many rows of the next. They come first. */
  results?: { listed: number; rows: number };
  /** How many of the input's collections have been listed. They come before its files. */
  collections?: number;
  /** In a stream: how far each of them was listed, by its index among the job's input places. */
  followFrom?: Record<number, FollowPosition>;
  /** The batch that comes next, from 1, and the bytes of it that are done. */
  batch: number;
  offset: number;
  /** The file that comes next, from 0, and the point of a record in it if some of it has been listed. */
  file: number;
  partly?: { skipBytes: number; cut: SplitPoint };
  /** The column names of the latest CSV file. */
  columns?: readonly string[];
  /** The files of a stream that are arriving in pieces. */
  partialFiles?: PartialState[];
  /** The name of the latest file, if its pieces are still arriving. Otherwise that file is the last of `ends`. */
  latestPartial?: string;
}

/** What one call that lists splits has done. */
export interface Prepared {
  /** Its `batch` is past the last one that was asked for once all the splits are listed. */
  cursor: InputCursor;
  /** True if the call stopped because the next bytes had not arrived. */
  starved: boolean;
  /** The stored list of splits, and the sum of their sizes. Left out if there are none. */
  span?: { index: Extent; size: number } & SplitShape;
  /** How many splits there are. */
  chunks: number;
  /** Files finished in this call, archive entries included. */
  files: number;
  /** The first 100 files that were skipped, and the number of all of them. */
  skipped: { file: string; reason: string }[];
  skippedCount: number;
}

/** What the planner needs to know of a list's splits in order to share them out. */
export interface SplitShape {
  /** True if tasks can share any of the splits. */
  isDivisible?: boolean;
  /** The large splits that a task must read from their start, wherever its range starts. */
  sequential?: Range[];
}

/** How much the archives of one batch have expanded to so far. */
export interface Expansion {
  expandedBytes: number;
  archiveEntries: number;
}

/** The expansion of the packed files of a batch that tasks have finished. `file` is the latest of them. */
export interface Unpacked extends Expansion {
  batch: number;
  file: string;
}

/** Adds up two lists that have one entry for each batch. */
export function addUnpacked(earlier: readonly Unpacked[], later: readonly Unpacked[]): Unpacked[] {
  const sums = new Map(earlier.map((each) => [each.batch, each]));
  for (const each of later) {
    const { expandedBytes = 0, archiveEntries = 0 } = sums.get(each.batch) ?? {};
    const sum = {
      expandedBytes: expandedBytes + each.expandedBytes,
      archiveEntries: archiveEntries + each.archiveEntries,
    };
    sums.set(each.batch, { ...each, ...sum });
  }
  return [...sums.values()];
}

/** Where the next chunk of a file starts, and what is needed to go on from there. */
export interface SplitPoint extends FileLayout {
  position: number;
  /** The number of the line at `position`, or 0 in a format that has no line numbers. */
  line: number;
  /** If totals are to be left out: those above this point. */
  totals?: FoundTotals;
}

/** What a file of a stream needs to know about the earlier file that it continues. */
export type Continuation = Pick<SplitPoint, 'line' | 'csv' | 'isJson' | 'log'>;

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
  /** True while later rows can still add to the file's layout, so its top must be kept. */
  provisional?: boolean;
}

/** The stored bytes that a cursor refers to, which must be kept for as long as it is. */
export function extentsOf({ olderEnds = {}, partialFiles = [] }: InputCursor): Extent[] {
  const held = partialFiles.flatMap(({ raw, text }) => (text ? [...raw, text.extent] : raw));
  return [...Object.values(olderEnds), ...held];
}
