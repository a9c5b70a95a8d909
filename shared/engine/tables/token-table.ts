import { utf8Text } from '../rows/string-codec.ts';
import { mix, SEED } from './key-table.ts';

const FIRST_SLOTS = 1 << 8;
const MAX_LOAD = 0.75;

/**
 * Counts of tokens that fit a few integers, held inline so that a lookup touches one cache line. An *entry* is
 * `width` integers: the token's bytes, padded with 0xff (which UTF-8 never holds), then its count, 0 if it is empty.
 */
export class TokenTable {
  size = 0;
  private slots: Int32Array;
  private homes = new Int32Array(0);
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  private fetched = 0;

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

  /** Adds the entries in the first `length` integers. */
  add(entries: Int32Array, length: number): void {
    const { width } = this;
    while (this.lacksRoomFor(length / width)) {
      const old = this.slots;
      this.slots = new Int32Array(old.length * 2);
      this.size = 0;
      for (let from = 0; from < old.length; from += FIRST_SLOTS * width)
        this.insert(old, from, from + FIRST_SLOTS * width);
    }
    this.insert(entries, 0, length);
  }

  drain(found: (token: string, count: number) => void): void {
    if (this.size === 0) return;
    const { slots, width } = this;
    const bytes = Buffer.from(slots.buffer);
    const stride = FIRST_SLOTS * width;
    for (let from = 0; from < slots.length; from += stride) this.handOn(bytes, from, from + stride, found);
    // A table that one large file has grown must not slow the draining of many small ones.
    if (this.size * width * 32 < slots.length) this.slots = new Int32Array(FIRST_SLOTS * width);
    else slots.fill(0);
    this.size = 0;
  }

  private handOn(bytes: Buffer, from: number, to: number, found: (token: string, count: number) => void): void {
    const { slots, width } = this;
    for (let slot = from; slot < to; slot += width) {
      const count = slots[slot + width - 1];
      if (count === 0) continue;
      let end = (slot + width - 1) * 4;
      while (bytes[end - 1] === 0xff) end--;
      found(utf8Text(bytes, slot * 4, end), count);
    }
  }

  private insert(entries: Int32Array, from: number, to: number): void {
    const { slots, width } = this;
    const count = width - 1;
    const mask = slots.length - 1;
    const shift = Math.clz32(mask);
    if (this.homes.length < (to - from) / width) this.homes = new Int32Array((2 * (to - from)) / width);
    const { homes } = this;
    for (let entry = from, n = 0; entry < to; entry += width, n++) {
      let hash = SEED;
      for (let i = 0; i < count; i++) hash = mix(hash, entries[entry + i]);
      homes[n] = (hash >>> shift) & -width;
    }
    // Nearly every home is a cache miss. In a loop with no branches, the processor waits for many at once.
    let fetched = 0;
    for (let n = (to - from) / width - 1; n >= 0; n--) fetched |= slots[homes[n]];
    this.fetched ^= fetched & 1;

    for (let entry = from, n = 0; entry < to; entry += width, n++) {
      if (entries[entry + count] === 0) continue;
      let slot = homes[n];
      for (; slots[slot + count] !== 0; slot = (slot + width) & mask) {
        let difference = 0;
        for (let i = 0; i < count; i++) difference |= slots[slot + i] ^ entries[entry + i];
        if (difference === 0) break;
      }
      if (slots[slot + count] === 0) {
        for (let i = 0; i < count; i++) slots[slot + i] = entries[entry + i];
        this.size++;
      }
      slots[slot + count] += entries[entry + count];
    }
  }
}
