import { createGunzip } from 'node:zlib';
import { type StoredContent, StreamedContent } from '../content.ts';
import { type ArchiveEntry, INFLATE_OPTIONS, inflate, type PackedFile } from './archive.ts';

/** A gzip file holds one file, which is all of its members joined together. */
export async function* entries({ file, content: packed, count }: PackedFile): AsyncGenerator<ArchiveEntry> {
  async function* pieces(): AsyncGenerator<Buffer> {
    for await (const piece of inflate(packed, createGunzip(INFLATE_OPTIONS), file)) {
      count('expandedBytes', piece.length);
      yield piece;
    }
  }
  const content = new StreamedContent(pieces());
  try {
    yield { content };
    await content.drain();
  } finally {
    await content.close();
  }
}

const USUAL_RATIO = 5;

/** A gzip file ends with the size of its last member, modulo 4 GB. If that is less than the packed size, it is no guide. */
export function expandedBytes(packed: StoredContent): number {
  const { size } = packed;
  const stated = size < 4 ? 0 : packed.read(size - 4, size).readUInt32LE();
  return stated >= size ? stated : size * USUAL_RATIO;
}
