import { wordAt } from '../../columns/bytes.ts';
import { mix, SEED } from '../../columns/key-table.ts';
import { utf8Text } from '../../columns/string-codec.ts';

export type Found = (token: string, count: number) => void;

/**
 * An *entry* is a token's bytes, padded with 0xff (which UTF-8 never holds), then a 32-bit count, which is 0 if the
 * entry is empty. These are its widths in bytes: for tokens of up to 12 bytes, and of up to 28.
 */
export const SHORT_WIDTH = 16;
export const LONG_WIDTH = 32;
export const WIDTHS = [SHORT_WIDTH, LONG_WIDTH] as const;
export type Width = (typeof WIDTHS)[number];

const FIRST_BYTES = 1 << 13;
const MAX_LOAD = 0.625;
const BATCH_BYTES = 1 << 12;
/** With fewer entries than this for each distinct token, a table only slows them on their way. */
const ENTRIES_WORTH_A_TABLE = 1.2;
/** It then refuses this many times as many entries, before it tries again. */
const BYPASS_FACTOR = 16;

const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Counts of tokens, held as entries with open addressing, so that a lookup touches one cache line. */
export class TokenTable {
  bytesHeld = FIRST_BYTES;
  /** It then takes nothing until it is drained. */
  isFull = false;
  private size = 0;
  private slots = new DataView(new ArrayBuffer(FIRST_BYTES));
  /** Entries offered since it was last drained. While this is negative, they are refused. */
  private offered = 0;
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  constructor(private readonly width: number) {}

  /** Takes what it can of the entries, growing by at most `spareBytes`. Returns how many of their bytes it took. */
  add(entries: Buffer, spareBytes: number): number {
    this.offered += entries.length / this.width;
    if (this.isFull || this.offered < 0) return 0;
    const mostBytes = this.bytesHeld + spareBytes;
    const view = viewOf(entries);
    if (entries.length * 16 > this.bytesHeld) this.fetch();
    for (let at = 0; at < entries.length; at += BATCH_BYTES) {
      if (this.size * this.width + BATCH_BYTES > this.bytesHeld * MAX_LOAD) {
        this.isFull = this.bytesHeld * 2 > mostBytes;
        if (this.isFull) return at;
        this.grow();
      }
      this.insert(view, at, Math.min(at + BATCH_BYTES, entries.length));
    }
    return entries.length;
  }

  /** Hands on every token and forgets it. */
  drain(found: Found): void {
    const entries = Buffer.from(this.slots.buffer);
    handOn(entries, this.width, found);
    entries.fill(0);
    this.offered = this.offered < this.size * ENTRIES_WORTH_A_TABLE ? -this.size * BYPASS_FACTOR : 0;
    this.size = 0;
    this.isFull = false;
  }

  /** Brings the table near the processor. Reading it all in order costs less than missing a few of its lines. */
  private fetch(): void {
    const { slots, bytesHeld } = this;
    let fetched = 0;
    for (let at = 0; at < bytesHeld; at += 256) {
      fetched |= slots.getInt8(at) | slots.getInt8(at + 64) | slots.getInt8(at + 128) | slots.getInt8(at + 192);
    }
    this.fetched = fetched;
  }

  private grow(): void {
    const { slots, bytesHeld } = this;
    this.bytesHeld *= 2;
    this.slots = new DataView(new ArrayBuffer(this.bytesHeld));
    this.size = 0;
    for (let at = 0; at < bytesHeld; at += BATCH_BYTES) this.insert(slots, at, at + BATCH_BYTES);
  }

  // An entry is four integers or eight. Loops over so few cost more than the work in them, so they are written out.
  private insert(entries: DataView, from: number, to: number): void {
    const { slots, width } = this;
    const isLong = width > 16;
    const count = width - 4;
    const mask = this.bytesHeld - width;
    const shift = Math.clz32(mask);
    let added = 0;
    for (let at = from; at < to; at = (at + width) | 0) {
      const more = entries.getInt32(at | count, true);
      if (more === 0) continue;
      const a = entries.getInt32(at, true);
      const b = entries.getInt32(at | 4, true);
      const c = entries.getInt32(at | 8, true);
      let d = 0;
      let e = 0;
      let f = 0;
      let g = 0;
      let hash = mix(mix(mix(SEED, a), b), c);
      if (isLong) {
        d = entries.getInt32(at | 12, true);
        e = entries.getInt32(at | 16, true);
        f = entries.getInt32(at | 20, true);
        g = entries.getInt32(at | 24, true);
        hash = mix(hash, mix(mix(mix(mix(SEED, d), e), f), g));
      }
      for (let slot = (hash >>> shift) & mask; ; slot = (slot + width) & mask) {
        const known = slots.getInt32(slot | count, true);
        if (known === 0) {
          for (let word = 0; word < width; word += 4)
            slots.setInt32(slot | word, entries.getInt32(at | word, true), true);
          added++;
          break;
        }
        let differing =
          (slots.getInt32(slot, true) ^ a) |
          (slots.getInt32(slot | 4, true) ^ b) |
          (slots.getInt32(slot | 8, true) ^ c);
        if (isLong) {
          differing |=
            (slots.getInt32(slot | 12, true) ^ d) |
            (slots.getInt32(slot | 16, true) ^ e) |
            (slots.getInt32(slot | 20, true) ^ f) |
            (slots.getInt32(slot | 24, true) ^ g);
        }
        if (differing !== 0) continue;
        slots.setInt32(slot | count, (known + more) | 0, true);
        break;
      }
    }
    this.size += added;
  }
}

/** Calls `found` for each entry that is not empty. */
export function handOn(entries: Buffer, width: number, found: Found): void {
  const view = viewOf(entries);
  for (let at = 0; at < entries.length; at += BATCH_BYTES) {
    handOnSome(entries, view, at, Math.min(at + BATCH_BYTES, entries.length), width, found);
  }
}

function handOnSome(bytes: Buffer, view: DataView, from: number, to: number, width: number, found: Found): void {
  // Cutting a short string out of a long one takes a third of the time of making it from bytes.
  const text = width === SHORT_WIDTH ? bytes.toString('latin1', from, to) : '';
  for (let at = from; at < to; at += width) {
    const count = view.getInt32(at + width - 4, true);
    if (count === 0) continue;
    let end = at + width - 4;
    while (bytes[end - 1] === 0xff) end--;
    found(text !== '' && isAscii(view, at, end) ? text.slice(at - from, end - from) : utf8Text(bytes, at, end), count);
  }
}

/** For a token of up to twelve bytes. */
const isAscii = (view: DataView, start: number, end: number): boolean =>
  ((wordAt(view, start, end) | wordAt(view, start + 4, end) | wordAt(view, start + 8, end)) & 0x80808080) === 0;
