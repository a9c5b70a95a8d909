import {
  Binary,
  BsonValue,
  Decimal,
  DocumentKey,
  describe,
  isPlainObject,
  type Key,
  ObjectId,
  setField,
  type Value,
} from '../model/data.ts';
import { ByteReader, ByteWriter } from './bytes.ts';
import { readNumber, writeDouble, writeExact } from './number-keys.ts';
import { readString, writeString } from './string-codec.ts';

// Keys are stored so that byte order is key order, and no key's bytes are the start of another's.
// So two keys laid end to end sort by the first and then by the second.

export const KeyTag = {
  end: 0,
  null: 1,
  negative: 2,
  positive: 3,
  string: 4,
  tuple: 5,
  document: 6,
  bytes: 7,
  objectId: 8,
  false: 9,
  true: 10,
  date: 11,
  bson: 12,
} as const;

const OBJECT_ID_BYTES = 12;

/** A key that is already in its stored form, which spares a row that only passes through from being decoded. */
export type StoredKey = ByteWriter;

export const plainKey = (key: Key | StoredKey): Key =>
  key instanceof ByteWriter ? readKey(new ByteReader(key.bytes, 0)) : key;

export function storedKey(key: Key): Buffer {
  const out = new ByteWriter(64);
  writeKey(out, key);
  return out.written();
}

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
  } else if (!writeTypedKey(out, key)) {
    const remedy = isPlainObject(key) ? ' Use an array of its fields, or new DocumentKey(object).' : '';
    const kinds = 'a string, a finite number, a boolean, a Date, an ObjectId, bytes or an array of those';
    throw new TypeError(`A key must be ${kinds}, not ${describe(key)}.${remedy}`);
  }
}

function writeNumber(out: ByteWriter, key: number): void {
  out.byte(key < 0 ? KeyTag.negative : KeyTag.positive);
  writeDouble(out, key, key < 0 ? 0xff : 0);
}

/** Writes a key of any kind but the four that JSON has. Returns false, and writes nothing, if it is none of them. */
export function writeTypedKey(out: ByteWriter, key: unknown): boolean {
  if (key instanceof Date && !Number.isNaN(key.getTime())) {
    out.byte(KeyTag.date);
    writeNumber(out, key.getTime());
  } else if (key instanceof ObjectId) {
    out.byte(KeyTag.objectId);
    out.length += out.reserve(OBJECT_ID_BYTES).write(key.hex, out.length, OBJECT_ID_BYTES, 'hex');
  } else if (typeof key === 'boolean') out.byte(key ? KeyTag.true : KeyTag.false);
  else if (typeof key === 'bigint' || key instanceof Decimal) {
    const isNegative = /^-[0.]*[1-9]/.test(String(key));
    out.byte(isNegative ? KeyTag.negative : KeyTag.positive);
    writeExact(out, key, isNegative ? 0xff : 0);
  } else if (key instanceof Uint8Array) writeBytes(out, key, 0);
  else if (key instanceof Binary) writeBytes(out, key.bytes, key.subtype);
  else if (key instanceof DocumentKey && isPlainObject(key.fields)) writePart(out, key.fields);
  else if (key instanceof BsonValue) {
    out.byte(KeyTag.bson);
    writeString(out, key.json);
  } else return false;
  return true;
}

function writeBytes(out: ByteWriter, bytes: Uint8Array, subtype: number): void {
  out.byte(KeyTag.bytes);
  out.byte(subtype);
  writeString(out, Buffer.from(bytes).toString('latin1'));
}

/** Writes a part of a `DocumentKey`, within which plain objects are keys too. */
function writePart(out: ByteWriter, part: Value): void {
  if (Array.isArray(part)) {
    out.byte(KeyTag.tuple);
    for (const item of part) writePart(out, item);
    out.byte(KeyTag.end);
  } else if (isPlainObject(part)) {
    out.byte(KeyTag.document);
    for (const [name, field] of Object.entries(part)) {
      if (field === undefined) continue;
      writeKey(out, name);
      writePart(out, field);
    }
    out.byte(KeyTag.end);
  } else writeKey(out, part as Key);
}

export function readKey(reader: ByteReader): Key {
  const tag = reader.byte();
  switch (tag) {
    case KeyTag.string:
      return readString(reader);
    case KeyTag.positive:
      return readNumber(reader, 0);
    case KeyTag.negative:
      return readNumber(reader, 0xff);
    case KeyTag.tuple:
      return readParts(reader);
    default:
      return readTypedKey(reader, tag);
  }
}

function readParts(reader: ByteReader): Key[] {
  const parts: Key[] = [];
  while (reader.bytes[reader.at] > KeyTag.end) parts.push(readKey(reader));
  reader.at++;
  return parts;
}

function readTypedKey(reader: ByteReader, tag: number): Key {
  switch (tag) {
    case KeyTag.date:
      return new Date(readKey(reader) as number);
    case KeyTag.objectId:
      reader.at += OBJECT_ID_BYTES;
      return new ObjectId(reader.bytes.toString('hex', reader.at - OBJECT_ID_BYTES, reader.at));
    case KeyTag.false:
    case KeyTag.true:
      return tag === KeyTag.true;
    case KeyTag.bytes: {
      const subtype = reader.byte();
      const bytes = new Uint8Array(Buffer.from(readString(reader), 'latin1'));
      return subtype === 0 ? bytes : new Binary(bytes, subtype);
    }
    case KeyTag.document: {
      const parts = readParts(reader);
      const fields = {};
      for (let at = 0; at < parts.length; at += 2) setField(fields, parts[at] as string, unwrapped(parts[at + 1]));
      return new DocumentKey(fields);
    }
    case KeyTag.bson:
      return new BsonValue(readString(reader));
    default:
      return null;
  }
}

const unwrapped = (part: Key): Value =>
  Array.isArray(part) ? part.map(unwrapped) : part instanceof DocumentKey ? part.fields : part;

/** Where the key that starts at `start` ends. */
export function keyEnd(bytes: Buffer, start: number): number {
  const tag = bytes[start];
  let at = start + 1;
  if (tag === KeyTag.string || tag === KeyTag.bson) while (bytes[at] > 0) at++;
  else if (tag === KeyTag.positive) while ((bytes[at] & 1) === 1) at++;
  else if (tag === KeyTag.negative) while ((bytes[at] & 1) === 0) at++;
  else if (tag === KeyTag.tuple || tag === KeyTag.document) while (bytes[at] > KeyTag.end) at = keyEnd(bytes, at);
  else if (tag === KeyTag.bytes) at = bytes.indexOf(0, at + 1);
  else if (tag === KeyTag.date) return keyEnd(bytes, at);
  else return tag === KeyTag.objectId ? at + OBJECT_ID_BYTES : at;
  return at + 1;
}
