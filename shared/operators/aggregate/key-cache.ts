import type { KeyTable } from '../../columns/key-table.ts';
import type { TextColumn } from '../../columns/text-column.ts';

const ENTRY_BITS = 13;

/**
 * A direct-mapped cache in front of a `KeyTable`, for keys of up to 16 bytes. It finds a key with one look and no branch
 * on its length. An entry is 32 bytes: the key as four integers, its length plus one, and its id.
 *
 * It takes about a tenth off the CPU time of `group` on a narrow table of 184 language names, and nothing off a wide one.
 */
export class KeyCache {
  private readonly entries = new DataView(new ArrayBuffer(32 << ENTRY_BITS));
  /** The entry that awaits the id of the key at which `findCached` stopped, or -1. */
  private awaiting = -1;

  constructor(private readonly table: KeyTable) {}

  /** Does what the table's own `addColumn` does. */
  addColumn(column: TextColumn, rows: number, ids: Int32Array): void {
    const { table } = this;
    const { bytes, starts, ends } = column;
    if (table.size > 1 << ENTRY_BITS) {
      table.addColumn(column, rows, ids);
      return;
    }
    for (
      let row = this.findCached(column, 0, rows, ids);
      row < rows;
      row = this.findCached(column, row + 1, rows, ids)
    ) {
      ids[row] = table.add(bytes, starts[row], ends[row]);
      if (this.awaiting >= 0) this.entries.setInt32(this.awaiting | 20, ids[row], true);
    }
  }

  /** Also clears the table. */
  clear(): void {
    if (this.table.size > 0) new Uint8Array(this.entries.buffer).fill(0);
    this.table.clear();
  }

  /** Writes ids until a row's key is not in the cache, and returns that row. The caller handles it, to keep this loop fast. */
  private findCached(column: TextColumn, from: number, rows: number, ids: Int32Array): number {
    const { entries } = this;
    const { starts, ends } = column;
    const view = column.view();
    const lastStart = (view.byteLength - 16) | 0;
    this.awaiting = -1;
    for (let row = from | 0; row < rows; row = (row + 1) | 0) {
      const start = starts[row];
      const length = (ends[row] - start) | 0;
      if (length > 16 || start > lastStart) {
        // A reader may give neighbouring rows the very same bytes, as it does for the hour of a log's lines.
        if (row === 0 || start !== starts[row - 1] || ends[row] !== ends[row - 1]) return row;
        ids[row] = ids[row - 1];
        continue;
      }
      // Each mask keeps all of a word, none of it, or the part in which the key ends.
      const part = ~(-1 << (length << 3));
      const inB = (3 - length) >> 31;
      const inC = (7 - length) >> 31;
      const inD = (11 - length) >> 31;
      const a = view.getInt32(start, true) & (part | inB);
      const b = view.getInt32((start + 4) | 0, true) & ((part & inB) | inC);
      const c = view.getInt32((start + 8) | 0, true) & ((part & inC) | inD);
      const d = view.getInt32((start + 12) | 0, true) & ((part & inD) | ((15 - length) >> 31));
      const entry =
        (Math.imul(a ^ Math.imul(b ^ (c >>> 3) ^ (d << 5), 0x85ebca6b), 0x9e3779b1) >>> (32 - ENTRY_BITS)) << 5;
      const differing =
        (entries.getInt32(entry, true) ^ a) |
        (entries.getInt32(entry | 4, true) ^ b) |
        (entries.getInt32(entry | 8, true) ^ c) |
        (entries.getInt32(entry | 12, true) ^ d) |
        (entries.getInt32(entry | 16, true) ^ (length + 1));
      if (differing !== 0) {
        this.makeEntry(entry, a, b, c, d, length);
        return row;
      }
      ids[row] = entries.getInt32(entry | 20, true);
    }
    return rows;
  }

  private makeEntry(entry: number, a: number, b: number, c: number, d: number, length: number): void {
    const { entries } = this;
    entries.setInt32(entry, a, true);
    entries.setInt32(entry | 4, b, true);
    entries.setInt32(entry | 8, c, true);
    entries.setInt32(entry | 12, d, true);
    entries.setInt32(entry | 16, length + 1, true);
    this.awaiting = entry;
  }
}
