// The hottest loops in Smelt. They find tokens by the bits of the `ByteWindow`, and load each as a few integers, so no
// string is made. A short one is counted in a cache that is small enough to stay near the processor: nine in ten are
// found there. What the cache does not keep, and every long token, goes as an entry to one of many *queues*, chosen by
// its hash. Each queue feeds a `TokenTable` of its own.
import { byteWindow, WINDOW_BYTES } from '../../formats/text/byte-window.ts';
import { LONG_WIDTH, SHORT_WIDTH, type Width } from './token-table.ts';

export type TooLong = (bytes: Buffer, start: number, end: number) => void;
/** Is given the entries of one queue, which are valid only during the call. */
export type TakeQueue = (queue: number, entries: Buffer, width: Width) => void;

export interface TokenWindow {
  /** Counts the tokens of the bytes just loaded, which are the marked runs, and empties the queues that are full. */
  count(length: number, take: TakeQueue, tooLong: TooLong): number;
  /** Empties the cache and every queue. */
  empty(take: TakeQueue): void;
}

/** A thread needs just one. */
export function createTokenWindow(): TokenWindow {
  const SHORT_BYTES = SHORT_WIDTH - 4;
  const LONG_BYTES = LONG_WIDTH - 4;
  const CACHE_BITS = 15;
  /** There are as many queues for long tokens, after those for short ones. */
  const QUEUE_BITS = 5;
  const SHORT_QUEUES = 1 << QUEUE_BITS;
  const FULL_QUEUE_BYTES = 3 << 15;
  /** Past full, a queue has room for all of one window. An odd line more keeps them apart in the processor's cache. */
  const QUEUE_BYTES = FULL_QUEUE_BYTES + (WINDOW_BYTES / 2) * SHORT_WIDTH + 64;

  const { memory, get, set, reserve, text: TEXT, bitsAt } = byteWindow();
  /** For each length, 32 bytes to lay over a token: zeros for its own bytes, and 0xff past its end. */
  const PADDING = reserve(LONG_WIDTH * 32);
  /** Where each queue's entries end. */
  const QUEUE_ENDS = reserve(2 * SHORT_QUEUES * 4);
  /** The start and the length of each long token, in 16 bits each. */
  const LONG_TOKENS = reserve(WINDOW_BYTES / 2);
  /** For each slot of the cache that a token took over: the entry that it held, then its place. */
  const EVICTED_WIDTH = SHORT_WIDTH + 4;
  const EVICTED = reserve((WINDOW_BYTES / 2) * EVICTED_WIDTH);
  const CACHE = reserve(SHORT_WIDTH << CACHE_BITS);
  const QUEUES = reserve(2 * SHORT_QUEUES * QUEUE_BYTES);

  /** The cache's slots in use, so that emptying it costs no more than filling it did. */
  const used: number[] = [];
  /** How much of the two lists `countShort` has filled. */
  const listed = { longBytes: 0, evictedBytes: 0 };

  /** Counts the short tokens, lists the long ones, and returns how many there are of both. Any call would slow it. */
  function countShort(length: number): number {
    let tokens = 0;
    let before = 0;
    let longBytes = 0;
    let evictedBytes = 0;
    for (let next = 0; next < length; next = (next + 32) | 0) {
      const base = next & 0xffff;
      const bits = bitsAt(base);
      const after = bitsAt(base + 32) >>> 1;
      let starts = bits & ~((bits >>> 1) | (before << 31));
      before = bits;
      for (; starts !== 0; tokens = (tokens + 1) | 0) {
        const place = Math.clz32(starts);
        starts ^= 0x80000000 >>> place;
        const size = Math.clz32(~((bits << place) | (after >>> (place ^ 31))));
        if (size > SHORT_BYTES) {
          set(LONG_TOKENS + longBytes, (base + place) | (size << 16));
          longBytes = (longBytes + 4) & 0xffff;
          continue;
        }
        const start = TEXT + base + place;
        const padding = PADDING + (size << 5);
        const a = get(start) | get(padding);
        const b = get(start + 4) | get(padding + 4);
        const c = get(start + 8) | get(padding + 8);
        const hash = Math.imul(a ^ Math.imul(b ^ (c >>> 3), 0x85ebca6b), 0x9e3779b1);
        const slot = CACHE + ((hash >>> (32 - CACHE_BITS)) << 4);
        const count = get(slot + 12);
        const oldA = get(slot);
        const oldB = get(slot + 4);
        const oldC = get(slot + 8);
        if (((oldA ^ a) | (oldB ^ b) | (oldC ^ c)) === 0) {
          set(slot + 12, (count + 1) | 0);
          continue;
        }
        const evicted = EVICTED + evictedBytes;
        evictedBytes = (evictedBytes + EVICTED_WIDTH) & 0xfffff;
        set(evicted, oldA);
        set(evicted + 4, oldB);
        set(evicted + 8, oldC);
        set(evicted + 12, count);
        set(evicted + 16, slot);
        set(slot, a);
        set(slot + 4, b);
        set(slot + 8, c);
        set(slot + 12, 1);
      }
    }
    listed.longBytes = longBytes;
    listed.evictedBytes = evictedBytes;
    return tokens;
  }

  function putShort(at: number, a: number, b: number, c: number, count: number): void {
    set(at, a);
    set(at + 4, b);
    set(at + 8, c);
    set(at + 12, count);
  }

  /** Returns the place for one more entry. */
  function enqueue(queue: number, width: number): number {
    const at = get(QUEUE_ENDS + (queue << 2)) & 0xfffffff;
    set(QUEUE_ENDS + (queue << 2), at + width);
    return at;
  }

  /** A slot's place is its token's hash, so it gives the queue too. */
  function enqueueShort(entry: number, slot: number): void {
    const queue = (slot >>> 4) & (SHORT_QUEUES - 1);
    putShort(enqueue(queue, SHORT_WIDTH), get(entry), get(entry + 4), get(entry + 8), get(entry + 12));
  }

  function enqueueEvicted(bytes: number): void {
    for (let next = 0; next < bytes; next = (next + EVICTED_WIDTH) | 0) {
      const evicted = EVICTED + (next & 0xfffff);
      if (get(evicted + 12) === 0) used.push(get(evicted + 16));
      else enqueueShort(evicted, get(evicted + 16));
    }
  }

  function enqueueLong(bytes: number, tooLong: TooLong): void {
    for (let at = LONG_TOKENS; at < LONG_TOKENS + bytes; at = (at + 4) | 0) {
      const token = get(at);
      const start = TEXT + (token & 0xffff);
      const size = token >>> 16;
      if (size > LONG_BYTES) {
        tooLong(memory, start, TEXT + tokenEnd(token & 0xffff));
        continue;
      }
      const padding = PADDING + (size << 5);
      const a = get(start);
      const b = get(start + 4);
      const c = get(start + 8);
      const d = get(start + 12) | get(padding + 12);
      const e = get(start + 16) | get(padding + 16);
      const f = get(start + 20) | get(padding + 20);
      const g = get(start + 24) | get(padding + 24);
      const hash = Math.imul(Math.imul(a ^ c ^ e ^ g, 0x85ebca6b) ^ b ^ d ^ f, 0x9e3779b1);
      const entry = enqueue(SHORT_QUEUES + (hash >>> (32 - QUEUE_BITS)), LONG_WIDTH);
      putShort(entry, a, b, c, d);
      putShort(entry + 16, e, f, g, 1);
    }
  }

  function tokenEnd(from: number): number {
    let base = from & ~31;
    let gaps = ~bitsAt(base) & (-1 >>> from);
    for (; gaps === 0; gaps = ~bitsAt(base)) base += 32;
    return base + Math.clz32(gaps);
  }

  const queueStart = (queue: number): number => QUEUES + queue * QUEUE_BYTES;

  function emptyQueues(leastBytes: number, take: TakeQueue): void {
    for (let queue = 0; queue < 2 * SHORT_QUEUES; queue++) {
      const start = queueStart(queue);
      const end = get(QUEUE_ENDS + (queue << 2));
      if (end - start < leastBytes) continue;
      set(QUEUE_ENDS + (queue << 2), start);
      take(queue, memory.subarray(start, end), queue < SHORT_QUEUES ? SHORT_WIDTH : LONG_WIDTH);
    }
  }

  /** No token is all padding, so none can match an empty slot. */
  const clearSlot = (slot: number): void => putShort(slot, -1, -1, -1, 0);

  for (let slot = CACHE; slot < QUEUES; slot += SHORT_WIDTH) clearSlot(slot);
  for (let queue = 0; queue < 2 * SHORT_QUEUES; queue++) set(QUEUE_ENDS + (queue << 2), queueStart(queue));
  for (let size = 0; size <= LONG_BYTES; size++) memory.fill(0xff, PADDING + size * 33, PADDING + size * 32 + 32);

  return {
    count(length, take, tooLong) {
      const tokens = countShort(length);
      enqueueEvicted(listed.evictedBytes);
      enqueueLong(listed.longBytes, tooLong);
      emptyQueues(FULL_QUEUE_BYTES, take);
      return tokens;
    },
    empty(take) {
      // A queue has room for all the slots that feed it.
      for (const slot of used.splice(0)) {
        enqueueShort(slot, slot);
        clearSlot(slot);
      }
      emptyQueues(1, take);
    },
  };
}
