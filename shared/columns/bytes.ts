// Rows are copied and compared four bytes at a time, through a DataView. For bytes as short as most keys, that is
// several times quicker than a loop over single bytes or a call into native code.

import { free } from '../platform/free.ts';

/** Spare bytes at the end of a buffer, so that a few words can be read or written from any of its positions. */
export const SLACK_BYTES = 16;
export const MOST_VARINT_BYTES = 8;
/** From this length, native code copies faster. */
const LONG_BYTES = 128;
const SHORT_TEXT_LENGTH = 40;
/**
 * Pages that are never written are never resident, so a buffer grows in large steps, which leave less garbage. But V8 counts
 * those pages, and throws compiled code away when tens of megabytes come at once. Between these sizes a buffer therefore doubles.
 */
const DOUBLING = { from: 256 << 10, to: 8 << 20 };

/** Keeps the first `count` bytes of a big-endian word. It has no branch, as lengths are too random to be predicted. */
function firstBytes(count: number): number {
  const partial = ~(-1 >>> (count << 3));
  return (partial | ((3 - count) >> 31)) & ~(count >> 31);
}

/** The four bytes at `at` as a big-endian word, with zeros from `end` on. */
export const wordAt = (view: DataView, at: number, end: number): number =>
  view.getInt32(at) & firstBytes((end - at) | 0);

/** Both views must be a `ByteWriter`'s. */
export function compareBytes(
  a: DataView,
  aStart: number,
  aEnd: number,
  b: DataView,
  bStart: number,
  bEnd: number,
): number {
  const length = Math.min(aEnd - aStart, bEnd - bStart);
  for (let i = 0; i < length; i += 4) {
    const mask = firstBytes(length - i);
    const one = a.getInt32(aStart + i) & mask;
    const other = b.getInt32(bStart + i) & mask;
    if (one !== other) return one >>> 0 < other >>> 0 ? -1 : 1;
  }
  return aEnd - aStart - (bEnd - bStart);
}

/** Two views of the same memory, which ends with `SLACK_BYTES` to spare. */
export type ByteView = Pick<ByteWriter, 'bytes' | 'view'>;

/** A buffer that grows. `bytes` and `view` are replaced when it does. */
export class ByteWriter {
  bytes: Buffer;
  view: DataView;
  length = 0;
  private capacity: number;

  /** `allocate` gives its first buffer, which has its memory to itself and may be larger than was asked. */
  constructor(capacity = 256, allocate: (size: number) => Buffer = Buffer.allocUnsafeSlow) {
    this.bytes = allocate(capacity + SLACK_BYTES);
    this.capacity = this.bytes.length - SLACK_BYTES;
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `count` more bytes, and returns the buffer to write them in. */
  reserve(count: number): Buffer {
    if (this.length + count > this.capacity) this.grow(count);
    return this.bytes;
  }

  byte(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  /** A safe integer from 0 up, seven bits a byte, lowest first. */
  varint(value: number): void {
    const bytes = this.reserve(MOST_VARINT_BYTES);
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes[this.length++] = (rest & 0x7f) | 0x80;
    bytes[this.length++] = rest;
  }

  /** `from` has `SLACK_BYTES` past `end`, as another writer's view does. */
  append(from: DataView, start: number, end: number): void {
    const count = end - start;
    const bytes = this.reserve(count);
    const { view, length } = this;
    if (count <= SLACK_BYTES) {
      // Copying a few bytes too many costs less than a loop whose end cannot be predicted.
      view.setInt32(length, from.getInt32(start, true), true);
      view.setInt32(length + 4, from.getInt32(start + 4, true), true);
      view.setInt32(length + 8, from.getInt32(start + 8, true), true);
      view.setInt32(length + 12, from.getInt32(start + 12, true), true);
    } else if (count >= LONG_BYTES) bytes.set(new Uint8Array(from.buffer, from.byteOffset + start, count), length);
    else for (let i = 0; i < count; i += 4) view.setInt32(length + i, from.getInt32(start + i, true), true);
    this.length = length + count;
  }

  utf8(text: string): void {
    const bytes = this.reserve(text.length * 3);
    const { length } = this;
    // A loop copies a little ASCII sooner than a call into native code does.
    let seen = text.length < SHORT_TEXT_LENGTH ? 0 : 0x80;
    for (let i = 0; i < text.length && seen < 0x80; i++) {
      const code = text.charCodeAt(i);
      seen |= code;
      bytes[length + i] = code;
    }
    this.length = length + (seen < 0x80 ? text.length : bytes.write(text, length));
  }

  /** Valid until the next write. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  /** As `release`, but the memory is freed at once. Nobody may still use its bytes. */
  free(): void {
    free(this.bytes);
    this.release();
  }

  /** Empties it, and leaves its memory to the garbage collector. */
  release(): void {
    this.length = this.capacity = 0;
    this.bytes = Buffer.allocUnsafeSlow(SLACK_BYTES);
    this.view = new DataView(this.bytes.buffer);
  }

  private grow(count: number): void {
    const factor = this.capacity >= DOUBLING.from && this.capacity < DOUBLING.to ? 2 : 8;
    this.capacity = Math.max(this.capacity * factor, this.length + count);
    const larger = Buffer.allocUnsafeSlow(this.capacity + SLACK_BYTES);
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}

/** Up to sixteen ASCII characters, held as words. */
export class Literal {
  private readonly length: number;
  private readonly first: number;
  private readonly second: number;
  private readonly third: number;
  private readonly fourth: number;

  constructor(text: string) {
    const bytes = Buffer.from(text.padEnd(SLACK_BYTES));
    this.length = text.length;
    [this.first, this.second, this.third, this.fourth] = [0, 4, 8, 12].map((at) => bytes.readInt32LE(at));
  }

  /** `to` must be a `ByteWriter`'s view. Returns where the characters end. */
  put(to: DataView, at: number): number {
    to.setInt32(at, this.first, true);
    if (this.length > 4) {
      to.setInt32(at + 4, this.second, true);
      to.setInt32(at + 8, this.third, true);
      to.setInt32(at + 12, this.fourth, true);
    }
    return at + this.length;
  }

  writeTo(out: ByteWriter): void {
    out.reserve(this.length);
    out.length = this.put(out.view, out.length);
  }
}

const NO_BYTES = Buffer.alloc(0);

/** It is cheap to make. One that is shared would keep the last buffer that it read alive, which may be a task's whole table. */
export class ByteReader {
  constructor(
    public bytes: Buffer = NO_BYTES,
    public at = 0,
  ) {}

  seek(bytes: Buffer, at: number): this {
    this.bytes = bytes;
    this.at = at;
    return this;
  }

  byte(): number {
    return this.bytes[this.at++];
  }

  varint(): number {
    let byte = this.byte();
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.byte();
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
}
