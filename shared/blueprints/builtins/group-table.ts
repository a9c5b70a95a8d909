import type { Exact, Fields, Key, NumberColumn } from '../index.ts';
import { GroupKeys } from './group-keys.ts';
import { mergeStats, POWERS_OF_TEN, type Stats, statsOf } from './group-stats.ts';
import { keyAt } from './joined-keys.ts';

/** A group's rows, and then the numbers in each measured column. With no such column it is only the count. */
export type Totals = number | [count: number, ...columns: (Stats | null)[]];

// A key's row of `cells` is its count, and then these five for each measured column, in the order of `Stats`.
const COUNT = 0;
const SCALE = 1;
const SUM = 2;
const MIN = 3;
const MAX = 4;
const STATS_CELLS = 5;
const LARGE_STATS_BYTES = 400;

const fitsDoubles = (stats: Stats): stats is Stats & number[] => stats.every((part) => typeof part === 'number');

/** Adds up rows by key, in scaled integers that are kept in one array. Only what outgrows those makes an object. */
export class GroupTable {
  private readonly keys = new GroupKeys();
  private readonly stride: number;
  private cells: Float64Array;
  /** By cell: the numbers that its doubles could not take exactly. */
  private readonly large = new Map<number, Stats | null>();

  constructor(
    private readonly keyParts: number,
    private readonly columns: number,
    private readonly memoryBytes: number,
    private readonly emit: (key: Key, totals: Totals) => void,
  ) {
    this.stride = 1 + columns * STATS_CELLS;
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

  private countRows(rows: number): void {
    const { cells, stride } = this;
    const { ids } = this.keys;
    for (let row = 0; row < rows; row++) cells[Math.imul(ids[row], stride)]++;
  }

  private addColumn(column: number, numbers: NumberColumn, rows: number): void {
    const { units, scales, others } = numbers;
    const first = 1 + column * STATS_CELLS;
    for (let row = this.addFitting(first, numbers, 0, rows); row < rows; ) {
      const number = Number.isNaN(units[row]) ? others[row] : { units: units[row], scale: scales[row] };
      if (number) this.addUnfitting(this.keys.ids[row] * this.stride + first, number);
      row = this.addFitting(first, numbers, row + 1, rows);
    }
  }

  /** Stops at the first number that does not fit its cell as that stands, and returns its row. */
  private addFitting(first: number, { units, scales }: NumberColumn, from: number, rows: number): number {
    const { cells, stride } = this;
    const { ids } = this.keys;
    const powers = POWERS_OF_TEN;
    for (let row = from; row < rows; row++) {
      const cell = (Math.imul(ids[row], stride) + first) | 0;
      const places = ((cells[(cell + SCALE) | 0] | 0) - scales[row]) | 0;
      const count = cells[(cell + COUNT) | 0];
      if (count === 0 && !Number.isNaN(units[row])) {
        cells[cell + COUNT] = 1;
        cells[cell + SCALE] = scales[row];
        cells[cell + SUM] = cells[cell + MIN] = cells[cell + MAX] = units[row];
        continue;
      }
      if (places >>> 0 >= powers.length) return row;
      const value = units[row] * powers[places];
      const sum = cells[(cell + SUM) | 0] + value;
      if (!(Math.abs(value) <= Number.MAX_SAFE_INTEGER && Math.abs(sum) <= Number.MAX_SAFE_INTEGER)) return row;
      cells[(cell + COUNT) | 0] = count + 1;
      cells[(cell + SUM) | 0] = sum;
      if (value < cells[(cell + MIN) | 0]) cells[(cell + MIN) | 0] = value;
      if (value > cells[(cell + MAX) | 0]) cells[(cell + MAX) | 0] = value;
    }
    return rows;
  }

  /** The cell keeps all that doubles can hold exactly. */
  private addUnfitting(cell: number, number: Exact): void {
    const own = statsOf(number);
    const earlier = this.statsAt(cell);
    const merged = fitsDoubles(own) ? (mergeStats(earlier, own) as Stats) : own;
    if (fitsDoubles(merged)) this.cells.set(merged, cell);
    else if (fitsDoubles(own)) {
      this.addLarge(cell, earlier);
      this.cells.set(own, cell);
    } else this.addLarge(cell, own);
  }

  flush(): void {
    const { keys, cells, stride } = this;
    for (let id = 0; id < keys.table.size; id++) {
      const row = id * stride;
      const totals: Totals = [cells[row]];
      for (let cell = row + 1; cell < row + stride; cell += STATS_CELLS) {
        totals.push(mergeStats(this.statsAt(cell), this.large.get(cell) ?? null));
      }
      this.emit(keyAt(keys.table, id, this.keyParts), this.columns === 0 ? cells[row] : totals);
    }
    cells.fill(0, 0, keys.table.size * stride);
    keys.clear();
    this.large.clear();
  }

  private addLarge(cell: number, stats: Stats | null): void {
    this.large.set(cell, mergeStats(this.large.get(cell) ?? null, stats));
  }

  private statsAt(cell: number): Stats | null {
    const { cells } = this;
    if (cells[cell + COUNT] === 0) return null;
    return [cells[cell + COUNT], cells[cell + SCALE], cells[cell + SUM], cells[cell + MIN], cells[cell + MAX]];
  }
}
