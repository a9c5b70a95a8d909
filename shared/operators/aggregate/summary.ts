import { rescaled, type Scaled } from '../../columns/decimal.ts';
import { addExactly, type ExactSum } from '../../platform/exact-sum.ts';
import { type DateRange, mergeDateRanges } from './date-range.ts';

/**
 * What is known of some decimal numbers, with nothing rounded. `sum`, `min` and `max` are in units of 10 ** -`scale`.
 * The last two mean nothing unless they were asked for.
 */
export type ColumnSummary = [count: number, scale: number, sum: ExactSum, min: Scaled['units'], max: Scaled['units']];

/**
 * The partial result of a group: its count of rows, and then the summary of each measured column, or zeros if that has no
 * number. With no measured column it is only the count. Streams store these, and one flat array is the quickest to read.
 * If the group has dates in a measured column, one more item has the range of each column.
 */
export type Summary = (ExactSum | DateRanges)[] | number;

export type DateRanges = (DateRange | null)[];

export const COLUMN_SUMMARY_LENGTH = 5;

export function columnSummary(summary: Summary, column: number): ColumnSummary | null {
  const at = 1 + column * COLUMN_SUMMARY_LENGTH;
  if (typeof summary === 'number' || summary[at] === 0) return null;
  return [summary[at], summary[at + 1], summary[at + 2], summary[at + 3], summary[at + 4]] as ColumnSummary;
}

const dateRangesOf = (summary: Summary): DateRanges | undefined =>
  typeof summary !== 'number' && summary.length % COLUMN_SUMMARY_LENGTH === 2
    ? (summary.at(-1) as DateRanges)
    : undefined;

export const dateRange = (summary: Summary, column: number): DateRange | null =>
  dateRangesOf(summary)?.[column] ?? null;

export function setColumnSummary(
  summary: Exclude<Summary, number>,
  column: number,
  numbers: ColumnSummary | null,
): void {
  const at = 1 + column * COLUMN_SUMMARY_LENGTH;
  for (let part = 0; part < COLUMN_SUMMARY_LENGTH; part++) summary[at + part] = numbers ? numbers[part] : 0;
}

/** `null` stands for no numbers. */
export function mergeColumnSummaries(a: ColumnSummary | null, b: ColumnSummary | null): ColumnSummary | null {
  if (!a || !b) return a ?? b;
  const scale = Math.max(a[1], b[1]);
  const [aMin, bMin] = [rescaled(a[3], scale - a[1]), rescaled(b[3], scale - b[1])];
  const [aMax, bMax] = [rescaled(a[4], scale - a[1]), rescaled(b[4], scale - b[1])];
  const sum = addExactly(rescaled(a[2], scale - a[1]), rescaled(b[2], scale - b[1]));
  // biome-ignore lint/complexity/useMathMinMax: these may be bigints
  return [a[0] + b[0], scale, sum, aMin > bMin ? bMin : aMin, aMax < bMax ? bMax : aMax];
}

/** May change and return `earlier`. */
export function mergeSummaries(earlier: Summary, later: Summary): Summary {
  if (typeof earlier === 'number' || typeof later === 'number') return Number(earlier) + Number(later);
  earlier[0] = Number(earlier[0]) + Number(later[0]);
  const columns = Math.floor((earlier.length - 1) / COLUMN_SUMMARY_LENGTH);
  for (let column = 0; column < columns; column++) {
    const merged = mergeColumnSummaries(columnSummary(earlier, column), columnSummary(later, column));
    setColumnSummary(earlier, column, merged);
  }
  const dates = dateRangesOf(later)?.map((range, column) => mergeDateRanges(dateRange(earlier, column), range));
  if (dates) earlier[1 + columns * COLUMN_SUMMARY_LENGTH] = dates;
  return earlier;
}
