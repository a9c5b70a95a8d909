import { BsonValue, Decimal, DocumentKey, isPlainObject, type Key, type Value } from '../../model/data.ts';

/** Applies `change` to each part of a value that is neither an array nor an object. */
function mapLeaves(value: Value, change: (leaf: Value) => Value): Value {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isPlainObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, mapLeaves(field ?? null, change)]));
}

/** The key that stands for any BSON value. */
export const keyOf = (value: Value): Key =>
  Array.isArray(value) ? value.map(keyOf) : isPlainObject(value) ? new DocumentKey(value) : (value as Key);

/** The same, but a decimal keeps its trailing zeros, which a `Decimal` in a key would lose. */
export const speltKeyOf = (value: Value): Key =>
  keyOf(mapLeaves(value, (leaf) => (leaf instanceof Decimal ? new BsonValue(`{"$numberDecimal":"${leaf}"}`) : leaf)));

/** The reverse of `keyOf`. */
export const valueOfKey = (key: Key): Value =>
  Array.isArray(key) ? key.map(valueOfKey) : key instanceof DocumentKey ? key.fields : key;

const significant = (written: string): string => written.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

/** One form for all the types of a number: the double that is exactly equal to it, or else a `Decimal`. */
function commonNumber(leaf: Value): Value {
  if (leaf instanceof BsonValue && leaf.json.startsWith('{"$numberDecimal"')) {
    const hasDigits = /\d/.test(leaf.json);
    return hasDigits
      ? commonNumber(new Decimal(JSON.parse(leaf.json).$numberDecimal))
      : new BsonValue(leaf.json.replace('Decimal', 'Double'));
  }
  if (typeof leaf !== 'bigint' && !(leaf instanceof Decimal)) return leaf;
  const nearest = Number(String(leaf));
  // A Decimal128 has 34 digits, so a double that needs more than 100 cannot equal one.
  const isExact = Number.isFinite(nearest) && significant(nearest.toPrecision(100)) === significant(String(leaf));
  return isExact ? nearest : new Decimal(String(leaf));
}

/**
 * On the server 5, NumberLong(5) and NumberDecimal("5.0") are one key, at any depth. This gives the value that they
 * all share, or nothing if `value` is that already.
 */
export function commonForm(value: Value): Value | undefined {
  let differs = false;
  const common = mapLeaves(value, (leaf) => {
    const number = commonNumber(leaf);
    differs ||= number !== leaf;
    return number;
  });
  return differs ? common : undefined;
}

/**
 * The key by which a field's value is grouped, or nothing if that is its text, as it is for a string, an array or a document.
 * Equal numbers of different types give one key. A long that is too large for a double stays a long.
 */
export function groupingKeyOf(value: Value): Key | undefined {
  if (value === null || typeof value === 'string' || Array.isArray(value) || isPlainObject(value)) return undefined;
  const isLarge = typeof value === 'bigint' && !Number.isSafeInteger(Number(value));
  return (isLarge ? value : commonNumber(value)) as Key;
}
