/** Below this, a loop beats the call into native code. */
const SHORT_BYTES = 48;

export function copyBytes(from: Buffer, start: number, end: number, to: Buffer, at: number): void {
  if (end - start > SHORT_BYTES) from.copy(to, at, start, end);
  else for (let i = start, j = at; i < end; i++, j++) to[j] = from[i];
}

export function compareBytes(a: Buffer, aStart: number, aEnd: number, b: Buffer, bStart: number, bEnd: number): number {
  const length = Math.min(aEnd - aStart, bEnd - bStart);
  for (let i = 0; i < length; i++) {
    const difference = a[aStart + i] - b[bStart + i];
    if (difference !== 0) return difference;
  }
  return aEnd - aStart - (bEnd - bStart);
}

/** A buffer that grows. `bytes` is replaced when it does. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
  }

  /** Makes room for `count` more bytes, and returns the buffer to write them in. */
  reserve(count: number): Buffer {
    if (this.length + count > this.bytes.length) this.grow(count);
    return this.bytes;
  }

  byte(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  /** A safe integer from 0 up, seven bits a byte, lowest first. */
  varint(value: number): void {
    const bytes = this.reserve(8);
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes[this.length++] = (rest & 0x7f) | 0x80;
    bytes[this.length++] = rest;
  }

  append(from: Buffer, start: number, end: number): void {
    copyBytes(from, start, end, this.reserve(end - start), this.length);
    this.length += end - start;
  }

  utf8(text: string): void {
    this.length += this.reserve(text.length * 3).write(text, this.length);
  }

  /** Valid until the next write. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  private grow(count: number): void {
    // Pages that are never written are never resident, so large steps cost nothing and leave less garbage.
    const larger = Buffer.allocUnsafeSlow(Math.max(this.bytes.length * 8, this.length + count));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }
}

export class ByteReader {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;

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
