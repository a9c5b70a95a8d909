import { posix } from 'node:path';
import { type Content, StreamedContent } from '../content.ts';
import { type ArchiveEntry, damaged, NOT_A_FILE, type PackedFile } from './archive.ts';
import { type TarEntry, TarHeaders } from './tar-headers.ts';

const PIECE_BYTES = 1 << 18;

/** Gives the file that an entry makes, with the holes of a sparse one as zeros. */
async function* bytesOf(tar: Content, { start, size, stretches }: TarEntry, file: string): AsyncGenerator<Buffer> {
  let [written, at] = [0, start];
  for (let index = 0; written < size; index += 2) {
    const [offset = size, length = 0] = stretches.slice(index, index + 2);
    for (; written < offset; written = Math.min(offset, written + PIECE_BYTES)) {
      yield Buffer.alloc(Math.min(PIECE_BYTES, offset - written));
    }
    for (const end = at + length; at < end; ) {
      const to = Math.min(end, at + PIECE_BYTES);
      if ((await tar.reach(to)) < to) throw damaged(file, new Error('its end is missing'));
      const piece = Buffer.from(tar.read(at, to));
      tar.release(to);
      at = to;
      yield piece;
    }
    written += length;
  }
}

/** Finds the file that each hard link stands for, by the link's `start`. Only the files that have links are kept in memory. */
async function linkedFiles(tar: Content, packed: PackedFile): Promise<Map<number, TarEntry | undefined>> {
  const latest = new Map<string, TarEntry | undefined>();
  for await (const { type, target } of new TarHeaders(tar).entries()) {
    if (type === 'hard link') latest.set(posix.normalize(target), undefined);
    packed.count('archiveEntries', 0);
  }
  const linked = new Map<number, TarEntry | undefined>();
  for await (const entry of new TarHeaders(tar).entries()) {
    const file = entry.type === 'hard link' ? latest.get(posix.normalize(entry.target)) : entry;
    if (entry.type === 'hard link') linked.set(entry.start, file);
    if (latest.has(posix.normalize(entry.path))) latest.set(posix.normalize(entry.path), file);
    packed.count('archiveEntries', 0);
  }
  return linked;
}

/** A hard link gives the bytes of its file again, as it would once the tar file was unpacked. */
export async function* entries(packed: PackedFile): AsyncGenerator<ArchiveEntry> {
  const { file, content, count, reread } = packed;
  let linked: Map<number, TarEntry | undefined> | undefined;
  try {
    for await (const entry of new TarHeaders(content).entries()) {
      const { path, type, start } = entry;
      if (type === 'folder') continue;
      count('archiveEntries', 1);
      const isLink = type === 'hard link';
      if (isLink) linked ??= await linkedFiles(await reread(), packed);
      const source = isLink ? linked?.get(start) : entry;
      if (!source) throw new Error(`${path} is a link to a file that it lacks`);
      if (source.type !== 'file') {
        yield { path, content: NOT_A_FILE };
        continue;
      }
      const ownBytes = isLink ? 0 : source.stretches.reduce((sum, length, at) => sum + (at % 2) * length, 0);
      count('expandedBytes', source.size - ownBytes);
      yield {
        path,
        content: new StreamedContent(bytesOf(isLink ? await reread() : content, source, file)),
        async *again() {
          yield* bytesOf(await reread(), source, file);
        },
      };
    }
  } catch (error) {
    throw damaged(file, error);
  }
}
