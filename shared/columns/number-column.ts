import type { MarkEvidence } from '../model/column-findings.ts';
import type { Decimal } from '../model/data.ts';
import type { NumberStyle } from '../model/input-options.ts';
import { bigPowerOfTen, decimalValue, POWERS_OF_TEN, SAFE_DIGITS, type Scaled } from './decimal.ts';
import { NumberForms } from './number-forms.ts';
import { readNumber } from './number-parse.ts';
import { BATCH_ROWS, type TextColumn } from './text-column.ts';

/**
 * A number is held as three integers, its *limbs*: the whole part, the first 12 decimal places, and the next 12. Each has
 * the number's sign, so -1.5 is -1, -500000000000 and 0.
 */
export const LIMB_PLACES = 12;
export const LIMBS = 3;
/** The decimal places of this many numbers still add up to safe integers. */
export const MOST_LIMB_TERMS = Math.floor(Number.MAX_SAFE_INTEGER / 10 ** LIMB_PLACES);
/** Stands in place of the scale of a row whose value is missing, or whose number is too long for limbs. */
export const NO_LIMBS = -1;

/** No two decimals with fewer units than this share a double. */
const MOST_UNITS = 10 ** SAFE_DIGITS;
const MINUS = 0x2d;
const ZERO = 0x30;

/** Converts the limbs from `at` on, or sums of limbs, to units of 10 ** -`scale`. None may have more decimal places than that. */
export function unitsOf(limbs: Float64Array, at: number, scale: number): Scaled['units'] {
  if (scale <= LIMB_PLACES) {
    const whole = limbs[at] * POWERS_OF_TEN[scale];
    const units = whole + limbs[at + 1] / POWERS_OF_TEN[LIMB_PLACES - scale] + 0;
    if (Number.isSafeInteger(whole) && Number.isSafeInteger(units)) return units;
  }
  const [whole, first, second] = [BigInt(limbs[at]), BigInt(limbs[at + 1]), BigInt(limbs[at + 2])];
  const limbUnit = bigPowerOfTen(LIMB_PLACES);
  return ((whole * limbUnit + first) * limbUnit + second) / bigPowerOfTen(2 * LIMB_PLACES - scale);
}

/** Numbers that a file holds in binary. Each value, times `factor`, counts units of 10 ** -`scale`, for a scale up to `LIMB_PLACES`. */
export interface BinaryNumbers {
  values: Int32Array | Float64Array;
  factor: number;
  scale: number;
  /** For each row, its place in `values`, or -1 if it has no value. Left out if that is the row's own number. */
  places?: Int32Array;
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
  /** For the rows with `NO_LIMBS`: `null` if the value is missing, and else a number that is too long for them. */
  readonly others: (Scaled | null)[] = new Array(BATCH_ROWS).fill(null);
  /** How many rows have been parsed. After a `BadRecord`, that is the number of the bad row. */
  size = 0;
  /** The first number of each kind that was met in a file whose top shows no decimal mark. */
  readonly evidence: Partial<Record<MarkEvidence, string>> = {};
  /** The row of each entry of `evidence`, until whoever takes the batch has noted its place and removed it here. */
  readonly evidenceRows = new Map<MarkEvidence, number>();
  /** Further spellings of a missing value, which may be numbers such as -999. */
  missing: readonly Buffer[] = [];
  private mayHaveMissing = false;
  private readonly forms: NumberForms;

  constructor(protected readonly name: string) {
    this.forms = new NumberForms(name);
  }

  /** The double nearest to the cell's number, or `null` if its value is missing. */
  get(row: number): number | null {
    if (this.scales[row] === 0) return this.limbs[row * LIMBS] + 0;
    const exact = this.exact(row);
    return exact === null ? null : Number(exact);
  }

  /** Like `get`, but a number that a double cannot hold is a `Decimal`. */
  exact(row: number): number | Decimal | null {
    const scale = this.scales[row];
    if (scale !== NO_LIMBS) return decimalValue(unitsOf(this.limbs, row * LIMBS, scale), scale);
    const other = this.others[row];
    return other && decimalValue(other.units, other.scale);
  }

  /** The cell as a record has it. `numbers` is the method by which it gets a number. */
  value(row: number, numbers: 'get' | 'exact'): unknown {
    return this[numbers](row);
  }

  /** Whether `copyRows` can take the cells of that column as they were parsed. */
  canCopy(from: NumberColumn): boolean {
    return from.constructor === NumberColumn;
  }

  copyRows({ limbs, scales, others }: NumberColumn, rows: readonly number[]): void {
    for (let row = 0; row < rows.length; row++) {
      const from = rows[row];
      this.scales[row] = scales[from];
      if (scales[from] === NO_LIMBS) this.others[row] = others[from];
      for (let limb = 0; limb < LIMBS; limb++) this.limbs[row * LIMBS + limb] = limbs[from * LIMBS + limb];
    }
  }

  /** Parses the rows from `from` up to `to`. Throws `BadRecord` at the first that is not a number. */
  parse(text: TextColumn, style: NumberStyle, from: number, to: number): void {
    for (let row = from; ; row++) {
      if (this.missing.length === 0) row = this.parsePlain(text, style, row, to);
      this.size = row;
      if (row === to) return;
      this.parseOther(text.bytes, text.starts[row], text.ends[row], style);
    }
  }

  /**
   * Takes `count` rows from `from` on, in place of parsing their text. Returns false if they must be parsed after all,
   * as when one is not a whole number of units.
   */
  takeBinary({ values, factor, scale, places }: BinaryNumbers, from: number, count: number): boolean {
    if (this.missing.length > 0) return false;
    const { limbs, scales } = this;
    const [unitsInOne, limbsInUnit] = [POWERS_OF_TEN[scale], POWERS_OF_TEN[LIMB_PLACES - scale]];
    for (let row = 0; row < count; row++) {
      const place = places ? places[from + row] : from + row;
      if (place < 0) {
        scales[row] = NO_LIMBS;
        this.others[row] = null;
        this.mayHaveMissing = true;
        continue;
      }
      const value = values[place];
      const units = factor === 1 ? value : Math.floor(value * factor + 0.5);
      if (!(Math.abs(units) < MOST_UNITS) || (factor !== 1 && units / factor !== value)) return false;
      const whole = Math.trunc(units / unitsInOne);
      const fraction = units - whole * unitsInOne;
      scales[row] = fraction === 0 ? 0 : scale;
      limbs[row * LIMBS] = whole;
      limbs[row * LIMBS + 1] = fraction * limbsInUnit;
      limbs[row * LIMBS + 2] = 0;
    }
    this.size = count;
    return true;
  }

  /** Counts the missing values among the first rows. It must be called once for each batch that is parsed. */
  countMissing(rows: number): number {
    let count = 0;
    for (let row = 0; this.mayHaveMissing && row < rows; row++) {
      if (this.scales[row] === NO_LIMBS && this.value(row, 'get') === null) count++;
    }
    this.mayHaveMissing = false;
    return count;
  }

  /**
   * Parses the common form, like -12.50, and returns the first row that has another. Any call would slow this loop.
   * Without it, `group` takes a third longer on a narrow table of whole numbers.
   */
  protected parsePlain(
    { bytes, starts, ends }: TextColumn,
    { decimal }: NumberStyle,
    from: number,
    to: number,
  ): number {
    const mark = decimal === 'comma' ? 0x2c : 0x2e;
    // With no mark known, three decimal places could be thousands, which `parseOther` refuses or takes note of.
    const doubtsThousands = decimal === 'unknown' || (decimal === 'plain' && !this.evidence.assumedPoint);
    const doubtfulScale = doubtsThousands ? 3 : -1;
    // The first number with a point in such a column is evidence too.
    const longestScale =
      decimal === 'plain' && !this.evidence.point && !this.evidence.assumedPoint ? 0 : 2 * LIMB_PLACES;
    const { limbs, scales } = this;
    for (let row = from | 0; row < to; row = (row + 1) | 0) {
      const end = ends[row];
      let next = starts[row];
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
      if (point === start || ((point - start) | 0) > SAFE_DIGITS || scale > longestScale || scale === doubtfulScale)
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
      const limb = Math.imul(row, LIMBS);
      scales[row] = scale;
      limbs[limb] = whole * sign;
      limbs[(limb + 1) | 0] = first * sign;
      limbs[(limb + 2) | 0] = second * sign;
    }
    return to;
  }

  protected parseOther(bytes: Buffer, start: number, end: number, style: NumberStyle): void {
    const { limbs, size: row } = this;
    const isMissing = start === end || this.missing.some((each) => each.compare(bytes, start, end) === 0);
    const form = isMissing ? null : this.forms.read(bytes, start, end, style);
    if (!form) this.mayHaveMissing = true;
    else if (form.evidence && !this.evidence[form.evidence]) {
      this.evidence[form.evidence] = bytes.toString('utf8', start, end);
      this.evidenceRows.set(form.evidence, row);
    }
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
