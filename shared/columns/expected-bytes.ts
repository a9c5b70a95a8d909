import { ByteWriter, compareBytes } from './bytes.ts';
import { widened } from './key-table.ts';

/** For each item: the length of its bytes, where they start, their first three words, and a mask for each of those. */
const ENTRY_NUMBERS = 8;
const HEAD_BYTES = 12;

/**
 * What is expected in each place of a row, such as the names of its fields, with the bytes by which each is written. A row
 * is compared with those with no loop unless they are long. Every view is a `ByteWriter`'s.
 */
export class ExpectedBytes<Item> {
  readonly items: Item[] = [];
  private readonly stored = new ByteWriter();
  private entries = new Int32Array(ENTRY_NUMBERS);

  /** If the bytes of the item in this place stand at `at`, returns where they end, and otherwise 0. */
  endAt(place: number, view: DataView, at: number): number {
    const { entries } = this;
    const entry = place * ENTRY_NUMBERS;
    if (place >= this.items.length) return 0;
    const differing =
      ((view.getInt32(at, true) ^ entries[entry + 2]) & entries[entry + 5]) |
      ((view.getInt32(at + 4, true) ^ entries[entry + 3]) & entries[entry + 6]) |
      ((view.getInt32(at + 8, true) ^ entries[entry + 4]) & entries[entry + 7]);
    const length = entries[entry];
    return differing === 0 && (length <= HEAD_BYTES || this.hasAll(entry, view, at)) ? at + length : 0;
  }

  /** Keeps only the first items. */
  cut(count: number): void {
    const { items } = this;
    if (count < items.length) this.stored.length = this.entries[count * ENTRY_NUMBERS + 1];
    while (count < items.length) items.pop();
  }

  add(item: Item, view: DataView, start: number, end: number): void {
    const entry = (this.items.push(item) - 1) * ENTRY_NUMBERS;
    if (entry === this.entries.length) this.entries = widened(this.entries, entry * 2);
    const { stored, entries } = this;
    entries[entry] = end - start;
    entries[entry + 1] = stored.length;
    stored.append(view, start, end);
    for (let word = 0; word < 3; word++) {
      const bytes = end - start - word * 4;
      entries[entry + 2 + word] = view.getInt32(start + word * 4, true);
      entries[entry + 5 + word] = bytes >= 4 ? -1 : (1 << (Math.max(bytes, 0) * 8)) - 1;
    }
  }

  private hasAll(entry: number, view: DataView, at: number): boolean {
    const [length, start] = [this.entries[entry], this.entries[entry + 1]];
    return compareBytes(view, at, at + length, this.stored.view, start, start + length) === 0;
  }
}
