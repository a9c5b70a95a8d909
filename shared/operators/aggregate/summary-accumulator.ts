import type { BatchBuilder, ColumnBatch } from '../../columns/column-batch.ts';
import { CACHED_KEYS } from '../../columns/key-table.ts';
import { LIMBS, MOST_LIMB_TERMS, NO_LIMBS, type NumberColumn, unitsOf } from '../../columns/number-column.ts';
import type { ExactSum } from '../../platform/exact-sum.ts';
import { prefetchCells, withRoom } from './cells.ts';
import { DateRangeAccumulator } from './date-range.ts';
import type { Accumulator } from './hash-aggregate.ts';
import {
  COLUMN_SUMMARY_LENGTH,
  type ColumnSummary,
  mergeColumnSummaries,
  type Summary,
  setColumnSummary,
} from './summary.ts';

/** A column of numbers, and whether their least and greatest are wanted. */
export interface MeasuredColumn {
  name: string;
  withExtremes: boolean;
  /** Its cells may be dates, of which the earliest and the latest are wanted. */
  withDates?: boolean;
}

// The cells of one group in one column, in the order of `ColumnSummary`. The sum and the extremes are limbs, as
// `NumberColumn` defines them.
const COUNT = 0;
const SCALE = 1;
const SUM = 2;
const MIN = SUM + LIMBS;
const MAX = MIN + LIMBS;
const OVERFLOW_BYTES = 400;
const FIRST_GROUPS = 256;

/** Counts each group's rows in column batches, and sums up some of their number columns. */
export class SummaryAccumulator implements Accumulator<ColumnBatch, Summary> {
  private counts: Float64Array = new Float64Array(FIRST_GROUPS);
  private groupCount = 0;
  private readonly columns: DecimalAccumulator[];
  private readonly dates: (DateRangeAccumulator | undefined)[];
  private readonly summary: ExactSum[];

  constructor(measured: readonly MeasuredColumn[]) {
    this.columns = measured.map((column) => new DecimalAccumulator(column));
    this.dates = measured.map(({ name, withDates }) => (withDates ? new DateRangeAccumulator(name) : undefined));
    this.summary = new Array(1 + measured.length * COLUMN_SUMMARY_LENGTH).fill(0);
  }

  /** The arrays grow by doubling, so they may take twice what they use. */
  get bytesHeld(): number {
    const others = this.dates.reduce((bytes, dates) => bytes + (dates?.bytesHeld ?? 0), this.groupCount * 8 * 2);
    return this.columns.reduce((bytes, column) => bytes + column.bytesHeld(this.groupCount), others);
  }

  update(groups: Int32Array, rows: number, batch: ColumnBatch, groupCount: number): boolean {
    this.groupCount = groupCount;
    this.counts = withRoom(this.counts, groupCount);
    const { counts } = this;
    for (let row = 0; row < rows; row++) counts[groups[row]]++;
    for (const column of this.columns) column.update(groups, rows, batch, groupCount);
    for (const dates of this.dates) dates?.update(groups, rows, batch as BatchBuilder);
    return true;
  }

  partialOf(group: number): Summary {
    const { columns, summary } = this;
    if (columns.length === 0) return this.counts[group];
    summary[0] = this.counts[group];
    for (let column = 0; column < columns.length; column++)
      setColumnSummary(summary, column, columns[column].summaryOf(group));
    if (!this.dates.some((dates) => dates?.ranges.has(group))) return summary;
    return [...summary, this.dates.map((dates) => dates?.ranges.get(group) ?? null)];
  }

  clear(): void {
    for (const dates of this.dates) dates?.ranges.clear();
    this.counts.fill(0, 0, this.groupCount);
    for (const column of this.columns) column.clear(this.groupCount);
    this.groupCount = 0;
  }

  release(): void {
    this.counts = new Float64Array(0);
    for (const column of this.columns) column.release();
  }
}

/** Adds one column's limbs in doubles while they stay safe integers. Only what outgrows those makes an object. */
class DecimalAccumulator {
  private readonly stride: number;
  private cells: Float64Array;
  /** For each group, this sums up the numbers too long for limbs, and what the group's cells held whenever they were full. */
  private readonly overflow = new Map<number, ColumnSummary | null>();

  constructor(private readonly column: MeasuredColumn) {
    this.stride = (column.withExtremes ? MAX : SUM) + LIMBS;
    this.cells = new Float64Array(this.stride * FIRST_GROUPS);
  }

  bytesHeld(groupCount: number): number {
    return groupCount * this.stride * 8 * 2 + this.overflow.size * OVERFLOW_BYTES;
  }

  update(groups: Int32Array, rows: number, batch: ColumnBatch, groupCount: number): void {
    const { stride } = this;
    const numbers = batch.number(this.column.name) as NumberColumn;
    this.cells = withRoom(this.cells, groupCount * stride);
    if (groupCount > CACHED_KEYS) prefetchCells(this.cells, stride, groups, rows);
    for (let row = this.addFitting(groups, numbers, 0, rows); row < rows; ) {
      const group = groups[row];
      const other = numbers.others[row];
      if (numbers.scales[row] === NO_LIMBS) {
        if (other) this.addOverflow(group, [1, other.scale, other.units, other.units, other.units]);
        row++;
      } else {
        this.addOverflow(group, this.summaryOfCells(group));
        this.cells.fill(0, group * stride, (group + 1) * stride);
      }
      row = this.addFitting(groups, numbers, row, rows);
    }
  }

  summaryOf(group: number): ColumnSummary | null {
    const summary = this.summaryOfCells(group);
    return this.overflow.size === 0 ? summary : mergeColumnSummaries(summary, this.overflow.get(group) ?? null);
  }

  clear(groupCount: number): void {
    this.cells.fill(0, 0, groupCount * this.stride);
    this.overflow.clear();
  }

  release(): void {
    this.cells = new Float64Array(0);
  }

  /** Adds rows until one has no limbs or finds its cells full, and returns that row. The caller handles it, to keep this loop fast. */
  private addFitting(groups: Int32Array, { limbs, scales }: NumberColumn, from: number, rows: number): number {
    const { cells, stride } = this;
    const { withExtremes } = this.column;
    for (let row = from | 0; row < rows; row = (row + 1) | 0) {
      // The masks change no value. They show the compiler that adding to these cannot overflow.
      const cell = Math.imul(groups[row], stride) & 0x3fffffff;
      const limb = Math.imul(row, LIMBS) & 0x3fffffff;
      const scale = scales[row];
      const a = limbs[limb];
      const b = limbs[limb + 1];
      const c = limbs[limb + 2];
      const count = cells[cell + COUNT];
      const sum = cells[cell + SUM] + a;
      if (scale === NO_LIMBS || count === MOST_LIMB_TERMS || Math.abs(sum) > Number.MAX_SAFE_INTEGER) return row;
      cells[cell + COUNT] = count + 1;
      if (scale > cells[cell + SCALE]) cells[cell + SCALE] = scale;
      cells[cell + SUM] = sum;
      cells[cell + SUM + 1] += b;
      cells[cell + SUM + 2] += c;
      if (withExtremes === false || (count > 0 && a > cells[cell + MIN] && a < cells[cell + MAX])) continue;
      if (count === 0 || compareLimbs(a, b, c, cells, cell + MIN) < 0) setLimbs(a, b, c, cells, cell + MIN);
      if (count === 0 || compareLimbs(a, b, c, cells, cell + MAX) > 0) setLimbs(a, b, c, cells, cell + MAX);
    }
    return rows;
  }

  private addOverflow(group: number, summary: ColumnSummary | null): void {
    this.overflow.set(group, mergeColumnSummaries(this.overflow.get(group) ?? null, summary));
  }

  private summaryOfCells(group: number): ColumnSummary | null {
    const { cells } = this;
    const cell = group * this.stride;
    if (cells[cell + COUNT] === 0) return null;
    const scale = cells[cell + SCALE];
    const summary: ColumnSummary = [cells[cell + COUNT], scale, unitsOf(cells, cell + SUM, scale), 0, 0];
    if (this.column.withExtremes) {
      summary[3] = unitsOf(cells, cell + MIN, scale);
      summary[4] = unitsOf(cells, cell + MAX, scale);
    }
    return summary;
  }
}

const compareLimbs = (a: number, b: number, c: number, cells: Float64Array, at: number): number =>
  a !== cells[at] ? a - cells[at] : b !== cells[at + 1] ? b - cells[at + 1] : c - cells[at + 2];

function setLimbs(a: number, b: number, c: number, cells: Float64Array, at: number): void {
  cells[at] = a;
  cells[at + 1] = b;
  cells[at + 2] = c;
}
