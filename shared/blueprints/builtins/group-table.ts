import { type Exact, type Key, KeyTable } from '../index.ts';
import { mergeStats, POWERS_OF_TEN, type Stats, statsOf } from './group-stats.ts';

/** A group's rows, and then the numbers in each measured column. With no such column it is only the count. */
export type Totals = number | [count: number, ...columns: (Stats | null)[]];

/** Bytes that UTF-8 never holds: one ends each part of a key but the last, and one is a part that is `null`. */
export const NEXT_PART = 0xff;
export const NULL_PART = 0xfe;

// A key's row of `cells` is its count, and then these five for each measured column, in the order of `Stats`.
const COUNT = 0;
const SCALE = 1;
const SUM = 2;
const MIN = 3;
const MAX = 4;
const STATS_CELLS = 5;
const LARGE_STATS_BYTES = 400;

/** Adds up rows by key, in scaled integers that are kept in one array. Only what outgrows those makes an object. */
export class GroupTable {
  private readonly keys = new KeyTable();
  private readonly stride: number;
  private cells: Float64Array;
  /** By cell: the numbers that its doubles could not take exactly. */
  private readonly large = new Map<number, Stats | null>();
  private isFull = false;

  constructor(
    private readonly keyParts: number,
    private readonly columns: number,
    private readonly memoryBytes: number,
    private readonly emit: (key: Key, totals: Totals) => void,
  ) {
    this.stride = 1 + columns * STATS_CELLS;
    this.cells = new Float64Array(this.stride * 256);
  }

  flushIfFull(): void {
    if (this.isFull) this.flush();
  }

  /** Counts a row under the key with these bytes, and returns the place to `add` its numbers before the next flush. */
  count(bytes: Buffer, start: number, end: number): number {
    const known = this.keys.size;
    const id = this.keys.add(bytes, start, end);
    const row = id * this.stride;
    if (id === known) this.makeRoom(row);
    this.cells[row]++;
    return row;
  }

  add(row: number, column: number, number: Exact): void {
    const { cells } = this;
    const cell = row + 1 + column * STATS_CELLS;
    const { units, scale } = number;
    if (typeof units === 'number') {
      if (cells[cell + COUNT] === 0) {
        this.store(cell, 1, scale, units, units, units);
        return;
      }
      if (scale > cells[cell + SCALE]) this.rescale(cell, scale);
      const places = (cells[cell + SCALE] - scale) | 0;
      const value = places < POWERS_OF_TEN.length ? units * POWERS_OF_TEN[places] : Number.NaN;
      const sum = cells[cell + SUM] + value;
      if (Math.abs(value) <= Number.MAX_SAFE_INTEGER && Math.abs(sum) <= Number.MAX_SAFE_INTEGER) {
        cells[cell + COUNT]++;
        cells[cell + SUM] = sum;
        if (value < cells[cell + MIN]) cells[cell + MIN] = value;
        if (value > cells[cell + MAX]) cells[cell + MAX] = value;
        return;
      }
      this.moveToLarge(cell);
    }
    this.addLarge(cell, statsOf(number));
  }

  flush(): void {
    const { keys, cells, stride } = this;
    for (let id = 0; id < keys.size; id++) {
      const row = id * stride;
      const totals: Totals = [cells[row]];
      for (let cell = row + 1; cell < row + stride; cell += STATS_CELLS) {
        totals.push(mergeStats(this.statsAt(cell), this.large.get(cell) ?? null));
      }
      this.emit(this.keyOf(id), this.columns === 0 ? cells[row] : totals);
    }
    cells.fill(0, 0, keys.size * stride);
    keys.clear();
    this.large.clear();
    this.isFull = false;
  }

  /** The arrays grow by doubling, so they may take twice what they use. */
  private noteGrowth(): void {
    const { keys, stride, large } = this;
    this.isFull = (keys.bytesHeld + keys.size * stride * 8) * 2 + large.size * LARGE_STATS_BYTES > this.memoryBytes;
  }

  private makeRoom(row: number): void {
    if (row === this.cells.length) {
      const wider = new Float64Array(row * 2);
      wider.set(this.cells);
      this.cells = wider;
    }
    this.noteGrowth();
  }

  private addLarge(cell: number, stats: Stats | null): void {
    this.large.set(cell, mergeStats(this.large.get(cell) ?? null, stats));
    this.noteGrowth();
  }

  private statsAt(cell: number): Stats | null {
    const { cells } = this;
    if (cells[cell + COUNT] === 0) return null;
    return [cells[cell + COUNT], cells[cell + SCALE], cells[cell + SUM], cells[cell + MIN], cells[cell + MAX]];
  }

  private store(cell: number, count: number, scale: number, sum: number, min: number, max: number): void {
    const { cells } = this;
    cells[cell + COUNT] = count;
    cells[cell + SCALE] = scale;
    cells[cell + SUM] = sum;
    cells[cell + MIN] = min;
    cells[cell + MAX] = max;
  }

  private moveToLarge(cell: number): void {
    this.addLarge(cell, this.statsAt(cell));
    this.cells[cell + COUNT] = 0;
  }

  /** Gives a cell more decimal places. If its doubles cannot take them, they start afresh. */
  private rescale(cell: number, scale: number): void {
    const [count, earlierScale, ...numbers] = this.statsAt(cell) as number[];
    const [sum, min, max] = numbers.map((units) => units * POWERS_OF_TEN[scale - earlierScale]);
    if ([sum, min, max].every(Number.isSafeInteger)) this.store(cell, count, scale, sum, min, max);
    else {
      this.moveToLarge(cell);
      this.store(cell, 0, scale, 0, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY);
    }
  }

  /** Accents are composed, so that a name is one key however the system that saved it stores them. */
  private keyOf(id: number): Key {
    if (this.keyParts === 0) return null;
    const { bytes } = this.keys.keys;
    const parts: Key[] = [];
    const keyEnd = this.keys.starts[id + 1];
    for (let start = this.keys.starts[id], end = start; start <= keyEnd; start = ++end) {
      while (end < keyEnd && bytes[end] !== NEXT_PART) end++;
      parts.push(start < end && bytes[start] === NULL_PART ? null : bytes.toString('utf8', start, end).normalize());
    }
    return this.keyParts === 1 ? parts[0] : parts;
  }
}
