import { findColumn, plainName, unnamed } from '../../columns/names.ts';
import { isNumber } from '../../columns/number-parse.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import { countLineEnds, lineStart, SPACE, TAB } from '../text/lines.ts';
import { HASH, OddRows } from './odd-rows.ts';
import { CsvSplitter } from './splitter.ts';

const LOWER_CASE_BIT = 0x20;
const BOM_FIRST_BYTE = 0xef;

/** The data rows of a chunk of CSV. It passes over blank rows, comments, notes and repeats of the header, and checks the rest. */
export class CsvRows extends CsvSplitter {
  /** False once a row of several cells has come since the last blank row. Until then, each row needs a closer look. */
  protected mayFollowGap: boolean;
  private readonly odd: OddRows;
  private readonly lastRow: number;
  private readonly columns: string[];
  /** Spreadsheets may leave out empty fields at the end of a row, but a row without a needed one is cut short. */
  private readonly fewestFields: number;
  private readonly skipsTotals: boolean;
  /** The hashes of the first two column names, which allow a quick test for a repeated header. */
  private readonly headerHashes: number[];

  constructor(chunk: Chunk, csv: CsvLayout) {
    super(chunk.bytes, csv.delimiter, csv.quotes, chunk.line);
    const { columns } = csv;
    this.columns = columns;
    this.odd = new OddRows(this, chunk, csv);
    this.mayFollowGap = columns.length > 1;
    this.lastRow = csv.lastRow ?? Number.POSITIVE_INFINITY;
    const needed = (csv.needed ?? []).map((name) => findColumn(columns, name) + 1);
    this.fewestFields = Math.max(Math.min(2, columns.length), ...needed);
    this.skipsTotals = csv.totals === 'skip';
    this.headerHashes = columns.slice(0, 2).map((name, index) => {
      const bytes = Buffer.from(name === unnamed(index) ? '' : name);
      return nameHash(bytes, 0, bytes.length);
    });
  }

  /** Returns false at the end. Throws `BadRecord` for one bad row, and may then be called again. */
  next(): boolean {
    while (this.split()) {
      const { bytes, starts, ends, count } = this;
      if (mayBeBlank(bytes, starts[0], ends[0]) && isBlankRow(this)) {
        this.mayFollowGap = this.columns.length > 1;
        continue;
      }
      if (this.line > this.lastRow) continue;
      if (bytes[this.rowStart] === HASH && this.odd.isComment()) continue;
      if (count > 1 && this.mayBeHeader(starts, ends, 0, 1) && this.isHeader()) continue;
      if (this.mayFollowGap) {
        this.mayFollowGap = this.emptyFrom(1);
        if (this.odd.isNote()) continue;
        this.odd.checkForSecondTable();
      }
      if (this.nextLine > this.line + 1) this.odd.checkForSwallowedRows();
      if (count !== this.columns.length || this.unclosed) this.checkShape();
      if (!(this.skipsTotals && isTotals(this))) return true;
    }
    return false;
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

/** Whether a row holds a label such as "Total", and then only numbers. */
function isTotals(row: CsvSplitter): boolean {
  let first = 0;
  while (first < row.count && row.starts[first] === row.ends[first]) first++;
  if (!/^((grand |sub-?)?totals?|sum|summe|gesamt|totaa?le?|итого|合計|合计):?$/i.test(row.field(first))) return false;
  const figures = row.fields().filter((cell, index) => index > first && cell !== '');
  return figures.length > 0 && figures.every(isNumber);
}

/** Returns the line of a chunk's last row if that looks like a total, or else 0. Returns nothing if it has no rows. */
export function closingTotalsLine(bytes: Buffer, nextLine: number, csv: CsvLayout): number | undefined {
  for (let end = bytes.length; end > 0; ) {
    const start = lineStart(bytes, end - 1);
    const row = new CsvSplitter(bytes.subarray(start, end), csv.delimiter, csv.quotes);
    row.split();
    if (!isBlankRow(row)) return isTotals(row) ? nextLine - countLineEnds(bytes.subarray(start)) : 0;
    end = start;
  }
  return undefined;
}
