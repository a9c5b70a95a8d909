import { ByteWriter } from '../../columns/bytes.ts';
import { widened } from '../../columns/key-table.ts';
import { StringCopier } from '../../columns/string-copier.ts';
import { marksFor } from '../text/byte-window.ts';
import { CR, LF, SPACE, TAB } from '../text/lines.ts';

/** Stands for a value. JSON never holds this byte. */
export const HOLE = 1;

const [QUOTE, BACKSLASH, COLON, MINUS, PLUS, POINT, ZERO, SMALL_E, SMALL_U] = Buffer.from('"\\:-+.0eu');
const [TRUE, FALS, NULL] = ['true', 'fals', 'null'].map((word) => Buffer.from(word).readInt32LE());
const PUNCTUATION = marksFor('{}[],:', 1);
const SHORT_ESCAPES = marksFor('"\\/bfnrt', 1);
const HEX_DIGITS = marksFor('0123456789abcdefABCDEF', 1);
const BOM = 0xefbbbf;
const MALFORMED = 0;

const isSpace = (byte: number): boolean => byte === SPACE || byte === TAB;
const strings = new StringCopier('"\\', String);

/**
 * The *outline* of a line of JSON: its names and punctuation, with a `HOLE` for each string, number, `true`, `false` and
 * `null`. It checks the spelling of each of those, but not that they fit together.
 */
export class JsonOutline {
  /** Empty if something is misspelled. */
  readonly text = new ByteWriter();
  /** Where each value starts, and then where it ends. The end of a string with an escape is negated. */
  bounds = new Int32Array(64);

  /** Outlines the line at `from`, which must have a line end. Returns where it stopped. */
  trace({ bytes, view, length }: ByteWriter, from: number): number {
    const { text } = this;
    text.length = 0;
    const outline = text.reserve(length - from);
    let written = 0;
    let bound = 0;
    // Files that were joined with `cat` keep their byte-order marks.
    let at = view.getInt32(from) >>> 8 === BOM ? from + 3 : from;
    for (let byte = bytes[at]; byte !== LF && byte !== CR; byte = bytes[at]) {
      if (PUNCTUATION[byte] === 1) {
        outline[written++] = byte;
        at++;
        continue;
      }
      if (isSpace(byte)) {
        at++;
        continue;
      }
      const start = at;
      outline[written] = QUOTE;
      const end = byte === QUOTE ? copyString(view, start, text.view, written - start) : otherEnd(view, start);
      if (end === MALFORMED) return start;
      for (at = Math.abs(end); isSpace(bytes[at]); ) at++;
      if (byte === QUOTE && bytes[at] === COLON) written += Math.abs(end) - start;
      else {
        outline[written++] = HOLE;
        if (bound === this.bounds.length) this.bounds = widened(this.bounds, bound * 2);
        this.bounds[bound++] = start;
        this.bounds[bound++] = end;
      }
    }
    text.length = written;
    return at;
  }
}

/** Copies each byte after the opening quote to its own position plus `shift`. Returns the end, as `bounds` has it. */
function copyString(from: DataView, start: number, to: DataView, shift: number): number {
  let sign = 1;
  for (let at = start + 1; ; at++) {
    at = strings.copyPlain(from, at, to, shift);
    const byte = from.getUint8(at);
    if (byte === QUOTE) return sign * (at + 1);
    if (byte < SPACE) return MALFORMED;
    if (byte !== BACKSLASH) continue;
    sign = -1;
    const escaped = from.getUint8(++at);
    to.setUint8(at + shift, escaped);
    if (escaped !== SMALL_U && SHORT_ESCAPES[escaped] === 0) return MALFORMED;
    for (let digit = 1; escaped === SMALL_U && digit <= 4; digit++) {
      if (HEX_DIGITS[from.getUint8(at + digit)] === 0) return MALFORMED;
    }
  }
}

/** The end of a number, `true`, `false` or `null`. */
function otherEnd(view: DataView, start: number): number {
  const word = view.getInt32(start, true);
  if (word === TRUE || word === NULL) return start + 4;
  if (word === FALS) return view.getUint8(start + 4) === SMALL_E ? start + 5 : MALFORMED;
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
