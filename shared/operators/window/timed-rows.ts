import type { BatchBuilder } from '../../columns/column-batch.ts';
import { plainKey, type StoredKey } from '../../columns/key-codec.ts';
import { asWritten } from '../../columns/key-order.ts';
import type { TextSource } from '../../columns/period-column.ts';
import { TextColumn } from '../../columns/text-column.ts';
import type { Key } from '../../model/data.ts';
import type { Place } from '../../model/failure.ts';
import type { StepContext } from '../user-code/context.ts';
import type { TimeGate } from './time-gate.ts';

/** Lets a scanner of column batches group by windows. Its rows are folded by time, as far as their windows allow. */
export class TimedRows {
  private readonly gate: TimeGate;
  private readonly text = new TextColumn();

  /** `column` has the type `date`. */
  constructor(
    private readonly context: StepContext,
    private readonly column: string,
  ) {
    this.gate = context.gate;
  }

  /** Returns whether a row counts. One with no time is a bad record. */
  admit(batch: BatchBuilder, row: number): boolean {
    const time = batch.date(this.column).instant(row);
    const place = (): Place => {
      const cells = batch.names.map((name) => [name, batch.text(name).get(row)]);
      return {
        file: batch.file,
        line: batch.rowLines[row] || undefined,
        text: JSON.stringify(Object.fromEntries(cells)),
      };
    };
    if (!Number.isNaN(time)) return this.gate.admit(time, place);
    this.context.reject(`The column "${this.column}" has no time, so the row is in no window.`, place());
    return false;
  }

  /** The first part of the rows' keys. */
  readonly source: TextSource = (batch) => {
    const dates = batch.date(this.column);
    this.text.clear();
    for (let row = 0; row < batch.size; row++)
      this.text.setText(row, String(this.gate.windows.rounded(dates.instant(row))));
    return this.text;
  };

  /** Turns a key that starts with the text of `source` into one that the step can emit. */
  withTime(stored: StoredKey): Key {
    const [time, ...parts] = [plainKey(stored)].flat();
    return [Number(asWritten(time)), ...parts];
  }
}
