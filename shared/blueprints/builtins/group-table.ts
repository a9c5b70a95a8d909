import { type Fields, type Key, LIMBS, MOST_LIMB_TERMS, NO_LIMBS, type NumberColumn, unitsOf } from '../index.ts';
import { GroupKeys } from './group-keys.ts';
import { mergeStats, type Stats, statsOf } from './group-stats.ts';
import { emptyTotals, setStats, type Totals } from './group-totals.ts';
import { keyAt } from './joined-keys.ts';

/** A column of numbers, and whether their least and greatest are wanted. */
export interface Measured {
  name: string;
  withExtremes: boolean;
}

// A key's row of `cells` is its count, and then these for each measured column, in the order of `Stats`. The sum and
// the extremes are limbs, as in a `NumberColumn`.
const COUNT = 0;
const SCALE = 1;
const SUM = 2;
const MIN = SUM + LIMBS;
const MAX = MIN + LIMBS;
const LARGE_STATS_BYTES = 400;

/** Adds up rows by key, in integers that are kept in one array. Only what outgrows those makes an object. */
export class GroupTable {
  private readonly keys = new GroupKeys();
  /** Where each measured column starts in a key's row. */
  private readonly firsts: number[] = [];
  private readonly stride: number = 1;
  private cells: Float64Array;
  /** By cell: the numbers that have no limbs, and what it held each time that it was full. */
  private readonly large = new Map<number, Stats | null>();

  /** `emit` must not keep the totals, as a step's does not. */
  constructor(
    private readonly keyParts: number,
    private readonly measured: readonly Measured[],
    private readonly memoryBytes: number,
    private readonly emit: (key: Key, totals: Totals | number) => void,
  ) {
    for (const { withExtremes } of measured) {
      this.firsts.push(this.stride);
      this.stride += (withExtremes ? MAX : SUM) + LIMBS;
    }
    this.cells = new Float64Array(this.stride * 256);
  }

  /** Takes a batch of rows: their keys are one field, and each measured column has its numbers. */
  addRows(keys: Fields, keyField: number, columns: NumberColumn[]): void {
    this.keys.add(keys, keyField);
    const { table } = this.keys;
    if (table.size * this.stride > this.cells.length) {
      const wider = new Float64Array(table.size * this.stride * 2);
      wider.set(this.cells);
      this.cells = wider;
    }
    this.countRows(keys.size);
    for (let column = 0; column < columns.length; column++) this.addColumn(column, columns[column], keys.size);
    // The arrays grow by doubling, so they may take twice what they use.
    const held = (table.bytesHeld + table.size * this.stride * 8) * 2 + this.large.size * LARGE_STATS_BYTES;
    if (held > this.memoryBytes) this.flush();
  }

  flush(): void {
    const { keys, cells, stride, firsts, large } = this;
    const totals = emptyTotals(firsts.length);
    for (let id = 0; id < keys.table.size; id++) {
      totals[0] = cells[id * stride];
      for (let column = 0; column < firsts.length; column++) {
        const cell = id * stride + firsts[column];
        const stats = this.statsAt(cell, column);
        setStats(totals, column, large.size === 0 ? stats : mergeStats(stats, large.get(cell) ?? null));
      }
      this.emit(keyAt(keys.table, id, this.keyParts), firsts.length === 0 ? cells[id * stride] : totals);
    }
    cells.fill(0, 0, keys.table.size * stride);
    keys.clear();
    large.clear();
  }

  private countRows(rows: number): void {
    const { cells, stride } = this;
    const { ids } = this.keys;
    for (let row = 0; row < rows; row++) cells[Math.imul(ids[row], stride)]++;
  }

  private addColumn(column: number, numbers: NumberColumn, rows: number): void {
    let row = this.addFitting(column, numbers, 0, rows);
    while (row < rows) {
      const cell = this.keys.ids[row] * this.stride + this.firsts[column];
      const hasLimbs = numbers.scales[row] !== NO_LIMBS;
      const other = numbers.others[row];
      if (hasLimbs) this.emptyCell(cell, column);
      else if (other) this.addLarge(cell, statsOf(other));
      row = this.addFitting(column, numbers, hasLimbs ? row : row + 1, rows);
    }
  }

  /** Returns the first row that has no limbs, or whose cell is full. Any call would slow this loop. */
  private addFitting(column: number, { limbs, scales }: NumberColumn, from: number, rows: number): number {
    const { cells, stride } = this;
    const { ids } = this.keys;
    const first = this.firsts[column];
    const { withExtremes } = this.measured[column];
    for (let row = from | 0; row < rows; row = (row + 1) | 0) {
      // The masks change no value. They show the compiler that adding to these cannot overflow.
      const cell = (Math.imul(ids[row], stride) + first) & 0x3fffffff;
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

  private emptyCell(cell: number, column: number): void {
    this.addLarge(cell, this.statsAt(cell, column));
    this.cells.fill(0, cell, cell + SUM + LIMBS);
  }

  private addLarge(cell: number, stats: Stats | null): void {
    this.large.set(cell, mergeStats(this.large.get(cell) ?? null, stats));
  }

  private statsAt(cell: number, column: number): Stats | null {
    const { cells } = this;
    if (cells[cell + COUNT] === 0) return null;
    const scale = cells[cell + SCALE];
    const stats: Stats = [cells[cell + COUNT], scale, unitsOf(cells, cell + SUM, scale), 0, 0];
    if (this.measured[column].withExtremes) {
      stats[3] = unitsOf(cells, cell + MIN, scale);
      stats[4] = unitsOf(cells, cell + MAX, scale);
    }
    return stats;
  }
}

const compareLimbs = (a: number, b: number, c: number, cells: Float64Array, at: number): number =>
  a !== cells[at] ? a - cells[at] : b !== cells[at + 1] ? b - cells[at + 1] : c - cells[at + 2];

function setLimbs(a: number, b: number, c: number, cells: Float64Array, at: number): void {
  cells[at] = a;
  cells[at + 1] = b;
  cells[at + 2] = c;
}
