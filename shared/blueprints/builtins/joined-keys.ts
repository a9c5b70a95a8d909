import { BATCH_ROWS, type Fields, type Key, type KeyTable, utf8Text } from '../index.ts';

/** Bytes that UTF-8 never holds: one ends each part of a key but the last, and one is a part that is `null`. */
const NEXT_PART = 0xff;
const NULL_PART = 0xfe;
const NULL_BYTES = Buffer.of(NULL_PART);

/** A batch of keys that are put together from parts, as one field. */
export class JoinedKeys implements Fields {
  bytes = Buffer.allocUnsafeSlow(256);
  readonly starts = new Int32Array(BATCH_ROWS + 1);
  readonly ends = new Int32Array(BATCH_ROWS);
  readonly width = 1;
  size = 0;
  private length = 0;

  clear(): this {
    this.size = 0;
    this.length = 0;
    return this;
  }

  addBytes(from: Buffer, start: number, end: number): void {
    const bytes = this.withRoom(end - start);
    let { length } = this;
    for (let at = start; at < end; at++) bytes[length++] = from[at];
    bytes[length] = NEXT_PART;
    this.length = length + 1;
  }

  addText(text: string): void {
    const bytes = Buffer.from(text);
    this.addBytes(bytes, 0, bytes.length);
  }

  addNull(): void {
    this.addBytes(NULL_BYTES, 0, 1);
  }

  endKey(): this {
    this.ends[this.size] = Math.max(this.starts[this.size], this.length - 1);
    this.starts[++this.size] = this.length;
    return this;
  }

  private withRoom(count: number): Buffer {
    if (this.length + count >= this.bytes.length)
      this.bytes = Buffer.concat([this.bytes], this.bytes.length * 2 + count);
    return this.bytes;
  }
}

/** Accents are composed, so that a name is one key however the system that saved it stores them. ASCII has none. */
function partAt(bytes: Buffer, start: number, end: number): Key {
  if (start < end && bytes[start] === NULL_PART) return null;
  const text = utf8Text(bytes, start, end);
  return text.length === end - start ? text : text.normalize();
}

export function keyAt({ keys: { bytes }, starts }: KeyTable, id: number, partCount: number): Key {
  const keyEnd = starts[id + 1];
  if (partCount < 2) return partCount === 0 ? null : partAt(bytes, starts[id], keyEnd);
  const parts: Key[] = [];
  for (let start = starts[id], end = start; start <= keyEnd; start = ++end) {
    while (end < keyEnd && bytes[end] !== NEXT_PART) end++;
    parts.push(partAt(bytes, start, end));
  }
  return parts;
}
