import { isUtf8 } from 'node:buffer';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import yauzl from 'yauzl';
import { InputError } from '../../model/failure.ts';
import { BlobWindow } from '../../store/blob-window.ts';
import { piecesOf, StoredContent, StreamedContent } from '../content.ts';
import { AS_CSV, AS_TEXT, AS_TEXT_OR_CSV, type Unreadable, unreadable } from '../faults.ts';
import { type ArchiveEntry, damaged, INFLATE_OPTIONS, inflate, NOT_A_FILE, type PackedFile } from './archive.ts';

const STORED = 0;
const DEFLATED = 8;
/** Up to this size an entry is unpacked in one call, which is many times quicker than a stream. */
const SMALL_ENTRY_BYTES = 1 << 20;
const UTF8_NAME_FLAG = 0x800;

/** Some documents are zip files inside. Each is known by one entry. Entries that only show its family come last. */
const DOCUMENT_ENTRIES: [entry: RegExp, kind: Unreadable][] = [
  [/^word\/document\d*\.xml$/, unreadable('a Word document', AS_TEXT)],
  [/^xl\/workbook\.(xml|bin)$/, unreadable('an Excel workbook', AS_CSV)],
  [/^ppt\/presentation\.xml$/, unreadable('a PowerPoint presentation', AS_TEXT)],
  [/^META-INF\/container\.xml$/, unreadable('an EPUB book', AS_TEXT)],
  [/^META-INF\/manifest\.xml$/, unreadable('an OpenDocument file', AS_TEXT_OR_CSV)],
  [/^Index\/Document\.iwa$/, unreadable('a Pages, Numbers or Keynote file', AS_TEXT_OR_CSV)],
  [/^\[Content_Types\]\.xml$/, unreadable('a Word, Excel or other Office file', AS_TEXT_OR_CSV)],
  [/^mimetype$/, unreadable('an EPUB or OpenDocument file', AS_TEXT_OR_CSV)],
];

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

/** A zip file's directory and its data lie far apart, so each is read through a window of its own. */
export async function* entries({ file, io, store, count }: PackedFile): AsyncGenerator<ArchiveEntry> {
  const { extents, start, size } = await store();
  const open = (window: BlobWindow): Promise<yauzl.ZipFile> => {
    const reader = new ContentReader(new StoredContent(window, extents, start, size));
    return yauzl.fromRandomAccessReaderPromise(reader, size, { autoClose: false, decodeStrings: false });
  };
  try {
    const { files, expandedBytes, document } = await summarise(await open(new BlobWindow(io)));
    if (document) return yield { content: document };
    count('archiveEntries', files);
    count('expandedBytes', expandedBytes);

    const dataWindow = new BlobWindow(io);
    const headers = await open(dataWindow);
    for await (const entry of (await open(new BlobWindow(io))).eachEntry()) {
      const path = pathOf(entry);
      if (path.endsWith('/')) continue;
      const { fileDataStart } = await headers.readLocalFileHeaderPromise(entry, { minimal: true });
      const packed = new StoredContent(dataWindow, extents, start + fileDataStart, entry.compressedSize);
      const content = new StreamedContent(unpack(entry, packed, `${file}/${path}`));
      try {
        yield { path, content: isLink(entry) ? NOT_A_FILE : content };
      } finally {
        await content.close();
      }
    }
  } catch (error) {
    throw damaged(file, error);
  }
}

/** Reads the directory, so that a document or an oversized archive is refused before anything is unpacked. */
async function summarise(zip: yauzl.ZipFile): Promise<{ files: number; expandedBytes: number; document?: Unreadable }> {
  let files = 0;
  let expandedBytes = 0;
  const matched = new Set<Unreadable>();
  for await (const entry of zip.eachEntry()) {
    const path = pathOf(entry);
    for (const [pattern, kind] of DOCUMENT_ENTRIES) if (pattern.test(path)) matched.add(kind);
    if (!path.endsWith('/')) files++;
    expandedBytes += entry.uncompressedSize;
  }
  return { files, expandedBytes, document: DOCUMENT_ENTRIES.find(([, kind]) => matched.has(kind))?.[1] };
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
