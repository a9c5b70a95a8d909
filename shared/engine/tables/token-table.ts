import { utf8Text } from '../rows/string-codec.ts';
import { mix, SEED } from './key-table.ts';

export type Found = (token: string, count: number) => void;

const FIRST_SLOTS = 1 << 8;
/** Entries are added this many at a time: few enough that their slots stay in the nearest cache once fetched. */
const BATCH_ENTRIES = 256;
const MAX_LOAD = 0.75;

/**
 * Counts of tokens that fit a few integers, held inline so that a lookup touches one cache line. An *entry* is
 * `width` integers: the token's bytes, padded with 0xff (which UTF-8 never holds), then its count, 0 if it is empty.
 */
export class TokenTable {
  size = 0;
  private slots: Int32Array;
  private readonly homes = new Int32Array(BATCH_ENTRIES);
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  constructor(private readonly width: number) {
    this.slots = new Int32Array(FIRST_SLOTS * width);
  }

  get bytesHeld(): number {
    return this.slots.byteLength;
  }

  /** Whether adding this many more tokens could make it grow. */
  lacksRoomFor(tokens: number): boolean {
    return (this.size + tokens) * this.width > this.slots.length * MAX_LOAD;
  }

  /** Adds the entries in the first `length` integers, of which at most `tokens` are not empty. */
  add(entries: Int32Array, length: number, tokens = length / this.width): void {
    const { width } = this;
    while (this.lacksRoomFor(tokens)) {
      const old = this.slots;
      this.slots = new Int32Array(old.length * 2);
      this.size = 0;
      this.add(old, old.length, 0);
    }
    const stride = BATCH_ENTRIES * width;
    for (let from = 0; from < length; from += stride) this.insert(entries, from, Math.min(from + stride, length));
  }

  drain(found: Found): void {
    if (this.size === 0) return;
    const { slots, width } = this;
    const bytes = Buffer.from(slots.buffer);
    const stride = FIRST_SLOTS * width;
    for (let from = 0; from < slots.length; from += stride) handOn(slots, bytes, from, from + stride, width, found);
    // A table that one large file has grown must not slow the draining of many small ones.
    if (this.size * width * 32 < slots.length) this.slots = new Int32Array(FIRST_SLOTS * width);
    else slots.fill(0);
    this.size = 0;
  }

  /** An entry is four integers or eight. Loops over so few cost more than the work in them, so they are written out. */
  private insert(entries: Int32Array, from: number, to: number): void {
    this.findHomes(entries, from, to);
    const { slots, width, homes } = this;
    const count = width - 1;
    const mask = slots.length - 1;
    for (let entry = from, n = 0; entry < to; entry += width, n++) {
      if (entries[entry + count] === 0) continue;
      let slot = homes[n];
      for (; slots[slot + count] !== 0; slot = (slot + width) & mask) {
        const front = differ(slots, slot, entries, entry);
        if (
          front === 0 &&
          (width === 4 || (differ(slots, slot + 3, entries, entry + 3) | (slots[slot + 6] ^ entries[entry + 6])) === 0)
        )
          break;
      }
      if (slots[slot + count] === 0) {
        for (let i = 0; i < count; i++) slots[slot + i] = entries[entry + i];
        this.size++;
      }
      slots[slot + count] = (slots[slot + count] + entries[entry + count]) | 0;
    }
  }

  private findHomes(entries: Int32Array, from: number, to: number): void {
    const { slots, width, homes } = this;
    const shift = Math.clz32(slots.length - 1);
    const seed = SEED;
    let count = 0;
    for (let entry = from; entry < to; entry += width) {
      let hash = hashOf(seed, entries, entry);
      if (width === 8) hash = mix(hashOf(hash, entries, entry + 3), entries[entry + 6]);
      homes[count++] = (hash >>> shift) & -width;
    }
    // Nearly every home is a cache miss. In a loop with no branches, the processor waits for many at once.
    let fetched = 0;
    for (let n = 0; n < count; n++) fetched |= slots[homes[n]];
    this.fetched = fetched & 1;
  }
}

/** Passes on the entries in a range of integers. `bytes` is the same memory. */
export function handOn(ints: Int32Array, bytes: Buffer, from: number, to: number, width: number, found: Found): void {
  for (let entry = from; entry < to; entry += width) {
    const count = ints[entry + width - 1];
    if (count === 0) continue;
    let end = (entry + width - 1) * 4;
    while (bytes[end - 1] === 0xff) end--;
    found(utf8Text(bytes, entry * 4, end), count);
  }
}

const hashOf = (seed: number, ints: Int32Array, at: number): number =>
  mix(mix(mix(seed, ints[at]), ints[at + 1]), ints[at + 2]);

/** Zero if three integers of each are the same. */
const differ = (a: Int32Array, aAt: number, b: Int32Array, bAt: number): number =>
  (a[aAt] ^ b[bAt]) | (a[aAt + 1] ^ b[bAt + 1]) | (a[aAt + 2] ^ b[bAt + 2]);
