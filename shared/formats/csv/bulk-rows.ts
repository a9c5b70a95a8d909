import type { NumberColumn } from '../../columns/number-column.ts';
import { BATCH_ROWS } from '../../columns/text-column.ts';
import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import { byteWindow, marksFor, WINDOW_BYTES } from '../text/byte-window.ts';
import { CsvRows } from './rows.ts';
import { type CsvWindow, createCsvWindow } from './window.ts';

/** Other delimiters may have rules of their own, so their rows are never split in bulk. */
const USUAL_DELIMITERS = ',;|\t';
/** Keeps the columns of the window from competing for the same lines of the processor's cache. */
const STRIDE_PADDING = 16;

let sharedWindow: CsvWindow | undefined;

/** `CsvRows` that can also split many plain rows at once. A reader tries that first, and calls `next` if it gets none. */
export class BulkCsvRows extends CsvRows {
  /** After `splitPlain`, field `f` of row `r` is at `f * stride + r`, until any reader of the thread splits again. */
  readonly window: CsvWindow;
  readonly stride: number;
  private readonly marks: Uint8Array;
  /** Which of the `ByteWindow`'s loads was this reader's last, and the bytes that it took in. */
  private loaded = { number: -1, from: 0, to: 0 };

  /** `isWanted` has 1 for each field whose text will be read. */
  constructor(
    chunk: Chunk,
    private readonly layout: CsvLayout,
    private readonly isWanted: Uint8Array,
  ) {
    super(chunk, layout);
    sharedWindow ??= createCsvWindow();
    this.window = sharedWindow;
    this.stride = Math.min(BATCH_ROWS + STRIDE_PADDING, Math.floor(WINDOW_BYTES / layout.columns.length));
    this.marks = marksFor(`${layout.delimiter}\r\n${layout.quotes === false ? '' : '"'}`, 1);
  }

  /** Splits up to `most` rows, and returns how many. Each is one line. It does not move past them; `passPlain` does. */
  splitPlain(most: number): number {
    const { bytes, rowEnd: from, window, stride } = this;
    const { totals, delimiter } = this.layout;
    if (
      this.mayFollowGap ||
      totals === 'skip' ||
      this.hasLineBreaks ||
      !USUAL_DELIMITERS.includes(delimiter) ||
      stride === 0
    )
      return 0;
    const { load, loads } = byteWindow();
    const isLoaded = this.loaded.number === loads();
    if (!isLoaded || (this.loaded.to < bytes.length && this.loaded.to - from < WINDOW_BYTES / 16)) {
      const to = from + load(bytes, from, bytes.length, this.marks);
      this.loaded = { number: loads(), from, to };
    }
    const { from: origin, to } = this.loaded;
    const shape = { delimiter: delimiter.charCodeAt(0), isWanted: this.isWanted, stride, most: Math.min(most, stride) };
    return this.countSurelyData(
      window.starts,
      window.ends,
      stride,
      window.split(origin, from - origin, to - origin, shape),
    );
  }

  /** `parsed` has, by their places in a row, the columns whose numbers have been read from these rows. */
  passPlain(rows: number, parsed: readonly (NumberColumn | undefined)[] = []): void {
    this.figures?.addRows(this.window, this.stride, rows, this.rowEnd, this.nextLine, parsed);
    this.skipTo(this.window.rowEnds[rows - 1], this.nextLine + rows);
  }
}
