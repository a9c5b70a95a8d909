import { isUtf8 } from 'node:buffer';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { InputError } from '../../model/failure.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { piecesOf, StoredContent } from '../content.ts';
import { damaged, INFLATE_OPTIONS, inflate, type PackedFile } from './archive.ts';

const STORED = 0;
const DEFLATED = 8;
/** Up to this size an entry is unpacked in one call, which is many times quicker than a stream. */
const SMALL_ENTRY_BYTES = 1 << 20;
export const ENTRY_SIGNATURE = 'PK\x03\x04';
const HEADER_BYTES = 30;
const ENCRYPTED_FLAG = 1;
const UTF8_NAME_FLAG = 0x800;
const END_SIGNATURE = 'PK\x05\x06';
const END_BYTES = 22;
/** Room for the longest comment, and as much again of padding that is not zeros. */
const END_SEARCH_BYTES = 1 << 17;
const ZEROS = Buffer.alloc(1 << 12);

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

/** yauzl refuses bytes after the record that ends a zip file. Tapes and some downloads add those, and unzip passes over them. */
function unpaddedSize(content: StoredContent): number {
  let end = content.size;
  while (end > ZEROS.length && content.read(end - ZEROS.length, end).equals(ZEROS)) end -= ZEROS.length;
  const from = Math.max(0, end - END_SEARCH_BYTES);
  const tail = content.read(from, Math.min(content.size, end + ZEROS.length));
  for (let at = tail.length - END_BYTES; at >= 0; at--) {
    at = tail.lastIndexOf(END_SIGNATURE, at, 'latin1');
    if (at < 0) break;
    // The record gives the size and the place of the directory, which ends where it starts, and the length of a comment.
    const directoryEnd = tail.readUInt32LE(at + 12) + tail.readUInt32LE(at + 16);
    const isZip64 = at >= 20 && tail.toString('latin1', at - 20, at - 16) === 'PK\x06\x07';
    if (isZip64 || directoryEnd === from + at)
      return Math.min(content.size, from + at + END_BYTES + tail.readUInt16LE(at + 20));
  }
  return content.size;
}

/** What it takes to unpack one entry. It is plain JSON. */
export type EntryPlace = Pick<
  yauzl.Entry,
  | 'compressionMethod'
  | 'compressedSize'
  | 'uncompressedSize'
  | 'crc32'
  | 'generalPurposeBitFlag'
  | 'relativeOffsetOfLocalHeader'
>;

export function placeOf(entry: EntryPlace): EntryPlace {
  const { compressionMethod, compressedSize, uncompressedSize, generalPurposeBitFlag, relativeOffsetOfLocalHeader } =
    entry;
  const sizes = { compressedSize, uncompressedSize };
  return { compressionMethod, ...sizes, crc32: entry.crc32, generalPurposeBitFlag, relativeOffsetOfLocalHeader };
}

/** A zip file's directory and its data lie far apart, so the directory is read through a window of its own. */
export class ZipReader {
  private constructor(
    private readonly directoryWindow: BlobWindow,
    private readonly stored: StoredContent,
  ) {}

  static async open({ io, store }: PackedFile): Promise<ZipReader> {
    return new ZipReader(new BlobWindow(io), await store());
  }

  /** Reads the directory from its start. */
  async entries(): Promise<AsyncIterable<yauzl.Entry>> {
    const { extents, start, size } = this.stored;
    const content = new StoredContent(this.directoryWindow, extents, start, size);
    const zip = await yauzl.fromRandomAccessReaderPromise(new ContentReader(content), unpaddedSize(content), {
      autoClose: false,
      decodeStrings: false,
    });
    return zip.eachEntry();
  }

  /** Gives an entry's bytes, and checks them. `file` is the name that a message gives. */
  async *unpack(entry: EntryPlace, file: string): AsyncGenerator<Buffer> {
    const { compressionMethod, uncompressedSize } = entry;
    const isEncrypted = (entry.generalPurposeBitFlag & ENCRYPTED_FLAG) !== 0;
    if (isEncrypted || (compressionMethod !== STORED && compressionMethod !== DEFLATED)) {
      const cause = isEncrypted ? 'is protected by a password' : 'is packed by a method other than Deflate';
      throw new InputError(`${file} ${cause}. Unpack the zip file, and send its files.`, { file });
    }
    let size = 0;
    let checksum = 0;
    try {
      for await (const piece of piecesOfEntry(entry, this.dataOf(entry), file)) {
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

  /** The data follows a header, which ends with the lengths of two fields that come between. yauzl would first read the directory. */
  private dataOf({ relativeOffsetOfLocalHeader: offset, compressedSize }: EntryPlace): StoredContent {
    const header = this.stored.part(offset, HEADER_BYTES).read(0, HEADER_BYTES);
    if (header.toString('latin1', 0, 4) !== ENTRY_SIGNATURE) throw new Error('an entry has no header');
    const fieldBytes = header.readUInt16LE(HEADER_BYTES - 4) + header.readUInt16LE(HEADER_BYTES - 2);
    return this.stored.part(offset + HEADER_BYTES + fieldBytes, compressedSize);
  }
}

function piecesOfEntry(entry: EntryPlace, packed: StoredContent, file: string): AsyncIterable<Buffer> | Buffer[] {
  if (entry.compressionMethod === STORED || packed.size === 0) return piecesOf(packed);
  if (Math.max(entry.uncompressedSize, packed.size) > SMALL_ENTRY_BYTES) {
    return inflate(piecesOf(packed), createInflateRaw(INFLATE_OPTIONS), file);
  }
  const room = entry.uncompressedSize + 64;
  return [inflateRawSync(packed.read(0, packed.size), { chunkSize: room, maxOutputLength: room })];
}

/** macOS and Linux write names in UTF-8 without setting the flag that says so. */
export function pathOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: yauzl.Entry): string {
  const flags = isUtf8(fileNameRaw) ? UTF8_NAME_FLAG : generalPurposeBitFlag;
  return yauzl.getFileNameLowLevel(flags, fileNameRaw, extraFields, false);
}
