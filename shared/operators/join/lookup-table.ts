import { ByteWriter } from '../../columns/bytes.ts';
import type { StoredKey } from '../../columns/key-codec.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { valueAt } from '../../columns/value-codec.ts';
import type { Run } from '../../model/run.ts';
import type { RunCursor } from '../../shuffle/run-cursor.ts';

/** What a row takes in the table, beside its own bytes. */
const ROW_BYTES = 48;
/** The limit is fixed, and not a share of a worker's memory, since it decides the order of a join's rows. */
const MOST_TABLE_BYTES = 12 << 20;

/** Whether these rows make a side that is small enough to send to every task. */
export const fitsLookupTable = (runs: readonly Pick<Run, 'rows' | 'bytes'>[]): boolean =>
  runs.reduce((sum, { rows, bytes }) => sum + bytes + rows * ROW_BYTES, 0) <= MOST_TABLE_BYTES;

/** The records of a join's right side by key. They stay in stored form, so its memory is known and each match is a fresh copy. */
export class LookupTable {
  private readonly keys = new KeyTable();
  private readonly records: ByteWriter;
  /** Where each record starts. The records of a key are a linked list, through their numbers plus one. */
  private starts: Int32Array;
  private firsts: Int32Array;
  private nexts: Int32Array;

  /** `cursor` gives the rows of `runs`. */
  constructor(runs: readonly Run[], cursor: RunCursor) {
    const rows = runs.reduce((sum, run) => sum + run.rows, 0);
    this.records = new ByteWriter(runs.reduce((sum, run) => sum + run.bytes, 0));
    [this.starts, this.firsts, this.nexts] = [0, 1, 2].map(() => new Int32Array(rows));
    const lasts = new Int32Array(rows);
    for (let row = 0; cursor.advance(); row++) {
      const id = this.keys.add(cursor.bytes, cursor.keyStart, cursor.valueStart);
      this.starts[row] = this.records.length;
      this.records.append(cursor.view, cursor.valueStart, cursor.end);
      if (this.firsts[id] === 0) this.firsts[id] = row + 1;
      else this.nexts[lasts[id]] = row + 1;
      lasts[id] = row;
    }
  }

  /** The number of keys. */
  get size(): number {
    return this.keys.size;
  }

  /** Gives the key's id, or -1 if no record has it. */
  find(key: StoredKey): number {
    return this.keys.lookUp(key.view, 0, key.length);
  }

  release(): void {
    this.keys.release();
    this.records.release();
    [this.starts, this.firsts, this.nexts] = [0, 1, 2].map(() => new Int32Array(0));
  }

  /** Visits the records of a key in input order. */
  visitAll(id: number, visit: (record: unknown) => void): void {
    for (let link = this.firsts[id]; link > 0; link = this.nexts[link - 1]) {
      visit(valueAt(this.records.bytes, this.starts[link - 1]));
    }
  }
}
