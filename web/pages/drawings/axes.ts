// Round numbers and round times to mark a chart's axes with.
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../shared/jobs/results.ts';

const VALUE_STEPS = 4;
const MOST_TIME_TICKS = 8;

/** Evenly spaced round numbers, lowest first, from at most `low` to at least `high`. Zero is always among them. */
export function valueTicks(low: number, high: number, areWhole: boolean): number[] {
  const [from, to] = [Math.min(0, low), Math.max(0, high)];
  const least = Math.max(to / VALUE_STEPS - from / VALUE_STEPS, areWhole ? 1 : 0) || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.floor(from / step);
  const length = Math.max(2, Math.ceil(to / step) - first + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

const FIXED_STEPS_MS = [
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR_MS),
  ...[1, 2, 4, 7, 14].map((days) => days * DAY_MS),
];
const MONTH_STEPS = [1, 2, 3, 6, ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000].map((years) => 12 * years)];
const LONGEST_MONTH_MS = 31 * DAY_MS;
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');

export interface TimeTick {
  at: number;
  label: string;
}

const multiples = (from: number, to: number, step: number): number[] => {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
};

/** A few round times from `from` to `to`, which are no closer together than the periods that are drawn. */
export function timeTicks(from: number, to: number, periodMs: number): TimeTick[] {
  const least = Math.max(periodMs, (to - from) / (MOST_TIME_TICKS - 1));
  const stepMs = FIXED_STEPS_MS.find((each) => each >= least);
  if (stepMs) {
    return multiples(from, to, stepMs).map((at) => {
      const date = new Date(at);
      const day = `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
      return { at, label: at % DAY_MS === 0 ? day : date.toISOString().slice(11, 16) };
    });
  }
  const step = MONTH_STEPS.find((months) => months * LONGEST_MONTH_MS >= least) ?? Math.max(...MONTH_STEPS);
  const monthOf = (at: number): number => 12 * new Date(at).getUTCFullYear() + new Date(at).getUTCMonth();
  return multiples(monthOf(from - 1) + 1, monthOf(to), step).map((month) => {
    const year = Math.floor(month / 12);
    const at = new Date(0).setUTCFullYear(year, month % 12);
    return { at, label: step >= 12 ? String(year) : `${MONTHS[month % 12]} ${year}` };
  });
}
