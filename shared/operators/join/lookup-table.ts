import { ByteWriter, compareBytes } from '../../columns/bytes.ts';
import type { StoredKey } from '../../columns/key-codec.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { StoredValue } from '../../columns/value-codec.ts';
import type { Run } from '../../model/run.ts';
import type { RunCursor } from '../../shuffle/run-cursor.ts';

/** What a row takes in the table, beside its own bytes. */
const ROW_BYTES = 48;
/** A shuffled row's value starts with a `JoinTag`. */
const TAG_BYTES = 1;
/** The limit is fixed, and not a share of a worker's memory, since it decides the order of a join's rows. */
const MOST_TABLE_BYTES = 12 << 20;

/** Whether these rows make a side that is small enough to send to every task. */
export const fitsLookupTable = (runs: readonly Pick<Run, 'rows' | 'bytes'>[]): boolean =>
  runs.reduce((sum, { rows, bytes }) => sum + bytes + rows * ROW_BYTES, 0) <= MOST_TABLE_BYTES;

/** The first row of each key, by the key's id, and the next row of each row's key. No row comes before row 0, so 0 means none. */
interface HashIndex {
  keys: KeyTable;
  firsts: Int32Array;
  nexts: Int32Array;
}

/**
 * The records of a join's right side by key. They stay in stored form, so its memory is known.
 *
 * The results of jobs are mostly in the order of their keys. While both sides are, each search goes on from where the last one
 * ended, and no hash index is built. That takes a fifth off an anti join of two sorted files of 100,000 lines.
 */
export class LookupTable {
  /** The number of rows. */
  readonly size: number;
  private readonly rows: ByteWriter;
  private record = new StoredValue();
  /** The key of row `n` starts at `starts[2n]`, and its value at `starts[2n + 1]`. */
  private starts: Int32Array;
  private index: HashIndex | undefined = undefined;
  /** Until there is an index: the first row whose key is not below the one that was last searched for. */
  private reached = 0;

  /** `cursor` gives the rows of `runs`, which were written for the shuffle. */
  constructor(runs: readonly Run[], cursor: RunCursor) {
    this.size = runs.reduce((sum, run) => sum + run.rows, 0);
    this.rows = new ByteWriter(runs.reduce((sum, run) => sum + run.bytes, 0));
    this.starts = new Int32Array(2 * this.size + 1);
    if (!this.fill(cursor)) this.index = this.buildIndex();
  }

  /** Gives the first row that has the key, or a negative number if none has. */
  find(key: StoredKey): number {
    if (!this.index) {
      const { reached } = this;
      if (reached === 0 || this.compare(reached - 1, key.view, 0, key.length) < 0) return this.searchOn(key);
      this.index = this.buildIndex();
    }
    const id = this.index.keys.lookUp(key.view, 0, key.length);
    return id < 0 ? id : this.index.firsts[id];
  }

  /** Visits the records of a key in input order, given its first row. */
  visitAll(first: number, visit: (record: StoredValue) => void): void {
    const { starts, index } = this;
    let row = first;
    do {
      visit(this.record.pointAt(this.rows, starts[2 * row + 1] + TAG_BYTES, starts[2 * row + 2]));
      row = index ? index.nexts[row] : 0;
    } while (row > 0);
  }

  release(): void {
    this.rows.release();
    this.record = new StoredValue();
    this.starts = new Int32Array(0);
    this.index = undefined;
  }

  /** Returns whether each key is above the one before it. */
  private fill(cursor: RunCursor): boolean {
    const { rows, starts } = this;
    let ascends = true;
    for (let row = 0; cursor.advance(); row++) {
      const { view, keyStart, valueStart, end } = cursor;
      ascends &&= row === 0 || this.compare(row - 1, view, keyStart, valueStart) < 0;
      starts[2 * row + 1] = rows.length + valueStart - keyStart;
      rows.append(view, keyStart, end);
      starts[2 * row + 2] = rows.length;
    }
    return ascends;
  }

  private compare(row: number, view: DataView, start: number, end: number): number {
    return compareBytes(this.rows.view, this.starts[2 * row], this.starts[2 * row + 1], view, start, end);
  }

  private searchOn(key: StoredKey): number {
    for (; this.reached < this.size; this.reached++) {
      const order = this.compare(this.reached, key.view, 0, key.length);
      if (order >= 0) return order === 0 ? this.reached : -1;
    }
    return -1;
  }

  /** It goes backwards, so that each row is put before the later ones of its key. */
  private buildIndex(): HashIndex {
    const { size, rows, starts } = this;
    const [keys, firsts, nexts] = [new KeyTable(), new Int32Array(size), new Int32Array(size)];
    keys.reserve(size);
    for (let row = size - 1; row >= 0; row--) {
      const id = keys.idOf(rows.view, starts[2 * row], starts[2 * row + 1]);
      nexts[row] = firsts[id];
      firsts[id] = row;
    }
    return { keys, firsts, nexts };
  }
}
