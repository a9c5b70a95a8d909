// Turns Smelt's values into those that the driver sends.
import {
  BSON,
  Decimal128,
  type Document,
  Double,
  Long,
  Binary as MongoBinary,
  ObjectId as MongoObjectId,
} from 'mongodb';
import { Binary, BsonValue, Decimal, DocumentKey, isPlainObject, ObjectId, type Value } from '../../model/data.ts';
import { InputError } from '../../model/failure.ts';
import { messageOf } from '../../platform/errors.ts';

/** Options under which a document is decoded so that it encodes as the same bytes again. */
export const EXACT_TYPES = { promoteValues: false, bsonRegExp: true } as const;

/** A whole number of 32 bits becomes an int, unless `onlyDoubles` is set. */
export function toDriver(value: Value, onlyDoubles: boolean): unknown {
  if (typeof value === 'number') return onlyDoubles ? new Double(value) : value;
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? Long.fromBigInt(value) : decimal128(value);
  if (typeof value !== 'object' || value === null || value instanceof Date || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map((item) => toDriver(item, onlyDoubles));
  if (value instanceof ObjectId) return new MongoObjectId(value.hex);
  if (value instanceof Decimal) return decimal128(value);
  if (value instanceof Binary) return new MongoBinary(value.bytes, value.subtype);
  if (value instanceof BsonValue) return fromExtendedJson(value.json);
  // In a plain object, the driver would take a field such as `_bsontype` for a sign of one of its own types.
  const fields = new Map<string, unknown>();
  for (const [name, field] of Object.entries(value instanceof DocumentKey ? value.fields : value)) {
    if (field !== undefined) fields.set(name, toDriver(field, onlyDoubles));
  }
  return fields;
}

function decimal128(value: Decimal | bigint): Decimal128 {
  try {
    return Decimal128.fromString(String(value));
  } catch {
    throw new InputError(`The number ${value} does not fit in a Decimal128, which has 34 digits. Round it first.`);
  }
}

/** The one field of an object that stands for a value of a BSON type. */
const WRAPPER =
  /^\$(oid|date|number(Int|Long|Double|Decimal)|binary|uuid|timestamp|regularExpression|m(in|ax)Key|code|dbPointer)$/;

/**
 * The driver's own parser is given only the wrappers. In a filter it would take `{ $regex: 'a', $ne: 'ab' }` for a
 * regular expression, and drop the rest.
 */
export function fromExtendedJson(json: string): Document {
  const revive = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(revive);
    if (!isPlainObject(value)) return value;
    const fields = Object.entries(value);
    const isWrapper = fields.length === ('$scope' in value ? 2 : 1) && WRAPPER.test(fields[0][0]);
    if (!isWrapper) return Object.fromEntries(fields.map(([name, field]) => [name, revive(field)]));
    const typed = BSON.EJSON.deserialize(value, { relaxed: false });
    // The driver would send 1970 in its place.
    if (typed instanceof Date && Number.isNaN(typed.getTime()))
      throw new RangeError('it has a date that cannot be read');
    return typed;
  };
  try {
    return revive(JSON.parse(json)) as Document;
  } catch (error) {
    throw new InputError(`${json.slice(0, 200)} cannot be sent to MongoDB: ${messageOf(error)}`);
  }
}
