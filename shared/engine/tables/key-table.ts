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
    const keys = this.begin();
    if (end <= lastEnd) keys.append(view, offset + start, offset + end);
    else keys.length += bytes.copy(keys.reserve(end - start), keys.length, start, end);
    return this.end();
  }

  /** In place of `add`, to spare a copy: write a key to this, and then call `end`. */
  begin(): ByteWriter {
    this.keys.length = this.starts[this.size];
    return this.keys;
  }

  end(): number {
    const { recent } = this;
    const { view, length: end } = this.keys;
    const start = this.starts[this.size];
    const length = end - start;
    if (length > RECENT_KEY_BYTES) return this.find(hashOf(view, start, end), start, end);

    const a = wordAt(view, start, end);
    const b = wordAt(view, start + 4, end);
    const c = wordAt(view, start + 8, end);
    const hash = spread(mix(mix(mix(SEED ^ length, a), b), c));
    const entry = (hash >>> 14) & (recent.length - 4);
    const known = recent[entry + 3];
    if (
      ((recent[entry] ^ a) | (recent[entry + 1] ^ b) | (recent[entry + 2] ^ c) | ((known & 15) ^ (length + 1))) ===
      0
    ) {
      return known >>> 4;
    }
    const id = this.find(hash, start, end);
    recent[entry] = a;
    recent[entry + 1] = b;
    recent[entry + 2] = c;
    recent[entry + 3] = (id << 4) | (length + 1);
    return id;
  }

  private find(hash: number, start: number, end: number): number {
    const { slots, starts } = this;
    const { view } = this.keys;
    const mask = slots.length - 2;
    let slot = hash & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      const id = slots[slot + 1] - 1;
      if (slots[slot] === hash && compareBytes(view, starts[id], starts[id + 1], view, start, end) === 0) return id;
    }
    slots[slot] = hash;
    slots[slot + 1] = ++this.size;
    starts[this.size] = end;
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
