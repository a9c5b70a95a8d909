import { createGunzip } from 'node:zlib';
import { type Content, piecesOf, type StoredContent } from '../content.ts';
import { isLineEnd, SPACE } from '../text/lines.ts';
import { type ArchiveEntry, INFLATE_OPTIONS, inflate, type PackedFile } from './archive.ts';
import { soleEntry } from './compressed.ts';

/**
 * zlib passes over zeros after the last member, but takes a line end there for the start of another. So white space at the
 * end is written apart, after all the text has come out, and the complaint about its header is expected.
 */
async function* gunzip(content: Content, file: string): AsyncGenerator<Buffer> {
  const inflater = createGunzip(INFLATE_OPTIONS);
  let paddingStart = Number.POSITIVE_INFINITY;
  async function* pieces(): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const piece of piecesOf(content)) {
      size += piece.length;
      const end = piece.findLastIndex((byte) => byte !== SPACE && !isLineEnd(byte)) + 1;
      if (end === piece.length || (await content.reach(size + 1)) > size) yield piece;
      else {
        paddingStart = size - piece.length + end;
        // zlib needs two bytes to judge a header.
        yield* [piece.subarray(0, end), Buffer.concat([piece.subarray(end), Buffer.from('  ')])];
      }
    }
  }
  try {
    yield* inflate(pieces(), inflater, file);
  } catch (error) {
    if (inflater.bytesWritten < paddingStart || inflater.errored?.message !== 'incorrect header check') throw error;
    for (let rest = inflater.read(); rest; rest = inflater.read()) yield rest;
  }
}

/** A gzip file holds one file, which is all of its members joined together. */
export const entries = (packed: PackedFile): AsyncIterable<ArchiveEntry> =>
  soleEntry(packed, (content) => gunzip(content, packed.file));

const USUAL_RATIO = 5;

/** A gzip file ends with the size of its last member, modulo 4 GB. If that is less than the packed size, it is no guide. */
export function expandedBytes(packed: StoredContent): number {
  const { size } = packed;
  const stated = size < 4 ? 0 : packed.read(size - 4, size).readUInt32LE();
  return stated >= size ? stated : size * USUAL_RATIO;
}
