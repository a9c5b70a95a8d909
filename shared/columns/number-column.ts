import { BATCH_ROWS, type Fields } from '../formats/csv/batches.ts';
import type { NumberStyle } from '../model/input-options.ts';
import { bigPowerOfTen, type Exact, POWERS_OF_TEN, readNumber, SAFE_DIGITS } from './number.ts';
import { NumberForms } from './number-forms.ts';

/** A number is three *limbs*, each with its sign: the whole part, and then this many decimal places twice over. */
const LIMB_PLACES = 12;
export const LIMBS = 3;
/** The decimal places of this many numbers still add up to safe integers. */
export const MOST_LIMB_TERMS = Math.floor(Number.MAX_SAFE_INTEGER / 10 ** LIMB_PLACES);
/** In place of a scale, for a row that has no limbs. */
export const NO_LIMBS = -1;

const MINUS = 0x2d;
const ZERO = 0x30;

/** The limbs from `at` on, or sums of limbs, in units of 10 ** -`scale`. None may have more decimal places than that. */
export function unitsOf(limbs: Float64Array, at: number, scale: number): Exact['units'] {
  if (scale <= LIMB_PLACES) {
    const whole = limbs[at] * POWERS_OF_TEN[scale];
    const units = whole + limbs[at + 1] / POWERS_OF_TEN[LIMB_PLACES - scale] + 0;
    if (Number.isSafeInteger(whole) && Number.isSafeInteger(units)) return units;
  }
  const [whole, first, second] = [BigInt(limbs[at]), BigInt(limbs[at + 1]), BigInt(limbs[at + 2])];
  const limbUnit = bigPowerOfTen(LIMB_PLACES);
  return ((whole * limbUnit + first) * limbUnit + second) / bigPowerOfTen(2 * LIMB_PLACES - scale);
}

/**
 * The numbers in one column of a batch, read from their bytes as `readNumber` reads text. Limbs are integers that
 * doubles add exactly, and they line up whatever the scales are.
 */
export class NumberColumn {
  /** Row `r` has its limbs from `r * LIMBS` on. */
  readonly limbs = new Float64Array(BATCH_ROWS * LIMBS);
  /** How many decimal places each row has. */
  readonly scales = new Int32Array(BATCH_ROWS);
  /** For the rows with `NO_LIMBS`: `null` if it is blank, and else a number that is too long for them. */
  readonly others: (Exact | null)[] = new Array(BATCH_ROWS).fill(null);
  /** How many rows have been read, which after a `BadRecord` are those before it. */
  size = 0;
  private readonly forms: NumberForms;

  constructor(private readonly name: string) {
    this.forms = new NumberForms(name);
  }

  /** Reads one field of each row, and keeps the first `kept` rows that it had before them. */
  read(fields: Fields, field: number, style: NumberStyle, kept = 0): void {
    for (let row = 0; ; row++) {
      row = this.readPlain(fields, field, style, row, kept);
      this.size = kept + row;
      if (row === fields.size) return;
      const at = row * fields.width + field;
      this.readOther(fields.bytes, fields.starts[at], fields.ends[at], style);
    }
  }

  /** Reads the common form, like -12.50, and returns the first row that has another. Any call would slow it. */
  private readPlain(fields: Fields, field: number, { decimal }: NumberStyle, from: number, kept: number): number {
    const mark = decimal === 'comma' ? 0x2c : 0x2e;
    // With no mark known, three decimal places could be thousands.
    const doubtfulScale = decimal === 'unknown' ? 3 : -1;
    const { bytes, starts, ends, width, size } = fields;
    const { limbs, scales } = this;
    for (let row = from | 0, at = (from * width + field) | 0; row < size; row = (row + 1) | 0, at = (at + width) | 0) {
      const end = ends[at];
      let next = starts[at];
      if (next === end) return row;
      // -1 or 0, with no branch, as signs are too random to be predicted.
      const negative = ((bytes[next] ^ MINUS) - 1) >> 31;
      const start = (next - negative) | 0;
      let point = end;
      let whole = 0;
      for (next = start; next < end; next = (next + 1) | 0) {
        const digit = bytes[next] - ZERO;
        if (digit >>> 0 > 9) {
          if (digit !== mark - ZERO) return row;
          point = next;
          next = (next + 1) | 0;
          break;
        }
        whole = whole * 10 + digit;
      }
      const scale = (end - next) | 0;
      if (point === start || ((point - start) | 0) > SAFE_DIGITS || scale > 2 * LIMB_PLACES || scale === doubtfulScale)
        return row;
      let first = 0;
      let second = 0;
      for (let place = 0; place < scale; place = (place + 1) | 0) {
        const digit = bytes[(next + place) | 0] - ZERO;
        if (digit >>> 0 > 9) return row;
        if (place < LIMB_PLACES) first += digit * POWERS_OF_TEN[LIMB_PLACES - 1 - place];
        else second += digit * POWERS_OF_TEN[2 * LIMB_PLACES - 1 - place];
      }
      const sign = negative | 1;
      const limb = Math.imul(kept + row, LIMBS);
      scales[(kept + row) | 0] = scale;
      limbs[limb] = whole * sign;
      limbs[(limb + 1) | 0] = first * sign;
      limbs[(limb + 2) | 0] = second * sign;
    }
    return size;
  }

  private readOther(bytes: Buffer, start: number, end: number, style: NumberStyle): void {
    const { limbs, size: row } = this;
    const form = start === end ? null : this.forms.read(bytes, start, end, style);
    if (!form || form.wholeDigits > SAFE_DIGITS || form.scale > 2 * LIMB_PLACES) {
      this.scales[row] = NO_LIMBS;
      this.others[row] = form && readNumber(bytes.toString('utf8', start, end), style, this.name);
      return;
    }
    const { sign, wholeDigits, scale } = form;
    this.scales[row] = Math.max(0, scale);
    limbs[row * LIMBS] = sign * this.forms.digitsBetween(0, wholeDigits);
    limbs[row * LIMBS + 1] = sign * this.forms.digitsBetween(wholeDigits, wholeDigits + LIMB_PLACES);
    limbs[row * LIMBS + 2] = sign * this.forms.digitsBetween(wholeDigits + LIMB_PLACES, wholeDigits + 2 * LIMB_PLACES);
  }
}
