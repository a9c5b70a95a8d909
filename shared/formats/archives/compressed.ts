import { type Content, StoredContent, StreamedContent } from '../content.ts';
import type { ArchiveEntry, PackedFile } from './archive.ts';

/** A file that has given this much, at a rate that no ordinary data has, is judged by what all of it would give. */
const SUSPECT = { bytes: 256 << 20, ratio: 1000 };

/** The entry of a compressed file, which stands for the whole file. `decompress` must release what it has read. */
export async function* soleEntry(
  { content: packed, count, reread }: PackedFile,
  decompress: (packed: Content) => AsyncIterable<Buffer>,
  needsRoom?: (content: Content) => Promise<boolean>,
): AsyncGenerator<ArchiveEntry> {
  async function* pieces(): AsyncGenerator<Buffer> {
    let [read, given] = [0, 0];
    const watched: Content = {
      whole: packed.whole,
      reach: (to) => packed.reach(to),
      read: (from, to) => packed.read(from, to),
      release(position) {
        read = position;
        packed.release(position);
      },
    };
    for await (const piece of decompress(watched)) {
      given += piece.length;
      const isSuspect = given > SUSPECT.bytes && given > read * SUSPECT.ratio && packed instanceof StoredContent;
      // What the rest would give counts only for as long as it takes to check the limit.
      const expected = isSuspect ? Math.round((given / read) * (packed.size - read)) : 0;
      count('expandedBytes', piece.length + expected);
      if (expected > 0) count('expandedBytes', -expected);
      yield piece;
    }
  }
  const content = new StreamedContent(pieces());
  try {
    yield {
      content,
      needsRoom: await needsRoom?.(content),
      async *again() {
        yield* decompress(await reread());
      },
    };
    await content.drain();
  } finally {
    await content.close();
  }
}
