import type { Value } from '../model/data.ts';
import { ByteWriter, SLACK_BYTES } from './bytes.ts';
import { utf8Text } from './string-codec.ts';

/** The most rows in a column batch. */
export const BATCH_ROWS = 1024;

/** The start and the end of a cell that is `null`. */
export const NULL_CELL = -1;

/** A cell that ends by `lastEnd` has the slack after it that a `ByteWriter` needs to copy it. */
function viewOf(bytes: Buffer): { bytes: Buffer; view: DataView; lastEnd: number } {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return { bytes, view, lastEnd: view.byteLength - SLACK_BYTES };
}

/** One column of a batch as UTF-8. Row `r` is `starts[r]` to `ends[r]` of `bytes`, so reading it makes no string. */
export class TextColumn {
  /** A reader may point this at its own chunk. Otherwise it is the memory that the setters copy into. */
  bytes: Buffer;
  readonly starts = new Int32Array(BATCH_ROWS);
  readonly ends = new Int32Array(BATCH_ROWS);
  hasNulls = false;
  /** For documents of a collection, the value that each cell was made from, so that a result can keep its type. */
  values: Value[] | undefined;
  /** A reader that has the column's numbers may put off writing its cells, which few steps want. See `written`. */
  writeCells: (() => void) | undefined;
  private viewed: ReturnType<typeof viewOf>;

  /** The setters copy cells to the end of `copies`, which the columns of a batch share. */
  constructor(private readonly copies = new ByteWriter()) {
    this.bytes = copies.bytes;
    this.viewed = viewOf(copies.bytes);
  }

  /** `bytes` and all that follows them in their memory, for reading a word at a time. */
  view(): DataView {
    const { bytes } = this;
    if (this.viewed.bytes !== bytes) this.viewed = viewOf(bytes);
    return this.viewed.view;
  }

  /** The column, with its cells written. */
  written(): TextColumn {
    this.writeCells?.();
    this.writeCells = undefined;
    return this;
  }

  /** The cell's text, or `null` if a record has no such field. */
  get(row: number): string | null {
    return this.starts[row] === NULL_CELL ? null : utf8Text(this.bytes, this.starts[row], this.ends[row]);
  }

  /** Adds the bytes of a cell that is not `null` to `out`. */
  copyCell(row: number, out: ByteWriter): void {
    const view = this.view();
    const start = this.starts[row];
    const end = this.ends[row];
    if (end <= this.viewed.lastEnd) out.append(view, start, end);
    else out.length += this.bytes.copy(out.reserve(end - start), out.length, start, end);
  }

  setText(row: number, text: string): void {
    const { copies } = this;
    const start = copies.length;
    copies.utf8(text);
    this.setRange(row, start, copies.length);
  }

  /** `from` must be a `ByteWriter`'s view. */
  setBytes(row: number, from: DataView, start: number, end: number): void {
    const { copies } = this;
    copies.append(from, start, end);
    this.setRange(row, copies.length - (end - start), copies.length);
  }

  /** For a cell whose bytes are among the `copies` already. */
  setRange(row: number, start: number, end: number): void {
    this.starts[row] = start;
    this.ends[row] = end;
    this.bytes = this.copies.bytes;
  }

  setNull(row: number): void {
    this.starts[row] = NULL_CELL;
    this.ends[row] = NULL_CELL;
    this.hasNulls = true;
  }

  /** The cells go on pointing into the other column's bytes. */
  copyRows({ bytes, starts, ends, hasNulls, values }: TextColumn, rows: readonly number[]): void {
    this.bytes = bytes;
    this.hasNulls = hasNulls;
    this.values = values && rows.map((row) => values[row]);
    for (let row = 0; row < rows.length; row++) {
      this.starts[row] = starts[rows[row]];
      this.ends[row] = ends[rows[row]];
    }
  }

  /** Forgets the cells, and all but the first `keptBytes` of the `copies`. */
  clear(keptBytes = 0): void {
    this.copies.length = keptBytes;
    this.hasNulls = false;
    this.values = undefined;
    this.writeCells = undefined;
  }
}
