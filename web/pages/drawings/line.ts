// A chart of lines over time. Add each line's points to a `Series`, and give what `drawLines` returns to the template `line`.
import type { TimeSpan } from '../../../shared/jobs/results.ts';
import { number } from '../format.ts';
import { timeTicks, valueTicks } from './axes.ts';
import { percentOf } from './bars.ts';

/** `parsePeriod` gives the span of a label such as `2025-03`. */
export interface Point extends TimeSpan {
  label: string;
  value: number;
  /** The value's exact digits, where a double may not hold them. */
  numeral?: string;
}

const MOST_BUCKETS = 300;
/** More points than this would run together, and so show only under the pointer. */
const MOST_DOTS = 40;

/**
 * The points of one line, which may come in any order and any number. Once there are more than a chart can show, it keeps
 * the lowest and the highest of each stretch of time, so that no peak is lost.
 */
export class Series {
  /** The length of those stretches. */
  bucketMs = 1;
  /** The shortest of the periods. */
  periodMs = Number.POSITIVE_INFINITY;
  #buckets = new Map<number, [lowest: Point, highest: Point]>();

  constructor(readonly name = '') {}

  add(point: Point): void {
    this.periodMs = Math.min(this.periodMs, point.lengthMs);
    this.#place(point);
    while (this.#buckets.size > MOST_BUCKETS) {
      const { points } = this;
      this.bucketMs *= 2;
      this.#buckets.clear();
      for (const kept of points) this.#place(kept);
    }
  }

  #place(point: Point): void {
    const number = Math.floor(point.start / this.bucketMs);
    const bucket = this.#buckets.get(number);
    if (!bucket) this.#buckets.set(number, [point, point]);
    else if (point.value < bucket[0].value) bucket[0] = point;
    else if (point.value > bucket[1].value) bucket[1] = point;
  }

  /** In the order of time. */
  get points(): Point[] {
    return [...new Set([...this.#buckets.values()].flat())].sort((a, b) => a.start - b.start);
  }
}

export interface LineOptions {
  /** What is drawn, such as `requests`, for those who cannot see it. */
  figure: string;
  /** For counts and sums: the line drops to zero through periods that have no point. */
  missingIsZero?: boolean;
  formatPoint?(point: Point): string;
  formatTick?(value: number): string;
}

/** Every coordinate is a percentage of the chart's width or height. */
export interface LineChart {
  summary: string;
  lines: { name: string; path: string; area?: string }[];
  /** For each time: the strip in which the pointer picks it, and each line's value there. */
  marks: {
    x: number;
    left: number;
    width: number;
    label: string;
    values: { line: number; name: string; y: number; text: string }[];
  }[];
  hasDots: boolean;
  valueTicks: { y: number; label: string }[];
  timeTicks: { x: number; label: string }[];
}

/** The corners of a line, with two at zero in each gap that is longer than a period. */
function withZeros({ points, periodMs, bucketMs }: Series): Pick<Point, 'start' | 'value'>[] {
  return points.flatMap((point, index) => {
    const gapMs = (points[index + 1]?.start ?? point.start) - point.start;
    if (gapMs <= Math.max(1.5 * periodMs, 2 * bucketMs)) return [point];
    const insetMs = Math.min(Math.max(periodMs, bucketMs), gapMs / 2);
    return [point, { start: point.start + insetMs, value: 0 }, { start: point.start + gapMs - insetMs, value: 0 }];
  });
}

/** Draws up to six lines on one scale, which takes in zero. Gives nothing if there is no point. */
export function drawLines(series: Series[], options: LineOptions): LineChart | undefined {
  const { figure, missingIsZero, formatTick = number, formatPoint = ({ value }) => formatTick(value) } = options;
  const all = series.flatMap(({ name, points }, line) => points.map((point) => ({ ...point, name, line })));
  if (all.length === 0) return undefined;
  all.sort((a, b) => a.start - b.start);
  const [first, last] = [all[0], all[all.length - 1]];
  const highest = all.reduce((a, b) => (b.value > a.value ? b : a));
  const values = all.map(({ value }) => value);
  const ticks = valueTicks(Math.min(...values), highest.value, values.every(Number.isInteger));
  const [bottom, top] = [ticks[0], ticks[ticks.length - 1]];
  const xOf = (at: number): number =>
    last.start > first.start ? percentOf(at - first.start, last.start - first.start) : 50;
  const yOf = (value: number): number => percentOf(top - value, top - bottom);

  const times = [...new Set(all.map(({ start }) => start))];
  const edgeBefore = (index: number): number =>
    index === 0 ? 0 : index === times.length ? 100 : xOf((times[index - 1] + times[index]) / 2);
  const periodMs = Math.min(...series.map((each) => each.periodMs));
  return {
    summary: `${figure} from ${first.label} to ${last.label}. The highest is ${formatPoint(highest)}, at ${highest.label}.`,
    lines: series.map((each) => {
      const corners = missingIsZero ? withZeros(each) : each.points;
      const path = corners.map(({ start, value }, index) => `${index ? 'L' : 'M'}${xOf(start)} ${yOf(value)}`).join('');
      return {
        name: each.name,
        path,
        area: series.length === 1 ? `${path}V${yOf(0)}H${xOf(first.start)}Z` : undefined,
      };
    }),
    marks: times.map((at, index) => {
      const here = all.filter(({ start }) => start === at);
      return {
        x: xOf(at),
        left: edgeBefore(index),
        width: percentOf(edgeBefore(index + 1) - edgeBefore(index), 100),
        label: here[0].label,
        values: here.map((point) => ({
          line: point.line,
          name: point.name,
          y: yOf(point.value),
          text: formatPoint(point),
        })),
      };
    }),
    hasDots: times.length <= MOST_DOTS,
    valueTicks: ticks.map((value) => ({ y: yOf(value), label: formatTick(value) })).reverse(),
    timeTicks: timeTicks(first.start, last.start, periodMs).map(({ at, label }) => ({ x: xOf(at), label })),
  };
}
