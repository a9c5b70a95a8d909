import type { Extent } from '../store/extent.ts';

/** One file of a batch. It ends where the next one starts. */
export interface InputFile {
  name: string;
  offset: number;
  /** Which of a pipeline's inputs it feeds. Left out when the blueprint has only one. */
  input?: string;
  /** True if it was found in a folder and not named by the user. Clutter and media are then skipped instead of refused. */
  found?: boolean;
  /**
   * Set if this file continues the stream's previous file of the same name, so that line numbers go on and a CSV header
   * still applies. `latest` continues the previous file of any name, and takes that name.
   */
  continues?: boolean | 'latest';
  /**
   * Set if these bytes are a piece of a file, cut anywhere. True means that a later batch continues it, and false that
   * this piece is its last.
   */
  more?: boolean;
}

/** Describes a batch that came from a followed collection. It has no files, and its bytes are BSON documents. */
export interface DocumentsHeld {
  /** The collection's index among the job's input places. */
  place: number;
  /** After the inserted documents come this many bytes of `{ _id }`, one for each that was changed or removed. */
  changedBytes: number;
  /** Why some documents before this batch will never be known. */
  gap?: string;
}

/** The bytes of one upload, unchanged: its files laid end to end. */
export interface InputBatch {
  extents: Extent[];
  /** This may list files whose bytes are still to come. */
  files: InputFile[];
  /** The bytes stored so far. */
  size: number;
  /** False while it is still arriving. */
  accepted: boolean;
  /** When a stream accepted it. */
  acceptedAt?: number;
  documents?: DocumentsHeld;
}

export interface InputLimits {
  recordBytes: number;
  /** The most that the archives and compressed files of one batch may expand to. */
  expandedBytes: number;
  archiveEntries: number;
}
