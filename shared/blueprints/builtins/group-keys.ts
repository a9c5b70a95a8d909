import { BATCH_ROWS, type Fields, KeyTable } from '../index.ts';

const RECENT_BITS = 13;

/**
 * The ids of groups' keys, a batch at a time. Most jobs have few keys, and short ones. While that holds, those lately
 * seen are kept where one look finds them, in a third of a table's time. Such an entry is 32 bytes: the key as four
 * integers, its length plus one, and its id.
 */
export class GroupKeys {
  readonly table = new KeyTable();
  /** Of each row in the last batch. */
  readonly ids = new Int32Array(BATCH_ROWS);
  private readonly recent = new DataView(new ArrayBuffer(32 << RECENT_BITS));
  private view: DataView = this.recent;
  /** The entry that awaits the id of the key at which `recall` stopped, or -1. */
  private awaiting = -1;

  add(fields: Fields, field: number): void {
    if (this.table.size > 1 << RECENT_BITS) this.table.addAll(fields, field, this.ids);
    else this.addFew(fields, field);
  }

  clear(): void {
    if (this.table.size > 0) new Uint8Array(this.recent.buffer).fill(0);
    this.table.clear();
  }

  private addFew(fields: Fields, field: number): void {
    const { bytes, starts, ends, width, size } = fields;
    if (this.view.buffer !== bytes.buffer) this.view = new DataView(bytes.buffer);
    for (let row = this.recall(fields, field, 0); row < size; row = this.recall(fields, field, row + 1)) {
      this.ids[row] = this.table.add(bytes, starts[row * width + field], ends[row * width + field]);
      if (this.awaiting >= 0) this.recent.setInt32(this.awaiting | 20, this.ids[row], true);
    }
  }

  /** Returns the first row whose key is not a recent one. Any call would slow this loop. */
  private recall({ bytes, starts, ends, width, size }: Fields, field: number, from: number): number {
    const { ids, recent, view } = this;
    const offset = bytes.byteOffset | 0;
    const lastStart = (view.byteLength - 16) | 0;
    this.awaiting = -1;
    for (let row = from | 0, at = (from * width + field) | 0; row < size; row = (row + 1) | 0, at = (at + width) | 0) {
      const start = (starts[at] + offset) | 0;
      const length = (ends[at] + offset - start) | 0;
      if (length > 16 || start > lastStart) return row;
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
        (Math.imul(a ^ Math.imul(b ^ (c >>> 3) ^ (d << 5), 0x85ebca6b), 0x9e3779b1) >>> (32 - RECENT_BITS)) << 5;
      const differing =
        (recent.getInt32(entry, true) ^ a) |
        (recent.getInt32(entry | 4, true) ^ b) |
        (recent.getInt32(entry | 8, true) ^ c) |
        (recent.getInt32(entry | 12, true) ^ d) |
        (recent.getInt32(entry | 16, true) ^ (length + 1));
      if (differing !== 0) {
        this.makeEntry(entry, a, b, c, d, length);
        return row;
      }
      ids[row] = recent.getInt32(entry | 20, true);
    }
    return size;
  }

  private makeEntry(entry: number, a: number, b: number, c: number, d: number, length: number): void {
    const { recent } = this;
    recent.setInt32(entry, a, true);
    recent.setInt32(entry | 4, b, true);
    recent.setInt32(entry | 8, c, true);
    recent.setInt32(entry | 12, d, true);
    recent.setInt32(entry | 16, length + 1, true);
    this.awaiting = entry;
  }
}
