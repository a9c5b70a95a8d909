import { createGunzip } from 'node:zlib';
import { StreamedContent } from '../content.ts';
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
