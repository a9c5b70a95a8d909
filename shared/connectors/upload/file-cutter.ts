import { type Boundary, boundaryOf, type RecordEnd } from '../../formats/boundaries.ts';
import type { Content } from '../../formats/content.ts';
import { continueCsv, readCsvTop } from '../../formats/csv/layout.ts';
import { closingTotalsLine } from '../../formats/csv/rows.ts';
import { checkJsonTop, checkLoneArray, holdsJson } from '../../formats/json/parse.ts';
import { countLineEnds, isLineEnd, lineStart } from '../../formats/text/lines.ts';
import { InputError } from '../../model/failure.ts';
import type { InputLimits } from '../../model/input.ts';
import type { CsvLayout, Format } from '../../model/input-options.ts';
import { pastLimit } from './limits.ts';

/** How much of a table decides its layout. */
export const TOP_BYTES = 1 << 20;
const FIRST_LOOKAHEAD_BYTES = 1 << 12;
const LONGEST_CHARACTER_BYTES = 4;

/** Where the next chunk of a file starts, and what holds there. */
export interface Cut {
  position: number;
  /** 0 for `text`. */
  line: number;
  /** A table is one or the other, or neither while it has no rows. */
  csv?: CsvLayout;
  isJson?: boolean;
  /** The line of the latest row, if that looks like a sum of those above it. */
  totalsLine?: number;
}

/** What the end of one file leaves for the file that continues it. */
export type Carried = Pick<Cut, 'line' | 'csv' | 'isJson'>;

/** Cuts one file into chunks. All that it knows between chunks is in a `Cut`, so it can go on from any of them. */
export class FileCutter {
  private readonly chunkBytes: number;

  constructor(
    private readonly content: Content,
    private readonly file: string,
    private readonly format: Format,
    private readonly limits: InputLimits,
    chunkBytes: number,
    private readonly inStream = false,
  ) {
    // With chunks well under the record limit, only the rare one that passes it needs its records measured.
    this.chunkBytes = Math.max(1, Math.min(chunkBytes, Math.floor(limits.recordBytes / 2)));
  }

  /** The first cut, past a table's header; or undefined if that has not arrived. The text starts at `start`. */
  async begin(start: number, earlierColumns: readonly string[], carried?: Carried): Promise<Cut | undefined> {
    const { content, file, format } = this;
    const cut: Cut = { position: start, line: format.records === 'text' ? 0 : (carried?.line ?? 1) };
    if (!['csv', 'jsonl', 'table'].includes(format.records)) return cut;

    const end = await content.reach(start + TOP_BYTES);
    const isAll = end < start + TOP_BYTES;
    if (isAll && !content.whole) return undefined;
    let head = content.read(start, end);
    if (!isAll) head = head.subarray(0, lineStart(head, head.length - 1) || head.length);

    const isTableOfJson = format.records === 'table' && !carried?.csv && holdsJson(head, file);
    if (carried?.isJson || format.records === 'jsonl' || isTableOfJson) {
      if (!carried?.isJson) checkJsonTop(head, file, format.columns ?? []);
      checkLoneArray(head, file, isAll, this.inStream);
      return { ...cut, isJson: true };
    }
    const top = carried?.csv ? continueCsv(head, carried.csv) : readCsvTop(head, file, format, earlierColumns);
    if (!isAll && (!top || (top.headerBytes === head.length && !isLineEnd(head[head.length - 1])))) {
      throw new InputError(`${file}: no header ends within its first 1 MB. Check that it is CSV.`, { file });
    }
    // A file with no rows is passed over whole.
    const skipped = head.subarray(0, top?.headerBytes ?? head.length);
    return { position: start + skipped.length, line: cut.line + countLineEnds(skipped), csv: top?.csv };
  }

  /** The cut after this one; the same position at the end of the file; or undefined if the bytes have not arrived. */
  async next(cut: Cut): Promise<Cut | undefined> {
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

  private async findEnd(cut: Cut): Promise<RecordEnd | undefined> {
    const { content, chunkBytes } = this;
    const { recordBytes } = this.limits;
    const start = cut.position;
    const unreadBytes = this.format.records === 'text' ? Math.max(0, chunkBytes - LONGEST_CHARACTER_BYTES) : 0;
    for (let lookahead = FIRST_LOOKAHEAD_BYTES; ; lookahead = Math.min(lookahead * 4, recordBytes + 1)) {
      const wanted = start + chunkBytes + lookahead;
      const reached = await content.reach(wanted);
      const last = reached < wanted && content.whole;
      if (reached <= start + chunkBytes) return last ? { end: reached } : undefined;

      const boundary = boundaryOf(this.format, cut.csv);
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
  private measure(cut: Cut, end: number, boundary: Boundary, settled: boolean): void {
    const bytes = this.content.read(cut.position, end);
    for (let at = 0; at < bytes.length; ) {
      const length = boundary(bytes.subarray(at), 1, settled).end;
      if (length > this.limits.recordBytes) {
        const { file, format } = this;
        const line = cut.line ? cut.line + countLineEnds(bytes.subarray(0, at)) : undefined;
        const [what, remedy] = TOO_LONG[cut.csv ? 'csv' : format.records];
        const subject = line ? `${file}:${line}: ${what}` : `${file}: ${what} at byte ${cut.position + at}`;
        const text = bytes.toString('utf8', at, at + 80);
        throw new InputError(pastLimit(subject, 'recordBytes', this.limits, remedy), { file, line, text });
      }
      at += length;
    }
  }
}

const LONG_LINE = ['this line', 'Break it into shorter lines'] as const;
const TOO_LONG: Record<Format['records'], readonly [what: string, remedy: string]> = {
  lines: LONG_LINE,
  jsonl: LONG_LINE,
  table: LONG_LINE,
  csv: ['this row', 'Look for a quote that is never closed'],
  paragraphs: ['this paragraph', 'Break it up with blank lines'],
  file: ['the file', 'Split it into smaller files'],
  text: ['the unbroken run of characters', 'Break it up with spaces'],
};
