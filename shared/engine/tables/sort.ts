import { wordAt } from '../rows/bytes.ts';
import { WordSorter } from './word-sort.ts';

/** What sorting holds for each key, beside the key and its position. */
export const SORT_BYTES_PER_KEY = 16;
/** Few enough that their rows stay near the processor until they are written out. */
const STRETCH_KEYS = 256;

/** Before each key: where its row ends, and then where the key ends. */
export const HEADER_BYTES = 8;
export const rowEndAt = (view: DataView, start: number): number => view.getInt32(start - HEADER_BYTES, true);
export const keyEndAt = (view: DataView, start: number): number => view.getInt32(start - 4, true);

/**
 * A stable sort of stored keys, by four bytes, a *word*, at a time.
 *
 * The keys lie all over memory, and fetching one costs as much as sorting it by several bytes. So all are sorted by
 * their first words, which are read in order, and then a stretch at a time is fetched, sorted to the end and handed on.
 */
export class KeySorter {
  private sorter = new WordSorter(new Int32Array(0));
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  /**
   * Sorts the first `count` of `keys`, which are positions in `view`, and gives `take` each stretch in turn. A key that
   * equals the one before is in the same stretch, and its position is negated.
   */
  sort(view: DataView, keys: Int32Array, count: number, take: (from: number, to: number) => void): void {
    if (this.sorter.keys !== keys) this.sorter = new WordSorter(keys);
    this.fetchWords(view, 0, count, 0);
    this.sorter.sort(0, count);
    for (let from = 0, to = 0; from < count; from = to) {
      to = this.tieEnd(Math.min(from + STRETCH_KEYS, count) - 1, count);
      this.fetchKeys(view, from, to);
      // Pairs of from and to: ranges that are sorted by their words at `depth`.
      let ranges = [from, to];
      for (let depth = 0; ranges.length > 0; depth += 4) ranges = this.breakTies(view, ranges, depth);
      take(from, to);
    }
  }

  /** Where the words that equal the one at `at` end. */
  private tieEnd(at: number, limit: number): number {
    const { words } = this.sorter;
    const word = words[at];
    let end = at + 1;
    while (end < limit && words[end] === word) end++;
    return end;
  }

  /**
   * Nearly every key is a cache miss. In a loop with no branches, the processor waits for many at once. It fetches all
   * that copying a short row will read, from its header on.
   */
  private fetchKeys(view: DataView, from: number, to: number): void {
    const { keys } = this.sorter;
    let fetched = 0;
    for (let i = from; i < to; i++) fetched |= view.getInt8(keys[i] - HEADER_BYTES) | view.getInt8(keys[i] + 15);
    this.fetched = fetched;
  }

  private fetchWords(view: DataView, from: number, to: number, depth: number): void {
    const { keys, words } = this.sorter;
    for (let i = from; i < to; i++) words[i] = wordAt(view, keys[i] + depth, keyEndAt(view, keys[i]));
  }

  /** Sorts each tie in the ranges by its next words. Returns those ties. */
  private breakTies(view: DataView, ranges: readonly number[], depth: number): number[] {
    const { sorter } = this;
    const { keys } = sorter;
    const ties: number[] = [];
    for (let range = 0; range < ranges.length; range += 2) {
      const end = ranges[range + 1];
      for (let from = ranges[range], to = 0; from < end; from = to) {
        to = this.tieEnd(from, end);
        if (to - from === 1) continue;
        // No key is the start of another, so if one has ended, all are equal.
        if (keys[from] + depth + 4 >= keyEndAt(view, keys[from])) {
          for (let i = from + 1; i < to; i++) keys[i] = -keys[i];
          continue;
        }
        this.fetchWords(view, from, to, depth + 4);
        sorter.sort(from, to);
        ties.push(from, to);
      }
    }
    return ties;
  }
}
