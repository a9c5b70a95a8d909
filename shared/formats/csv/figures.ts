import { LIMB_PLACES, LIMBS, type NumberColumn } from '../../columns/number-column.ts';
import type { CsvLayout } from '../../model/input-options.ts';
import {
  type Candidate,
  type ChunkNotes,
  type Figures,
  LAST_CANDIDATES,
  type Sums,
} from '../../model/table-findings.ts';
import { hasDigits, kindOf, kindsAt } from './shape.ts';
import { CsvSplitter } from './splitter.ts';
import { addedSums, noSums, sumsOf } from './totals.ts';

/** A total leaves most cells empty or puts its label in them, so a row's first few are enough to look at. */
const MOST_SHAPE_COLUMNS = 3;
const LIMB_UNIT = 10 ** -LIMB_PLACES;
const TOTAL_LABEL =
  /^((grand |sub-? ?|sous-|zwischen|gesamt|end)?(totals?|totaa?le?|summe|sum)|(ins)?gesamt|итого|всего|合計|合计|总计|小計)\s?:?$/i;
const [MINUS, POINT, COMMA, ZERO, OPEN, SMALL_E, MINUS_SIGN_END] = Buffer.from('-.,0(e\x92', 'latin1');
const isDigit = (byte: number): boolean => (byte - ZERO) >>> 0 <= 9;

/** Whether a row's first cell that is not empty is a word such as "Total". */
export function hasTotalLabel(row: CsvSplitter): boolean {
  let label = 0;
  while (label < row.count - 1 && row.starts[label] === row.ends[label]) label++;
  return TOTAL_LABEL.test(row.field(label));
}

/**
 * The double nearest to a cell's number, or 0. It takes a few nanoseconds and refuses nothing, since it sees every row
 * of columns that the step may not read. `mark` is the decimal mark, or 0 if that is not known.
 */
export function figureAt(bytes: Buffer, start: number, end: number, mark: number): number {
  let units = 0;
  let divisor = 1;
  let step = 1;
  let sign = 1;
  let others = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (isDigit(byte)) {
      units = units * 10 + (byte - ZERO);
      divisor *= step;
    } else if (byte === POINT || byte === COMMA) {
      const isMark = mark === 0 ? byte === POINT || end - at !== 4 : byte === mark;
      if (isMark && isDigit(bytes[at + 1]) && at + 1 < end) [divisor, step] = [1, 10];
    } else if (byte === MINUS || byte === OPEN || byte === MINUS_SIGN_END) sign = -1;
    else if (
      (byte | 0x20) === SMALL_E &&
      at > start &&
      isDigit(bytes[at - 1]) &&
      at + 1 < end &&
      bytes[at + 1] < 0x40
    ) {
      units *= 10 ** Number(bytes.toString('latin1', at + 1, end));
      break;
    } else if (byte > 0x40 && byte < 0x80) others++;
  }
  const figure = (sign * units) / divisor;
  // Three letters may be a currency.
  return others <= 3 && Number.isFinite(figure) ? figure : 0;
}

// These quick tests pass every cell that makes a row stand apart. Each has a loop of its own, into which it is inlined.
const isBlank = (bytes: Buffer, start: number, end: number): boolean =>
  end - start < 3 && (start === end || bytes[start] === MINUS);
const lacksDigit = (bytes: Buffer, start: number, end: number): boolean =>
  start === end || !(isDigit(bytes[start]) || isDigit(bytes[end - 1]));

function firstBlank(bytes: Buffer, starts: Int32Array, ends: Int32Array, from: number, to: number): number {
  for (let at = from; at < to; at++) if (isBlank(bytes, starts[at], ends[at])) return at;
  return to;
}

function firstWithoutDigit(bytes: Buffer, starts: Int32Array, ends: Int32Array, from: number, to: number): number {
  for (let at = from; at < to; at++) if (lacksDigit(bytes, starts[at], ends[at])) return at;
  return to;
}

/** Adds up a few columns of a chunk's rows, and keeps the rows that may be totals. */
export class FigureWatch {
  private readonly columns: readonly number[];
  private readonly marks: number[];
  /** The columns in which a row may stand apart, and for each whether it should start with a digit. */
  private readonly shapeColumns: number[];
  private readonly wantsDigit: boolean[];
  private readonly sums: Sums;
  private readonly first: Candidate[] = [];
  /** Where the latest rows start, and their lines. */
  private readonly latest = { starts: new Int32Array(LAST_CANDIDATES), lines: new Float64Array(LAST_CANDIDATES) };
  private rows = 0;
  /** How many more of the first candidates count. */
  private wanted: number;
  private readonly wantsLast: boolean;
  private readonly wantsSums: boolean;

  constructor(
    private readonly bytes: Buffer,
    private readonly csv: CsvLayout,
    wanted?: ChunkNotes['wanted'],
  ) {
    this.wanted = wanted?.first ?? 0;
    this.wantsSums = wanted?.sums ?? false;
    this.wantsLast = wanted?.last ?? false;
    const { kinds = [], watched = [] } = csv.shape ?? {};
    this.columns = watched;
    this.marks = watched.map(
      (column) => ({ point: POINT, comma: COMMA, plain: 0, unknown: 0 })[csv.numbers[column].decimal],
    );
    this.shapeColumns = [...kinds.keys()]
      .filter((column) => kinds[column] !== 'none' && !watched.includes(column))
      .slice(0, MOST_SHAPE_COLUMNS);
    this.wantsDigit = this.shapeColumns.map((column) => hasDigits(kinds[column]));
    this.sums = noSums(watched.length);
  }

  /** Takes the row on which a splitter stands. */
  addRow(row: CsvSplitter): void {
    const { starts, ends, count, line } = row;
    if (kindsAt(this.csv, line).length === 0) return;
    const mayStandApart =
      this.wanted > 0 && this.shapeColumns.some((at, index) => at >= count || this.isOdd(starts[at], ends[at], index));
    if (mayStandApart) this.keep(row, this.sums);
    for (let index = 0; index < this.columns.length; index++) {
      const at = this.columns[index];
      if (at < count) this.addColumn(index, starts, ends, at, at + 1);
    }
    this.noteLatest(row.rowStart, line);
  }

  /**
   * Takes rows that were split in bulk, as `BulkCsvRows` lays them out. The first starts at `start`, on `line`.
   * `parsed` has, by their places in a row, the columns whose numbers the step has read already.
   */
  addRows(
    window: { starts: Int32Array; ends: Int32Array; rowEnds: Int32Array },
    stride: number,
    rows: number,
    start: number,
    line: number,
    parsed: readonly (NumberColumn | undefined)[],
  ): void {
    const { starts, ends, rowEnds } = window;
    const startOf = (row: number): number => (row === 0 ? start : rowEnds[row - 1]);
    const shapeLine = this.csv.shape?.line ?? 0;
    const firstRow = line < 0 ? 0 : Math.min(rows, Math.max(0, shapeLine - line));
    for (let from = firstRow, odd = this.nextOdd(window, stride, from, rows); ; ) {
      for (const [index, column] of this.columns.entries()) {
        const numbers = parsed[column];
        // `figureAt` would take a missing value such as -999 for a number, and the two ways must agree.
        if (numbers?.missing.length === 0) this.addParsed(index, numbers, from, odd);
        else this.addColumn(index, starts, ends, column * stride + from, column * stride + odd);
      }
      if (odd === rows) break;
      this.keep(this.rowAt(startOf(odd), line + odd), this.sums);
      from = odd;
      odd = this.nextOdd(window, stride, odd + 1, rows);
    }
    for (let row = Math.max(firstRow, rows - LAST_CANDIDATES); this.wantsLast && row < rows; row++)
      this.noteLatest(startOf(row), line + row);
  }

  /** What it has found. The last rows are parsed only now, so the chunk's bytes must still be there. */
  figures(): Figures {
    const last: Candidate[] = [];
    let above = this.sums;
    for (let row = this.rows - 1; this.wantsLast && row >= Math.max(0, this.rows - LAST_CANDIDATES); row--) {
      const slot = row % LAST_CANDIDATES;
      const candidate = this.candidate(this.rowAt(this.latest.starts[slot], this.latest.lines[slot]), above);
      above = addedSums(above, sumsOf(candidate.figures), -1);
      last.unshift({ ...candidate, above });
    }
    return { ...this.sums, first: this.first, last };
  }

  /** Describes the row on which a splitter stands, whatever it is like. */
  candidate(row: CsvSplitter, above: Sums): Candidate {
    const { starts, ends, count, line } = row;
    const kinds = kindsAt(this.csv, line);
    const figures = this.columns.map((at, index) =>
      at < count ? figureAt(this.bytes, starts[at], ends[at], this.marks[index]) : 0,
    );
    const standsApart = this.shapeColumns.some((at, index) => {
      if (at < count && !this.isOdd(starts[at], ends[at], index)) return false;
      const kind = kindOf(row.field(at));
      return kind === 'none' || (kind === 'words' && this.wantsDigit[index]);
    });
    const isPlain = kinds.filter((kind) => kind === 'words' || kind === 'digits').length === 1;
    return { line, figures, above, standsApart, isLabelled: hasTotalLabel(row), isPlain };
  }

  private isOdd(start: number, end: number, index: number): boolean {
    return (this.wantsDigit[index] ? lacksDigit : isBlank)(this.bytes, start, end);
  }

  private nextOdd(
    { starts, ends }: { starts: Int32Array; ends: Int32Array },
    stride: number,
    from: number,
    to: number,
  ): number {
    let odd = to;
    for (let index = 0; index < this.shapeColumns.length && this.wanted > 0; index++) {
      const base = this.shapeColumns[index] * stride;
      const search = this.wantsDigit[index] ? firstWithoutDigit : firstBlank;
      odd = search(this.bytes, starts, ends, base + from, base + odd) - base;
    }
    return odd;
  }

  private addColumn(index: number, starts: Int32Array, ends: Int32Array, from: number, to: number): void {
    if (!this.wantsSums) return;
    const { bytes } = this;
    const mark = this.marks[index];
    let sum = 0;
    let terms = 0;
    for (let at = from; at < to; at++) {
      const figure = figureAt(bytes, starts[at], ends[at], mark);
      sum += figure;
      if (figure !== 0) terms++;
    }
    this.sums.sums[index] += sum;
    this.sums.terms[index] += terms;
  }

  private addParsed(index: number, numbers: NumberColumn, from: number, to: number): void {
    const { sums, terms } = this.sums;
    for (
      let row = this.addShort(index, numbers, from, to);
      row < to;
      row = this.addShort(index, numbers, row + 1, to)
    ) {
      const figure = numbers.get(row) ?? 0;
      sums[index] += figure;
      if (figure !== 0) terms[index]++;
    }
  }

  /** Adds rows until one needs more than two limbs, and returns that row. The caller handles it, to keep this loop fast. */
  private addShort(index: number, { limbs, scales }: NumberColumn, from: number, to: number): number {
    let sum = 0;
    let zeros = 0;
    let row = from | 0;
    for (; row < to && scales[row] >>> 0 <= LIMB_PLACES; row = (row + 1) | 0) {
      const at = Math.imul(row, LIMBS) & 0x3fffffff;
      const figure = limbs[at] + limbs[at + 1] * LIMB_UNIT;
      sum += figure;
      zeros = (zeros + +(figure === 0)) | 0;
    }
    this.sums.sums[index] += sum;
    this.sums.terms[index] += row - from - zeros;
    return row;
  }

  private keep(row: CsvSplitter, { sums, terms }: Sums): void {
    this.first.push(this.candidate(row, { sums: [...sums], terms: [...terms] }));
    this.wanted--;
  }

  private noteLatest(start: number, line: number): void {
    const slot = this.rows++ % LAST_CANDIDATES;
    this.latest.starts[slot] = start;
    this.latest.lines[slot] = line;
  }

  private rowAt(start: number, line: number): CsvSplitter {
    const row = new CsvSplitter(this.bytes, this.csv.delimiter, this.csv.quotes);
    row.skipTo(start, line);
    row.split();
    return row;
  }
}
