import { Readable } from 'node:stream';
import { extract } from 'tar-stream';
import { piecesOf, StreamedContent } from '../content.ts';
import { type ArchiveEntry, damaged, NOT_A_FILE, type PackedFile } from './archive.ts';

const TAR_BLOCK_BYTES = 512;

export async function* entries({ file, content, count }: PackedFile): AsyncGenerator<ArchiveEntry> {
  const archive = extract();
  let tail: Buffer = Buffer.alloc(0);
  const source = Readable.from(piecesOf(content), { highWaterMark: 1 });
  source.on('data', (piece: Buffer) => {
    tail = Buffer.concat([tail, piece.subarray(-TAR_BLOCK_BYTES)]).subarray(-TAR_BLOCK_BYTES);
  });
  source.on('error', (error) => archive.destroy(error));
  source.pipe(archive as unknown as NodeJS.WritableStream);

  async function* read(entry: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
    try {
      yield* entry as AsyncIterable<Buffer>;
    } catch (error) {
      throw damaged(file, error);
    }
  }

  try {
    for await (const entry of archive) {
      const { name, type } = entry.header;
      const data = new StreamedContent(read(entry));
      if (type !== 'directory') {
        count('archiveEntries', 1);
        yield { path: name, content: type === 'file' || type === 'contiguous-file' ? data : NOT_A_FILE };
      }
      await data.drain();
    }
    // A tar file that is cut between two entries lacks only the zeros that close it.
    if (tail.some((byte) => byte !== 0)) throw new Error('its end is missing');
  } catch (error) {
    throw damaged(file, error);
  } finally {
    source.destroy();
  }
}
