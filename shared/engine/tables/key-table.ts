import { ByteWriter, compareBytes, SLACK_BYTES, wordAt } from '../rows/bytes.ts';
import { utf8Text } from '../rows/string-codec.ts';

const FIRST_CAPACITY = 256;
const RECENT_KEY_BYTES = 12;
const MOST_RECENT_KEYS = 1 << 15;
/** Differs between processes, so that no input can be prepared to make keys collide. */
export const SEED = (Math.random() * 2 ** 32) | 0;

/** A copy of `array` with room for `length` numbers. */
export function widened(array: Int32Array, length: number): Int32Array<ArrayBuffer> {
  const wider = new Int32Array(length);
  wider.set(array);
  return wider;
}

export const mix = (hash: number, word: number): number => Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
const spread = (hash: number): number => mix(hash, 0) ^ (mix(hash, 0) >>> 15);

function hashOf(view: DataView, start: number, end: number): number {
  let hash = SEED ^ (end - start);
  for (let at = start; at < end; at += 4) hash = mix(hash, wordAt(view, at, end));
  return spread(hash);
}

const entryOf = (a: number, b: number, c: number): number =>
  Math.imul(a ^ Math.imul(b ^ (c >>> 3), 0x85ebca6b), 0x9e3779b1) >>> 15;

const BATCH_KEYS = 512;
const BATCH_BYTES = 1 << 14;

/** Keys to be looked up together. To add one: `begin`, write it, and `end`. */
export class KeyBatch {
  size = 0;
  /** Key `n` is `starts[n]` to `starts[n + 1]` of `keys`, and is given `ids[n]`. */
  readonly keys = new ByteWriter();
  readonly starts = new Int32Array(BATCH_KEYS + 1);
  readonly ids = new Int32Array(BATCH_KEYS);
  /** The table's own notes: the keys that it must search for, and the hash of each of those. */
  readonly missed = new Int32Array(BATCH_KEYS);
  readonly hashes = new Int32Array(BATCH_KEYS);

  get isFull(): boolean {
    return this.size === BATCH_KEYS || this.keys.length > BATCH_BYTES;
  }

  begin(): ByteWriter {
    this.keys.length = this.starts[this.size];
    return this.keys;
  }

  end(): void {
    this.starts[++this.size] = this.keys.length;
  }
}

/** Gives each distinct run of bytes an id, counting from 0, and makes no string to do it. */
export class KeyTable {
  size = 0;
  /** Key `id` is `starts[id]` to `starts[id + 1]` of `keys`. */
  readonly keys = new ByteWriter(FIRST_CAPACITY * 8);
  starts = new Int32Array(FIRST_CAPACITY + 1);
  /** Open addressing, at most half full. A slot is two numbers: the hash, and the id plus one. */
  private slots = new Int32Array(FIRST_CAPACITY * 4);

  /**
   * Short keys lately seen, in front of `slots`, where a large table's hot keys are too far apart to stay near the
   * processor. An entry is the key's three words, then its id above four bits that hold its length plus one.
   */
  private recent = new Int32Array(FIRST_CAPACITY * 32);

  /** The buffer that `add` was last given, and the last place in it from which it can be read a word at a time. */
  private source = { bytes: this.keys.bytes, view: this.keys.view, offset: 0, lastEnd: 0 };

  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  /** What the keys and their slots take, by the room they have used. */
  get bytesHeld(): number {
    return this.starts[this.size] + this.size * 28;
  }

  /** Returns the key's id. The key is new if that equals the `size` before the call. */
  add(bytes: Buffer, start: number, end: number): number {
    if (bytes !== this.source.bytes) {
      this.source = {
        bytes,
        view: new DataView(bytes.buffer),
        offset: bytes.byteOffset,
        lastEnd: bytes.buffer.byteLength - bytes.byteOffset - SLACK_BYTES,
      };
    }
    const { view, offset, lastEnd } = this.source;
    if (end <= lastEnd) return this.idOf(view, offset + start, offset + end);
    const copy = new ByteWriter(end - start);
    return this.idOf(copy.view, 0, bytes.copy(copy.bytes, 0, start, end));
  }

  /** Gives each of a batch's keys its id, as `add` would in turn, but waits for memory only once for them all. */
  addAll(batch: KeyBatch): void {
    const misses = this.recallAll(batch);
    this.fetchSlots(batch, misses);
    this.fetchKeys(batch, misses);
    const { starts, ids, missed, hashes } = batch;
    const { view } = batch.keys;
    for (let miss = 0; miss < misses; miss++) {
      const key = missed[miss];
      ids[key] = this.find(hashes[miss], view, starts[key], starts[key + 1]);
    }
  }

  private idOf(view: DataView, start: number, end: number): number {
    const id = this.recall(view, start, end);
    return id >= 0 ? id : this.find(hashOf(view, start, end), view, start, end);
  }

  /** The id of a key in `recent`, or else -1. It has no branch, as hits are too random to be predicted. */
  private recall(view: DataView, start: number, end: number): number {
    const { recent } = this;
    const a = wordAt(view, start, end);
    const b = wordAt(view, start + 4, end);
    const c = wordAt(view, start + 8, end);
    const entry = entryOf(a, b, c) & (recent.length - 4);
    const known = recent[entry + 3];
    const differing =
      (recent[entry] ^ a) | (recent[entry + 1] ^ b) | (recent[entry + 2] ^ c) | ((known & 15) ^ (end - start + 1));
    return (known >>> 4) | ((differing | (0 - differing)) >> 31);
  }

  private remember(view: DataView, start: number, end: number, id: number): void {
    const { recent } = this;
    const a = wordAt(view, start, end);
    const b = wordAt(view, start + 4, end);
    const c = wordAt(view, start + 8, end);
    const entry = entryOf(a, b, c) & (recent.length - 4);
    recent[entry] = a;
    recent[entry + 1] = b;
    recent[entry + 2] = c;
    recent[entry + 3] = (id << 4) | (end - start + 1);
  }

  /** Returns how many keys were not in `recent`, and lists them in `missed`. */
  private recallAll({ keys: { view }, starts, ids, missed, size }: KeyBatch): number {
    let misses = 0;
    for (let key = 0; key < size; key++) {
      const id = this.recall(view, starts[key], starts[key + 1]);
      ids[key] = id;
      missed[misses] = key;
      misses += id >>> 31;
    }
    return misses;
  }

  // Nearly every read in these two is a cache miss. In a loop with no branches, the processor waits for many at once.

  private fetchSlots({ keys: { view }, starts, missed, hashes }: KeyBatch, misses: number): void {
    for (let miss = 0; miss < misses; miss++)
      hashes[miss] = hashOf(view, starts[missed[miss]], starts[missed[miss] + 1]);
    const { slots } = this;
    let fetched = 0;
    for (let miss = 0; miss < misses; miss++) fetched |= slots[hashes[miss] & (slots.length - 2)];
    this.fetched = fetched & 1;
  }

  private fetchKeys({ hashes }: KeyBatch, misses: number): void {
    const { slots, starts } = this;
    const { bytes } = this.keys;
    let fetched = 0;
    for (let miss = 0; miss < misses; miss++) fetched |= bytes[starts[slots[(hashes[miss] & (slots.length - 2)) + 1]]];
    this.fetched = fetched & 1;
  }

  private find(hash: number, view: DataView, start: number, end: number): number {
    const { slots, starts, keys } = this;
    const mask = slots.length - 2;
    let slot = hash & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      const id = slots[slot + 1] - 1;
      if (slots[slot] !== hash || compareBytes(keys.view, starts[id], starts[id + 1], view, start, end) !== 0) continue;
      // Only a key that has come again is remembered, so that those which never do push out no other.
      if (end - start <= RECENT_KEY_BYTES) this.remember(view, start, end, id);
      return id;
    }
    keys.append(view, start, end);
    slots[slot] = hash;
    slots[slot + 1] = ++this.size;
    starts[this.size] = keys.length;
    if (this.size === starts.length - 1) this.grow();
    return this.size - 1;
  }

  /** The key as UTF-8. */
  text(id: number): string {
    return utf8Text(this.keys.bytes, this.starts[id], this.starts[id + 1]);
  }

  /** Forgets the keys, and keeps the room. */
  clear(): void {
    if (this.size === 0) return;
    this.slots.fill(0);
    this.recent.fill(0);
    this.keys.length = 0;
    this.size = 0;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Int32Array(old.length * 2);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = old[from] & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    this.slots = slots;
    if (this.recent.length < MOST_RECENT_KEYS * 4) this.recent = new Int32Array(this.recent.length * 2);
    this.starts = widened(this.starts, this.size * 2 + 1);
  }
}
