import { CsvRows } from './csv-rows.ts';
import { type CsvWindow, createCsvWindow, WINDOW_BYTES } from './csv-window.ts';
import type { Chunk, CsvLayout } from './format.ts';

/** The most rows in a batch. */
export const BATCH_ROWS = 256;

/** Others may have rules of their own: spaces, for one, run together. */
const USUAL_DELIMITERS = ',;|\t';

let sharedWindow: CsvWindow | undefined;
/** The reader whose bytes are in the window. */
let windowUser: CsvBatches | undefined;

/**
 * The rows of `CsvRows`, many at a time, for a scanner that wants short loops. Field `f` of row `r` is at
 * `r * width + f` of `starts` and `ends`. A row that is at all unusual is a batch by itself.
 *
 * A batch is valid until the next batch of any reader, so finish with it before calling `emit`.
 */
export class CsvBatches {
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
  private windowEnd = 0;
  private isPlain = false;
  private firstRowStart = 0;

  constructor(
    chunk: Chunk,
    private readonly csv: CsvLayout,
  ) {
    this.rows = new CsvRows(chunk, csv);
    this.bytes = chunk.bytes;
    this.width = csv.columns.length;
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
    if (windowUser !== this || (this.windowEnd < bytes.length && this.windowEnd - from < WINDOW_BYTES / 16)) {
      window.load(bytes, from, csv.delimiter.charCodeAt(0), csv.quotes ?? true);
      this.windowEnd = from + WINDOW_BYTES;
      windowUser = this;
    }
    // Batches grow by steps, so that where many end early, little is split in vain.
    const size = window.split(from, width, Math.min(BATCH_ROWS, this.size * 4 || BATCH_ROWS));
    let row = 0;
    while (row < size && rows.isSurelyData(window.starts, window.ends, row * width)) row++;
    return row;
  }
}
