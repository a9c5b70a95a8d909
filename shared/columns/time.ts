// Dates and times as people write them. `calendar.ts` has time zones and calendar periods.
import type { DateOrder } from '../model/input-options.ts';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** A date as it was written, before any time zone is applied. */
export interface WrittenTime {
  /** What the calendar and the clock showed, as the milliseconds since 1970 at which they show that in UTC. */
  local: number;
  /** How many milliseconds that was ahead of UTC, if the text says. */
  offset?: number;
  hasClock: boolean;
  /** Set if the text is in figures that can be read in only this order, as 13/04/2025 can. */
  shownOrder?: DateOrder;
}

/** Stands for a date such as 03/04/2025, which is one day in Britain and another in the United States. */
export const IN_DOUBT = Symbol('day and month in doubt');

const LONGEST_DATE = 80;
const ISO_TIME = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d(?::?\d\d)?)?)?$/i;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z?))?$/;
const CLOCK =
  /(?:^|[t\s:,_])(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?=\s*[ap]\.?m\b))\s*(?:([ap])\.?m\b\.?)?\s*(?:(z|utc|gmt|[ecmp]dt|[emp]st|ces?t)\b)?\s*(?:([-+])(\d\d?):?(\d\d)?(?:\s*(?:utc|\([^)]*\)))?)?/;
const FIGURES = /^(\d{1,4})\s?([-/.年년])\s?(\d\d?)(?:\s?[-/.月월]\s?(\d{1,4})[.日일]?|月)?$/;
const FILLER = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?$|^(?:st|nd|rd|th|er|at|of|de|г)$/;
/** In hours. CST, IST and BST are left out, since each names several zones. */
const ZONES: Record<string, number> = {
  est: -5,
  edt: -4,
  cdt: -5,
  mst: -7,
  mdt: -6,
  pst: -8,
  pdt: -7,
  cet: 1,
  cest: 2,
};
const LANGUAGES = ['de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da', 'nb', 'pl', 'ru', 'tr'];
const MONTHS = 'january february march april may june july august september october november december'.split(' ');

export const isIsoTime = (text: string): boolean => ISO_TIME.test(text);

/** Gives milliseconds since 1970, or NaN. Text with no zone is UTC, so that a worker's own zone cannot matter. */
export function parseIsoTime(text: string): number {
  const time = isIsoTime(text.trim()) ? parseTime(text) : undefined;
  return typeof time === 'object' ? time.local - (time.offset ?? 0) : Number.NaN;
}

/**
 * Reads a date in figures or with the name of a month, and any time of day and zone after it. A month with no day stands
 * for its first. Gives nothing if the text is no date, or one that does not exist.
 */
export function parseTime(written: string, order?: DateOrder): WrittenTime | typeof IN_DOUBT | undefined {
  if (written.length > LONGEST_DATE) return undefined;
  const text = written.toLowerCase();
  const clock = CLOCK.exec(text);
  const date = (clock ? `${text.slice(0, clock.index)} ${text.slice(clock.index + clock[0].length)}` : text).trim();
  const figures = FIGURES.exec(date.replace(/,$/, ''));
  const day = figures ? dayInFigures(figures, order) : { local: dayInWords(date) };
  if (day === IN_DOUBT) return day;
  const local = day.local + (clock ? timeOfDay(clock) : 0);
  if (Number.isNaN(local)) return undefined;
  return { local, offset: clock ? offsetOf(clock) : undefined, hasClock: clock !== null, shownOrder: day.shownOrder };
}

/** Reads the spellings that could also be plain numbers: 20250304, and seconds or milliseconds since 1970. */
export function parseTimeInDigits(text: string): WrittenTime | undefined {
  if (/^\d{9,10}(\.\d+)?$/.test(text)) return { local: Number(`${text}e3`), offset: 0, hasClock: true };
  if (/^\d{13}$/.test(text)) return { local: Number(text), offset: 0, hasClock: true };
  const [, year, month, day, hour, minute, second, zone] = COMPACT.exec(text) ?? [];
  const time = year && parseTime(`${year}-${month}-${day}${hour ? ` ${hour}:${minute}:${second}${zone}` : ''}`);
  return typeof time === 'object' ? time : undefined;
}

/** The order of day and month that the first date which leaves no doubt shows. */
export function dateOrderShown(values: Iterable<string>): DateOrder | undefined {
  for (const value of values) {
    const time = parseTime(value);
    if (typeof time === 'object' && time.shownOrder) return time.shownOrder;
  }
  return undefined;
}

/** Gives the start of a day as `WrittenTime.local` does, or NaN if there is no such day. Months count from 1. */
export function startOfDay(year: number, month: number, day: number): number {
  if (!(year >= 0 && month >= 1 && month <= 12 && day >= 1)) return Number.NaN;
  const months = year * 12 + month - 1;
  const start = startOfMonth(months) + (day - 1) * DAY_MS;
  return day <= 28 || start < startOfMonth(months + 1) ? start : Number.NaN;
}

/** Months lately asked for, and their starts. `Date.UTC` takes longer than all the rest of reading a date. */
const knownMonths = new Int32Array(1024).fill(-1);
const monthStarts = new Float64Array(knownMonths.length);

/** Takes the number of months since the start of the year 0. */
function startOfMonth(months: number): number {
  const slot = months & (knownMonths.length - 1);
  if (knownMonths[slot] !== months) {
    knownMonths[slot] = months;
    // `Date.UTC` would put the first hundred years in the 1900s.
    monthStarts[slot] = new Date(0).setUTCFullYear(0, months);
  }
  return monthStarts[slot];
}

/** A year of two digits is from 1969 to 2068, as in POSIX. */
function yearOf(digits: string): number {
  if (digits.length === 2) return Number(digits) + (digits < '69' ? 2000 : 1900);
  return digits.length === 4 ? Number(digits) : Number.NaN;
}

function dayInFigures(
  [, first, separator, second, third]: RegExpExecArray,
  order: DateOrder | undefined,
): Pick<WrittenTime, 'local' | 'shownOrder'> | typeof IN_DOUBT {
  if (first.length === 4) {
    const isNumber = third === undefined && separator === '.';
    return { local: isNumber ? Number.NaN : startOfDay(Number(first), Number(second), Number(third ?? 1)) };
  }
  if (third === undefined) return { local: Number.NaN };
  const days: Record<DateOrder, number> = {
    dmy: startOfDay(yearOf(third), Number(second), Number(first)),
    mdy: startOfDay(yearOf(third), Number(first), Number(second)),
    // A short year comes first only where that is asked for, or with the dashes of ISO 8601.
    ymd: order || separator === '-' ? startOfDay(yearOf(first), Number(second), Number(third)) : Number.NaN,
  };
  if (order) return { local: days[order] };
  const [one, ...others] = (Object.keys(days) as DateOrder[]).filter((each) => !Number.isNaN(days[each]));
  if (others.some((other) => days[other] !== days[one])) return IN_DOUBT;
  return { local: one ? days[one] : Number.NaN, shownOrder: others.length === 0 ? one : undefined };
}

function dayInWords(text: string): number {
  if (/[^\p{L}\d\s,./-]/u.test(text)) return Number.NaN;
  const words = (text.match(/\p{L}+/gu) ?? []).filter((word) => !FILLER.test(word));
  const numbers = text.match(/\d+/g) ?? [];
  if (words.length !== 1 || numbers.length === 0 || numbers.length > 2) return Number.NaN;
  const [first, second] = numbers as string[];
  if (first.length === 4) return startOfDay(Number(first), monthOf(words[0]), Number(second ?? 1));
  return second ? startOfDay(yearOf(second), monthOf(words[0]), Number(first)) : Number.NaN;
}

let foreignMonths: Map<string, number> | undefined;

/** Gives 0 for a word that is no month. Loading the names in other languages takes some milliseconds, so it is put off. */
function monthOf(word: string): number {
  const english = word.length >= 3 ? MONTHS.findIndex((name) => name.startsWith(word)) : -1;
  if (english >= 0) return english + 1;
  foreignMonths ??= new Map(
    LANGUAGES.flatMap((language) =>
      (['long', 'short'] as const).flatMap((month) => {
        const format = new Intl.DateTimeFormat(language, { month, day: 'numeric', timeZone: 'UTC' });
        return MONTHS.map((_, index): [string, number] => {
          const name = format.formatToParts(Date.UTC(2000, index)).find(({ type }) => type === 'month')?.value ?? '';
          return [name.toLowerCase().replace('.', ''), index + 1];
        });
      }),
    ),
  );
  return foreignMonths.get(word) ?? 0;
}

function timeOfDay([, hours, minutes = '0', seconds = '0', fraction = '0', half]: RegExpExecArray): number {
  const hour = half ? (Number(hours) % 12) + (half === 'p' ? 12 : 0) : Number(hours);
  const time = hour * HOUR_MS + Number(minutes) * MINUTE_MS + Number(`${seconds}.${fraction}e3`);
  const exists = Number(minutes) < 60 && Number(seconds) < 60 && time <= DAY_MS && !(half && Number(hours) > 12);
  return exists ? time : Number.NaN;
}

function offsetOf(clock: RegExpExecArray): number | undefined {
  const [zone, sign, hours, minutes = '0'] = clock.slice(6);
  if (sign) return Number(`${sign}1`) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS);
  return zone ? (ZONES[zone] ?? 0) * HOUR_MS : undefined;
}
