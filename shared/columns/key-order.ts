// Keys that sort in some other order than their own.
import { DocumentKey, isPlainObject, type Key, type Value } from '../model/data.ts';
import { ByteWriter } from './bytes.ts';
import { KeyTag, plainKey, type StoredKey, writeKey } from './key-codec.ts';

const scratch = new ByteWriter();

/** A key's stored bytes as Latin-1, which compare with `<` as the key sorts. */
function storedText(key: Key, invert: number): string {
  scratch.length = 0;
  writeKey(scratch, key);
  for (let at = 0; at < scratch.length; at++) scratch.bytes[at] ^= invert;
  return scratch.bytes.toString('latin1', 0, scratch.length);
}

/** Gives a key that sorts the other way. */
export const descending = (key: Key): string => storedText(key, 0xff);

export function compareKeys(a: Key, b: Key): number {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  const [first, second] = [storedText(a, 0), storedText(b, 0)];
  return first < second ? -1 : Number(first > second);
}

function withSortedFields(value: unknown): Value {
  if (Array.isArray(value)) return value.map(withSortedFields);
  if (!isPlainObject(value)) return value as Value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((name) => [name, withSortedFields(value[name])]),
  );
}

/** Gives equal values one key, whatever the order of their fields. */
export function keyOfValue(value: unknown): Key {
  if (typeof value !== 'object') return (value ?? null) as Key;
  if (Array.isArray(value)) return value.map(keyOfValue);
  return isPlainObject(value) ? new DocumentKey(withSortedFields(value) as typeof value) : (value as Key);
}

// In *numeric order*, empty text comes first, then numerals by value, and then other text. A numeral is made to sort so by
// a prefix: a mark for its sign, the number of its whole digits, and its digits. Unless those spell it, it follows as written.
const [NEGATIVE, POSITIVE, ESCAPE, AS_WRITTEN] = '\x02\x03\x04\x05';
const NO_DIGITS = 0x20;
const MOST_WHOLE_DIGITS = 90;
const NUMERAL = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d\d?))?$/i;
const [ZERO, NINE, POINT, MINUS, PLUS, SMALL_E] = Buffer.from('09.-+e');
const LOWER_CASE = 0x20;

export const isNumeral = (text: string): boolean => NUMERAL.test(text);

/** Gives text that sorts in numeric order, and from which `asWritten` gets the text back. */
export function inNumericOrder(text: string): string {
  const [, sign, before, after = '', exponent = 0] = NUMERAL.exec(text) ?? [];
  if (before === undefined) return text !== '' && text[0] <= ESCAPE ? ESCAPE + text : text;
  const point = before.length + Number(exponent);
  const digits = ('0'.repeat(Math.max(0, -point)) + before + after).padEnd(point, '0');
  const whole = digits.slice(0, Math.max(0, point)).replace(/^0+/, '');
  if (whole.length > MOST_WHOLE_DIGITS) return text;
  let end = digits.length;
  while (end > point && digits[end - 1] === '0') end--;
  const significant = whole + digits.slice(Math.max(0, point), end);
  if (sign !== '-') {
    const prefix = POSITIVE + String.fromCharCode(NO_DIGITS + whole.length) + significant;
    return text === whole ? prefix : prefix + AS_WRITTEN + text;
  }
  const inverted = significant.replace(/\d/g, (digit) => String(9 - Number(digit)));
  return `${NEGATIVE}${String.fromCharCode(NO_DIGITS + MOST_WHOLE_DIGITS - whole.length)}${inverted}~${AS_WRITTEN}${text}`;
}

export const keyInNumericOrder = (key: Key): Key =>
  Array.isArray(key) ? key.map(keyInNumericOrder) : typeof key === 'string' ? inNumericOrder(key) : key;

/**
 * Writes what `inNumericOrder` puts before some printable ASCII, if that is all that it does to it, as it is for most text
 * and for whole numbers. Returns false, and writes nothing, for any other text.
 */
export function writeNumericPrefix(out: ByteWriter, bytes: Buffer, start: number, end: number): boolean {
  let isWhole = start < end && bytes[start] !== ZERO && end - start <= MOST_WHOLE_DIGITS;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte >= ZERO && byte <= NINE) continue;
    const isSign = (byte === MINUS || byte === PLUS) && (at === start || (bytes[at - 1] | LOWER_CASE) === SMALL_E);
    if (!isSign && byte !== POINT && (byte | LOWER_CASE) !== SMALL_E) return true;
    isWhole = false;
  }
  if (!isWhole) return false;
  out.byte(POSITIVE.charCodeAt(0));
  out.byte(NO_DIGITS + end - start);
  return true;
}

/** Undoes `inNumericOrder` in each part of a key. A key that it left alone stays in its stored form. */
export function asWritten(key: Key | StoredKey): Key | StoredKey {
  if (!(key instanceof ByteWriter)) return partAsWritten(key);
  const { bytes, length } = key;
  for (let at = 0; at < length - 1; at++) {
    if (bytes[at] === KeyTag.string && bytes[at + 1] !== KeyTag.end && bytes[at + 1] < NO_DIGITS)
      return partAsWritten(plainKey(key));
  }
  return key;
}

function partAsWritten(part: Key): Key {
  if (Array.isArray(part)) return part.map(partAsWritten);
  if (typeof part !== 'string' || part === '' || part[0] > ESCAPE) return part;
  return part.slice(part[0] === ESCAPE ? 1 : part.indexOf(AS_WRITTEN) + 1 || 2);
}
