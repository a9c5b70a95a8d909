// A workbook stores dates and times as numbers, and only a cell's number format tells them apart.
import { SAFE_DIGITS } from '../../columns/decimal.ts';
import { DAY_MS, FIRST_OF_MARCH_1900, LAST_DAY, UNIX_EPOCH_DAY } from './cells.ts';

/** Gives the text of a cell from its stored number. */
export type NumberFormat = (stored: string) => string;

/** The days between the two dates from which a workbook may count. */
const DAYS_TO_1904 = 1462;

/** A code that stands for each of the built-in formats that are dates or times. See ECMA-376, part 1, 18.8.30. */
const BUILT_IN: [first: number, last: number, code: string][] = [
  [14, 17, 'ymd'],
  [18, 21, 'hms'],
  [22, 22, 'ymd hm'],
  [27, 31, 'ymd'],
  [32, 35, 'hms'],
  [36, 36, 'ymd'],
  [45, 47, 'hms'],
  [50, 58, 'ymd'],
];

export const builtInCode = (id: number): string =>
  BUILT_IN.find(([first, last]) => id >= first && id <= last)?.[2] ?? 'General';

/** `decimalMark` is the one that the job reads numbers with. */
export function numberFormat(code: string, countsFrom1904: boolean, decimalMark: string): NumberFormat {
  const plain: NumberFormat = (stored) => shown(stored).replace('.', decimalMark);
  // A format such as 00000 keeps the zeros of a postcode.
  if (/^0{2,20}$/.test(code))
    return (stored) => (/^\d+$/.test(stored) ? stored.padStart(code.length, '0') : plain(stored));
  const symbols = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general/gi, '');
  const hasClock = /[hs]/i.test(symbols);
  const hasDate = /[yd]/i.test(symbols) || (/m/i.test(symbols) && !hasClock);
  if (!hasDate && !hasClock) return plain;
  return (stored) => {
    const days = Number(stored);
    if (!(days >= 0 && days <= LAST_DAY - DAYS_TO_1904 * Number(countsFrom1904) + 1)) return plain(stored);
    if (!hasDate) return clockText(Math.round(days * DAY_MS));
    const shift = countsFrom1904 ? DAYS_TO_1904 : Number(days < FIRST_OF_MARCH_1900 - 1);
    const time = Math.round((days + shift - UNIX_EPOCH_DAY) * DAY_MS);
    const text = new Date(time).toISOString().replace(/(\.000)?Z$/, '');
    return hasClock || time % DAY_MS !== 0 ? text : text.slice(0, text.indexOf('T'));
  };
}

/** A spreadsheet shows 15 digits, so the 0.30000000000000004 that it stores is 0.3 to its user. */
const shown = (stored: string): string =>
  /^-?\d+$/.test(stored) || (stored.length <= SAFE_DIGITS && !/e|\.0$/i.test(stored))
    ? stored
    : String(Number(Number(stored).toPrecision(SAFE_DIGITS)));

/** The hours of a duration go on past 24. */
function clockText(milliseconds: number): string {
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0');
  return (
    hours +
    new Date(milliseconds % DAY_MS)
      .toISOString()
      .slice(13)
      .replace(/(\.000)?Z$/, '')
  );
}
