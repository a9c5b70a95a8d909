import { utf8Text } from '../rows/string-codec.ts';
import { KeyTable, SEED } from './key-table.ts';

// Counts tokens without making a string for any but the distinct ones. Text goes through a small window, in two
// passes. The first finds where tokens start and end, 32 bytes at a time, with no branch on any one byte. The second
// loads each token as a few integers and finds it in a table that holds those integers inline, so that a lookup
// touches one cache line. The window's arrays are constants, which lets the compiler drop most checks on them.

const WINDOW_BYTES = 1 << 15;
/** Room to read a token's integers, and a last mask, past the window's end. */
const window = Buffer.alloc(WINDOW_BYTES + 64);
const windowView = new DataView(window.buffer);
const windowPairs = new Uint16Array(window.buffer);
/** The start of the first token, its end, the start of the second, and so on. */
const edges = new Int32Array(WINDOW_BYTES + 64);

/** A slot is the token's bytes, padded with 0xff (which UTF-8 never holds), and then its count: 0 if it is empty. */
const SHORT_INTS = 3;
const LONG_INTS = 7;
/** Entry `length * 8 + n` is what pads integer `n` of a token of that length. */
const PADDING = Int32Array.from({ length: (LONG_INTS * 4 + 1) * 8 }, (_, entry) => {
  const kept = (entry >> 3) - (entry & 7) * 4;
  return kept >= 4 ? 0 : -1 << (Math.max(kept, 0) * 8);
});
const FIRST_SLOTS = 1 << 10;
/** Counts are 32-bit, and a token takes two bytes with its separator. */
const MAX_BYTES_COUNTED = 2 ** 31;

const mix = (hash: number, int: number): number => Math.imul(hash ^ (hash >>> 15) ^ int, 0x9e3779b1);

/** Open addressing, indexed by the top bits of the hash. */
class InlineTable {
  slots: Int32Array;
  size = 0;

  constructor(readonly ints: number) {
    this.slots = new Int32Array(FIRST_SLOTS * (ints + 1));
  }

  /** Takes a hash to the number of a slot. */
  get shift(): number {
    return Math.clz32(this.slots.length / (this.ints + 1)) + 1;
  }

  /** How many more tokens it can take before it is this full. */
  room(load: number): number {
    return Math.floor((this.slots.length / (this.ints + 1)) * load) - this.size;
  }

  grow(): void {
    const { slots: old, ints } = this;
    const slots = new Int32Array(old.length * 2);
    this.slots = slots;
    const { shift } = this;
    for (let from = 0; from < old.length; from += ints + 1) {
      if (old[from + ints] === 0) continue;
      let hash = SEED;
      for (let n = 0; n < ints; n++) hash = mix(hash, old[from + n]);
      let slot = (hash >>> shift) * (ints + 1);
      while (slots[slot + ints] !== 0) slot = (slot + ints + 1) & (slots.length - 1);
      for (let n = 0; n <= ints; n++) slots[slot + n] = old[from + n];
    }
  }

  drain(found: (token: string, count: number) => void): void {
    const { slots, ints } = this;
    const bytes = Buffer.from(slots.buffer);
    for (let slot = 0; slot < slots.length; slot += ints + 1) {
      if (slots[slot + ints] === 0) continue;
      let end = (slot + ints) * 4;
      while (bytes[end - 1] === 0xff) end--;
      found(utf8Text(bytes, slot * 4, end), slots[slot + ints]);
    }
    slots.fill(0);
    this.size = 0;
  }
}

/** For each pair of bytes, two bits that say which of them are token bytes: the first byte's is the higher. */
const pairBits = new Uint8Array(1 << 16);
let pairBitsFor = '';

function usePairBits(separators: string): void {
  if (separators === pairBitsFor) return;
  pairBitsFor = separators;
  const bits = Uint8Array.from({ length: 256 }, (_, byte) =>
    Number(byte >= 0x80 || !separators.includes(String.fromCharCode(byte))),
  );
  const rows = [bits.map((bit) => bit << 1), bits.map((bit) => (bit << 1) | 1)];
  for (let second = 0; second < 256; second++) pairBits.set(rows[bits[second]], second << 8);
}

const isTokenByte = (byte: number): boolean => pairBits[byte] >= 2;

/** Fills `edges` for the window's first `length` bytes, and returns how many there are. */
function findEdges(length: number): number {
  let count = 0;
  let previous = 0;
  for (let base = 0; base <= length; base += 32) {
    let mask = 0;
    for (let pair = base >> 1, end = pair + 16; pair < end; pair += 4) {
      mask =
        (mask << 8) |
        (pairBits[windowPairs[pair]] << 6) |
        (pairBits[windowPairs[pair + 1]] << 4) |
        (pairBits[windowPairs[pair + 2]] << 2) |
        pairBits[windowPairs[pair + 3]];
    }
    let changes = mask ^ ((mask >>> 1) | (previous << 31));
    previous = mask & 1;
    while (changes !== 0) {
      const bit = Math.clz32(changes);
      edges[count++] = base + bit;
      changes &= 0x7fffffff >> bit;
    }
  }
  return count;
}

/** Counts the runs of bytes between separators in UTF-8 text, and hands them on whenever its memory is full. */
export class TokenCounter {
  private readonly short = new InlineTable(SHORT_INTS);
  private readonly long = new InlineTable(LONG_INTS);
  private readonly longest = new KeyTable();
  private readonly longestCounts: number[] = [];
  private bytesCounted = 0;

  /** `separators` are ASCII characters. A token may be `found` several times, and its counts then add up. */
  constructor(
    private readonly separators: string,
    private readonly memoryBytes: number,
    private readonly found: (token: string, count: number) => void,
  ) {}

  /** Returns how many tokens there were. No token goes on from one call to the next. */
  add(bytes: Buffer): number {
    let tokens = 0;
    for (let from = 0; from < bytes.length; ) {
      usePairBits(this.separators);
      let to = Math.min(from + WINDOW_BYTES, bytes.length);
      while (to > from && to < bytes.length && isTokenByte(bytes[to - 1])) to--;
      if (to === from) {
        while (to < bytes.length && isTokenByte(bytes[to])) to++;
        this.countLongest(bytes, from, to);
        tokens++;
      } else {
        bytes.copy(window, 0, from, to);
        window.fill(this.separators.charCodeAt(0), to - from, to - from + 32);
        const edgeCount = findEdges(to - from);
        while (Math.min(this.short.room(0.9), this.long.room(0.9)) < edgeCount / 2) this.growFor(edgeCount / 2);
        this.countWindow(edgeCount);
        tokens += edgeCount / 2;
      }
      this.bytesCounted += to - from;
      from = to;
      // Handing on may run another counter, so it waits until the window is done with.
      this.makeRoom();
    }
    return tokens;
  }

  flush(): void {
    this.short.drain(this.found);
    this.long.drain(this.found);
    for (let id = 0; id < this.longest.size; id++) this.found(this.longest.text(id), this.longestCounts[id]);
    this.longest.clear();
    this.longestCounts.length = 0;
    this.bytesCounted = 0;
  }

  private growFor(tokens: number): void {
    (this.short.room(0.9) < tokens ? this.short : this.long).grow();
  }

  private makeRoom(): void {
    const { short, long, longest } = this;
    const spare = this.memoryBytes - short.slots.byteLength - long.slots.byteLength - longest.bytesHeld;
    const crowded = short.room(0.4) < 0 ? short : long.room(0.4) < 0 ? long : undefined;
    if (crowded && crowded.slots.byteLength <= spare) crowded.grow();
    else if (short.room(0.7) < 0 || long.room(0.7) < 0 || this.bytesCounted > MAX_BYTES_COUNTED) this.flush();
    else if (longest.bytesHeld > Math.max(spare + longest.bytesHeld, this.memoryBytes / 4)) this.flush();
  }

  private countWindow(edgeCount: number): void {
    const { slots, shift } = this.short;
    const mask = slots.length - 1;
    let added = 0;
    for (let edge = 0; edge < edgeCount; edge += 2) {
      const start = edges[edge];
      const length = edges[edge + 1] - start;
      if (length > SHORT_INTS * 4) {
        if (length > LONG_INTS * 4) this.countLongest(window, start, start + length);
        else this.countLong(start, length);
        continue;
      }
      const a = windowView.getInt32(start, true) | PADDING[length << 3];
      const b = windowView.getInt32(start + 4, true) | PADDING[(length << 3) | 1];
      const c = windowView.getInt32(start + 8, true) | PADDING[(length << 3) | 2];
      let slot = (mix(mix(mix(SEED, a), b), c) >>> shift) << 2;
      while (((slots[slot] ^ a) | (slots[slot | 1] ^ b) | (slots[slot | 2] ^ c)) !== 0) {
        if (slots[slot | 3] === 0) {
          slots[slot] = a;
          slots[slot | 1] = b;
          slots[slot | 2] = c;
          added++;
          break;
        }
        slot = (slot + 4) & mask;
      }
      slots[slot | 3]++;
    }
    this.short.size += added;
  }

  private countLong(start: number, length: number): void {
    const { slots, shift } = this.long;
    let hash = SEED;
    for (let n = 0; n < LONG_INTS; n++) {
      longToken[n] = windowView.getInt32(start + n * 4, true) | PADDING[(length << 3) | n];
      hash = mix(hash, longToken[n]);
    }
    for (let slot = (hash >>> shift) << 3; ; slot = (slot + 8) & (slots.length - 1)) {
      let difference = 0;
      for (let n = 0; n < LONG_INTS; n++) difference |= slots[slot | n] ^ longToken[n];
      if (difference !== 0 && slots[slot | LONG_INTS] !== 0) continue;
      if (slots[slot | LONG_INTS]++ > 0) return;
      for (let n = 0; n < LONG_INTS; n++) slots[slot | n] = longToken[n];
      this.long.size++;
      return;
    }
  }

  private countLongest(bytes: Buffer, start: number, end: number): void {
    const id = this.longest.add(bytes, start, end);
    this.longestCounts[id] = (this.longestCounts[id] ?? 0) + 1;
  }
}

const longToken = new Int32Array(LONG_INTS);
