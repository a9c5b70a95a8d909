import { wordAt } from '../rows/bytes.ts';

/** What sorting holds for each key, beside the key and its position. */
export const SORT_BYTES_PER_KEY = 16;
const INSERTION_LIMIT = 24;

/** Where a key ends. The four bytes before it must say so. */
export const keyEndAt = (view: DataView, start: number): number => view.getInt32(start - 4, true);

/** Each byte of a word has 256 buckets of its own, as buckets are sorted while their parents' counts are in use. */
const bucketOf = (word: number, shift: number): number => (shift << 5) | ((word >>> shift) & 0xff);

/**
 * A stable radix sort of stored keys, most significant byte first.
 *
 * The keys lie all over memory, and fetching one costs as much as sorting it by several bytes. So the sort goes in
 * levels: it fetches the next four bytes, a *word*, of every key that is still tied, in one loop that lets the
 * processor wait for many at once, and then sorts the ties by those words alone.
 */
export class KeySorter {
  private keys: Int32Array = new Int32Array(0);
  private words = new Int32Array(0);
  private spareKeys = new Int32Array(0);
  private spareWords = new Int32Array(0);
  private readonly counts = new Int32Array(1024);

  /** Sorts the first `count` of `keys`, which are positions in `view`. */
  sort(view: DataView, keys: Int32Array, count: number): void {
    this.keys = keys;
    if (this.words.length < count) {
      this.words = new Int32Array(keys.length);
      this.spareKeys = new Int32Array(keys.length);
      this.spareWords = new Int32Array(keys.length);
    }
    // Pairs of from and to: ranges whose keys agree in their first `depth` bytes.
    let ties: number[] = count > 1 ? [0, count] : [];
    for (let depth = 0; ties.length > 0; depth += 4) {
      for (let tie = 0; tie < ties.length; tie += 2) this.fetchWords(view, ties[tie], ties[tie + 1], depth);
      ties = this.breakTies(view, ties, depth);
    }
  }

  private fetchWords(view: DataView, from: number, to: number, depth: number): void {
    const { keys, words } = this;
    for (let i = from; i < to; i++) words[i] = wordAt(view, keys[i] + depth, keyEndAt(view, keys[i]));
  }

  /** Returns the ties that remain. */
  private breakTies(view: DataView, ties: readonly number[], depth: number): number[] {
    const { keys, words } = this;
    const remaining: number[] = [];
    for (let tie = 0; tie < ties.length; tie += 2) {
      const end = ties[tie + 1];
      this.sortByWords(ties[tie], end);
      for (let from = ties[tie], to = from + 1; from < end; from = to++) {
        while (to < end && words[to] === words[from]) to++;
        // No key is the start of another, so if one has ended, all are equal.
        if (to - from > 1 && keys[from] + depth + 4 < keyEndAt(view, keys[from])) remaining.push(from, to);
      }
    }
    return remaining;
  }

  // Each loop has a function to itself. The compiler takes over a long loop before the code after it has ever run,
  // and would have to throw that work away at the loop's end.

  private sortByWords(from: number, to: number): void {
    if (to - from <= INSERTION_LIMIT) {
      this.insertionSort(from, to);
      return;
    }
    const differing = this.differingBits(from, to);
    if (differing === 0) return;

    // Deal the range into buckets by the first byte in which its words differ.
    const { words, counts } = this;
    const shift = 24 - (Math.clz32(differing) & 24);
    const lowest = bucketOf(words[from] & ~differing, shift);
    const highest = bucketOf(words[from] | differing, shift);
    this.countBuckets(from, to, shift);
    for (let bucket = lowest, at = from; bucket <= highest; bucket++) {
      at += counts[bucket];
      counts[bucket] = at - counts[bucket];
    }
    this.deal(from, to, shift);
    for (let bucket = lowest, start = from; bucket <= highest; bucket++) {
      const end = counts[bucket];
      counts[bucket] = 0;
      if (end - start > 1 && shift > 0) this.sortByWords(start, end);
      start = end;
    }
  }

  private differingBits(from: number, to: number): number {
    const { words } = this;
    let differing = 0;
    for (let i = from + 1; i < to; i++) differing |= words[i] ^ words[from];
    return differing;
  }

  /** Also copies the range to the spare arrays. */
  private countBuckets(from: number, to: number, shift: number): void {
    const { keys, words, spareKeys, spareWords, counts } = this;
    for (let i = from; i < to; i++) {
      counts[bucketOf(words[i], shift)]++;
      spareKeys[i] = keys[i];
      spareWords[i] = words[i];
    }
  }

  /** Takes where each bucket starts in `counts`, and leaves where it ends. */
  private deal(from: number, to: number, shift: number): void {
    const { keys, words, spareKeys, spareWords, counts } = this;
    for (let i = from; i < to; i++) {
      const at = counts[bucketOf(spareWords[i], shift)]++;
      keys[at] = spareKeys[i];
      words[at] = spareWords[i];
    }
  }

  private insertionSort(from: number, to: number): void {
    const { keys, words } = this;
    for (let i = from + 1; i < to; i++) {
      const key = keys[i];
      const word = words[i];
      let at = i;
      for (; at > from && words[at - 1] >>> 0 > word >>> 0; at--) {
        keys[at] = keys[at - 1];
        words[at] = words[at - 1];
      }
      keys[at] = key;
      words[at] = word;
    }
  }
}
