import type { Content } from '../../formats/content.ts';
import type { Boundary, Format, RecordEnd } from '../../formats/format.ts';
import { countLineEnds, isLineEnd } from '../../formats/text/lines.ts';
import { InputError } from '../../model/failure.ts';
import type { SplitPoint } from '../../model/input-cursor.ts';
import { pastLimit, type UploadTask } from './task.ts';

const FIRST_LOOKAHEAD_BYTES = 1 << 12;
const LONGEST_CHARACTER_BYTES = 4;

/** Finds where the chunks of one file end. It keeps no state, so it can go on from any `SplitPoint`. */
export class FileSplitter {
  private readonly chunkBytes: number;

  constructor(
    private readonly task: UploadTask,
    private readonly format: Format,
    private readonly text: { file: string; content: Content },
    chunkBytes: number,
  ) {
    // Chunks are kept well under the record limit, so only a chunk that passes it needs its records measured.
    this.chunkBytes = Math.max(1, Math.min(chunkBytes, Math.floor(task.limits.recordBytes / 2)));
  }

  /** Returns the next point, the same point at the end of the file, or nothing if the bytes have not arrived. */
  async next(point: SplitPoint): Promise<SplitPoint | undefined> {
    const found = await this.findEnd(point);
    if (!found) return undefined;
    const { end: position, lineEnds } = found;
    if (position === point.position) return point;
    if (this.format.hasNoRecords) return { position, line: 0 };

    const bytes = this.text.content.read(point.position, position);
    const next = { ...point, position, line: point.line + (lineEnds ?? countLineEnds(bytes)) };
    this.format.noteChunk?.(bytes, next, this.task.format);
    // The end of a file ends its last line, so a file that continues it starts on the next line.
    if (!isLineEnd(bytes[bytes.length - 1])) next.line++;
    return next;
  }

  /** Looks further and further past the chunk size, until the end of a record is certain. */
  private async findEnd(point: SplitPoint): Promise<RecordEnd | undefined> {
    const { format, chunkBytes } = this;
    const { content } = this.text;
    const { recordBytes } = this.task.limits;
    const start = point.position;
    const boundary = format.boundary(this.task.format, point);
    const unreadBytes = format.hasNoRecords ? Math.max(0, chunkBytes - LONGEST_CHARACTER_BYTES) : 0;
    for (let lookahead = FIRST_LOOKAHEAD_BYTES; ; lookahead = Math.min(lookahead * 4, recordBytes + 1)) {
      const wanted = start + chunkBytes + lookahead;
      const reached = await content.reach(wanted);
      const last = reached < wanted && content.whole;
      if (reached <= start + chunkBytes) return last ? { end: reached } : undefined;

      const from = start + unreadBytes;
      const found = boundary(content.read(from, reached), chunkBytes - unreadBytes, last);
      const end = from + found.end;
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
