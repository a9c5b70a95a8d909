/** Keys sort by kind, in the order of this list, and then by value, code point or element. All numbers are one kind. */
export type Key =
  | null
  | number
  | bigint
  | Decimal
  | string
  | readonly Key[]
  | DocumentKey
  | Uint8Array
  | Binary
  | ObjectId
  | boolean
  | Date
  | BsonValue;

/** An exact decimal number that a double cannot hold. JSON and CSV show it as a bare number. */
export class Decimal {
  constructor(readonly text: string) {
    if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(text)) throw new RangeError(`${text} is not a decimal number.`);
  }

  toString(): string {
    return this.text;
  }
}

/** MongoDB's id of 12 bytes. Two equal ids are one key, but `===` tells them apart, so compare them with `equals`. */
export class ObjectId {
  readonly hex: string;

  constructor(hex: string) {
    if (!/^[\da-f]{24}$/i.test(hex)) throw new RangeError(`An ObjectId is 24 hexadecimal digits, not ${hex}.`);
    this.hex = hex.toLowerCase();
  }

  /** The second in which the id was made. */
  getTimestamp(): Date {
    return new Date(Number.parseInt(this.hex.slice(0, 8), 16) * 1000);
  }

  equals(other: unknown): boolean {
    return other instanceof ObjectId && other.hex === this.hex;
  }

  toString(): string {
    return this.hex;
  }

  toJSON(): string {
    return this.hex;
  }
}

const UUID_SUBTYPE = 4;

/** Bytes with a BSON subtype from 1 to 255, such as a UUID. Those of subtype 0 are a plain `Uint8Array`. */
export class Binary {
  constructor(
    readonly bytes: Uint8Array,
    readonly subtype: number,
  ) {
    if ((subtype & 0xff) !== subtype || subtype === 0) throw new RangeError(`${subtype} is no subtype from 1 to 255.`);
  }

  /** A UUID is spelt as usual, and other bytes in base64. */
  toString(): string {
    const bytes = Buffer.from(this.bytes);
    if (this.subtype !== UUID_SUBTYPE || bytes.length !== 16) return bytes.toString('base64');
    return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  }
}

/** A BSON value that has no type of its own here, such as a timestamp or MinKey, as canonical Extended JSON. */
export class BsonValue {
  constructor(readonly json: string) {
    JSON.parse(json);
  }

  toString(): string {
    return this.json;
  }
}

/**
 * Makes a key of an object, such as a compound `_id`. As in MongoDB, the same fields in another order are another key,
 * which is why a plain object is not taken for one unasked.
 */
export class DocumentKey {
  constructor(readonly fields: Fields) {}
}

export interface Fields {
  readonly [name: string]: Value | undefined;
}

export type Value = Key | readonly Value[] | Fields;

export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Sets an own property of any name. Assigning to `__proto__` would set the prototype instead. */
export function setField(fields: Record<string, unknown>, name: string, value: unknown): void {
  if (name !== '__proto__') fields[name] = value;
  else Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true });
}

export interface Row<K = Key, V = Value> {
  key: K;
  value: V;
}

const isKey = (value: unknown): boolean =>
  Array.isArray(value) ? value.every(isKey) : value !== undefined && !isPlainObject(value);

/** Whether a record has a key, a value and nothing else, as those do that a step with keys passes on. */
export const isRow = (record: unknown): record is Row =>
  (record as Partial<Row> | null)?.value !== undefined &&
  isPlainObject(record) &&
  isKey(record.key) &&
  Object.keys(record).length === 2;

/** Names something that is not data, for a message. */
export function describe(thing: unknown): string {
  if (thing === undefined || typeof thing === 'number') return String(thing);
  if (typeof thing !== 'object' || thing === null) return `a ${typeof thing}`;
  if (thing instanceof Date && Number.isNaN(thing.getTime())) return 'an invalid Date';
  const name = thing.constructor?.name ?? 'Object';
  return name === 'Object' ? 'an object' : `an instance of ${name}`;
}
