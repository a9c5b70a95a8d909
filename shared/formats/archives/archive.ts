import { pipeline, Readable, type Transform } from 'node:stream';
import { InputError } from '../../model/failure.ts';
import type { Expansion } from '../../model/input-cursor.ts';
import { messageOf } from '../../platform/errors.ts';
import type { BlobIo } from '../../store/blob-io.ts';
import { StoreError } from '../../store/store.ts';
import type { Content, StoredContent } from '../content.ts';
import type { Convertible } from '../converter.ts';
import { noData, type Unreadable } from '../faults.ts';

/** A kind of archive or compression. Its code is loaded only when a file starts with one of its signatures. */
export interface Archive {
  signatures: string[];
  /** Where in the file the signature stands, if not at the start. */
  offset?: number;
  load(): Promise<{
    entries(packed: PackedFile): AsyncIterable<ArchiveEntry>;
    /** Lists the entries that tasks can unpack one by one, if it can. `entries` must then heed `PackedFile.member`. */
    members?(packed: PackedFile): Promise<AsyncIterable<Member> | undefined>;
    /** Estimates the unpacked size from a few bytes. */
    expandedBytes?(content: StoredContent): number;
  }>;
}

/** An entry that can be unpacked without the rest of its archive. It is plain JSON. */
export interface Member {
  /** One of the signatures of its kind of archive. */
  signature: string;
  /** Where in the archive it is stored, its stored size, and its size once unpacked. */
  offset: number;
  size: number;
  expandedBytes: number;
  /** What its archive's code needs in order to read it. */
  entry: unknown;
}

export interface PackedFile {
  file: string;
  content: Content;
  io: BlobIo;
  /** Set if only this entry is wanted. */
  member?: Member;
  /** Makes the content readable in any order. If it is itself being unpacked, this writes it to the store. */
  store(): Promise<StoredContent>;
  /** Does the same after some of the content has been read, which may mean unpacking it a second time. */
  reread(): Promise<StoredContent>;
  /** An archive must report its entries and the bytes that it expands to. This throws once they pass their limit. */
  count(limit: keyof Expansion, amount: number): void;
}

interface EntryWithBytes {
  /** Left out if the entry stands for the whole packed file, and so keeps its name. */
  path?: string;
  /** The bytes are valid until the next entry. */
  content: Content;
  /** True if unpacking it takes so much memory that it must be stored before a step starts on it. */
  needsRoom?: boolean;
  /** Gives the entry's bytes from their start, however far `content` has been read. */
  again(): AsyncIterable<Buffer>;
}

/** An entry that has no bytes to read, and says what kind of file it is instead. */
interface EntryOfKind {
  path?: string;
  content: Convertible | Unreadable;
  needsRoom?: undefined;
  again?: undefined;
}

export type ArchiveEntry = EntryWithBytes | EntryOfKind;

export const NOT_A_FILE = noData('a link or a device, not a file');

/** zlib unpacks each piece on another thread. Larger pieces than its default mean fewer trips there. */
export const INFLATE_OPTIONS = { chunkSize: 1 << 18 };

/** Blames the file for a library's error. Smelt's own errors, which pass through the libraries, stay as they are. */
export function damaged(file: string, error: unknown): Error {
  if (error instanceof InputError || error instanceof StoreError) return error;
  const cause = messageOf(error);
  return new InputError(`${file} is cut off or damaged (${cause}). Download it or pack it again.`, { file });
}

export async function* inflate(
  pieces: AsyncIterable<Buffer>,
  inflater: Transform,
  file: string,
): AsyncGenerator<Buffer> {
  try {
    // An error in any stage also ends the last one, and is thrown here.
    yield* pipeline(Readable.from(pieces, { highWaterMark: 1 }), inflater, () => {});
  } catch (error) {
    throw damaged(file, error);
  }
}
