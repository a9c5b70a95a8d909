// The hottest loops in Smelt. Text goes through a small window in two passes, and no string is made.
//
// The first pass finds where tokens start and end, eight bytes at a time, with no branch on any one byte. The second
// loads each token as a few integers. A short one is counted in a cache that is small enough to stay near the
// processor: nine in ten are found there. What the cache does not keep, and every long token, is *passed* on as an
// entry for the `TokenTables`.
import { type Entries, LONG_WIDTH, SHORT_WIDTH } from './token-table.ts';

export const WINDOW_BYTES = 1 << 14;

export interface TokenWindow {
  /** Sets the ASCII characters that end a token. */
  separateAt(separators: string): void;
  isTokenByte(byte: number): boolean;
  /** Counts the tokens in at most a window of bytes, and returns how many there are. Very long ones go to `tooLong`. */
  count(bytes: Buffer, from: number, to: number, tooLong: (bytes: Buffer, start: number, end: number) => void): number;
  /** Passes up to a window's worth of what the cache holds. Returns whether any is left. */
  evict(): boolean;
  /** Valid until the next `count` or `evict`. */
  readonly short: Entries;
  readonly long: Entries;
}

/**
 * A thread needs just one. All its arrays are regions of one buffer, and their places are constants of a closure that
 * is made once. The compiler then keeps one address in a register, which nearly halves the instructions for a token.
 */
export function createTokenWindow(): TokenWindow {
  const SHORT_BYTES = SHORT_WIDTH - 4;
  const LONG_BYTES = LONG_WIDTH - 4;
  const MAX_TOKENS = WINDOW_BYTES / 2;
  const CACHE_BITS = 15;

  /** For each pair of bytes, a byte whose two bits say which are token bytes. The first byte's is the higher. */
  const PAIR_BITS = 0;
  const TEXT = 0x10000;
  /** A *span* is where a token starts and ends in the text, as two 16-bit *edges*. */
  const SPANS = 0x15000;
  const LONG_SPANS = 0x1e000;
  /** For each length, 32 bytes to lay over a token: zeros for its own bytes, and 0xff past its end. */
  const PADDING = 0x20000;
  /** For each set of edges among eight bytes, 32 bytes: their places in 16 bits each, then how many bytes those take. */
  const EDGE_LISTS = 0x21000;
  const PASSED_LONG = 0x23000;
  const PASSED_SHORT = 0x30000;
  const CACHE = 0x50000;

  const memory = Buffer.alloc(CACHE + (16 << CACHE_BITS));
  const view = new DataView(memory.buffer);
  const get = (at: number): number => view.getInt32(at | 0, true);
  const set = (at: number, value: number): void => view.setInt32(at | 0, value | 0, true);

  const short: Entries = { view, from: PASSED_SHORT, to: PASSED_SHORT };
  const long: Entries = { view, from: PASSED_LONG, to: PASSED_LONG };
  /** The cache's slots in use, so that emptying it costs no more than filling it did. */
  const used: number[] = [];
  let separating = '';

  const bitsOfQuad = (quad: number): number => (view.getUint8(quad & 0xffff) << 2) | view.getUint8(quad >>> 16);

  /** Returns where the spans end. It always writes six edges, and the next ones overwrite those that were too many. */
  function findSpans(textEnd: number): number {
    let out = SPANS;
    let previous = 0;
    let place = 0;
    for (let at = TEXT; at <= textEnd; at = (at + 8) | 0) {
      const bits = (bitsOfQuad(get(at)) << 4) | bitsOfQuad(get(at + 4));
      const list = EDGE_LISTS + ((bits ^ ((bits >>> 1) | (previous << 7))) << 5);
      const listBytes = get(list + 16);
      set(out, get(list) + place);
      set(out + 4, get(list + 4) + place);
      set(out + 8, get(list + 8) + place);
      if (listBytes > 12) set(out + 12, get(list + 12) + place);
      out = (out + listBytes) | 0;
      place = (place + 0x80008) | 0;
      previous = bits & 1;
    }
    return out;
  }

  /** Returns where the spans of the tokens that were too long for it end. */
  function countShort(spansEnd: number): number {
    let longEnd = LONG_SPANS;
    let out = PASSED_SHORT;
    for (let at = SPANS; at < spansEnd; at = (at + 4) | 0) {
      const span = get(at);
      const length = (span >>> 16) - (span & 0xffff);
      if (length > SHORT_BYTES) {
        set(longEnd, span);
        longEnd = (longEnd + 4) | 0;
        continue;
      }
      const start = TEXT + (span & 0xffff);
      const padding = PADDING + (length << 5);
      const a = get(start) | get(padding);
      const b = get(start + 4) | get(padding + 4);
      const c = get(start + 8) | get(padding + 8);
      const hash = Math.imul(a ^ Math.imul(b ^ (c >>> 3), 0x85ebca6b), 0x9e3779b1);
      const slot = CACHE + ((hash >>> (32 - CACHE_BITS)) << 4);
      const count = get(slot + 12);
      if (((get(slot) ^ a) | (get(slot + 4) ^ b) | (get(slot + 8) ^ c)) === 0) {
        set(slot + 12, count + 1);
        continue;
      }
      if (count === 0) used.push(slot);
      else out = putShort(out, get(slot), get(slot + 4), get(slot + 8), count);
      putShort(slot, a, b, c, 1);
    }
    short.to = out;
    return longEnd;
  }

  function putShort(at: number, a: number, b: number, c: number, count: number): number {
    set(at, a);
    set(at + 4, b);
    set(at + 8, c);
    set(at + 12, count);
    return (at + 16) | 0;
  }

  function passLong(spansEnd: number, tooLong: (bytes: Buffer, start: number, end: number) => void): void {
    let out = PASSED_LONG;
    for (let at = LONG_SPANS; at < spansEnd; at = (at + 4) | 0) {
      const span = get(at);
      const length = (span >>> 16) - (span & 0xffff);
      const start = TEXT + (span & 0xffff);
      if (length > LONG_BYTES) {
        tooLong(memory, start, start + length);
        continue;
      }
      const padding = PADDING + (length << 5);
      set(out, get(start));
      set(out + 4, get(start + 4));
      set(out + 8, get(start + 8));
      set(out + 12, get(start + 12) | get(padding + 12));
      set(out + 16, get(start + 16) | get(padding + 16));
      set(out + 20, get(start + 20) | get(padding + 20));
      set(out + 24, get(start + 24) | get(padding + 24));
      set(out + 28, 1);
      out = (out + 32) | 0;
    }
    long.to = out;
  }

  /** No token is all padding, so none can match an empty slot. */
  const empty = (slot: number): number => putShort(slot, -1, -1, -1, 0);

  for (let slot = CACHE; slot < memory.length; ) slot = empty(slot);
  for (let length = 0; length <= LONG_BYTES; length++) {
    memory.fill(0xff, PADDING + length * 32 + length, PADDING + length * 32 + 32);
  }
  for (let edges = 0; edges < 256; edges++) {
    const places = [0, 1, 2, 3, 4, 5, 6, 7].filter((place) => edges & (0x80 >> place));
    new Uint16Array(memory.buffer, EDGE_LISTS + edges * 32).set(places);
    set(EDGE_LISTS + edges * 32 + 16, places.length * 2);
  }

  return {
    short,
    long,
    separateAt(separators) {
      if (separators === separating) return;
      separating = separators;
      const bits = new Uint8Array(256).fill(1);
      for (const character of separators) bits[character.charCodeAt(0)] = 0;
      const rows = [bits.map((bit) => bit << 1), bits.map((bit) => (bit << 1) | 1)];
      for (let second = 0; second < 256; second++) memory.set(rows[bits[second]], PAIR_BITS + (second << 8));
    },
    isTokenByte: (byte) => memory[PAIR_BITS + byte] >= 2,
    count(bytes, from, to, tooLong) {
      const textEnd = TEXT + bytes.copy(memory, TEXT, from, to);
      memory.fill(separating.charCodeAt(0), textEnd, textEnd + 8);
      const spansEnd = findSpans(textEnd);
      passLong(countShort(spansEnd), tooLong);
      return (spansEnd - SPANS) >> 2;
    },
    evict() {
      let out = PASSED_SHORT;
      for (const slot of used.splice(-MAX_TOKENS)) {
        out = putShort(out, get(slot), get(slot + 4), get(slot + 8), get(slot + 12));
        empty(slot);
      }
      short.to = out;
      long.to = PASSED_LONG;
      return used.length > 0;
    },
  };
}
