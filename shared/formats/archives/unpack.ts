import { pipeline, Readable, type Transform } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../../model/failure.ts';
import { messageOf } from '../../platform/errors.ts';
import { StoreError } from '../../store/store.ts';
import { type Content, piecesOf } from '../content.ts';

export interface ArchiveEntry {
  path: string;
  /** Left out for a link. Valid until the next entry. */
  content?: Content;
}

/** Each piece costs a trip to another thread, so they are larger than zlib's own. */
export const INFLATE_OPTIONS = { chunkSize: 1 << 18 };

/** Blames the file for a library's error. Smelt's own errors, which pass through the libraries, stay as they are. */
export function damaged(file: string, error: unknown): Error {
  if (error instanceof InputError || error instanceof StoreError) return error;
  const cause = messageOf(error);
  return new InputError(`${file} is cut off or damaged (${cause}). Download it or pack it again.`, { file });
}

export async function* inflate(content: Content, inflater: Transform, file: string): AsyncGenerator<Buffer> {
  try {
    // An error in any stage also ends the last one, and is thrown here.
    yield* pipeline(Readable.from(piecesOf(content), { highWaterMark: 1 }), inflater, () => {});
  } catch (error) {
    throw damaged(file, error);
  }
}

/** Unpacks every member of a gzip file. */
export const gunzip = (content: Content, file: string): AsyncGenerator<Buffer> =>
  inflate(content, createGunzip(INFLATE_OPTIONS), file);
