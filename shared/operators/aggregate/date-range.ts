import type { BatchBuilder } from '../../columns/column-batch.ts';

/**
 * The earliest and the latest of some dates, each as its instant and its cell: text in ISO 8601, or a collection's own `Date`.
 * Of equal instants, the first is kept.
 */
export type DateRange = [earliest: number, earliestCell: string | Date, latest: number, latestCell: string | Date];

const RANGE_BYTES = 200;

export function mergeDateRanges(a: DateRange | null, b: DateRange | null): DateRange | null {
  if (!a || !b) return a ?? b;
  const [earliest, latest] = [b[0] < a[0] ? b : a, b[2] > a[2] ? b : a];
  return [earliest[0], earliest[1], latest[2], latest[3]];
}

/** Finds the range of each group's dates in one column. */
export class DateRangeAccumulator {
  readonly ranges = new Map<number, DateRange>();

  constructor(private readonly column: string) {}

  get bytesHeld(): number {
    return this.ranges.size * RANGE_BYTES;
  }

  update(groups: Int32Array, rows: number, batch: BatchBuilder): void {
    const [dates, text] = [batch.date(this.column), batch.text(this.column)];
    for (let row = 0; row < rows; row++) {
      const instant = dates.instant(row);
      if (Number.isNaN(instant)) continue;
      const range = this.ranges.get(groups[row]);
      if (range && instant >= range[0] && instant <= range[2]) continue;
      const value = text.values?.[row];
      const cell = value instanceof Date ? value : dates.isoText(row, text);
      this.ranges.set(groups[row], mergeDateRanges(range ?? null, [instant, cell, instant, cell]) as DateRange);
    }
  }
}
