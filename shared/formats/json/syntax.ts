// Passes over JSON in bytes, checking its syntax and building nothing. Each function takes the position at which
// something starts and returns where it ends, or `MALFORMED`. The text must end with a line end, which stops them all.
import { ByteWriter } from '../../columns/bytes.ts';
import { StringCopier } from '../../columns/string-copier.ts';
import { marksFor } from '../text/byte-window.ts';
import { SPACE, TAB } from '../text/lines.ts';

export const MALFORMED = 0;

export const [QUOTE, COMMA, OPEN_OBJECT, OPEN_ARRAY] = Buffer.from('",{[');
/** Adding this to an opening bracket gives the closing one. */
export const TO_CLOSER = 2;

const [BACKSLASH, COLON, MINUS, PLUS, POINT, ZERO, SMALL_E, SMALL_U] = Buffer.from('\\:-+.0eu');
const [TRUE, FALS, NULL] = ['true', 'fals', 'null'].map((word) => Buffer.from(word).readInt32LE());
const NAN = Buffer.from('NaN').readIntLE(0, 3);
const SHORT_ESCAPES = marksFor('"\\/bfnrt', 1);
const HEX_DIGITS = marksFor('0123456789abcdefABCDEF', 1);

const strings = new StringCopier('"\\', String);
/** The opening brackets around the value that `valueEnd` has reached. */
const brackets = new ByteWriter();

export function spaceEnd(view: DataView, start: number): number {
  let at = start;
  for (let byte = view.getUint8(at); byte === SPACE || byte === TAB; ) byte = view.getUint8(++at);
  return at;
}

/** The end is negated if the string has an escape, and so cannot be taken as it is written. */
export function stringEnd(view: DataView, start: number): number {
  if (view.getUint8(start) !== QUOTE) return MALFORMED;
  let sign = 1;
  for (let at = start + 1; ; at++) {
    at = strings.plainEnd(view, at);
    const byte = view.getUint8(at);
    if (byte === QUOTE) return sign * (at + 1);
    if (byte < SPACE) return MALFORMED;
    if (byte !== BACKSLASH) continue;
    sign = -1;
    const escaped = view.getUint8(++at);
    if (escaped !== SMALL_U && SHORT_ESCAPES[escaped] === 0) return MALFORMED;
    for (let digit = 1; escaped === SMALL_U && digit <= 4; digit++) {
      if (HEX_DIGITS[view.getUint8(at + digit)] === 0) return MALFORMED;
    }
  }
}

/** Passes the colon after a name, and any spaces before it. */
export function colonEnd(view: DataView, nameEnd: number): number {
  if (nameEnd === MALFORMED) return MALFORMED;
  const at = spaceEnd(view, nameEnd);
  return view.getUint8(at) === COLON ? at + 1 : MALFORMED;
}

/**
 * Finds the item in this place of an object or array. `at` is the opening bracket for the first item, and otherwise the end
 * of the item before. If there are no more items, it gives the negated end of the whole.
 */
export function itemStart(view: DataView, at: number, place: number, opener: number): number {
  const next = spaceEnd(view, place === 0 ? at + 1 : at);
  const byte = view.getUint8(next);
  if (byte === opener + TO_CLOSER) return -(next + 1);
  if (place === 0) return next;
  return byte === COMMA ? spaceEnd(view, next + 1) : MALFORMED;
}

/** The end is negated for a string with an escape. */
export function valueEnd(view: DataView, start: number): number {
  const first = view.getUint8(start);
  if (first === QUOTE) return stringEnd(view, start);
  return first === OPEN_OBJECT || first === OPEN_ARRAY ? containerEnd(view, start) : literalEnd(view, start);
}

/** Passes any value. It does not recurse, so no depth of nesting can overflow the stack. */
function containerEnd(view: DataView, start: number): number {
  brackets.length = 0;
  for (let at = start; at !== MALFORMED; ) {
    at = spaceEnd(view, at);
    const first = view.getUint8(at);
    const opens = first === OPEN_OBJECT || first === OPEN_ARRAY;
    if (opens) brackets.byte(first);
    at = opens ? at + 1 : Math.abs(valueEnd(view, at));
    if (at === MALFORMED) break;
    at = spaceEnd(view, at);
    let needsComma = !opens;
    for (; view.getUint8(at) === brackets.bytes[brackets.length - 1] + TO_CLOSER; needsComma = true) {
      if (--brackets.length === 0) return at + 1;
      at = spaceEnd(view, at + 1);
    }
    if (needsComma && view.getUint8(at) !== COMMA) break;
    if (needsComma) at = spaceEnd(view, at + 1);
    if (brackets.bytes[brackets.length - 1] === OPEN_OBJECT) at = colonEnd(view, Math.abs(stringEnd(view, at)));
  }
  return MALFORMED;
}

/** Passes a number, `true`, `false`, `null` or `NaN`. */
function literalEnd(view: DataView, start: number): number {
  const word = view.getInt32(start, true);
  if (word === TRUE || word === NULL) return start + 4;
  if (word === FALS) return view.getUint8(start + 4) === SMALL_E ? start + 5 : MALFORMED;
  if ((word & 0xffffff) === NAN) return start + 3;
  let at = view.getUint8(start) === MINUS ? start + 1 : start;
  at = view.getUint8(at) === ZERO ? at + 1 : digitsEnd(view, at);
  if (at !== MALFORMED && view.getUint8(at) === POINT) at = digitsEnd(view, at + 1);
  if (at === MALFORMED || (view.getUint8(at) | 0x20) !== SMALL_E) return at;
  const sign = view.getUint8(at + 1);
  return digitsEnd(view, sign === MINUS || sign === PLUS ? at + 2 : at + 1);
}

function digitsEnd(view: DataView, start: number): number {
  let at = start;
  while ((view.getUint8(at) - ZERO) >>> 0 <= 9) at++;
  return at === start ? MALFORMED : at;
}
