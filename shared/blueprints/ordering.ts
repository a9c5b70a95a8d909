import { storedKey } from '../columns/key-codec.ts';
import { isNumber } from '../columns/number-parse.ts';
import { Decimal, type ObjectId } from '../model/data.ts';

export type Ordered = number | bigint | string | Decimal | Date | ObjectId;

const PLAIN_NUMBER = /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i;
const INTEGER = /^\s*[-+]?\d+\s*$/;

/**
 * Whether `a` comes after `b` in the order of `min`, `max` and `top`. Throws for a value with no place in the order, such
 * as NaN, which would make the answer depend on where tasks are cut.
 */
export function exceeds(a: Ordered, b: Ordered): boolean {
  if (typeof a === 'string' && typeof b === 'string') return textExceeds(a, b);
  // JavaScript would compare two of these as text.
  if (a instanceof Decimal && b instanceof Decimal) return Buffer.compare(storedKey(a), storedKey(b)) > 0;
  if (a > b) return true;
  if (a <= b) return false;
  throw new TypeError(`${a} and ${b} cannot be compared. Convert or skip such values in map.`);
}

/**
 * The cells of a CSV are text, so text that is a number goes by its value. Empty text comes before all numbers and other
 * text after them, because comparing such pairs as text would make a cycle: 9 < 10 < 1a < 9.
 */
function textExceeds(a: string, b: string): boolean {
  const isPlainA = PLAIN_NUMBER.test(a);
  const isPlainB = PLAIN_NUMBER.test(b);
  if (isPlainA && isPlainB) {
    // Integers of many digits can differ and still round to one double.
    if (Number(a) === Number(b) && INTEGER.test(a) && INTEGER.test(b)) return BigInt(a) > BigInt(b);
    return Number(a) > Number(b);
  }
  if (isNumber(a) && isNumber(b) && !sortAsText(a, b)) {
    throw new TypeError(`"${a}" and "${b}" are formatted numbers, which have no sure order. Convert them in map.`);
  }
  if (isPlainA === isPlainB || a === '' || b === '') return a > b;
  return isPlainB;
}

/** Formatted numbers are in order as text if they are not negative, and differ only in their digits. */
function sortAsText(a: string, b: string): boolean {
  return !/[-−(]/.test(a) && a.replace(/\d/g, '0') === b.replace(/\d/g, '0');
}
