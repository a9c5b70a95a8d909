import { BadRecord } from '../model/failure.ts';
import type { NumberStyle } from '../model/input-options.ts';

/** The number `units` / 10 ** `scale`, where `units` is a safe integer or a bigint. */
export interface Exact {
  units: number | bigint;
  scale: number;
}

type Mark = 'point' | 'comma';

/** A number with each decimal mark: its whole part, perhaps in thousands or lakhs, its fraction and its exponent. */
const DIGITS: Record<Mark, RegExp> = {
  point: /^(\d*|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/i,
  comma: /^(\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,(\d*))?(?:e([-+]?\d{1,3}))?$/i,
};
export const LONGEST_NUMBER = 400;
/** A double holds any integer of this many digits. */
export const SAFE_DIGITS = 15;
/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

const bigPowersOfTen: bigint[] = [];

export function bigPowerOfTen(exponent: number): bigint {
  bigPowersOfTen[exponent] ??= 10n ** BigInt(exponent);
  return bigPowersOfTen[exponent];
}

interface Reading {
  negative: boolean;
  currency?: string;
  /** The digits as read with each mark, where that mark makes sense of them. */
  point: RegExpExecArray | null;
  comma: RegExpExecArray | null;
  /** Has neither mark, so both readings agree. */
  unmarked: boolean;
}

function read(written: string): Reading | undefined {
  if (written.length > LONGEST_NUMBER || !/\d/.test(written)) return undefined;
  const currency = /\p{Sc}/u.exec(written)?.[0];
  const signed = (currency ? written.replace(currency, ' ') : written).trim();
  const minus = /^[-−](.*)$|^\((.*)\)$|^(.*)-$/.exec(signed);
  const digits = (minus ? (minus[1] ?? minus[2] ?? minus[3]) : signed.replace(/^\+/, '')).trim();
  if (!/^[.,]?\d/.test(digits)) return undefined;
  const point = DIGITS.point.exec(digits);
  const comma = DIGITS.comma.exec(digits);
  if (!point && !comma) return undefined;
  return { negative: minus !== null, currency, point, comma, unmarked: !/[.,]/.test(digits) };
}

export const isNumber = (written: string): boolean => read(written) !== undefined;

/** What a column's first values show of its style: the first decimal mark that is beyond doubt, and its currency. */
export function styleShown(values: readonly string[]): { decimal?: Mark; currency?: string } {
  const currency = values.map((value) => /\p{Sc}/u.test(value) && read(value)?.currency).find(Boolean) || undefined;
  for (const value of values) {
    const reading = /[.,]/.test(value) && read(value);
    if (reading && !(reading.point && reading.comma)) return { decimal: reading.point ? 'point' : 'comma', currency };
  }
  return { currency };
}

/** Reads a number as people and spreadsheets write it. One that is not a number, or could be two, is a `BadRecord`. */
export function readNumber(written: string, style: NumberStyle, column: string): Exact {
  const { negative, digits, scale } = readDigits(written, style, column);
  const allDigits = digits + '0'.repeat(Math.max(0, -scale));
  const signed = negative ? `-${allDigits}` : allDigits;
  const units = allDigits.length <= SAFE_DIGITS ? Number(signed) + 0 : BigInt(signed);
  return { units, scale: Math.max(0, scale) };
}

/** The same, but it gives the digits as written, and so a scale that may be negative. */
export function readDigits(
  written: string,
  style: NumberStyle,
  column: string,
): { negative: boolean; digits: string; scale: number } {
  const refuse = (cause: string): BadRecord =>
    new BadRecord(`"${written.slice(0, 60)}" in the column "${column}" ${cause}.`);
  const reading = read(written);
  if (!reading) throw refuse('is not a number');
  if (reading.currency && reading.currency !== style.currency) {
    throw refuse('has a currency sign that the first rows of the column do not have');
  }
  const { decimal } = style;
  const { point, comma } = reading;
  let digits = point ?? comma;
  if (decimal === 'point' || decimal === 'comma') digits = reading[decimal];
  else if (point && comma && !reading.unmarked && (decimal === 'unknown' || written.includes(','))) {
    throw refuse('could have a decimal mark or a thousands separator. Set the parameter decimal to point or comma');
  }
  if (!digits) {
    throw refuse(`does not fit the column's decimal ${decimal}. If that is the wrong mark, set the parameter decimal`);
  }
  const [, whole, fraction = '', exponent = '0'] = digits;
  const scale = fraction.length - Number(exponent);
  return { negative: reading.negative, digits: whole.replace(/\D/g, '') + fraction, scale };
}
