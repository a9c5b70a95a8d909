import { isUtf8 } from 'node:buffer';
import type { Extent } from '../../store/extent.ts';
import { MAX_BLOB_BYTES } from '../../store/store.ts';
import { type BlobIo, readRange, readWhole, writeWhole } from '../io.ts';
import { notUtf8 } from './encoding.ts';
import type { Chunk, CsvLayout } from './format.ts';
import { CR, countLineEnds, LF } from './lines.ts';
import { BlobWindow } from './stored.ts';

/** Where the text of a file is kept: from `start` of the extents, laid end to end. */
export interface StoredText {
  file: string;
  extents: readonly Extent[];
  start: number;
  csv?: CsvLayout;
}

export interface ChunkRef {
  /** Its bytes, or 1 for an empty chunk. */
  size: number;
  text: StoredText;
  /** Positions in the text's extents. */
  from: number;
  to: number;
  line: number;
}

/** A span as it is stored, in JSON. Files share their extents, so each names them by their place in `sources`. */
interface SpanIndex {
  sources: (readonly Extent[])[];
  /** `chunks` holds three numbers for each chunk: its position, length and first line. */
  texts: (Omit<StoredText, 'extents'> & { source: number; chunks: number[] })[];
}

/** Lists chunks in input order. */
export class SpanWriter {
  size = 0;
  chunks = 0;
  private readonly index: SpanIndex = { sources: [], texts: [] };
  private current: StoredText | undefined;

  add(text: StoredText, from: number, length: number, line: number): void {
    const { sources, texts } = this.index;
    if (text !== this.current) {
      const { extents, ...rest } = text;
      if (!sources.includes(extents)) sources.push(extents);
      texts.push({ ...rest, source: sources.lastIndexOf(extents), chunks: [] });
      this.current = text;
    }
    texts[texts.length - 1].chunks.push(from, length, line);
    this.size += length || 1;
    this.chunks++;
  }

  write(io: BlobIo, name: string): { index: Extent; size: number } | undefined {
    if (this.chunks === 0) return undefined;
    return { index: writeWhole(io, name, Buffer.from(JSON.stringify(this.index))), size: this.size };
  }
}

export function readSpan(io: BlobIo, index: Extent): ChunkRef[] {
  const { sources, texts }: SpanIndex = JSON.parse(readWhole(io, index).toString());
  const refs: ChunkRef[] = [];
  for (const { file, source, start, csv, chunks } of texts) {
    const text = { file, extents: sources[source], start, csv };
    for (let at = 0; at < chunks.length; at += 3) {
      const [from, length, line] = chunks.slice(at, at + 3);
      refs.push({ size: length || 1, text, from, to: from + length, line });
    }
  }
  return refs;
}

/** Reuses one buffer, and reads a blob once for consecutive chunks. Bytes that are not UTF-8 are an `InputError`. */
export class ChunkLoader {
  private readonly window: BlobWindow;

  constructor(private readonly io: BlobIo) {
    this.window = new BlobWindow(io);
  }

  load({ text, from, to, line }: ChunkRef): Chunk {
    const { file, extents, start, csv } = text;
    const bytes = this.window.read(extents, from, to);
    if (!isUtf8(bytes)) throw notUtf8(bytes, file, line || lineAt(this.io, text, from));
    const before = (length: number): Buffer => readRange(this.io, extents, Math.max(start, from - length), from);
    return { bytes, file, line, csv, before };
  }
}

/** Counts the lines up to a position, for a message about a format that keeps no line numbers. */
function lineAt(io: BlobIo, { extents, start }: StoredText, position: number): number {
  const window = new BlobWindow(io);
  let line = 1;
  for (let at = start; at < position; at += MAX_BLOB_BYTES) {
    const length = Math.min(MAX_BLOB_BYTES, position - at);
    const bytes = window.read(extents, at, at + length + 1);
    line += countLineEnds(bytes.subarray(0, length));
    if (bytes[length - 1] === CR && bytes[length] === LF) line--;
  }
  return line;
}
