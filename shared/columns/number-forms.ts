import type { NumberStyle } from '../model/input-options.ts';
import { ByteWriter } from './bytes.ts';
import { POWERS_OF_TEN } from './decimal.ts';
import { KeyTable } from './key-table.ts';
import { type Digits, isMissing, LONGEST_NUMBER, readDigits } from './number-parse.ts';

/** What to make of a number's digits. An exponent may put the point before the first of them, or past the last. */
interface Form extends Pick<Digits, 'evidence'> {
  sign: 1 | -1;
  wholeDigits: number;
  scale: number;
}

const MOST_BYTES = 1 << 18;
const [ZERO, ONE, SMALL_E, CAPITAL_E] = Buffer.from('01eE');

/**
 * Reads numbers in any form, such as ($1,234.50), and seldom makes a string. How one is read does not depend on its
 * digits, unless the first is 0 or they are its exponent. So it is worked out once for each *mask*: a number's bytes
 * with 1 for every other digit. On a column of dollar amounts, that makes `group` four times as fast.
 */
export class NumberForms {
  private readonly mask = new ByteWriter();
  private readonly masks = new KeyTable();
  /** The form of each mask when it is read in `style`. */
  private readonly forms: (Form | null | undefined)[] = [];
  private style: NumberStyle = { decimal: 'plain' };
  /** The digits of the current number, before any exponent. */
  private readonly digits = new ByteWriter();

  constructor(private readonly column: string) {}

  /** Gives `null` for a missing value, and throws as `readNumber` does. */
  read(bytes: Buffer, start: number, end: number, style: NumberStyle): Form | null {
    const { masks, forms } = this;
    if (
      style.decimal !== this.style.decimal ||
      style.currency !== this.style.currency ||
      masks.bytesHeld > MOST_BYTES
    ) {
      masks.clear();
      forms.length = 0;
      this.style = style;
    }
    // No character has over four bytes, so this is blank or refused.
    if (end - start > LONGEST_NUMBER * 4) return this.formOf(bytes.toString('utf8', start, end));
    const id = masks.add(this.takeDigits(bytes, start, end), 0, end - start);
    if (forms[id] === undefined) forms[id] = this.formOf(bytes.toString('utf8', start, end));
    return forms[id];
  }

  /** The integer that some digits of the current number spell. Those before its first and past its last are zeros. */
  digitsBetween(from: number, to: number): number {
    const { bytes, length } = this.digits;
    let value = 0;
    let at = Math.max(from, 0);
    for (; at < Math.min(to, length); at++) value = value * 10 + bytes[at];
    return value === 0 ? 0 : value * POWERS_OF_TEN[to - at];
  }

  /** Returns the mask. */
  private takeDigits(bytes: Buffer, start: number, end: number): Buffer {
    this.digits.length = 0;
    const digits = this.digits.reserve(end - start);
    const mask = this.mask.reserve(end - start);
    let count = 0;
    let inExponent = false;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if ((byte - ZERO) >>> 0 <= 9 && !inExponent) {
        mask[at - start] = count === 0 && byte === ZERO ? ZERO : ONE;
        digits[count++] = byte - ZERO;
      } else {
        mask[at - start] = byte;
        // An E in a currency's code starts no exponent.
        inExponent ||= (byte === SMALL_E || byte === CAPITAL_E) && count > 0;
      }
    }
    this.digits.length = count;
    return mask;
  }

  private formOf(written: string): Form | null {
    if (isMissing(written)) return null;
    const { negative, digits, scale, evidence } = readDigits(written, this.style, this.column);
    return { sign: negative ? -1 : 1, wholeDigits: digits.length - scale, scale, evidence };
  }
}
