import { wordAt } from '../rows/bytes.ts';
import { utf8Text } from '../rows/string-codec.ts';
import { mix, SEED } from './key-table.ts';

export type Found = (token: string, count: number) => void;

/**
 * An *entry* is a token's bytes, padded with 0xff (which UTF-8 never holds), then a 32-bit count, which is 0 if the
 * entry is empty. These are its widths in bytes: for tokens of up to 12 bytes, and of up to 28.
 */
export const SHORT_WIDTH = 16;
export const LONG_WIDTH = 32;

/** The entries from byte `from` to byte `to`. Each starts at a multiple of its width, so `|` adds a place in it. */
export interface Entries {
  readonly view: DataView;
  readonly from: number;
  to: number;
}

/** The top bits of a hash are left for `TokenTables` to choose a table by. */
export const PART_BITS = 5;

export const BATCH_ENTRIES = 128;

const FIRST_BYTES = 1 << 13;
const MAX_LOAD = 0.625;

/** Counts of tokens, held as entries with open addressing, so that a lookup touches one cache line. */
export class TokenTable {
  size = 0;
  private slots = new DataView(new ArrayBuffer(FIRST_BYTES));
  bytesHeld = FIRST_BYTES;
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  constructor(private readonly width: number) {}

  get entries(): Entries {
    return { view: this.slots, from: 0, to: this.bytesHeld };
  }

  /** Whether adding this many bytes of entries could make it grow. */
  lacksRoomFor(bytes: number): boolean {
    return this.size * this.width + bytes > this.bytesHeld * MAX_LOAD;
  }

  add({ view, from, to }: Entries): void {
    const stride = BATCH_ENTRIES * this.width;
    for (let at = from; at < to; at += stride) {
      const end = Math.min(at + stride, to);
      while (this.lacksRoomFor(end - at)) this.grow();
      this.insert(view, at, end);
    }
  }

  /** Brings the table near the processor. Reading it all in order costs less than missing a few of its lines. */
  fetch(): void {
    const { slots, bytesHeld } = this;
    let fetched = 0;
    for (let at = 0; at < bytesHeld; at += 256) {
      fetched |= slots.getInt8(at) | slots.getInt8(at + 64) | slots.getInt8(at + 128) | slots.getInt8(at + 192);
    }
    this.fetched = fetched;
  }

  drain(found: Found): void {
    if (this.size === 0) return;
    handOn(this.entries, this.width, found);
    // A table that one large file has grown must not slow the draining of many small ones.
    if (this.bytesHeld > FIRST_BYTES && this.size * this.width * 32 < this.bytesHeld) this.renew(FIRST_BYTES);
    else new Uint8Array(this.slots.buffer).fill(0);
    this.size = 0;
  }

  private grow(): void {
    const { entries } = this;
    this.renew(this.bytesHeld * 2);
    this.add(entries);
  }

  private renew(bytes: number): void {
    this.slots = new DataView(new ArrayBuffer(bytes));
    this.bytesHeld = bytes;
    this.size = 0;
  }

  /** Takes at most a batch. The table must have room for them all. */
  private insert(entries: DataView, from: number, to: number): void {
    const { slots, width } = this;
    const hashes = hashAll(entries, from, to, width);
    const count = width - 4;
    const mask = this.bytesHeld - width;
    const shift = Math.clz32(mask);
    const partBits = PART_BITS;
    let added = 0;
    for (let at = from, n = 0; at < to; at = (at + width) | 0, n++) {
      const more = entries.getInt32((at + count) | 0, true);
      if (more === 0) continue;
      for (let slot = ((hashes[n] << partBits) >>> shift) & mask; ; slot = (slot + width) & mask) {
        const known = slots.getInt32(slot | count, true);
        if (known === 0) {
          copyEntry(entries, at, slots, slot, width);
          added++;
          break;
        }
        let differing =
          (slots.getInt32(slot, true) ^ entries.getInt32(at, true)) |
          (slots.getInt32(slot | 4, true) ^ entries.getInt32(at | 4, true)) |
          (slots.getInt32(slot | 8, true) ^ entries.getInt32(at | 8, true));
        if (width > 16) {
          differing |=
            (slots.getInt32(slot | 12, true) ^ entries.getInt32(at | 12, true)) |
            (slots.getInt32(slot | 16, true) ^ entries.getInt32(at | 16, true)) |
            (slots.getInt32(slot | 20, true) ^ entries.getInt32(at | 20, true)) |
            (slots.getInt32(slot | 24, true) ^ entries.getInt32(at | 24, true));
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
export function handOn({ view, from, to }: Entries, width: number, found: Found): void {
  const bytes = Buffer.from(view.buffer);
  const stride = BATCH_ENTRIES * width;
  for (let at = from; at < to; at += stride)
    handOnSome({ view, from: at, to: Math.min(at + stride, to) }, bytes, width, found);
}

function handOnSome({ view, from, to }: Entries, bytes: Buffer, width: number, found: Found): void {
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

// An entry is four integers or eight. Loops over so few cost more than the work in them, so they are written out.

const batchHashes = new Int32Array(BATCH_ENTRIES);

/** The hashes of at most a batch of entries. They are valid until the next call. */
export function hashAll(view: DataView, from: number, to: number, width: number): Int32Array {
  const [hashes, seed] = [batchHashes, SEED];
  for (let at = from, n = 0; at < to; at = (at + width) | 0, n++) {
    let hash = mix(mix(mix(seed, view.getInt32(at, true)), view.getInt32(at | 4, true)), view.getInt32(at | 8, true));
    if (width > 16) {
      hash = mix(mix(hash, view.getInt32(at | 12, true)), view.getInt32(at | 16, true));
      hash = mix(mix(hash, view.getInt32(at | 20, true)), view.getInt32(at | 24, true));
    }
    hashes[n] = hash;
  }
  return hashes;
}

export function copyEntry(from: DataView, at: number, to: DataView, toAt: number, width: number): void {
  to.setInt32(toAt, from.getInt32(at, true), true);
  to.setInt32(toAt | 4, from.getInt32(at | 4, true), true);
  to.setInt32(toAt | 8, from.getInt32(at | 8, true), true);
  to.setInt32(toAt | 12, from.getInt32(at | 12, true), true);
  if (width === 16) return;
  to.setInt32(toAt | 16, from.getInt32(at | 16, true), true);
  to.setInt32(toAt | 20, from.getInt32(at | 20, true), true);
  to.setInt32(toAt | 24, from.getInt32(at | 24, true), true);
  to.setInt32(toAt | 28, from.getInt32(at | 28, true), true);
}
