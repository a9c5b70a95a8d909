import { compareBytes } from '../rows/bytes.ts';

/** What sorting holds for each key, beside the key. */
export const SORT_BYTES_PER_KEY = 16;
const INSERTION_LIMIT = 20;

/**
 * A stable radix sort of stored keys, most significant byte first. Beside each id it keeps four bytes of the key, a
 * *word*, so that it visits the keys, which lie all over memory, only once in four levels.
 */
export class KeySorter {
  private ids = new Int32Array(0);
  private words = new Int32Array(0);
  private spareIds = new Int32Array(0);
  private spareWords = new Int32Array(0);
  private readonly counts = new Int32Array(256);
  /** Triples of from, to and depth: ranges whose keys agree in their first `depth` bytes. */
  private readonly unsorted: number[] = [];
  private bytes: Buffer = Buffer.alloc(0);
  private starts: Int32Array = new Int32Array(0);
  private ends: Int32Array = new Int32Array(0);

  /** Returns the ids in order, valid until the next call. Key `id` is `starts[id]` to `ends[id]` of `bytes`. */
  sort(bytes: Buffer, starts: Int32Array, ends: Int32Array, count: number): Int32Array {
    this.bytes = bytes;
    this.starts = starts;
    this.ends = ends;
    if (this.ids.length < count) {
      this.ids = new Int32Array(count);
      this.words = new Int32Array(count);
      this.spareIds = new Int32Array(count);
      this.spareWords = new Int32Array(count);
    }
    const { ids, unsorted } = this;
    for (let id = 0; id < count; id++) ids[id] = id;
    unsorted.push(0, count, 0);
    while (unsorted.length > 0) {
      const depth = unsorted.pop() as number;
      const to = unsorted.pop() as number;
      this.sortRange(unsorted.pop() as number, to, depth);
    }
    return ids.subarray(0, count);
  }

  private sortRange(from: number, to: number, depth: number): void {
    if (to - from < 2) return;
    const { ids, words } = this;
    // No key is the start of another, so if one has ended, all are equal.
    if (this.starts[ids[from]] + depth >= this.ends[ids[from]]) return;
    if (depth % 4 === 0) this.loadWords(from, to, depth);
    const wordDepth = depth - (depth % 4);
    if (to - from <= INSERTION_LIMIT) {
      this.insertionSort(from, to, wordDepth + 4);
      return;
    }
    let differing = 0;
    for (let i = from + 1; i < to; i++) differing |= words[i] ^ words[from];
    if (differing === 0) this.unsorted.push(from, to, wordDepth + 4);
    else this.distribute(from, to, wordDepth, Math.clz32(differing) >> 3);
  }

  private loadWords(from: number, to: number, depth: number): void {
    const { ids, words, bytes, starts, ends } = this;
    for (let i = from; i < to; i++) {
      const at = starts[ids[i]] + depth;
      const left = ends[ids[i]] - at;
      let word = bytes[at] << 24;
      if (left > 1) word |= bytes[at + 1] << 16;
      if (left > 2) word |= bytes[at + 2] << 8;
      if (left > 3) word |= bytes[at + 3];
      words[i] = word;
    }
  }

  /** Deals a range into buckets by one byte of its words. */
  private distribute(from: number, to: number, wordDepth: number, byte: number): void {
    const { ids, words, spareIds, spareWords, counts } = this;
    const shift = 24 - byte * 8;
    let lowest = 255;
    let highest = 0;
    for (let i = from; i < to; i++) {
      const bucket = (words[i] >>> shift) & 0xff;
      counts[bucket]++;
      lowest = Math.min(lowest, bucket);
      highest = Math.max(highest, bucket);
    }
    for (let bucket = lowest, at = from; bucket <= highest; bucket++) {
      const count = counts[bucket];
      if (count > 1) this.unsorted.push(at, at + count, wordDepth + byte + 1);
      counts[bucket] = at;
      at += count;
    }
    for (let i = from; i < to; i++) {
      const at = counts[(words[i] >>> shift) & 0xff]++;
      spareIds[at] = ids[i];
      spareWords[at] = words[i];
    }
    for (let i = from; i < to; i++) {
      ids[i] = spareIds[i];
      words[i] = spareWords[i];
    }
    for (let bucket = lowest; bucket <= highest; bucket++) counts[bucket] = 0;
  }

  /** `depth` is where the loaded words end. */
  private insertionSort(from: number, to: number, depth: number): void {
    const { ids, words, bytes, starts, ends } = this;
    for (let i = from + 1; i < to; i++) {
      const id = ids[i];
      const word = words[i];
      let at = i;
      for (; at > from; at--) {
        const other = ids[at - 1];
        const inPlace =
          words[at - 1] === word
            ? compareBytes(bytes, starts[other] + depth, ends[other], bytes, starts[id] + depth, ends[id]) <= 0
            : words[at - 1] >>> 0 < word >>> 0;
        if (inPlace) break;
        ids[at] = other;
        words[at] = words[at - 1];
      }
      ids[at] = id;
      words[at] = word;
    }
  }
}
