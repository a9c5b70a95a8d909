import type { MarkEvidence } from '../model/column-findings.ts';
import { BadRecord } from '../model/failure.ts';
import type { NumberStyle } from '../model/input-options.ts';
import { SAFE_DIGITS, type Scaled } from './decimal.ts';

type Mark = 'point' | 'comma';

/** A number with each decimal mark: its whole part, perhaps in thousands or lakhs, its fraction and its exponent. */
const DIGITS: Record<Mark, RegExp> = {
  point: /^(\d*|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/i,
  comma: /^(\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,(\d*))?(?:e([-+]?\d{1,3}))?$/i,
};
export const LONGEST_NUMBER = 400;

/** How programs and people write that a value is missing, and the errors that a spreadsheet shows in place of one. */
const MISSING =
  /^(|n[/.]?a\.?|<na>|nan|null|\(null\)|none|nil|missing|\\n|[-–—]{1,3}|\.{1,3}|…|\?|#(n\/a|nv|div\/0!|(value|ref|num|null|spill|calc|error|wert|valeur)!|name\?))$/i;
/** A sign such as € or R$, a short form such as kr, or what may be a code such as USD. */
const CURRENCY = /[A-Z]{0,2}\p{Sc}|(?<![a-zA-Z])(?:[A-Z]{3}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?)(?![a-zA-Z])/u;

let currencyCodes: Set<string> | undefined;

function currencyIn(written: string): string | undefined {
  const found = CURRENCY.exec(written)?.[0];
  if (!found || !/^[A-Z]{3}$/.test(found)) return found;
  currencyCodes ??= new Set(Intl.supportedValuesOf('currency'));
  return currencyCodes.has(found) ? found : undefined;
}

/** Whether a cell in a column of numbers is empty, or has one of the usual spellings of a missing value. */
export const isMissing = (written: string): boolean => MISSING.test(written.trim());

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
  if (written.length > LONGEST_NUMBER || !/[-–\d]/.test(written)) return undefined;
  const currency = currencyIn(written);
  // The accounting format shows zero as a dash beside the currency.
  const signed = currency
    ? written
        .replace(currency, ' ')
        .trim()
        .replace(/^[-–]$/, '0')
    : written.trim();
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
  const currency = values.map((value) => CURRENCY.test(value) && read(value)?.currency).find(Boolean) || undefined;
  for (const value of values) {
    const reading = /[.,]/.test(value) && read(value);
    if (reading && !(reading.point && reading.comma)) return { decimal: reading.point ? 'point' : 'comma', currency };
  }
  return { currency };
}

/** Reads a number as people and spreadsheets write it. One that is not a number, or could be two, is a `BadRecord`. */
export function readNumber(written: string, style: NumberStyle, column: string): Scaled {
  const { negative, digits, scale } = readDigits(written, style, column);
  const allDigits = digits + '0'.repeat(Math.max(0, -scale));
  const signed = negative ? `-${allDigits}` : allDigits;
  const units = allDigits.length <= SAFE_DIGITS ? Number(signed) + 0 : BigInt(signed);
  return { units, scale: Math.max(0, scale) };
}

/** A number's digits as they were written, and so a scale that may be negative. */
export interface Digits {
  negative: boolean;
  digits: string;
  scale: number;
  /** Set in a column that has shown no decimal mark, for a number that has one. */
  evidence?: MarkEvidence;
}

/** The first half of `readNumber`, which throws as that does. */
export function readDigits(written: string, style: NumberStyle, column: string): Digits {
  const refuse = (cause: string): BadRecord =>
    new BadRecord(`"${written.slice(0, 60)}" in the column "${column}" ${cause}.`);
  const reading = read(written);
  if (!reading)
    throw refuse('is not a number. Mend it or, if it stands for no value, name it in the parameter missing');
  if (reading.currency && reading.currency !== style.currency) {
    throw refuse(
      'has a currency that the first rows of the column do not have. Give each currency a column of its own',
    );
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
  const evidence = reading.unmarked ? undefined : !point ? 'comma' : comma ? 'assumedPoint' : 'point';
  const { negative } = reading;
  return {
    negative,
    digits: whole.replace(/\D/g, '') + fraction,
    scale,
    evidence: decimal === 'plain' ? evidence : undefined,
  };
}
