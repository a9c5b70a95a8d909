import { PERIODS, type Period } from './calendar.ts';
import type { BatchBuilder } from './column-batch.ts';
import { TextColumn } from './text-column.ts';

const MOST_CACHED_NAMES = 1 << 14;

/** Gives a column of text for each batch. It is valid as long as the batch is. */
export type TextSource = (batch: BatchBuilder) => TextColumn;

/** Names the calendar period, such as the month, of each date in a column. A row with no date gives `null`. */
export function periodColumn(period: string, column: string): TextSource {
  if (!Object.hasOwn(PERIODS, period)) {
    throw new Error(`There is no function "${period}". A date has: ${Object.keys(PERIODS).join(', ')}`);
  }
  const { stepMs, name: nameOf }: Period = PERIODS[period];
  const text = new TextColumn();
  const names = new Map<number, string>();
  return (batch) => {
    const dates = batch.date(column);
    text.clear();
    if (names.size > MOST_CACHED_NAMES) names.clear();
    for (let row = 0; row < batch.size; row++) {
      const instant = dates.instant(row);
      if (Number.isNaN(instant)) {
        text.setNull(row);
        continue;
      }
      const step = Math.floor(dates.zone.localTime(instant) / stepMs);
      let name = names.get(step);
      if (name === undefined) {
        name = nameOf(step * stepMs);
        names.set(step, name);
      }
      text.setText(row, name);
    }
    return text;
  };
}
