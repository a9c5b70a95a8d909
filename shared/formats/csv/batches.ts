import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import { byteWindow, marksFor, WINDOW_BYTES } from '../text/byte-window.ts';
import { CsvRows } from './rows.ts';
import { type CsvWindow, createCsvWindow } from './window.ts';

/** The most rows in a batch. */
export const BATCH_ROWS = 1024;

/** A table of byte ranges, `size` rows by `width`. Field `f` of row `r` is at `r * width + f` of `starts` and `ends`. */
export interface Fields {
  readonly bytes: Buffer;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly width: number;
  readonly size: number;
}

/** Others may have rules of their own: spaces, for one, run together. */
const USUAL_DELIMITERS = ',;|\t';

let sharedWindow: CsvWindow | undefined;

/**
 * The rows of `CsvRows`, many at a time, for a scanner that wants short loops. A row that is at all unusual is a
 * batch by itself.
 *
 * A batch is valid until the next batch of any reader, so finish with it before calling `emit`.
 */
export class CsvBatches implements Fields {
  readonly bytes: Buffer;
  readonly width: number;
  starts: Int32Array;
  ends: Int32Array;
  size = 0;
  /** That of the first row. */
  line = 0;
  /** As for `CsvRows`. Such a row is alone. */
  escaped = false;
  private readonly rows: CsvRows;
  private readonly window: CsvWindow;
  private readonly marks: Uint8Array;
  /** Which of the `ByteWindow`'s loads was this reader's last, and the bytes that it took in. */
  private loaded = { number: -1, from: 0, to: 0 };
  private isPlain = false;
  private firstRowStart = 0;

  constructor(
    chunk: Chunk,
    private readonly csv: CsvLayout,
  ) {
    this.rows = new CsvRows(chunk, csv);
    this.bytes = chunk.bytes;
    this.width = csv.columns.length;
    this.marks = marksFor(`${csv.delimiter}\r\n${csv.quotes === false ? '' : '"'}`, 1);
    sharedWindow ??= createCsvWindow();
    this.window = sharedWindow;
    this.starts = sharedWindow.starts;
    this.ends = sharedWindow.ends;
  }

  /** False at the end. Throws `BadRecord` for one bad row, and may then be called again. */
  next(): boolean {
    const { rows, window } = this;
    const size = this.splitPlainRows();
    this.isPlain = size > 0;
    if (this.isPlain) {
      ({ starts: this.starts, ends: this.ends } = window);
      this.escaped = false;
      this.firstRowStart = rows.rowEnd;
      this.line = rows.nextLine;
      this.endAfter(size);
      return true;
    }
    this.size = 1;
    try {
      return rows.next();
    } finally {
      ({ starts: this.starts, ends: this.ends, escaped: this.escaped, line: this.line } = rows);
    }
  }

  /** Leaves the rows after the first `size` for the next batch. */
  shorten(size: number): void {
    if (size < this.size) this.endAfter(size);
  }

  /** The text of the field at this place in `starts`. */
  field(at: number): string {
    return this.isPlain ? this.bytes.toString('utf8', this.starts[at], this.ends[at]) : this.rows.field(at);
  }

  /** The first row as written, for messages. */
  text(): string {
    return this.isPlain ? this.rows.textBetween(this.firstRowStart, this.window.rowEnds[0]) : this.rows.text();
  }

  private endAfter(size: number): void {
    this.size = size;
    this.rows.skipTo(this.window.rowEnds[size - 1], this.line + size);
  }

  private splitPlainRows(): number {
    const { rows, window, bytes, csv, width } = this;
    if (csv.totals === 'skip' || !USUAL_DELIMITERS.includes(csv.delimiter)) return 0;
    const from = rows.rowEnd;
    const { load, loads } = byteWindow();
    const isLoaded = this.loaded.number === loads();
    if (!isLoaded || (this.loaded.to < bytes.length && this.loaded.to - from < WINDOW_BYTES / 16)) {
      const to = from + load(bytes, from, bytes.length, this.marks);
      this.loaded = { number: loads(), from, to };
    }
    const { from: origin, to } = this.loaded;
    // Batches grow by steps, so that where many end early, little is split in vain.
    const most = Math.min(BATCH_ROWS, this.size * 4 || BATCH_ROWS);
    const size = window.split(origin, from - origin, to - origin, csv.delimiter.charCodeAt(0), width, most);
    return rows.countSurelyData(window.starts, window.ends, size);
  }
}
