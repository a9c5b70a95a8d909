import { describe, type Key } from '../model/data.ts';
import { ByteReader, ByteWriter } from './bytes.ts';
import { readString, writeString } from './string-codec.ts';

// Keys are stored so that byte order is key order, and no key's bytes are the start of another's.
// So two keys laid end to end sort by the first and then by the second.

export const KeyTag = { end: 0, null: 1, negative: 2, positive: 3, string: 4, tuple: 5 } as const;

const double = new DataView(new ArrayBuffer(8));

/** A key that is already in its stored form, which spares a row that only passes through from being decoded. */
export type StoredKey = ByteWriter;

const keyReader = new ByteReader();

export const plainKey = (key: Key | StoredKey): Key =>
  key instanceof ByteWriter ? readKey(keyReader.seek(key.bytes, 0)) : key;

export function writeKey(out: ByteWriter, key: Key | StoredKey): void {
  if (typeof key === 'string') {
    out.byte(KeyTag.string);
    writeString(out, key);
  } else if (typeof key === 'number' && Number.isFinite(key)) writeNumber(out, key);
  else if (key instanceof ByteWriter) out.append(key.view, 0, key.length);
  else if (key === null) out.byte(KeyTag.null);
  else if (Array.isArray(key)) {
    out.byte(KeyTag.tuple);
    for (const part of key) writeKey(out, part);
    out.byte(KeyTag.end);
  } else {
    throw new TypeError(`A key must be a string, a finite number or an array of those, not ${describe(key)}.`);
  }
}

/**
 * The 63 bits of the magnitude, highest first, seven to a byte, until only zeros remain. A byte's lowest bit says that
 * more follow. A negative number's bytes are inverted.
 */
function writeNumber(out: ByteWriter, key: number): void {
  const invert = key < 0 ? 0xff : 0;
  const bytes = out.reserve(10);
  bytes[out.length++] = key < 0 ? KeyTag.negative : KeyTag.positive;
  double.setFloat64(0, key);
  let high = (double.getInt32(0) << 1) | (double.getInt32(4) >>> 31);
  let low = double.getInt32(4) << 1;
  for (let more = 1; more === 1; ) {
    const group = high >>> 25;
    high = (high << 7) | (low >>> 25);
    low <<= 7;
    more = (high | low) === 0 ? 0 : 1;
    bytes[out.length++] = ((group << 1) | more) ^ invert;
  }
}

function readNumber(reader: ByteReader, invert: number): number {
  let high = 0;
  let low = 0;
  for (let groups = 0, more = 1; groups < 9; groups++) {
    const byte = more === 1 ? reader.byte() ^ invert : 0;
    high = (high << 7) | (low >>> 25);
    low = (low << 7) | (byte >> 1);
    more = byte & 1;
  }
  double.setInt32(0, high);
  double.setInt32(4, low);
  return double.getFloat64(0);
}

export function readKey(reader: ByteReader): Key {
  switch (reader.byte()) {
    case KeyTag.string:
      return readString(reader);
    case KeyTag.positive:
      return readNumber(reader, 0);
    case KeyTag.negative:
      return -readNumber(reader, 0xff);
    case KeyTag.tuple: {
      const parts: Key[] = [];
      while (reader.bytes[reader.at] > KeyTag.end) parts.push(readKey(reader));
      reader.at++;
      return parts;
    }
    default:
      return null;
  }
}

/** Where the key that starts at `start` ends. */
export function keyEnd(bytes: Buffer, start: number): number {
  const tag = bytes[start];
  let at = start + 1;
  if (tag === KeyTag.null) return at;
  if (tag === KeyTag.string) while (bytes[at] > 0) at++;
  else if (tag === KeyTag.tuple) while (bytes[at] > KeyTag.end) at = keyEnd(bytes, at);
  else while ((bytes[at] & 1) === (tag === KeyTag.positive ? 1 : 0)) at++;
  return at + 1;
}
