import type { Boundary, Format, RecordEnd } from '../../formats/format.ts';
import { countLineEnds, isLineEnd, nextLineStart } from '../../formats/text/lines.ts';
import { hasTop, readTop, TOP_BYTES } from '../../formats/top.ts';
import { InputError } from '../../model/failure.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import type { TextFile } from './chunker.ts';
import { pastLimit, type UploadTask } from './task.ts';

const CHUNK_BYTES = 1 << 16;
/** A format with no records makes no strings of a chunk, so its chunks can be larger. */
const TEXT_CHUNK_BYTES = 1 << 20;
/** Nor do most readers of column batches, for which the work of starting a chunk would otherwise weigh. */
const BATCHED_CHUNK_BYTES = 1 << 18;
const FIRST_LOOKAHEAD_BYTES = 1 << 12;
/** How much of the file on each side of an offset a guess takes into account. */
const GUESS_BYTES = { before: 1 << 8, after: 1 << 16 };

/** Reads the top of a file, to find its first record. Returns nothing if the top has not arrived. */
export async function firstPointOf(
  { format, stream }: UploadTask,
  { file, content, skipBytes, continued, layout }: TextFile,
  earlierColumns: readonly string[],
): Promise<SplitPoint | undefined> {
  const wanted = skipBytes + (hasTop(format) ? TOP_BYTES : 0);
  const end = await content.reach(wanted);
  if (end < wanted && !content.whole) return undefined;
  const bytes = content.read(skipBytes, end);
  const point = readTop(
    { file, bytes, inStream: stream, continued, earlierColumns, madeFrom: layout?.madeFrom },
    format,
  );
  return { ...point, ...layout, position: skipBytes + point.position };
}

/** Finds where the chunks of one file end. It keeps no state, so it can go on from any `SplitPoint`. */
export class FileSplitter {
  /** The usual size of a chunk. */
  readonly chunkBytes: number;

  /** `keptBytes` is how much of the text behind a released point stays readable. */
  constructor(
    private readonly task: UploadTask,
    private readonly format: Format,
    private readonly text: TextFile,
    private readonly keptBytes = 0,
  ) {
    this.chunkBytes = format.hasNoRecords ? TEXT_CHUNK_BYTES : task.format.schema ? BATCHED_CHUNK_BYTES : CHUNK_BYTES;
  }

  /**
   * Returns the point after a chunk of about `wantedBytes`, and never past the first record that starts that far on. It
   * returns the same point at the end of the file, and nothing if the bytes have not arrived.
   */
  async next(point: SplitPoint, wantedBytes = this.chunkBytes): Promise<SplitPoint | undefined> {
    const found = await this.chunkEnd(point, wantedBytes);
    return found && this.pointAt(point, found);
  }

  /** Does what `next` does, but gives only the position, and so need not count lines. */
  chunkEnd(point: SplitPoint, wantedBytes: number): Promise<RecordEnd | undefined> {
    // Chunks are kept well under the record limit, so only a chunk that passes it needs its records measured.
    return this.findEnd(point, Math.max(1, Math.min(wantedBytes, Math.floor(this.task.limits.recordBytes / 2))));
  }

  /** Passes over the records that start before an offset. Returns nothing if the bytes have not arrived. */
  async skip(from: SplitPoint, offset: number): Promise<SplitPoint | undefined> {
    let point = from;
    while (point.position < offset) {
      const next = await this.next(point, Math.min(this.chunkBytes, offset - point.position));
      if (!next || next === point) return next;
      point = next;
      this.release(point);
      this.task.shouldStop();
    }
    return point;
  }

  /** The point after the record that starts on `line`, in the chunk from a point up to `end`. */
  after(point: SplitPoint, end: number, line: number): SplitPoint {
    const bytes = this.text.content.read(point.position, end);
    let start = 0;
    for (let at = point.line; at < line; at++) start = nextLineStart(bytes, start);
    const boundary = this.format.boundary(this.task.format, point);
    return this.pointAt(point, { end: point.position + start + boundary(bytes.subarray(start), 1, true).end });
  }

  /**
   * Guesses where the first record at or after an offset starts, from the bytes around it. `known` is an earlier point.
   * Returns nothing if the bytes have not arrived.
   */
  async guess(known: SplitPoint, offset: number): Promise<number | undefined> {
    const { format, task } = this;
    const { content } = this.text;
    const boundary = format.guessBoundary?.(task.format, known) ?? format.boundary(task.format, known);
    const from = Math.max(known.position, offset - GUESS_BYTES.before);
    for (let lookahead = GUESS_BYTES.after; ; lookahead *= 4) {
      const reached = await content.reach(offset + lookahead);
      const last = reached < offset + lookahead;
      const end = from + boundary(content.read(from, reached), offset - from, last && content.whole).end;
      if (end < reached || (last && content.whole)) return end;
      if (last) return undefined;
      // A record this long fails the task that owns it, so this one has nothing to read.
      if (lookahead > task.limits.recordBytes) return Number.MAX_SAFE_INTEGER;
    }
  }

  release({ position }: SplitPoint): void {
    this.text.content.release(Math.max(0, position - this.keptBytes));
  }

  /** The point after a chunk. `nextLine` is its line, if the chunk's reader has counted that. */
  pointAt(point: SplitPoint, { end: position, lineEnds }: RecordEnd, nextLine?: number): SplitPoint {
    if (position === point.position) return point;
    if (this.format.hasNoRecords) return { position, line: 0 };

    const bytes = this.text.content.read(point.position, position);
    // The end of a file ends its last line, so a file that continues it starts on the next line.
    const unended = isLineEnd(bytes[bytes.length - 1]) ? 0 : 1;
    const next = { ...point, position, line: nextLine ?? point.line + (lineEnds ?? countLineEnds(bytes)) + unended };
    if (point.csv?.totals === 'skip') {
      const chunk = {
        bytes,
        file: this.text.file,
        line: point.line,
        csv: point.csv,
        totals: structuredClone(point.totals),
      };
      this.format.skim?.(chunk);
      next.totals = chunk.totals;
    }
    return next;
  }

  /** Looks further and further past the chunk size, until the end of a record is certain. */
  private async findEnd(point: SplitPoint, chunkBytes: number): Promise<RecordEnd | undefined> {
    const { content } = this.text;
    const { recordBytes } = this.task.limits;
    const start = point.position;
    const boundary = this.format.boundary(this.task.format, point);
    for (let lookahead = FIRST_LOOKAHEAD_BYTES; ; lookahead = Math.min(lookahead * 4, recordBytes + 1)) {
      const wanted = start + chunkBytes + lookahead;
      const reached = await content.reach(wanted);
      const last = reached < wanted && content.whole;
      if (reached <= start + chunkBytes) return last ? { end: Math.max(start, reached) } : undefined;

      const found = boundary(content.read(start, reached), chunkBytes, last);
      const end = start + found.end;
      const isCertain = end < reached || last;
      if (end - start > recordBytes && (isCertain || lookahead > recordBytes)) {
        this.refuseLongRecord(point, content.read(start, end), boundary, isCertain);
      }
      if (isCertain) return { ...found, end };
      if (reached < wanted) return undefined;
    }
  }

  /** Throws if any record in the bytes, which start at `point`, is longer than the limit. */
  private refuseLongRecord(point: SplitPoint, bytes: Buffer, boundary: Boundary, last: boolean): void {
    const { limits } = this.task;
    for (let at = 0; at < bytes.length; ) {
      const length = boundary(bytes.subarray(at), 1, last).end;
      if (length > limits.recordBytes) {
        const { file } = this.text;
        const line = point.line ? point.line + countLineEnds(bytes.subarray(0, at)) : undefined;
        const { what, remedy } = this.format.longRecord;
        const subject = line ? `${file}:${line}: ${what}` : `${file}: ${what} at byte ${point.position + at}`;
        const text = bytes.toString('utf8', at, at + 80);
        throw new InputError(pastLimit(subject, 'recordBytes', limits, remedy), { file, line, text });
      }
      at += length;
    }
  }
}
