import type { BatchBuilder } from '../../columns/column-batch.ts';
import { DateColumn, DateInDoubt } from '../../columns/date-column.ts';
import { findColumn } from '../../columns/names.ts';
import type { NumberColumn } from '../../columns/number-column.ts';
import { BATCH_ROWS } from '../../columns/text-column.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, CsvLayout, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader } from '../format.ts';
import { BulkCsvRows } from './bulk-rows.ts';

/**
 * Reads the wanted columns of CSV. Plain rows are split in bulk, and their cells point into the chunk. A row that is at
 * all unusual is read by `CsvRows`, and its cells are copied.
 */
export class CsvBatchReader implements BatchReader {
  private rows!: BulkCsvRows;
  private layout: CsvLayout | undefined;
  /** For each column of the batch, its place in a row and the style of its numbers. */
  private fields: number[] = [];
  private styles: NumberStyle[] = [];
  private isWanted = new Uint8Array(0);
  /** The batch's columns of numbers, by their places in a row. */
  private parsed: (NumberColumn | undefined)[] = [];
  /** The most rows to split at once. Rows after a bad number must be split again, so this shrinks when one is met. */
  private mostRows = BATCH_ROWS;

  constructor(private readonly batch: BatchBuilder) {
    batch.isPresent.fill(1);
  }

  get line(): number {
    return this.rows.line;
  }

  get nextLine(): number {
    return this.rows.nextLine;
  }

  open(chunk: Chunk): void {
    const layout = chunk.csv as CsvLayout;
    if (layout !== this.layout) {
      this.layout = layout;
      this.fields = this.batch.names.map((name) => placeOf(name, layout));
      this.styles = this.fields.map((field) => layout.numbers[field]);
      this.isWanted = Uint8Array.from(layout.columns, (_, field) => Number(this.fields.includes(field)));
      const numbers = this.batch.numbers.map((column) => (column instanceof DateColumn ? undefined : column));
      this.parsed = layout.columns.map((_, field) => numbers[this.fields.indexOf(field)]);
    }
    this.rows = new BulkCsvRows(chunk, layout, this.isWanted);
  }

  fill(): boolean {
    const { batch, rows, fields } = this;
    if (this.takePlainRows()) return true;
    if (!rows.next()) return false;
    for (let column = 0; column < fields.length; column++) batch.texts[column].setText(0, rows.field(fields[column]));
    batch.endRow(rows.line, this.styles);
    return true;
  }

  text(): string {
    return this.rows.text();
  }

  /** Returns whether it took any rows. It stops before a row with a bad number, which `fill` then refuses alone. */
  private takePlainRows(): boolean {
    const { batch, rows, fields } = this;
    const { starts, ends } = rows.window;
    const split = rows.splitPlain(this.mostRows);
    let size = split;
    for (let column = 0; column < fields.length; column++) {
      const text = batch.texts[column];
      text.bytes = rows.bytes;
      const first = fields[column] * rows.stride;
      text.starts.set(starts.subarray(first, first + size));
      text.ends.set(ends.subarray(first, first + size));
      const numbers = batch.numbers[column];
      try {
        numbers?.parse(text, this.styles[column], 0, size);
      } catch (error) {
        if (!((error instanceof BadRecord || error instanceof DateInDoubt) && numbers)) throw error;
        size = numbers.size;
      }
    }
    this.mostRows = size < split ? size + 1 : Math.min(BATCH_ROWS, this.mostRows * 4);
    if (size === 0) return false;
    const lines = batch.rowLines;
    for (let row = 0, line = rows.nextLine; row < size; row++) lines[row] = line + row;
    batch.size = size;
    rows.passPlain(size, this.parsed);
    return true;
  }
}

function placeOf(name: string, { columns }: CsvLayout): number {
  const place = findColumn(columns, name);
  if (place < 0) throw new Error(`There is no column "${name}". The columns are ${columns.join(', ')}.`);
  return place;
}
