import type { Member } from '../../formats/archives/archive.ts';
import { formatOf, layoutOf } from '../../formats/registry.ts';
import { checkUtf8 } from '../../formats/text/encoding.ts';
import { CR, countLineEnds, LF } from '../../formats/text/lines.ts';
import type { Continuation, Prepared, SplitPoint } from '../../model/input-cursor.ts';
import type { Chunk, FileLayout, InputOptions } from '../../model/input-options.ts';
import type { Range } from '../../model/ranges.ts';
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

/** A split of an upload: a stored file, a part of one, or an entry of a zip file. Its `size` counts stored bytes, and is 1 or more. */
export interface FileSplit extends Split {
  isDivisible: true;
  file: string;
  /** The file is `length` bytes from `start` of the extents. */
  extents: readonly Extent[];
  start: number;
  length: number;
  batch: number;
  /** Set if the file was still arriving, so that later splits hold more of it. It is the file's index in the batch. */
  arriving?: number;
  found?: boolean;
  continued?: Continuation;
  /**
   * Set if the file is known to be UTF-8. The split then starts at `offset` of it, and `first` is the point of a record
   * at or before that. Otherwise the split is the whole file, and the task that reads it finds out what it is.
   */
  opened?: { offset: number; first: SplitPoint; skipBytes: number; firstLine?: number };
  earlierColumns?: readonly string[];
  member?: Member;
}

/** One chunk, as version 0.1.0 listed them. A job that it began may still have such splits. */
export interface ByteRange extends Split {
  isDivisible?: false;
  text: StoredText;
  /** Positions in the text's extents. */
  from: number;
  to: number;
  line: number;
}

export type UploadSplit = FileSplit | ByteRange;

// A split list is stored as pages of JSON, then a trailer in JSON, then the trailer's length in four bytes. One archive
// may hold a million files, so neither the writer nor a reader keeps more than one page in memory.

type Stored<Entry> = Omit<Entry, 'extents'> & { source: number };
/** `chunks` holds three numbers for each `ByteRange`: its position, length and first line. */
type Page = (Stored<FileSplit> | (Stored<StoredText> & { chunks: number[] }))[];

interface Trailer {
  /** Many files lie in the same extents, so those are listed once here. A page's `source` is an index into this list. */
  sources: (readonly Extent[])[];
  pageEnds: number[];
  /** For each page, the sum of the sizes of its splits and all before them. */
  sizes?: number[];
}

const PAGE_SPLITS = 256;
const LENGTH_BYTES = 4;

/** Writes a list of splits, in input order. */
export class SplitListWriter {
  size = 0;
  count = 0;
  private readonly index: BlockingExtentWriter;
  private readonly trailer: Required<Trailer> = { sources: [], pageEnds: [], sizes: [] };
  private readonly sequential: Range[] = [];
  private page: Page = [];

  constructor(io: BlobIo, name: string) {
    this.index = new BlockingExtentWriter(io, name);
  }

  /** `isSequential` tells the planner that the split is large, and can only be read from its start. */
  add({ extents, ...split }: Omit<FileSplit, 'isDivisible'>, isSequential = false): void {
    const { sources } = this.trailer;
    if (sources.lastIndexOf(extents) < 0) sources.push(extents);
    this.page.push({ ...split, isDivisible: true, source: sources.lastIndexOf(extents) });
    if (isSequential) this.sequential.push({ from: this.size, to: this.size + split.size });
    this.size += split.size;
    if (++this.count % PAGE_SPLITS === 0) this.writePage();
  }

  /** The extents that the splits lie in must be closed first. */
  close(): Prepared['span'] {
    if (this.count === 0) return undefined;
    this.writePage();
    const trailer = Buffer.from(JSON.stringify(this.trailer));
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32LE(trailer.length);
    this.index.append(Buffer.concat([trailer, length]));
    this.index.close();
    return { index: this.index.extent, size: this.size, isDivisible: true, sequential: this.sequential };
  }

  private writePage(): void {
    this.index.append(Buffer.from(JSON.stringify(this.page)));
    this.trailer.pageEnds.push(this.index.extent.size);
    this.trailer.sizes.push(this.size);
    this.page = [];
  }
}

/** The pages that end by position `from` of the list are not read. One bare size stands for all their splits. */
export function* readSplitList(io: BlobIo, index: Extent, from = 0): Generator<UploadSplit> {
  const window = new BlobWindow(io);
  const stored = [index];
  const end = index.size - LENGTH_BYTES;
  // Reading from the start of the last blob fetches a small list in one request.
  const tail = window.read(stored, end - (end % MAX_BLOB_BYTES), index.size);
  const trailerBytes = tail.readUInt32LE(tail.length - LENGTH_BYTES);
  const trailer: Trailer = JSON.parse(window.read(stored, end - trailerBytes, end).toString());
  const { sources, pageEnds, sizes = [] } = trailer;
  const passed = sizes.findLastIndex((size) => size <= from);
  if (passed >= 0) yield { size: sizes[passed] } as UploadSplit;
  for (let number = passed + 1; number < pageEnds.length; number++) {
    const page: Page = JSON.parse(window.read(stored, pageEnds[number - 1] ?? 0, pageEnds[number]).toString());
    for (const entry of page) {
      const placed = { ...entry, extents: sources[entry.source] };
      if ('chunks' in placed) yield* byteRangesOf(placed, placed.chunks);
      else yield placed;
    }
  }
}

function* byteRangesOf(text: StoredText, chunks: readonly number[]): Generator<ByteRange> {
  for (let at = 0; at < chunks.length; at += 3) {
    const [from, length, line] = chunks.slice(at, at + 3);
    yield { size: length || 1, text, from, to: from + length, line };
  }
}

/** Reads the chunk of a split through `window`. Throws if its bytes are not UTF-8. */
export function loadChunk(
  io: BlobIo,
  window: BlobWindow,
  { text, from, to, line }: ByteRange,
  options: InputOptions,
): Chunk {
  const { file, extents, start } = text;
  const bytes = window.read(extents, from, to);
  if (!formatOf(options, text).isBinary) checkUtf8(bytes, file, () => line || lineAt(io, text, from));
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
