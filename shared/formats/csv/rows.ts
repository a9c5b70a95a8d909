import { findColumn, plainName, unnamed } from '../../columns/names.ts';
import { isNumber } from '../../columns/number-parse.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import { type LeftOutReason, leaveOut } from '../../model/table-findings.ts';
import { SPACE, TAB } from '../text/lines.ts';
import { FigureWatch, hasTotalLabel } from './figures.ts';
import { HASH, OddRows } from './odd-rows.ts';
import { kindsAt } from './shape.ts';
import { CsvSplitter, SHEET_LINE_BREAK } from './splitter.ts';
import { judge, noTotals } from './totals.ts';

const LOWER_CASE_BIT = 0x20;
const BOM_FIRST_BYTE = 0xef;

/** The data rows of a chunk of CSV. It passes over blank rows, comments, notes and repeats of the header, and checks the rest. The chunk's notes get what it leaves out. */
export class CsvRows extends CsvSplitter {
  /** False once a row of several cells has come since the last blank row. Until then, each row needs a closer look. */
  protected mayFollowGap: boolean;
  /** Left out if no total can change what happens. */
  protected readonly figures: FigureWatch | undefined;
  /** Whether a cell of a sheet has a line break, so that its bytes are not its text. */
  protected readonly hasLineBreaks: boolean;
  private readonly odd: OddRows;
  private readonly lastRow: number;
  private readonly columns: string[];
  /** Spreadsheets may leave out empty fields at the end of a row, but a row without a needed one is cut short. */
  private readonly fewestFields: number;
  private readonly skipsTotals: boolean;
  /** The hashes of the first two column names, which allow a quick test for a repeated header. */
  private readonly headerHashes: number[];

  constructor(
    private readonly chunk: Chunk,
    private readonly csv: CsvLayout,
  ) {
    super(chunk.bytes, csv.delimiter, csv.quotes, chunk.line);
    const { columns } = csv;
    this.columns = columns;
    this.odd = new OddRows(this, chunk, csv);
    this.mayFollowGap = columns.length > 1;
    this.lastRow = csv.lastRow ?? Number.POSITIVE_INFINITY;
    const needed = (csv.needed ?? []).map((name) => findColumn(columns, name) + 1);
    this.fewestFields = Math.max(Math.min(2, columns.length), ...needed);
    this.skipsTotals = csv.totals === 'skip';
    this.hasLineBreaks = csv.isSheet === true && chunk.bytes.includes(SHEET_LINE_BREAK);
    const watches = csv.shape?.watched.length && (this.skipsTotals || (chunk.notes && !csv.totals));
    this.figures = watches ? new FigureWatch(chunk.bytes, csv, chunk.notes?.wanted) : undefined;
    this.headerHashes = columns.slice(0, 2).map((name, index) => {
      const bytes = Buffer.from(name === unnamed(index) ? '' : name);
      return nameHash(bytes, 0, bytes.length);
    });
  }

  /** Returns false at the end. Throws `BadRecord` for one bad row, and may then be called again. */
  next(): boolean {
    const { notes } = this.chunk;
    while (this.split()) {
      const { bytes, starts, ends } = this;
      if (this.line <= this.lastRow && mayBeBlank(bytes, starts[0], ends[0]) && isBlankRow(this)) {
        this.mayFollowGap = this.columns.length > 1;
        continue;
      }
      const reason = this.reasonToLeaveOut();
      if (!reason) return true;
      if (notes) leaveOut(notes.leftOut, this.line, this.nextLine - 1, reason);
    }
    if (notes && !this.skipsTotals) notes.figures = this.figures?.figures();
    return false;
  }

  override field(index: number): string {
    const text = super.field(index);
    return this.hasLineBreaks ? text.replaceAll(SHEET_LINE_BREAK, '\n') : text;
  }

  /** Gives nothing for a row of data. */
  private reasonToLeaveOut(): LeftOutReason | undefined {
    const { bytes, starts, ends, count, odd } = this;
    if (this.line > this.lastRow) return 'below last-row';
    if (bytes[this.rowStart] === HASH && odd.isComment()) return 'comment';
    if (count > 1 && this.mayBeHeader(starts, ends, 0, 1) && this.isHeader()) return 'header again';
    if (this.mayFollowGap) {
      this.mayFollowGap = this.emptyFrom(1);
      if (odd.isNote()) return 'note';
      odd.checkForSecondTable();
    }
    if (this.nextLine > this.line + 1) odd.checkForSwallowedRows();
    if (this.skipsTotals && this.isHeading()) return 'note';
    if (count !== this.columns.length || this.unclosed) this.checkShape();
    if (this.skipsTotals) return this.isTotal() ? 'total' : undefined;
    this.figures?.addRow(this);
    return undefined;
  }

  /** In a report with totals, a lone cell at the top or after a total heads the next section, or is a footer. */
  private isHeading(): boolean {
    const since = this.chunk.totals?.since ?? 'top';
    const isPlace =
      since === 'total' || (since === 'top' && this.columns.length > 2 && this.csv.firstLine !== undefined);
    return isPlace && !this.unclosed && this.columns.length > 1 && this.emptyFrom(1) && !isNumber(this.field(0));
  }

  private isTotal(): boolean {
    const { chunk, csv, figures } = this;
    // Lines from another step come in no order, so only a label can tell.
    if (csv.firstLine === undefined) return hasTotalLabel(this) && this.fields().slice(1).some(isNumber);
    if (!figures || kindsAt(csv, this.line).length === 0) return false;
    chunk.totals ??= noTotals(csv.shape?.watched.length ?? 0);
    const row = figures.candidate(this, chunk.totals.all);
    return row.figures.some(Boolean) && judge(chunk.totals, row) !== 'data';
  }

  /** Of rows that were split in bulk, counts those before the first that may be something other than data. */
  countSurelyData(starts: Int32Array, ends: Int32Array, stride: number, rows: number): number {
    const { bytes, headerHashes } = this;
    const width = this.columns.length;
    const [firstHash] = headerHashes;
    const most = Math.max(0, Math.min(rows, this.lastRow - this.nextLine + 1));
    for (let row = 0; row < most; row++) {
      const start = starts[row];
      const end = ends[row];
      if (mayBeBlank(bytes, start, end) || bytes[start] === BOM_FIRST_BYTE) return row;
      if (bytes[start] === HASH && bytes[start + 1] === SPACE) return row;
      if (nameHash(bytes, start, end) === firstHash && width > 1 && this.mayBeHeader(starts, ends, row, row + stride))
        return row;
    }
    return most;
  }

  private mayBeHeader(starts: Int32Array, ends: Int32Array, first: number, second: number): boolean {
    const { bytes, headerHashes } = this;
    return (
      nameHash(bytes, starts[first], ends[first]) === headerHashes[0] &&
      nameHash(bytes, starts[second], ends[second]) === headerHashes[1]
    );
  }

  private isHeader(): boolean {
    const { columns } = this;
    const matches = (name: string, index: number): boolean =>
      plainName(this.field(index) || unnamed(index)) === plainName(name);
    return columns.every(matches) && this.emptyFrom(columns.length);
  }

  private checkShape(): void {
    if (this.unclosed) {
      throw new BadRecord(
        'A quote opens a field here, but none closes it. If quotes are ordinary characters in this file, set the parameter quotes to false.',
      );
    }
    // A sheet's cells cannot be shifted, so those beside the table are notes, and those that a row lacks are empty.
    if (this.csv.isSheet) return;
    const { count, columns } = this;
    const fields = `The row has ${count} ${count === 1 ? 'field' : 'fields'}, but the header has ${columns.length}.`;
    const remedy =
      count > 1 ? ' Add the fields that it lacks or, if the table ends above it, set the parameter last-row.' : '';
    if (count < this.fewestFields) throw new BadRecord(fields + remedy);
    if (!this.emptyFrom(columns.length)) {
      throw new BadRecord(
        `${fields} Put quotes around a value that holds the delimiter, or set the parameter delimiter. If the table ends above this row, set last-row.`,
      );
    }
  }
}

/** A cheap hash that ignores case. It uses a name's first and last letters, or its length if those are not ASCII. */
function nameHash(bytes: Buffer, start: number, end: number): number {
  if (start === end) return 0;
  const first = bytes[start];
  const last = bytes[end - 1];
  return (first | last) >= 0x80 ? start - end : ((first | LOWER_CASE_BIT) << 8) | last | LOWER_CASE_BIT;
}

const mayBeBlank = (bytes: Buffer, start: number, end: number): boolean => start === end || bytes[start] <= SPACE;

function isBlankRow({ bytes, starts, ends, count }: CsvSplitter): boolean {
  for (let index = 0; index < count; index++) {
    for (let at = starts[index]; at < ends[index]; at++) {
      if (bytes[at] !== SPACE && bytes[at] !== TAB) return false;
    }
  }
  return true;
}
