// Time zones and calendar periods. An *instant* is milliseconds since 1970. A *local time* is what a zone's clocks show
// at an instant, given as the instant at which they show that in UTC.
import type { DateOrder } from '../model/input-options.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, parseTime, startOfDay, type WrittenTime } from './time.ts';

const MOST_CACHED_OFFSETS = 1 << 16;

export class TimeZone {
  /** There is none for UTC, since making the first takes some milliseconds. */
  private readonly format: Intl.DateTimeFormat | undefined;
  private readonly offsets = new Map<number, number>();

  /** Throws a `RangeError` unless the name is one of the IANA database, such as Europe/Oslo. */
  constructor(name = 'UTC') {
    if (name !== 'UTC') this.format = new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
  }

  localTime(instant: number): number {
    return this.format ? instant + this.offsetAt(instant) : instant;
  }

  /** A time with no offset is local. Where clocks change, one that is skipped or comes twice has the earlier offset. */
  instantOf({ local, offset }: Pick<WrittenTime, 'local' | 'offset'>): number {
    if (offset !== undefined || !this.format) return local - (offset ?? 0);
    const [before, after] = [this.offsetAt(local - DAY_MS), this.offsetAt(local + DAY_MS)];
    const isAfter =
      before !== after && this.offsetAt(local - before) !== before && this.offsetAt(local - after) === after;
    return local - (isAfter ? after : before);
  }

  /** Asking `Intl` takes microseconds, so it is asked about the ends of a day or a minute, between which clocks seldom change. */
  private offsetAt(instant: number): number {
    for (const span of [DAY_MS, MINUTE_MS]) {
      const start = Math.floor(instant / span) * span;
      const offset = this.lookUp(start);
      if (offset === this.lookUp(start + span)) return offset;
    }
    return this.lookUp(Math.floor(instant));
  }

  private lookUp(instant: number): number {
    let offset = this.offsets.get(instant);
    if (offset === undefined) {
      const [, sign, hours = 0, minutes = 0, seconds = 0] =
        /GMT([-+−])(\d+):(\d+)(?::(\d+))?/.exec(this.format?.format(instant) ?? '') ?? [];
      offset =
        (sign === '+' ? 1 : -1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS + Number(seconds) * 1000);
      if (this.offsets.size === MOST_CACHED_OFFSETS) this.offsets.clear();
      this.offsets.set(instant, offset);
    }
    return offset;
  }
}

const isoText = (local: number): string => new Date(local).toISOString();

const daysSinceMonday = (local: number): number => (new Date(local).getUTCDay() + 6) % 7;

/** A week starts on Monday, and belongs to the year that has its Thursday, as in ISO 8601. */
function weekName(local: number): string {
  const thursday = local + (3 - daysSinceMonday(local)) * DAY_MS;
  const year = isoText(thursday).slice(0, 4);
  const week = Math.floor((thursday - startOfDay(Number(year), 1, 1)) / (7 * DAY_MS)) + 1;
  return `${year}-W${String(week).padStart(2, '0')}`;
}

export interface Period {
  /** Each period is a whole number of steps of this length, in local time. */
  stepMs: number;
  /** Names the period that holds a local time. The names sort as text in the order of time. */
  name(local: number): string;
}

export const PERIODS: Readonly<Record<string, Period>> = {
  year: { stepMs: DAY_MS, name: (local) => isoText(local).slice(0, 4) },
  quarter: {
    stepMs: DAY_MS,
    name: (local) => `${isoText(local).slice(0, 4)}-Q${Math.floor(new Date(local).getUTCMonth() / 3) + 1}`,
  },
  month: { stepMs: DAY_MS, name: (local) => isoText(local).slice(0, 7) },
  week: { stepMs: DAY_MS, name: weekName },
  day: { stepMs: DAY_MS, name: (local) => isoText(local).slice(0, 10) },
  hour: { stepMs: HOUR_MS, name: (local) => `${isoText(local).slice(0, 13)}:00` },
  minute: { stepMs: MINUTE_MS, name: (local) => isoText(local).slice(0, 16) },
};

/** A stretch of local time. Its length is that of the longest such period: every month has 31 days. */
export interface TimeSpan {
  start: number;
  lengthMs: number;
}

/** Undoes the naming of a period, and reads any other date or time too. Gives nothing if the text is neither. */
export function parsePeriod(text: string, order?: DateOrder): TimeSpan | undefined {
  const [, year, mark, part] = /^(\d{4})(?:-([QW]?)(\d\d?))?$/.exec(text) ?? [];
  if (year === undefined) {
    const time = parseTime(text, order);
    if (typeof time !== 'object') return undefined;
    const lengthMs = !time.hasClock ? DAY_MS : time.local % HOUR_MS === 0 ? HOUR_MS : MINUTE_MS;
    return { start: time.local - (time.offset ?? 0), lengthMs };
  }
  if (mark === 'W') {
    const inFirstWeek = startOfDay(Number(year), 1, 4);
    return {
      start: inFirstWeek + (7 * (Number(part) - 1) - daysSinceMonday(inFirstWeek)) * DAY_MS,
      lengthMs: 7 * DAY_MS,
    };
  }
  const [month, days] = part === undefined ? [1, 366] : mark === 'Q' ? [3 * Number(part) - 2, 92] : [Number(part), 31];
  const start = startOfDay(Number(year), month, 1);
  return Number.isNaN(start) ? undefined : { start, lengthMs: days * DAY_MS };
}

/** Spells a time in ISO 8601, with a clock and a zone only if it was written with them. */
export function formatTime({ local, offset, hasClock }: WrittenTime): string {
  if (!hasClock) return isoText(local).slice(0, 10);
  const clock = isoText(local).replace(/(\.000)?Z$/, '');
  if (offset === undefined) return clock;
  return offset === 0 ? `${clock}Z` : `${clock}${offset < 0 ? '-' : '+'}${isoText(Math.abs(offset)).slice(11, 16)}`;
}
