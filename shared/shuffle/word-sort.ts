const INSERTION_LIMIT = 16;
const MOST_DIGIT_BITS = 12;

/**
 * A stack, as buckets are sorted while their parents' counts are in use. Their digits have 32 bits between them. It is all
 * zeros between sorts.
 */
const counts = new Int32Array(3 << MOST_DIGIT_BITS);

const bitLength = (bits: number): number => 32 - Math.clz32(bits);

/**
 * A stable radix sort of unsigned 32-bit words, highest digit first. Each word's key is moved with it.
 *
 * Each loop has a function to itself. The compiler takes over a long loop before the code after it has ever run, and
 * would have to throw that work away at the loop's end.
 */
export class WordSorter {
  readonly words: Int32Array;
  private readonly spareKeys: Int32Array;
  private readonly spareWords: Int32Array;

  constructor(readonly keys: Int32Array) {
    this.words = new Int32Array(keys.length);
    this.spareKeys = new Int32Array(keys.length);
    this.spareWords = new Int32Array(keys.length);
  }

  /** It may change the words, but only those that were equal are equal afterwards. */
  sort(from: number, to: number): void {
    if (to - from > INSERTION_LIMIT) {
      const differing = this.differingBits(from, to);
      if (differing === 0) return;
      this.squeeze(from, to, differing);
      this.sortRoughly(from, to, 0);
    }
    this.insertionSort(from, to);
  }

  private differingBits(from: number, to: number): number {
    const { words } = this;
    const first = words[from];
    let differing = 0;
    for (let i = from + 1; i < to; i++) differing |= words[i] ^ first;
    return differing;
  }

  /** Drops the high bits of each byte that all the words share. Text uses few bits, so a digit then spans more bytes. */
  private squeeze(from: number, to: number, differing: number): void {
    const { words } = this;
    const bits0 = bitLength(differing & 0xff);
    const bits1 = bitLength((differing >>> 8) & 0xff);
    const bits2 = bitLength((differing >>> 16) & 0xff);
    const [mask0, mask1, mask2] = [(1 << bits0) - 1, (1 << bits1) - 1, (1 << bits2) - 1];
    for (let i = from; i < to; i++) {
      const word = words[i];
      const high = ((word >>> 24) << bits2) | ((word >>> 16) & mask2);
      words[i] = (((high << bits1) | ((word >>> 8) & mask1)) << bits0) | (word & mask0);
    }
  }

  /** Leaves no word more than `INSERTION_LIMIT` from its place. Uses the counts from `base` on. */
  private sortRoughly(from: number, to: number, base: number): void {
    const unsorted = bitLength(this.differingBits(from, to));
    if (unsorted === 0) return;
    const bits = Math.min(unsorted, bitLength(to - from), MOST_DIGIT_BITS);
    const shift = unsorted - bits;
    const top = base + (1 << bits);
    this.countBuckets(from, to, base, shift, (1 << bits) - 1);
    this.placeBuckets(from, base, top);
    this.deal(from, to, base, shift, (1 << bits) - 1);
    for (let bucket = base, start = from; bucket < top; bucket++) {
      const end = counts[bucket];
      counts[bucket] = 0;
      if (end - start > INSERTION_LIMIT && shift > 0) this.sortRoughly(start, end, top);
      start = end;
    }
  }

  /** Also copies the range to the spare arrays. */
  private countBuckets(from: number, to: number, base: number, shift: number, mask: number): void {
    const { keys, words, spareKeys, spareWords } = this;
    for (let i = from; i < to; i++) {
      const word = words[i];
      counts[base + ((word >>> shift) & mask)]++;
      spareKeys[i] = keys[i];
      spareWords[i] = word;
    }
  }

  /** Turns each bucket's count into where it starts. */
  private placeBuckets(from: number, base: number, top: number): void {
    for (let bucket = base, at = from; bucket < top; bucket++) {
      const count = counts[bucket];
      counts[bucket] = at;
      at += count;
    }
  }

  /** Leaves where each bucket ends in `counts`. */
  private deal(from: number, to: number, base: number, shift: number, mask: number): void {
    const { keys, words, spareKeys, spareWords } = this;
    for (let i = from; i < to; i++) {
      const word = spareWords[i];
      const at = counts[base + ((word >>> shift) & mask)]++;
      keys[at] = spareKeys[i];
      words[at] = word;
    }
  }

  private insertionSort(from: number, to: number): void {
    const { keys, words } = this;
    for (let i = from + 1; i < to; i++) {
      const word = words[i];
      if (words[i - 1] >>> 0 <= word >>> 0) continue;
      const key = keys[i];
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
