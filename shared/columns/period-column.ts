import { ByteWriter } from './bytes.ts';
import { PERIODS, type Period } from './calendar.ts';
import type { BatchBuilder } from './column-batch.ts';
import { TextColumn } from './text-column.ts';

const CACHED_STEPS = 1 << 14;
/** No period has a longer name. */
const NAME_BYTES = 16;

/** Gives a column of text for each batch. It is valid as long as the batch is. */
export type TextSource = (batch: BatchBuilder) => TextColumn;

/** Names the calendar period, such as the month, of each date in a column. A row with no date gives `null`. */
export function periodColumn(period: string, column: string): TextSource {
  if (!Object.hasOwn(PERIODS, period)) {
    throw new Error(`There is no function "${period}". A date has: ${Object.keys(PERIODS).join(', ')}`);
  }
  const { stepMs, name: nameOf }: Period = PERIODS[period];
  const text = new TextColumn();
  // The names of recent steps. Each step has one slot, which it shares with steps that are far from it.
  const steps = new Float64Array(CACHED_STEPS).fill(Number.NaN);
  const names = new ByteWriter(CACHED_STEPS * NAME_BYTES);
  const nameEnds = new Int32Array(CACHED_STEPS);
  return (batch) => {
    const dates = batch.date(column);
    text.clear();
    for (let row = 0; row < batch.size; row++) {
      const instant = dates.instant(row);
      if (Number.isNaN(instant)) {
        text.setNull(row);
        continue;
      }
      const step = Math.floor(dates.zone.localTime(instant) / stepMs);
      const slot = step & (CACHED_STEPS - 1);
      const start = slot * NAME_BYTES;
      if (steps[slot] !== step) {
        steps[slot] = step;
        nameEnds[slot] = start + names.bytes.write(nameOf(step * stepMs), start, NAME_BYTES);
      }
      text.setBytes(row, names.view, start, nameEnds[slot]);
    }
    return text;
  };
}
