import type { BatchBuilder } from '../../columns/column-batch.ts';
import { findColumn } from '../../columns/names.ts';
import { BATCH_ROWS } from '../../columns/text-column.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, CsvLayout, NumberStyle } from '../../model/input-options.ts';
import type { BatchReader } from '../format.ts';
import { byteWindow, marksFor, WINDOW_BYTES } from '../text/byte-window.ts';
import { CsvRows } from './rows.ts';
import { type CsvWindow, createCsvWindow } from './window.ts';

/** Other delimiters may have rules of their own, so their rows are never split in bulk. */
const USUAL_DELIMITERS = ',;|\t';

let sharedWindow: CsvWindow | undefined;

/**
 * Reads the wanted columns of CSV. Plain rows are split in bulk, and their cells point into the chunk. A row that is at
 * all unusual is read by `CsvRows`, and its cells are copied.
 */
export class CsvBatchReader implements BatchReader {
  private rows!: CsvRows;
  private layout: CsvLayout | undefined;
  /** For each column of the batch, its place in a row and the style of its numbers. */
  private fields: number[] = [];
  private styles: NumberStyle[] = [];
  private marks: Uint8Array = new Uint8Array(0);
  /** Which of the `ByteWindow`'s loads was this reader's last, and the bytes that it took in. */
  private loaded = { number: -1, from: 0, to: 0 };
  /** It shrinks after a bad number, so that where those are many, little is split in vain. */
  private mostRows = BATCH_ROWS;

  constructor(private readonly batch: BatchBuilder) {
    batch.isPresent.fill(1);
  }

  get line(): number {
    return this.rows.line;
  }

  open(chunk: Chunk): void {
    const layout = chunk.csv as CsvLayout;
    this.rows = new CsvRows(chunk, layout);
    this.loaded.number = -1;
    if (layout === this.layout) return;
    this.layout = layout;
    this.fields = this.batch.names.map((name) => placeOf(name, layout));
    this.styles = this.fields.map((field) => layout.numbers[field]);
    this.marks = marksFor(`${layout.delimiter}\r\n${layout.quotes === false ? '' : '"'}`, 1);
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

  /** Returns whether it took any. It stops before a row with a bad number, which `fill` then refuses alone. */
  private takePlainRows(): boolean {
    sharedWindow ??= createCsvWindow();
    const { batch, rows, fields } = this;
    const width = (this.layout as CsvLayout).columns.length;
    const split = this.splitPlainRows(sharedWindow);
    let size = split;
    for (let column = 0; column < fields.length; column++) {
      const text = batch.texts[column];
      text.bytes = rows.bytes;
      copyEvery(sharedWindow.starts, fields[column], width, text.starts, size);
      copyEvery(sharedWindow.ends, fields[column], width, text.ends, size);
      const numbers = batch.numbers[column];
      try {
        numbers?.parse(text, this.styles[column], 0, size);
      } catch (error) {
        if (!(error instanceof BadRecord && numbers)) throw error;
        size = numbers.size;
      }
    }
    this.mostRows = size < split ? size + 1 : Math.min(BATCH_ROWS, this.mostRows * 4);
    if (size === 0) return false;
    const { lines } = batch;
    for (let row = 0, line = rows.nextLine; row < size; row++) lines[row] = line + row;
    batch.size = size;
    rows.skipTo(sharedWindow.rowEnds[size - 1], rows.nextLine + size);
    return true;
  }

  private splitPlainRows(window: CsvWindow): number {
    const { rows } = this;
    const { bytes, rowEnd: from } = rows;
    const { totals, delimiter, columns } = this.layout as CsvLayout;
    if (totals === 'skip' || !USUAL_DELIMITERS.includes(delimiter)) return 0;
    const { load, loads } = byteWindow();
    const isLoaded = this.loaded.number === loads();
    if (!isLoaded || (this.loaded.to < bytes.length && this.loaded.to - from < WINDOW_BYTES / 16)) {
      const to = from + load(bytes, from, bytes.length, this.marks);
      this.loaded = { number: loads(), from, to };
    }
    const { from: origin, to } = this.loaded;
    const size = window.split(
      origin,
      from - origin,
      to - origin,
      delimiter.charCodeAt(0),
      columns.length,
      this.mostRows,
    );
    return rows.countSurelyData(window.starts, window.ends, size);
  }
}

/** Copies one field of each row out of positions that are laid row by row. */
function copyEvery(from: Int32Array, first: number, width: number, to: Int32Array, rows: number): void {
  for (let row = 0, at = first; row < rows; row++, at = (at + width) | 0) to[row] = from[at];
}

function placeOf(name: string, { columns }: CsvLayout): number {
  const place = findColumn(columns, name);
  if (place < 0) throw new Error(`There is no column "${name}". The columns are ${columns.join(', ')}.`);
  return place;
}
