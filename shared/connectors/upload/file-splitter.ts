import type { Content } from '../../formats/content.ts';
import { closingTotalsLine } from '../../formats/csv/rows.ts';
import type { Boundary, RecordEnd } from '../../formats/format.ts';
import { formatOf, isTable, recognise } from '../../formats/registry.ts';
import { countLineEnds, isLineEnd, lineStart } from '../../formats/text/lines.ts';
import { InputError } from '../../model/failure.ts';
import type { InputLimits } from '../../model/input.ts';
import type { Continuation, SplitPoint } from '../../model/input-cursor.ts';
import type { InputOptions } from '../../model/input-options.ts';
import { pastLimit } from './limits.ts';

/** How much of a table decides its layout. */
export const TOP_BYTES = 1 << 20;
const FIRST_LOOKAHEAD_BYTES = 1 << 12;
const LONGEST_CHARACTER_BYTES = 4;

/** Cuts one file into chunks. All that it knows between chunks is in a `Cut`, so it can go on from any of them. */
export class FileSplitter {
  private readonly chunkBytes: number;

  constructor(
    private readonly content: Content,
    private readonly file: string,
    private readonly format: InputOptions,
    private readonly limits: InputLimits,
    chunkBytes: number,
    private readonly inStream = false,
  ) {
    // With chunks well under the record limit, only the rare one that passes it needs its records measured.
    this.chunkBytes = Math.max(1, Math.min(chunkBytes, Math.floor(limits.recordBytes / 2)));
  }

  /** The first cut, past a table's header; or undefined if that has not arrived. The text starts at `start`. */
  async begin(
    start: number,
    earlierColumns: readonly string[],
    carried?: Continuation,
  ): Promise<SplitPoint | undefined> {
    const { content, file, format } = this;
    const cut: SplitPoint = { position: start, line: format.records === 'text' ? 0 : (carried?.line ?? 1) };
    if (!isTable(format)) return cut;

    const end = await content.reach(start + TOP_BYTES);
    const isAll = end < start + TOP_BYTES;
    if (isAll && !content.whole) return undefined;
    let head = content.read(start, end);
    if (!isAll) head = head.subarray(0, lineStart(head, head.length - 1) || head.length);

    const top = { file, bytes: head, isWholeFile: isAll, inStream: this.inStream, continued: carried, earlierColumns };
    const { headerBytes = 0, ...layout } = recognise(format, top).readTop?.(top, format) ?? {};
    return { ...layout, position: start + headerBytes, line: cut.line + countLineEnds(head.subarray(0, headerBytes)) };
  }

  /** The cut after this one; the same position at the end of the file; or undefined if the bytes have not arrived. */
  async next(cut: SplitPoint): Promise<SplitPoint | undefined> {
    const { content, format } = this;
    const found = await this.findEnd(cut);
    if (!found) return undefined;
    const { end: position, lineEnds } = found;
    if (position === cut.position) return cut;
    if (format.records === 'text') return { position, line: 0 };

    const bytes = content.read(cut.position, position);
    const next = { ...cut, position, line: cut.line + (lineEnds ?? countLineEnds(bytes)) };
    if (cut.csv && !format.totals) next.totalsLine = closingTotalsLine(bytes, next.line, cut.csv) ?? cut.totalsLine;
    // The end of a file ends its last line, so a file that continues it starts on the next.
    if (!isLineEnd(bytes[bytes.length - 1])) next.line++;
    return next;
  }

  private async findEnd(cut: SplitPoint): Promise<RecordEnd | undefined> {
    const { content, chunkBytes } = this;
    const { recordBytes } = this.limits;
    const start = cut.position;
    const unreadBytes = this.format.records === 'text' ? Math.max(0, chunkBytes - LONGEST_CHARACTER_BYTES) : 0;
    for (let lookahead = FIRST_LOOKAHEAD_BYTES; ; lookahead = Math.min(lookahead * 4, recordBytes + 1)) {
      const wanted = start + chunkBytes + lookahead;
      const reached = await content.reach(wanted);
      const last = reached < wanted && content.whole;
      if (reached <= start + chunkBytes) return last ? { end: reached } : undefined;

      const boundary = formatOf(this.format, cut).boundary(this.format, cut);
      const from = start + unreadBytes;
      const found = boundary(content.read(from, reached), chunkBytes - unreadBytes, last);
      const end = from + found.end;
      const settled = end < reached || last;
      if (end - start > recordBytes && (settled || lookahead > recordBytes)) this.measure(cut, end, boundary, settled);
      if (settled) return { ...found, end };
      if (reached < wanted) return undefined;
    }
  }

  /** Refuses the first record from the cut up to `end` that is past the limit. */
  private measure(cut: SplitPoint, end: number, boundary: Boundary, settled: boolean): void {
    const bytes = this.content.read(cut.position, end);
    for (let at = 0; at < bytes.length; ) {
      const length = boundary(bytes.subarray(at), 1, settled).end;
      if (length > this.limits.recordBytes) {
        const { file, format } = this;
        const line = cut.line ? cut.line + countLineEnds(bytes.subarray(0, at)) : undefined;
        const { what, remedy } = formatOf(format, cut).longRecord;
        const subject = line ? `${file}:${line}: ${what}` : `${file}: ${what} at byte ${cut.position + at}`;
        const text = bytes.toString('utf8', at, at + 80);
        throw new InputError(pastLimit(subject, 'recordBytes', this.limits, remedy), { file, line, text });
      }
      at += length;
    }
  }
}
