import { isUtf8 } from 'node:buffer';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { InputError } from '../../model/failure.ts';
import type { BlobIo } from '../../store/blob-io.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { piecesOf, StoredContent, StreamedContent } from '../content.ts';
import { documentFamilyWith, documentWith, type Unreadable } from '../sniff.ts';
import { type ArchiveEntry, damaged, INFLATE_OPTIONS, inflate } from './unpack.ts';

const STORED = 0;
const DEFLATED = 8;
/** Up to this size an entry is unpacked in one call, which is many times quicker than a stream. */
const SMALL_ENTRY_BYTES = 1 << 20;
const UTF8_NAME_FLAG = 0x800;

class ContentReader extends yauzl.RandomAccessReader {
  constructor(private readonly content: StoredContent) {
    super();
  }

  override read(into: Buffer, offset: number, length: number, from: number, done: (error: Error | null) => void): void {
    let failure: Error | null = null;
    try {
      if (from + length > this.content.size) throw new Error('unexpected end of file');
      this.content.read(from, from + length).copy(into, offset);
    } catch (error) {
      failure = error as Error;
    }
    process.nextTick(done, failure);
  }
}

/** A zip file in the store. Its directory and its data lie apart, so each is read through a window of its own. */
export class Zip {
  constructor(
    private readonly io: BlobIo,
    private readonly stored: StoredContent,
    private readonly file: string,
  ) {}

  /** What the directory says, before anything is unpacked. */
  async survey(): Promise<{ entries: number; expandedBytes: number; document?: Unreadable }> {
    let entries = 0;
    let expandedBytes = 0;
    let document: Unreadable | undefined;
    try {
      for await (const entry of (await this.open(this.view())).eachEntry()) {
        const path = pathOf(entry);
        document = documentWith(path) ?? document ?? documentFamilyWith(path);
        if (!path.endsWith('/')) entries++;
        expandedBytes += entry.uncompressedSize;
      }
    } catch (error) {
      throw damaged(this.file, error);
    }
    return { entries, expandedBytes, document };
  }

  async *entries(): AsyncGenerator<ArchiveEntry> {
    const window = new BlobWindow(this.io);
    try {
      const headers = await this.open(this.view(window));
      for await (const entry of (await this.open(this.view())).eachEntry()) {
        const path = pathOf(entry);
        if (path.endsWith('/')) continue;
        if (isLink(entry)) {
          yield { path };
          continue;
        }
        const { fileDataStart } = await headers.readLocalFileHeaderPromise(entry, { minimal: true });
        const packed = this.view(window, fileDataStart, entry.compressedSize);
        const content = new StreamedContent(unpack(entry, packed, `${this.file}/${path}`));
        try {
          yield { path, content };
        } finally {
          await content.close();
        }
      }
    } catch (error) {
      throw damaged(this.file, error);
    }
  }

  private view(window = new BlobWindow(this.io), from = 0, size = this.stored.size): StoredContent {
    return new StoredContent(window, this.stored.extents, this.stored.start + from, size);
  }

  private open(content: StoredContent): Promise<yauzl.ZipFile> {
    const options = { autoClose: false, decodeStrings: false };
    return yauzl.fromRandomAccessReaderPromise(new ContentReader(content), content.size, options);
  }
}

/** macOS and Linux write names in UTF-8 without setting the flag that says so. */
function pathOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: yauzl.Entry): string {
  const flags = isUtf8(fileNameRaw) ? UTF8_NAME_FLAG : generalPurposeBitFlag;
  return yauzl.getFileNameLowLevel(flags, fileNameRaw, extraFields, false);
}

/** The top four bits of the attributes are the Unix file type. */
const isLink = (entry: yauzl.Entry): boolean => entry.externalFileAttributes >>> 28 === 0b1010;

async function* unpack(entry: yauzl.Entry, packed: StoredContent, file: string): AsyncGenerator<Buffer> {
  const { compressionMethod, uncompressedSize } = entry;
  if (entry.isEncrypted() || (compressionMethod !== STORED && compressionMethod !== DEFLATED)) {
    const cause = entry.isEncrypted() ? 'is protected by a password' : 'is packed by a method other than Deflate';
    throw new InputError(`${file} ${cause}. Unpack the zip file, and send its files.`, { file });
  }
  let size = 0;
  let checksum = 0;
  try {
    for await (const piece of piecesOfEntry(entry, packed, file)) {
      size += piece.length;
      if (size > uncompressedSize) break;
      // zlib restarts the checksum on a buffer with no memory behind it.
      if (piece.length > 0) checksum = crc32(piece, checksum);
      yield piece;
    }
    if (size !== uncompressedSize || checksum !== entry.crc32) throw new Error('its checksum does not match');
  } catch (error) {
    throw damaged(file, error);
  }
}

function piecesOfEntry(entry: yauzl.Entry, packed: StoredContent, file: string): AsyncIterable<Buffer> | Buffer[] {
  if (entry.compressionMethod === STORED || packed.size === 0) return piecesOf(packed);
  if (Math.max(entry.uncompressedSize, packed.size) > SMALL_ENTRY_BYTES) {
    return inflate(packed, createInflateRaw(INFLATE_OPTIONS), file);
  }
  const room = entry.uncompressedSize + 64;
  return [inflateRawSync(packed.read(0, packed.size), { chunkSize: room, maxOutputLength: room })];
}
