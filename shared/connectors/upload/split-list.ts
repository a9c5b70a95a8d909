import { layoutOf } from '../../formats/registry.ts';
import { checkUtf8 } from '../../formats/text/encoding.ts';
import { CR, countLineEnds, LF } from '../../formats/text/lines.ts';
import type { Chunk, FileLayout } from '../../model/input-options.ts';
import { type BlobIo, readRange } from '../../store/blob-io.ts';
import { BlobWindow, BlockingExtentWriter } from '../../store/blob-window.ts';
import type { Extent } from '../../store/extent.ts';
import { MAX_BLOB_BYTES } from '../../store/store.ts';
import type { Split } from '../connector.ts';

/** Where the text of a file is kept: from `start` of the extents, laid end to end. */
export interface StoredText extends FileLayout {
  file: string;
  extents: readonly Extent[];
  start: number;
  /** The number of the line at `start`, if the text is not the start of its file. */
  firstLine?: number;
}

/** The split of an upload. Its `size` is its length in bytes, or 1 if it is empty. */
export interface ByteRange extends Split {
  text: StoredText;
  /** Positions in the text's extents. */
  from: number;
  to: number;
  line: number;
}

// A split list is stored as pages of JSON, then a trailer in JSON, then the trailer's length in four bytes. One archive
// may hold a million files, so neither the writer nor a reader keeps more than one page in memory.

/** `chunks` holds three numbers for each chunk: its position, length and first line. */
type Page = (Omit<StoredText, 'extents'> & { source: number; chunks: number[] })[];

interface Trailer {
  /** Many files lie in the same extents, so those are listed once here. A page's `source` is an index into this list. */
  sources: (readonly Extent[])[];
  pageEnds: number[];
}

const PAGE_CHUNKS = 1024;
const LENGTH_BYTES = 4;

/** Writes a list of splits, in input order. */
export class SplitListWriter {
  size = 0;
  chunks = 0;
  private readonly index: BlockingExtentWriter;
  private readonly trailer: Trailer = { sources: [], pageEnds: [] };
  private page: Page = [];
  private current: StoredText | undefined;

  constructor(io: BlobIo, name: string) {
    this.index = new BlockingExtentWriter(io, name);
  }

  add(text: StoredText, from: number, length: number, line: number): void {
    const { sources } = this.trailer;
    if (text !== this.current || this.page.length === 0) {
      const { extents, ...rest } = text;
      if (sources.lastIndexOf(extents) < 0) sources.push(extents);
      this.page.push({ ...rest, source: sources.lastIndexOf(extents), chunks: [] });
      this.current = text;
    }
    this.page[this.page.length - 1].chunks.push(from, length, line);
    this.size += length || 1;
    if (++this.chunks % PAGE_CHUNKS === 0) this.writePage();
  }

  /** The extents that the chunks lie in must be closed first. */
  close(): { index: Extent; size: number } | undefined {
    if (this.chunks === 0) return undefined;
    this.writePage();
    const trailer = Buffer.from(JSON.stringify(this.trailer));
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32LE(trailer.length);
    this.index.append(Buffer.concat([trailer, length]));
    this.index.close();
    return { index: this.index.extent, size: this.size };
  }

  private writePage(): void {
    this.index.append(Buffer.from(JSON.stringify(this.page)));
    this.trailer.pageEnds.push(this.index.extent.size);
    this.page = [];
  }
}

export function* readSplitList(io: BlobIo, index: Extent): Generator<ByteRange> {
  const window = new BlobWindow(io);
  const stored = [index];
  const end = index.size - LENGTH_BYTES;
  // Reading from the start of the last blob fetches a small list in one request.
  const tail = window.read(stored, end - (end % MAX_BLOB_BYTES), index.size);
  const trailerBytes = tail.readUInt32LE(tail.length - LENGTH_BYTES);
  const { sources, pageEnds }: Trailer = JSON.parse(window.read(stored, end - trailerBytes, end).toString());
  for (const [number, pageEnd] of pageEnds.entries()) {
    const page: Page = JSON.parse(window.read(stored, pageEnds[number - 1] ?? 0, pageEnd).toString());
    for (const { source, chunks, ...rest } of page) {
      const text = { ...rest, extents: sources[source] };
      for (let at = 0; at < chunks.length; at += 3) {
        const [from, length, line] = chunks.slice(at, at + 3);
        yield { size: length || 1, text, from, to: from + length, line };
      }
    }
  }
}

/** Reads the chunk of a split through `window`. Throws if its bytes are not UTF-8. */
export function loadChunk(io: BlobIo, window: BlobWindow, { text, from, to, line }: ByteRange): Chunk {
  const { file, extents, start } = text;
  const bytes = window.read(extents, from, to);
  checkUtf8(bytes, file, () => line || lineAt(io, text, from));
  const before = (length: number): Buffer => readRange(io, extents, Math.max(start, from - length), from);
  return { bytes, file, line, before, ...layoutOf(text) };
}

/** Counts the lines up to a position, for a message about a format that keeps no line numbers. */
export function lineAt(io: BlobIo, { extents, start, firstLine = 1 }: StoredText, position: number): number {
  const window = new BlobWindow(io);
  let line = firstLine;
  for (let at = start; at < position; at += MAX_BLOB_BYTES) {
    const length = Math.min(MAX_BLOB_BYTES, position - at);
    const bytes = window.read(extents, at, at + length + 1);
    line += countLineEnds(bytes.subarray(0, length));
    if (bytes[length - 1] === CR && bytes[length] === LF) line--;
  }
  return line;
}
