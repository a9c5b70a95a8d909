import { ByteWriter, SLACK_BYTES, wordAt } from './bytes.ts';
import { utf8Text } from './string-codec.ts';
import type { TextColumn } from './text-column.ts';

/** Differs between processes, so that no input can be prepared to make keys collide. */
export const SEED = (Math.random() * 2 ** 32) | 0;

/** A copy of `array` with room for `length` numbers. */
export function widened(array: Int32Array, length: number): Int32Array<ArrayBuffer> {
  const wider = new Int32Array(length);
  wider.set(array);
  return wider;
}

export const mix = (hash: number, word: number): number => Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);

// A slot is four numbers: three *words*, then the id plus one above a *tag*. So a short key is in one cache line.
// Up to twelve bytes are their own words, and their length is the tag. Longer ones have the tag `LONG`, and for words
// their hash and where they start and end in `keys`.
export const SHORT_BYTES = 12;
export const LONG = SHORT_BYTES + 1;
/** Tags from this one up to 31 are left for a subclass to pack short keys its own way. */
export const FREE_TAG = LONG + 1;
const TAG_BITS = 5;
const TAG_MASK = (1 << TAG_BITS) - 1;

const FIRST_SLOTS = 512;
const MAX_LOAD = 0.625;

/** The slot at which the search for some words starts. */
const homeOf = (a: number, b: number, c: number, mask: number): number =>
  (mix(mix(mix(SEED, a), b), c) >>> Math.clz32(mask)) & mask;

/** For a long key. Its last word may overlap the one before, which spares masking it. */
function hashOf(view: DataView, start: number, end: number): number {
  const last = (end - 4) | 0;
  let hash = SEED ^ (end - start);
  for (let at = start | 0; at < last; at = (at + 4) | 0) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, view.getInt32(last, true));
}

/** Whether two long keys of this length are the same. */
function areEqual(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  const last = (length - 4) | 0;
  let differing = a.getInt32((aStart + last) | 0, true) ^ b.getInt32((bStart + last) | 0, true);
  for (let at = 0; at < last; at = (at + 4) | 0)
    differing |= a.getInt32((aStart + at) | 0, true) ^ b.getInt32((bStart + at) | 0, true);
  return differing === 0;
}

/** Writes the words and the tag by which some bytes are searched for. A long key's are its hash and two zeros. */
export function packBytes(words: Int32Array, at: number, view: DataView, start: number, end: number): void {
  const isLong = end - start > SHORT_BYTES;
  words[at] = isLong ? hashOf(view, start, end) : wordAt(view, start, end);
  words[at | 1] = isLong ? 0 : wordAt(view, start + 4, end);
  words[at | 2] = isLong ? 0 : wordAt(view, start + 8, end);
  words[at | 3] = isLong ? LONG : end - start;
}

/** The most keys that are prefetched together. */
export const QUEUE_KEYS = 128;
const homes = new Int32Array(QUEUE_KEYS);
const cellWords = new Int32Array(QUEUE_KEYS * 4);
/** A table of no more keys than this fits in the processor's caches. */
export const CACHED_KEYS = 1 << 14;

/** Gives each distinct run of bytes an id, counting from 0, and makes no string to do it. */
export class KeyTable {
  size = 0;
  /** Key `id` is `starts[id]` to `starts[id + 1]` of `keys`. */
  readonly keys = new ByteWriter(FIRST_SLOTS * 4);
  starts = new Int32Array(FIRST_SLOTS * MAX_LOAD + 1);
  /** Open addressing. */
  private slots = new Int32Array(FIRST_SLOTS * 4);

  /** The buffer that `add` was last given, and the last place in it from which it can be read a word at a time. */
  private source = { bytes: this.keys.bytes, view: this.keys.view, offset: 0, lastEnd: 0 };

  /** Keeps the compiler from dropping reads whose only purpose is to prefetch memory. */
  protected prefetched = 0;

  /** What the keys and their slots need. It counts a doubling of the slots a little before that happens. */
  get bytesHeld(): number {
    const slots = (1 << (32 - Math.clz32((this.size * 1.01) / MAX_LOAD))) - 1;
    return this.starts[this.size] + this.size * 4 + slots * 16;
  }

  /** Returns the key's id. The key is new if that equals the `size` before the call. */
  add(bytes: Buffer, start: number, end: number): number {
    const { view, offset, lastEnd } = this.sourceOf(bytes);
    if (end <= lastEnd) return this.idOf(view, offset + start, offset + end);
    const copy = new ByteWriter(end - start);
    return this.idOf(copy.view, 0, bytes.copy(copy.bytes, 0, start, end));
  }

  /** Adds the first `rows` cells of a column, and writes their ids. A large table prefetches the slots of many at once. */
  addColumn(column: TextColumn, rows: number, ids: Int32Array): void {
    const { bytes, starts, ends } = column;
    const { view, offset, lastEnd } = this.sourceOf(bytes);
    for (let row = 0; row < rows; ) {
      const start = starts[row];
      const end = ends[row];
      if (end > lastEnd) ids[row++] = this.add(bytes, start, end);
      else if (this.size <= CACHED_KEYS) ids[row++] = this.idOf(view, (offset + start) | 0, (offset + end) | 0);
      else row += this.addPrefetched(column, row, Math.min(rows - row, QUEUE_KEYS), ids);
    }
  }

  /** Gives the key's id, or a negative number if it has none. `view` has `SLACK_BYTES` past `end`. */
  lookUp(view: DataView, start: number, end: number): number {
    if (end - start > SHORT_BYTES) return this.findLong(hashOf(view, start, end), view, start, end);
    return this.find(wordAt(view, start, end), wordAt(view, start + 4, end), wordAt(view, start + 8, end), end - start);
  }

  /** The key as UTF-8. */
  text(id: number): string {
    return utf8Text(this.keys.bytes, this.starts[id], this.starts[id + 1]);
  }

  /** Makes room for this many keys at once, which spares growing step by step. */
  reserve(keys: number): void {
    const slots = 2 ** Math.ceil(Math.log2((keys + 1) / MAX_LOAD));
    if (slots * 4 > this.slots.length) this.resize(slots * 4);
  }

  /** Forgets the keys, and keeps the room. */
  clear(): void {
    if (this.size === 0) return;
    this.slots.fill(0);
    this.keys.length = 0;
    this.size = 0;
  }

  /** Forgets the keys, and gives up the room. */
  release(): void {
    this.slots = new Int32Array(FIRST_SLOTS * 4);
    this.starts = new Int32Array(FIRST_SLOTS * MAX_LOAD + 1);
    this.keys.release();
    this.size = 0;
  }

  private sourceOf(bytes: Buffer): KeyTable['source'] {
    if (bytes !== this.source.bytes) {
      this.source = {
        bytes,
        view: new DataView(bytes.buffer),
        offset: bytes.byteOffset,
        lastEnd: bytes.buffer.byteLength - bytes.byteOffset - SLACK_BYTES,
      };
    }
    return this.source;
  }

  /** Adds up to `most` cells from `first` on, as far as they can be read a word at a time, and returns how many. */
  private addPrefetched({ starts, ends }: TextColumn, first: number, most: number, ids: Int32Array): number {
    const { view, offset, lastEnd } = this.source;
    let keys = 0;
    for (let row = first; keys < most && ends[row] <= lastEnd; keys++, row++)
      packBytes(cellWords, keys << 2, view, (offset + starts[row]) | 0, (offset + ends[row]) | 0);
    this.prefetch(cellWords, keys);
    this.prefetchLong(keys);
    for (let at = 0, row = first; at < keys << 2; at += 4, row++) {
      const start = (offset + starts[row]) | 0;
      const end = (offset + ends[row]) | 0;
      ids[row] =
        cellWords[at | 3] === LONG
          ? this.idOfLong(cellWords[at], view, start, end)
          : this.idOfShort(cellWords[at], cellWords[at | 1], cellWords[at | 2], view, start, end);
    }
    return keys;
  }

  /** The same as `add`, where `view` has `SLACK_BYTES` past `end`. */
  idOf(view: DataView, start: number, end: number): number {
    if (end - start > SHORT_BYTES) return this.idOfLong(hashOf(view, start, end), view, start, end);
    const a = wordAt(view, start, end);
    return this.idOfShort(a, wordAt(view, start + 4, end), wordAt(view, start + 8, end), view, start, end);
  }

  private idOfShort(a: number, b: number, c: number, view: DataView, start: number, end: number): number {
    const found = this.find(a, b, c, end - start);
    if (found >= 0) return found;
    this.keys.append(view, start, end);
    return this.insert(~found, a, b, c, end - start);
  }

  /** Reads the slots of some packed keys in one go, so that the processor waits for all of them at once. */
  protected prefetch(words: Int32Array, keys: number): void {
    const { slots } = this;
    const mask = slots.length - 4;
    for (let key = 0; key < keys; key++)
      homes[key] = homeOf(words[key << 2], words[(key << 2) | 1], words[(key << 2) | 2], mask);
    let prefetched = 0;
    for (let key = 0; key < keys; key++) prefetched |= slots[homes[key]];
    this.prefetched = prefetched;
  }

  /** After `prefetch`, the same for the bytes of long keys. It has no branch, which would stop the processor running ahead. */
  protected prefetchLong(keys: number): void {
    const { slots } = this;
    const { bytes } = this.keys;
    let prefetched = 0;
    for (let key = 0; key < keys; key++) {
      const ifLong = (((slots[homes[key] | 3] & TAG_MASK) ^ LONG) - 1) >> 31;
      prefetched |= bytes[slots[homes[key] | 1] & ifLong];
    }
    this.prefetched = prefetched;
  }

  /** Returns a short key's id, or else the complement of the slot for it. */
  protected find(a: number, b: number, c: number, tag: number): number {
    const { slots } = this;
    const mask = slots.length - 4;
    for (let slot = homeOf(a, b, c, mask); ; slot = (slot + 4) & mask) {
      const known = slots[slot | 3];
      if (known === 0) return ~slot;
      const differing = (slots[slot] ^ a) | (slots[slot | 1] ^ b) | (slots[slot | 2] ^ c) | ((known & TAG_MASK) ^ tag);
      if (differing === 0) return (known >>> TAG_BITS) - 1;
    }
  }

  /** Gives an id to the key that has just been written to `keys`. */
  protected insert(slot: number, a: number, b: number, c: number, tag: number): number {
    const { slots } = this;
    slots[slot] = a;
    slots[slot + 1] = b;
    slots[slot + 2] = c;
    slots[slot + 3] = (++this.size << TAG_BITS) | tag;
    this.starts[this.size] = this.keys.length;
    if (this.size === this.starts.length - 1) this.resize(slots.length * 2);
    return this.size - 1;
  }

  protected idOfLong(hash: number, view: DataView, start: number, end: number): number {
    const found = this.findLong(hash, view, start, end);
    if (found >= 0) return found;
    this.keys.append(view, start, end);
    return this.insert(~found, hash, this.starts[this.size], this.keys.length, LONG);
  }

  /** The same as `find`, for a long key. */
  private findLong(hash: number, view: DataView, start: number, end: number): number {
    const { slots, keys } = this;
    const mask = slots.length - 4;
    let slot = homeOf(hash, 0, 0, mask);
    for (; slots[slot | 3] !== 0; slot = (slot + 4) & mask) {
      if (slots[slot] !== hash || (slots[slot | 3] & TAG_MASK) !== LONG) continue;
      const from = slots[slot | 1];
      if (slots[slot | 2] - from === end - start && areEqual(keys.view, from, view, start, end - start))
        return (slots[slot | 3] >>> TAG_BITS) - 1;
    }
    return ~slot;
  }

  private resize(length: number): void {
    const old = this.slots;
    const slots = new Int32Array(length);
    const mask = slots.length - 4;
    for (let from = 0; from < old.length; from += 4) {
      if (old[from + 3] === 0) continue;
      const isLong = (old[from + 3] & TAG_MASK) === LONG;
      let slot = homeOf(old[from], isLong ? 0 : old[from + 1], isLong ? 0 : old[from + 2], mask);
      while (slots[slot + 3] !== 0) slot = (slot + 4) & mask;
      for (let part = 0; part < 4; part++) slots[slot + part] = old[from + part];
    }
    this.slots = slots;
    this.starts = widened(this.starts, (slots.length / 4) * MAX_LOAD + 1);
  }
}
