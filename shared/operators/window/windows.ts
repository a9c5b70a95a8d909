// The windows of event time that a step groups its records by.
import { formatTime, TimeZone } from '../../columns/calendar.ts';
import { DAY_MS, HOUR_MS, startOfDay } from '../../columns/time.ts';
import type { Descriptor, ParamValues } from '../../model/descriptor.ts';
import { parseDuration } from '../../platform/units.ts';

/** The parameters of a step that has windows. The durations are in milliseconds. */
export interface WindowParams {
  window?: string;
  slide?: string;
  session?: number;
  lateness?: number;
  retention?: number;
  'time-zone'?: string;
}

/** A length of time. Only one of its parts is set. */
interface Length {
  ms: number;
  months: number;
}

const WEEK_MS = 7 * DAY_MS;
const FIRST_MONDAY = 4 * DAY_MS;
const UNITS: Record<string, Length> = {
  minute: { ms: HOUR_MS / 60, months: 0 },
  hour: { ms: HOUR_MS, months: 0 },
  day: { ms: DAY_MS, months: 0 },
  week: { ms: WEEK_MS, months: 0 },
  month: { ms: 0, months: 1 },
  quarter: { ms: 0, months: 3 },
  year: { ms: 0, months: 12 },
};
/** Each record is stored once for each window that holds it. */
const MOST_OVERLAPS = 1440;
/** Any instant since the world's zones came to differ by whole quarters of an hour. */
const RECENT = Date.UTC(2020, 0, 1);

function parseLength(name: string, text: string): Length {
  const [, count = '1', unit = ''] = /^(\d+)? ?([a-z]+?)s?$/.exec(text.trim().toLowerCase()) ?? [];
  const { ms, months } = Object.hasOwn(UNITS, unit) ? UNITS[unit] : { ms: 0, months: 0 };
  const length = { ms: parseDuration(text) ?? ms * Number(count), months: months * Number(count) };
  if (length.ms + length.months > 0) return length;
  throw new RangeError(`The ${name} "${text}" is not a length such as 30s, 5m, 1h, day, week, month or 2 years.`);
}

/**
 * Time is cut into numbered *panes*, each as long as the slide. Window n starts with pane n, and has `panes` of them.
 * Sessions have no fixed bounds, and their panes, which are as long as their gap, only set when they expire.
 */
export class Windows {
  readonly zone: TimeZone;
  readonly panes: number;
  /** Set for sessions: how long after its last record one ends. */
  readonly gap: number | undefined;
  readonly lateness: number;
  readonly retention: number;
  readonly #pane: Length;
  /** A pane of up to an hour is as long when clocks change. A longer one follows the local time. */
  readonly #fixedOffset: number | undefined;
  #latest = { pane: 0, start: 0, end: 0 };

  /** Throws a `RangeError` if the parameters make no sense. */
  constructor(params: WindowParams) {
    const { window, slide, session, retention = Number.POSITIVE_INFINITY, lateness = retention } = params;
    if (session !== undefined && (window || slide)) throw new RangeError('A session has no window or slide.');
    if (lateness > retention) {
      throw new RangeError('The lateness is longer than the retention, so a late record would find its window gone.');
    }
    const size = session ? { ms: session, months: 0 } : parseLength('window', window ?? '');
    this.#pane = slide ? parseLength('slide', slide) : size;
    this.panes = size.months / this.#pane.months || size.ms / this.#pane.ms;
    if (!(Number.isInteger(this.panes) && this.panes >= 1 && this.panes <= MOST_OVERLAPS)) {
      throw new RangeError(`A window is from 1 to ${MOST_OVERLAPS} whole slides, and ${window} is not, of ${slide}.`);
    }
    this.zone = new TimeZone(params['time-zone']);
    const isShort = this.#pane.months === 0 && this.#pane.ms <= HOUR_MS;
    this.#fixedOffset = isShort ? this.zone.localTime(RECENT) - RECENT : undefined;
    this.gap = session;
    this.lateness = lateness;
    this.retention = retention;
  }

  paneOf(instant: number): number {
    if (instant >= this.#latest.start && instant < this.#latest.end) return this.#latest.pane;
    const { ms, months } = this.#pane;
    const local = new Date(this.zone.localTime(instant));
    let pane = Math.floor(months ? (local.getUTCFullYear() * 12 + local.getUTCMonth()) / months : Number(local) / ms);
    if (this.#fixedOffset !== undefined) pane = Math.floor((instant + this.#fixedOffset) / ms);
    // That estimate is one off in a week's first days, and in an hour that the clocks repeat.
    while (this.startOf(pane) > instant) pane--;
    while (this.startOf(pane + 1) <= instant) pane++;
    this.#latest = { pane, start: this.startOf(pane), end: this.startOf(pane + 1) };
    return pane;
  }

  /** The instant at which a pane starts. Weeks start on Monday, and runs of months in January. */
  startOf(pane: number): number {
    const { ms, months } = this.#pane;
    if (this.#fixedOffset !== undefined) return pane * ms - this.#fixedOffset;
    const month = pane * months;
    const local = months
      ? startOfDay(Math.floor(month / 12), (month % 12) + 1, 1)
      : pane * ms + (ms % WEEK_MS === 0 ? FIRST_MONDAY : 0);
    return this.zone.instantOf({ local });
  }

  /** Stands for all the instants that go to the same windows as this one. */
  rounded(instant: number): number {
    return this.gap ? instant : this.startOf(this.paneOf(instant));
  }

  /** A record before this instant is late, once the stream has reached `eventTime`. */
  watermark(eventTime: number | undefined): number {
    // A session lasts for its gap after a record. A record before the horizon might belong to one that has expired.
    const closed = this.#before(eventTime, this.lateness + (this.gap ?? 0), (instant) => this.rounded(instant));
    return Math.max(closed, this.horizon(eventTime));
  }

  /** A window that ends by this instant has expired. It moves a pane at a time. */
  horizon(eventTime: number | undefined): number {
    return this.#before(eventTime, this.retention, (instant) => this.startOf(this.paneOf(instant)));
  }

  /** In ISO 8601, with the zone's offset. */
  format(instant: number): string {
    const local = this.zone.localTime(instant);
    return formatTime({ local, offset: local - instant, hasClock: true });
  }

  #before(eventTime: number | undefined, ms: number, round: (instant: number) => number): number {
    return eventTime === undefined || !Number.isFinite(ms) ? Number.NEGATIVE_INFINITY : round(eventTime - ms);
  }
}

const known = new WeakMap<object, Windows>();

/** The windows that a job gives one of its steps, if any. */
export function windowsOf(job: { descriptor: Descriptor; params: ParamValues }, step: string): Windows | undefined {
  const params: WindowParams = job.params[step];
  if (!job.descriptor.steps[step].takesWindows || !(params.window || params.session)) return undefined;
  if (!known.has(params)) known.set(params, new Windows(params));
  return known.get(params);
}

/** Whether what the job does with a batch depends on the times in those before it. */
export const hasWatermark = (job: Parameters<typeof windowsOf>[0]): boolean =>
  Object.keys(job.descriptor.steps).some((step) => Number.isFinite(windowsOf(job, step)?.lateness));
