import { Decimal, describe, isPlainObject, setField, type Value } from '../model/data.ts';
import { ByteReader, type ByteView, ByteWriter } from './bytes.ts';
import { readKey, writeTypedKey } from './key-codec.ts';
import { readName, readString, writeName, writeString } from './string-codec.ts';

/** A first byte below `whole` is the value itself. */
export const ValueTag = {
  whole: 0x80,
  negative: 0x81,
  double: 0x82,
  string: 0x83,
  null: 0x84,
  false: 0x85,
  true: 0x86,
  bigint: 0x87,
  decimal: 0x88,
  bytes: 0x89,
  array: 0x8a,
  object: 0x8b,
  end: 0x8c,
  /** A `Date`, an `ObjectId` and the like are stored as they are in a key. */
  typed: 0x8d,
} as const;

const MAX_DEPTH = 200;
/** Keeps the places of an object's names apart from those of the objects within it. See `writeName`. */
const NAME_PLACES = 32;

const NO_BYTES = new ByteWriter(0);

/** A value that is already in its stored form, which spares one that only passes through from being decoded. Its owner reuses it. */
export class StoredValue {
  bytes = NO_BYTES.bytes;
  view = NO_BYTES.view;
  start = 0;
  end = 0;
  /** If it is an object, its owner may give its names here, in an array that never changes. */
  names: readonly string[] | undefined = undefined;

  pointAt({ bytes, view }: ByteView, start: number, end: number): this {
    this.bytes = bytes;
    this.view = view;
    this.start = start;
    this.end = end;
    return this;
  }
}

export const plainValue = (value: unknown): unknown =>
  value instanceof StoredValue ? valueAt(value.bytes, value.start) : value;

/** Throws a `TypeError` for anything that would not come back the same. A property that is `undefined` is left out. */
export function writeValue(out: ByteWriter, value: unknown, depth = 0): void {
  if (typeof value === 'number') writeNumber(out, value);
  else if (typeof value === 'string') writeText(out, ValueTag.string, value);
  else if (typeof value === 'boolean') out.byte(value ? ValueTag.true : ValueTag.false);
  else if (typeof value === 'bigint') writeText(out, ValueTag.bigint, String(value));
  else if (value === null) out.byte(ValueTag.null);
  else if (typeof value === 'object') writeObject(out, value, depth);
  else refuse(describe(value));
}

function refuse(what: string): never {
  throw new TypeError(
    `A value must be JSON, a bigint, a Date, an ObjectId or bytes, not ${what}. Convert it to plain data first.`,
  );
}

function writeText(out: ByteWriter, tag: number, text: string): void {
  out.byte(tag);
  writeString(out, text);
}

function writeNumber(out: ByteWriter, value: number): void {
  if ((value & 0x7f) === value) out.byte(value);
  else if (Number.isSafeInteger(value)) {
    out.byte(value < 0 ? ValueTag.negative : ValueTag.whole);
    out.varint(Math.abs(value));
  } else if (Number.isFinite(value)) {
    out.byte(ValueTag.double);
    out.reserve(8);
    out.view.setFloat64(out.length, value, true);
    out.length += 8;
  } else refuse(describe(value));
}

function writeObject(out: ByteWriter, value: object, depth: number): void {
  if (depth > MAX_DEPTH) refuse(`something that contains itself or is nested over ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) {
    out.byte(ValueTag.array);
    for (let at = 0; at < value.length; at++) writeValue(out, value[at], depth + 1);
    out.byte(ValueTag.end);
  } else if (value instanceof StoredValue) out.append(value.view, value.start, value.end);
  else if (isPlainObject(value)) {
    out.byte(ValueTag.object);
    let place = depth * NAME_PLACES;
    // V8 reads the fields of this form of loop by their place, and those of any other by their name.
    for (const name in value) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 drops this check within the loop, and not `Object.hasOwn`
      const field = Object.prototype.hasOwnProperty.call(value, name) ? value[name] : undefined;
      if (field === undefined) continue;
      writeName(out, name, place++);
      writeValue(out, field, depth + 1);
    }
    out.byte(ValueTag.end);
  } else if (value instanceof Decimal) writeText(out, ValueTag.decimal, value.text);
  else if (value instanceof Uint8Array) {
    out.byte(ValueTag.bytes);
    out.varint(value.length);
    out.reserve(value.length).set(value, out.length);
    out.length += value.length;
  } else {
    out.byte(ValueTag.typed);
    if (!writeTypedKey(out, value)) refuse(describe(value));
  }
}

/** A value as bytes, in which form it can pass to another thread and keep its types. */
export function bytesOfValue(value: unknown): Uint8Array {
  const out = new ByteWriter();
  writeValue(out, value);
  return new Uint8Array(out.written());
}

export const valueOfBytes = ({ buffer, byteOffset, length }: Uint8Array): Value =>
  valueAt(Buffer.from(buffer, byteOffset, length), 0);

const copyWriter = new ByteWriter();

/** The value as it would come back from a run, sharing nothing with the original. */
export function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  copyWriter.length = 0;
  writeValue(copyWriter, value);
  return valueAt(copyWriter.bytes, 0) as T;
}

/** Shares nothing with the original, like `copyOf`. It is many times quicker, since it leaves checking for later. */
export function detached(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_DEPTH) return copyOf(value);
  if (Array.isArray(value)) return value.map((item) => detached(item, depth + 1));
  if (!isPlainObject(value)) return copyOf(value);
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = detached(copy[name], depth + 1);
  return copy;
}

export function readValue(reader: ByteReader): Value {
  const tag = reader.byte();
  return tag < ValueTag.whole ? tag : readTagged(reader, tag);
}

/** The value that starts at `at`. */
export function valueAt(bytes: Buffer, at: number): Value {
  const tag = bytes[at];
  return tag < ValueTag.whole ? tag : readTagged(new ByteReader(bytes, at + 1), tag);
}

function readTagged(reader: ByteReader, tag: number): Value {
  switch (tag) {
    case ValueTag.whole:
      return reader.varint();
    case ValueTag.negative:
      return -reader.varint();
    case ValueTag.double:
      reader.at += 8;
      return reader.bytes.readDoubleLE(reader.at - 8);
    case ValueTag.string:
      return readString(reader);
    case ValueTag.null:
      return null;
    case ValueTag.false:
    case ValueTag.true:
      return tag === ValueTag.true;
    case ValueTag.bigint:
      return BigInt(readString(reader));
    case ValueTag.decimal:
      return new Decimal(readString(reader));
    case ValueTag.bytes: {
      const length = reader.varint();
      reader.at += length;
      return new Uint8Array(reader.bytes.subarray(reader.at - length, reader.at));
    }
    case ValueTag.array: {
      const items: Value[] = [];
      while (!atEnd(reader)) items.push(readValue(reader));
      return items;
    }
    case ValueTag.object:
      return readFields(reader);
    case ValueTag.typed:
      return readKey(reader);
    default:
      throw new RangeError(`A stored value starts with the unknown tag ${tag}.`);
  }
}

/** Moves the reader past a value. A caller that has a view can pass a string sooner, by `storedStringEnd`. */
export function skipValue(reader: ByteReader): void {
  const tag = reader.byte();
  if (tag === ValueTag.string) {
    let { at, bytes } = reader;
    while (bytes[at] > 0) at++;
    reader.at = at + 1;
  } else if (tag === ValueTag.double) reader.at += 8;
  else if (tag >= ValueTag.whole) readTagged(reader, tag);
}

/** Moves the reader past the end of an array or object, if it is there. No name starts with that byte. */
export function atEnd(reader: ByteReader): boolean {
  if (reader.bytes[reader.at] !== ValueTag.end) return false;
  reader.at++;
  return true;
}

function readFields(reader: ByteReader): Value {
  const fields: Record<string, Value> = {};
  while (!atEnd(reader)) setField(fields, readName(reader), readValue(reader));
  return fields;
}
