// The types that JavaScript sees on a MongoDB server. Each has `stored`, which is the value as Smelt holds it.
import {
  Binary,
  BsonValue,
  Decimal,
  type Fields,
  isPlainObject,
  ObjectId,
  setField,
  type Value,
} from '../../model/data.ts';

export abstract class ShellValue<Stored extends Value = Value> {
  readonly #stored: Stored;

  constructor(stored: Stored) {
    this.#stored = stored;
  }

  get stored(): Stored {
    return this.#stored;
  }

  tojson(): string {
    return this.toString();
  }
}

export class ShellObjectId extends ShellValue<ObjectId> {
  readonly isObjectId = true;

  get str(): string {
    return this.stored.hex;
  }

  getTimestamp(): Date {
    return this.stored.getTimestamp();
  }

  equals(other: ShellObjectId): boolean {
    return this.str === other.str;
  }

  override valueOf(): string {
    return this.str;
  }

  override toString(): string {
    return `ObjectId("${this.str}")`;
  }

  toJSON(): Fields {
    return { $oid: this.str };
  }
}

export class ShellLong extends ShellValue<bigint> {
  get floatApprox(): number {
    return this.toNumber();
  }

  get top(): number {
    return Number(BigInt.asUintN(32, this.stored >> 32n));
  }

  get bottom(): number {
    return Number(BigInt.asUintN(32, this.stored));
  }

  get exactValueString(): string {
    return String(this.stored);
  }

  toNumber(): number {
    return Number(this.stored);
  }

  compare({ stored }: ShellLong): number {
    return Math.sign(Number(this.stored - stored));
  }

  override valueOf(): number {
    return this.toNumber();
  }

  override toString(): string {
    return Math.abs(this.toNumber()) < 2 ** 31 ? `NumberLong(${this.stored})` : `NumberLong("${this.stored}")`;
  }

  toJSON(): Fields {
    return { $numberLong: this.exactValueString };
  }
}

/** The server turns it into a double once it is emitted, so it is stored as any number is. */
export class ShellInt extends ShellValue<number> {
  toNumber(): number {
    return this.stored;
  }

  override valueOf(): number {
    return this.stored;
  }

  override toString(): string {
    return `NumberInt(${this.stored})`;
  }

  toJSON(): number {
    return this.stored;
  }
}

/** As on the server it has no `valueOf`, so `+` joins its text. */
export class ShellDecimal extends ShellValue<Decimal | BsonValue> {
  override toString(): string {
    return `NumberDecimal("${this.toJSON().$numberDecimal}")`;
  }

  toJSON(): Fields {
    return this.stored instanceof Decimal ? { $numberDecimal: this.stored.text } : JSON.parse(this.stored.json);
  }
}

export class ShellBinary extends ShellValue<Uint8Array | Binary> {
  readonly #bytes = Buffer.from(this.stored instanceof Binary ? this.stored.bytes : this.stored);
  readonly len = this.#bytes.length;
  readonly type = this.stored instanceof Binary ? this.stored.subtype : 0;

  length(): number {
    return this.len;
  }

  subtype(): number {
    return this.type;
  }

  hex(): string {
    return this.#bytes.toString('hex');
  }

  base64(): string {
    return this.#bytes.toString('base64');
  }

  override toString(): string {
    return this.type === 4 ? `UUID("${this.stored}")` : `BinData(${this.type},"${this.base64()}")`;
  }

  toJSON(): Fields {
    return { $binary: this.base64(), $type: this.type.toString(16).padStart(2, '0') };
  }
}

/** MinKey, MaxKey, code and the other types that JavaScript can only pass on. */
export class ShellOther extends ShellValue<BsonValue> {
  override toString(): string {
    return this.stored.json.replace(/^\{("\$m..Key"):1\}$/, '{ $1 : 1 }');
  }

  toJSON(): Fields {
    return JSON.parse(this.stored.json);
  }
}

export class ShellTimestamp extends ShellOther {
  readonly t = Number((this.toJSON().$timestamp as Fields).t);
  readonly i = Number((this.toJSON().$timestamp as Fields).i);

  getTime(): number {
    return this.t;
  }

  getInc(): number {
    return this.i;
  }

  override toString(): string {
    return `Timestamp(${this.t}, ${this.i})`;
  }
}

export const bsonValue = (extendedJson: object): BsonValue => new BsonValue(JSON.stringify(extendedJson));

/** Gives a value as the server's JavaScript would see it. Its arrays and objects are changed in place. */
export function toShell(value: Value | undefined): unknown {
  if (typeof value === 'bigint') return new ShellLong(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) value[at] = toShell(value[at]);
    return value;
  }
  if (value instanceof Date) return value;
  if (value instanceof ObjectId) return new ShellObjectId(value);
  if (value instanceof Decimal) return new ShellDecimal(value);
  if (value instanceof Uint8Array || value instanceof Binary) return new ShellBinary(value);
  if (value instanceof BsonValue) return otherToShell(value);
  const fields = value as Record<string, Value>;
  for (const name in fields) {
    const field = fields[name];
    if (typeof field === 'object' || typeof field === 'bigint') setField(fields, name, toShell(field));
  }
  return fields;
}

function otherToShell(value: BsonValue): unknown {
  const { $numberDouble, $numberDecimal, $timestamp, $regularExpression: regex } = JSON.parse(value.json);
  if ($numberDouble) return Number($numberDouble);
  if ($numberDecimal) return new ShellDecimal(value);
  if ($timestamp) return new ShellTimestamp(value);
  try {
    const toJSON = { value: () => ({ $regex: regex.pattern, $options: regex.options }) };
    if (regex) return Object.defineProperties(new RegExp(regex.pattern, regex.options), { toJSON });
  } catch {
    // The pattern is one that only MongoDB's own engine reads, so it can only be passed on.
  }
  return new ShellOther(value);
}

const MOST_DEPTH = 150;

/** Gives what the server would store for a value of its JavaScript. It shares nothing that can change with the value. */
export function fromShell(value: unknown, depth = 0): Value {
  if (typeof value === 'string' || typeof value === 'boolean' || typeof value === 'bigint') return value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : bsonValue({ $numberDouble: String(value) });
  if (typeof value === 'function')
    return 'stored' in value ? (value.stored as Value) : bsonValue({ $code: `${value}` });
  if (typeof value !== 'object' || value === null) return null;
  if (depth > MOST_DEPTH) throw new TypeError(`A value contains itself, or is nested over ${MOST_DEPTH} deep.`);
  if (Array.isArray(value)) return Array.from(value, (item) => fromShell(item, depth + 1));
  if (!isPlainObject(value)) {
    if (value instanceof ShellValue) return value.stored;
    if (value instanceof Date) return new Date(value.getTime() || 0);
    if (value instanceof RegExp)
      return bsonValue({ $regularExpression: { pattern: value.source, options: value.flags } });
    // A `scope` may hold Smelt's own types. A Map or a Set has no fields, so it would silently become {}.
    if ([ObjectId, Decimal, Binary, BsonValue, Uint8Array].some((type) => value instanceof type)) return value as Value;
    if (value instanceof Map || value instanceof Set)
      throw new TypeError('A Map or a Set cannot be stored. Use an array.');
  }
  const fields = {};
  for (const name of Object.keys(value)) setField(fields, name, fromShell((value as Fields)[name], depth + 1));
  return fields;
}
