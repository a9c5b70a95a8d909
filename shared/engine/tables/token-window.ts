// The hottest loops in Smelt. Text goes through a small window in two passes, and no string is made.
//
// The first pass finds where tokens start and end, 32 bytes at a time, with no branch on any one byte. The second
// loads each token as a few integers and counts it in a cache that is small enough to stay near the processor: nine
// tokens in ten are found there. A token that is not takes the place of the one that was there, which is *evicted*.
// Entries are laid out as in a `TokenTable`, which is where evicted ones go.

export const WINDOW_BYTES = 1 << 14;
/** Integers in an entry: for tokens of up to 12 bytes, and of up to 28. */
export const SHORT_WIDTH = 4;
export const LONG_WIDTH = 8;

/** Entries that have left a cache. */
export interface Evicted {
  readonly entries: Int32Array;
  length: number;
}

export interface TokenWindow {
  /** Sets the ASCII characters that end a token. */
  separateAt(separators: string): void;
  isTokenByte(byte: number): boolean;
  /** Counts the tokens in at most a window of bytes, and returns how many there are. Very long ones go to `tooLong`. */
  count(bytes: Buffer, from: number, to: number, tooLong: (bytes: Buffer, start: number, end: number) => void): number;
  /** Evicts up to a window's worth of what the caches hold. Returns whether any is left. */
  evict(): boolean;
  /** To be emptied after each `count` or `evict`. */
  readonly short: Evicted;
  readonly long: Evicted;
}

/**
 * A thread needs just one. The arrays are constants of a closure that is made once, so the compiler knows their
 * addresses and lengths. An index is masked to its array's length, which lets it drop the bounds check too.
 */
export function createTokenWindow(): TokenWindow {
  const SHORT_BYTES = (SHORT_WIDTH - 1) * 4;
  const LONG_BYTES = (LONG_WIDTH - 1) * 4;
  const MAX_TOKENS = WINDOW_BYTES / 2;

  const window = Buffer.alloc(0x8000);
  const view = new DataView(window.buffer);
  const quads = new Int32Array(window.buffer);
  /** For each pair of bytes, two bits that say which are token bytes. The first byte's is the higher. */
  const pairBits = new Uint8Array(0x10000);
  /** The start of the first token, its end, the start of the second, and so on. `spans` reads them in pairs. */
  const edges = new Uint16Array(0x8000);
  const spans = new Int32Array(edges.buffer);
  const longSpans = new Int32Array(0x2000);
  /** Entry `n` pads an integer that holds the last `n - 32` bytes of a token: none below 32, and all of it from 36. */
  const padding = Int32Array.from({ length: 64 }, (_, n) => (n >= 36 ? 0 : -1 << (Math.max(n - 32, 0) * 8)));
  const shortCache = new Int32Array(0x20000);
  const longCache = new Int32Array(0x40000);
  const short: Evicted = { entries: new Int32Array(MAX_TOKENS * SHORT_WIDTH), length: 0 };
  const long: Evicted = { entries: new Int32Array(MAX_TOKENS * LONG_WIDTH), length: 0 };
  /** The caches' slots in use, so that emptying them costs no more than filling them did. */
  const usedShort: number[] = [];
  const usedLong: number[] = [];
  let separating = '';

  const bitsOfQuad = (index: number): number => {
    const quad = quads[index & 0x1fff];
    return (pairBits[quad & 0xffff] << 2) | pairBits[quad >>> 16];
  };

  function findTokens(length: number): number {
    let count = 0;
    let previous = 0;
    for (let base = 0; base <= length; base = (base + 32) | 0) {
      const quad = base >> 2;
      const high =
        (bitsOfQuad(quad) << 12) | (bitsOfQuad(quad + 1) << 8) | (bitsOfQuad(quad + 2) << 4) | bitsOfQuad(quad + 3);
      const low =
        (bitsOfQuad(quad + 4) << 12) | (bitsOfQuad(quad + 5) << 8) | (bitsOfQuad(quad + 6) << 4) | bitsOfQuad(quad + 7);
      const mask = (high << 16) | low;
      let changes = mask ^ ((mask >>> 1) | (previous << 31));
      previous = mask & 1;
      while (changes !== 0) {
        const bit = Math.clz32(changes);
        edges[count & 0x7fff] = base | bit;
        count = (count + 1) | 0;
        changes &= 0x7fffffff >> bit;
      }
    }
    return count >> 1;
  }

  /** The integer at `offset` in a token of at most 31 bytes. */
  const intAt = (start: number, length: number, offset: number): number =>
    view.getInt32(start + offset, true) | padding[(length & 31) + 32 - offset];

  /** Returns how many tokens were too long for it. It leaves those in `longSpans`. */
  function countShort(tokens: number): number {
    let longTokens = 0;
    for (let token = 0; token < tokens; token = (token + 1) | 0) {
      const span = spans[token & 0x3fff];
      const start = span & 0x3fff;
      const length = (span >>> 16) - start;
      if (length > SHORT_BYTES) {
        longSpans[longTokens++ & 0x1fff] = span;
        continue;
      }
      const a = intAt(start, length, 0);
      const b = intAt(start, length, 4);
      const c = intAt(start, length, 8);
      const slot = (Math.imul(a ^ Math.imul(b ^ (c >>> 3), 0x85ebca6b), 0x9e3779b1) >>> 15) & 0x1fffc;
      if (((shortCache[slot] ^ a) | (shortCache[slot + 1] ^ b) | (shortCache[slot + 2] ^ c)) === 0) {
        shortCache[slot + 3] = (shortCache[slot + 3] + 1) | 0;
        continue;
      }
      if (shortCache[slot + 3] === 0) usedShort.push(slot);
      else evictQuad(shortCache, slot, short);
      shortCache[slot] = a;
      shortCache[slot + 1] = b;
      shortCache[slot + 2] = c;
      shortCache[slot + 3] = 1;
    }
    return longTokens;
  }

  function countLong(tokens: number, tooLong: (bytes: Buffer, start: number, end: number) => void): void {
    for (let token = 0; token < tokens; token = (token + 1) | 0) {
      const span = longSpans[token & 0x1fff];
      const start = span & 0x3fff;
      const length = (span >>> 16) - start;
      if (length > LONG_BYTES) {
        tooLong(window, start, start + length);
        continue;
      }
      const a = view.getInt32(start, true);
      const b = view.getInt32(start + 4, true);
      const c = view.getInt32(start + 8, true);
      const d = intAt(start, length, 12);
      const e = intAt(start, length, 16);
      const f = intAt(start, length, 20);
      const g = intAt(start, length, 24);
      const mixed =
        Math.imul(a ^ (e >>> 3), 0x85ebca6b) +
        Math.imul(b ^ (f >>> 3), 0xc2b2ae35) +
        Math.imul(c ^ (g >>> 3), 0x27d4eb2f);
      const slot = (Math.imul(mixed ^ (mixed >>> 15) ^ d, 0x9e3779b1) >>> 14) & 0x3fff8;
      const front =
        (longCache[slot] ^ a) | (longCache[slot + 1] ^ b) | (longCache[slot + 2] ^ c) | (longCache[slot + 3] ^ d);
      if ((front | (longCache[slot + 4] ^ e) | (longCache[slot + 5] ^ f) | (longCache[slot + 6] ^ g)) === 0) {
        longCache[slot + 7] = (longCache[slot + 7] + 1) | 0;
        continue;
      }
      if (longCache[slot + 7] === 0) usedLong.push(slot);
      else {
        evictQuad(longCache, slot, long);
        evictQuad(longCache, slot + 4, long);
      }
      longCache[slot] = a;
      longCache[slot + 1] = b;
      longCache[slot + 2] = c;
      longCache[slot + 3] = d;
      longCache[slot + 4] = e;
      longCache[slot + 5] = f;
      longCache[slot + 6] = g;
      longCache[slot + 7] = 1;
    }
  }

  function evictQuad(cache: Int32Array, at: number, evicted: Evicted): void {
    const { entries, length } = evicted;
    entries[length] = cache[at];
    entries[length + 1] = cache[at + 1];
    entries[length + 2] = cache[at + 2];
    entries[length + 3] = cache[at + 3];
    evicted.length = length + 4;
  }

  function evictSome(cache: Int32Array, used: number[], width: number, evicted: Evicted): void {
    for (const slot of used.splice(-MAX_TOKENS)) {
      for (let at = slot; at < slot + width; at += 4) evictQuad(cache, at, evicted);
      // No token is all padding, so none can match an emptied slot.
      cache[slot] = -1;
      cache[slot + width - 1] = 0;
    }
  }

  for (let slot = 0; slot < shortCache.length; slot += SHORT_WIDTH) shortCache[slot] = -1;
  for (let slot = 0; slot < longCache.length; slot += LONG_WIDTH) longCache[slot] = -1;

  return {
    short,
    long,
    separateAt(separators) {
      if (separators === separating) return;
      separating = separators;
      const bits = new Uint8Array(256).fill(1);
      for (const character of separators) bits[character.charCodeAt(0)] = 0;
      const rows = [bits.map((bit) => bit << 1), bits.map((bit) => (bit << 1) | 1)];
      for (let second = 0; second < 256; second++) pairBits.set(rows[bits[second]], second << 8);
    },
    isTokenByte: (byte) => pairBits[byte] >= 2,
    count(bytes, from, to, tooLong) {
      bytes.copy(window, 0, from, to);
      window.fill(separating.charCodeAt(0), to - from, to - from + 32);
      const tokens = findTokens(to - from);
      countLong(countShort(tokens), tooLong);
      return tokens;
    },
    evict() {
      evictSome(shortCache, usedShort, SHORT_WIDTH, short);
      evictSome(longCache, usedLong, LONG_WIDTH, long);
      return usedShort.length + usedLong.length > 0;
    },
  };
}
