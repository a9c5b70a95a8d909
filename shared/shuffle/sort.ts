import { compareBytes, wordAt } from '../columns/bytes.ts';
import { WordSorter } from './word-sort.ts';

/** What sorting holds for each key, beside the key and its position. */
export const SORT_BYTES_PER_KEY = 16;
/** Few enough that their rows stay in the processor's caches until they are written out. */
const STRETCH_KEYS = 256;

/** Before each key: where its row ends, and then where the key ends. */
export const HEADER_BYTES = 8;
export const rowEndAt = (view: DataView, start: number): number => view.getInt32(start - HEADER_BYTES, true);
export const keyEndAt = (view: DataView, start: number): number => view.getInt32(start - 4, true);

/** No key is the start of another, so if one of a tie has no word past `depth`, all are equal. */
const hasEnded = (view: DataView, start: number, depth: number): boolean => start + depth + 4 >= keyEndAt(view, start);

/** Whether each key comes after the one before it, as those of another job's result often do. */
function ascends(view: DataView, keys: Int32Array, count: number): boolean {
  for (let i = 1; i < count; i++) {
    const [earlier, later] = [keys[i - 1], keys[i]];
    if (compareBytes(view, earlier, keyEndAt(view, earlier), view, later, keyEndAt(view, later)) >= 0) return false;
  }
  return true;
}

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
    if (ascends(view, keys, count)) {
      for (let from = 0; from < count; from += STRETCH_KEYS) take(from, Math.min(from + STRETCH_KEYS, count));
      return;
    }
    if (this.sorter.keys !== keys) this.sorter = new WordSorter(keys);
    this.fetchWords(view, 0, count, 0);
    this.sorter.sort(0, count);
    // Ranges that are sorted by their words at a depth, the first on top.
    const pending = [{ from: 0, end: count, depth: 0 }];
    for (let range = pending.pop(); range; range = pending.pop()) {
      const { from, end, depth } = range;
      if (from === end) continue;
      const to = this.stretchEnd(from, end);
      pending.push({ from: to, end, depth });
      if (to - from > 2 * STRETCH_KEYS && !hasEnded(view, keys[from], depth)) {
        // Many keys start alike, as addresses and dates do.
        this.fetchWords(view, from, to, depth + 4);
        this.sorter.sort(from, to);
        pending.push({ from, end: to, depth: depth + 4 });
        continue;
      }
      this.fetchKeys(view, from, to);
      // Pairs of from and to: ranges that are sorted by their words at `deeper`.
      let ranges = [from, to];
      for (let deeper = depth; ranges.length > 0; deeper += 4) ranges = this.breakTies(view, ranges, deeper);
      take(from, to);
    }
  }

  /** A stretch never separates keys with equal words. One of over twice the usual length holds only such keys. */
  private stretchEnd(from: number, limit: number): number {
    const { words } = this.sorter;
    let last = Math.min(from + STRETCH_KEYS, limit) - 1;
    const end = this.tieEnd(last, limit);
    if (end - from <= 2 * STRETCH_KEYS || words[from] === words[last]) return end;
    while (words[last - 1] === words[last]) last--;
    return last;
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
        if (hasEnded(view, keys[from], depth)) {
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
