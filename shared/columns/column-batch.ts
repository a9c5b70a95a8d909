import { MOST_NAMES_LISTED } from '../model/column-findings.ts';
import type { DateOptions, NumberStyle, Schema } from '../model/input-options.ts';
import { type ByteView, ByteWriter } from './bytes.ts';
import { DateColumn } from './date-column.ts';
import { NumberColumn } from './number-column.ts';
import { type RecordMaker, recordMaker } from './records.ts';
import { BATCH_ROWS, TextColumn } from './text-column.ts';

/** A batch ends early once its columns have copied this much, so that long cells cannot fill memory. */
const MOST_COPIED_BYTES = 1 << 20;
const LF = 0x0a;

/** Some consecutive rows of one file, held column by column. It is valid only during the call that receives it. */
export interface ColumnBatch {
  readonly size: number;
  readonly file: string;
  /** The line on which each row starts. */
  readonly lines: ArrayLike<number>;
  /** Any column of the schema, as it was written. */
  text(name: string): Pick<TextColumn, 'get' | 'bytes' | 'starts' | 'ends'>;
  /** A column whose type is `number`. */
  number(name: string): Pick<NumberColumn, 'get' | 'exact'>;
  /** A column whose type is `date`. */
  date(name: string): Pick<DateColumn, 'instant'>;
  /** The rows for which `keep` is true. Emitting them passes each on as a record. */
  filter(keep: (row: number) => boolean): RowSelection;
}

/** Some rows of a batch, by their numbers. */
export class RowSelection {
  constructor(
    readonly batch: BatchBuilder,
    readonly rows: readonly number[],
  ) {}
}

/** The batch as readers fill it. To add a row, set its cell in each of `texts` at row `size`, and call `endRow`. */
export class BatchBuilder implements ColumnBatch {
  size = 0;
  file = '';
  /** The engine's own name for `lines`. These may be counted from a guess, and are then negative. */
  readonly rowLines = new Float64Array(BATCH_ROWS);
  /** `names`, `texts` and `numbers` are in the order of the schema. */
  readonly names: readonly string[];
  readonly texts: readonly TextColumn[];
  readonly numbers: readonly (NumberColumn | undefined)[];
  /** Readers set a column's flag to 1 once a record has had it, and note the other names that records have. */
  readonly isPresent: Uint8Array;
  readonly otherNames = new Set<string>();
  private readonly makeRecord: RecordMaker;
  /** The chunk that `hold` was last given, and after it the cells that have been copied for this batch. */
  private readonly copies = new ByteWriter();
  private heldBytes = 0;

  /** `checkLine` sees the first row's line whenever a step asks for `lines`, and may throw. */
  constructor(
    schema: Schema,
    dates: DateOptions = {},
    private readonly checkLine?: (line: number) => unknown,
  ) {
    this.names = Object.keys(schema);
    this.makeRecord = recordMaker(this.names);
    this.isPresent = new Uint8Array(this.names.length);
    this.texts = this.names.map(() => new TextColumn(this.copies));
    this.numbers = this.names.map((name) => {
      if (schema[name] === 'text') return undefined;
      return schema[name] === 'number' ? new NumberColumn(name) : new DateColumn(name, schema[name] !== 'date', dates);
    });
  }

  get lines(): Float64Array {
    if (this.size > 0) this.checkLine?.(this.rowLines[0]);
    return this.rowLines;
  }

  text(name: string): TextColumn {
    const column = this.texts[this.names.indexOf(name)];
    if (!column) throw new Error(`The column "${name}" is not among the step's input.columns.`);
    return column.written();
  }

  number(name: string): NumberColumn {
    const column = this.numbers[this.names.indexOf(name)];
    if (!column) throw new Error(`The column "${name}" does not have the type "number" in the step's input.columns.`);
    return column;
  }

  date(name: string): DateColumn {
    const column = this.numbers[this.names.indexOf(name)];
    if (column instanceof DateColumn) return column;
    throw new Error(`The column "${name}" does not have the type "date" in the step's input.columns.`);
  }

  filter(keep: (row: number) => boolean): RowSelection {
    const rows: number[] = [];
    for (let row = 0; row < this.size; row++) if (keep(row)) rows.push(row);
    return new RowSelection(this, rows);
  }

  /** A row as a record. `numbers` is the method of `NumberColumn` by which it gets its numbers. */
  recordAt(row: number, numbers: 'get' | 'exact'): Record<string, unknown> {
    return this.makeRecord((column) => {
      const parsed = this.numbers[column];
      return parsed ? parsed.value(row, numbers) : this.texts[column].get(row);
    });
  }

  /**
   * Fills this batch, which must be empty, with rows of another, and copies no text. Returns false, and does nothing, unless
   * the other has each of these columns with the same type.
   */
  copyRows({ batch, rows }: RowSelection): boolean {
    const places = this.names.map((name) => batch.names.indexOf(name));
    const fits = (place: number, column: number): boolean => {
      const from = batch.numbers[place];
      return place >= 0 && (from ? this.numbers[column]?.canCopy(from) === true : !this.numbers[column]);
    };
    if (!places.every(fits)) return false;
    for (const [column, place] of places.entries()) {
      this.texts[column].copyRows(batch.texts[place].written(), rows);
      this.numbers[column]?.copyRows(batch.numbers[place] as NumberColumn, rows);
    }
    for (let row = 0; row < rows.length; row++) this.rowLines[row] = batch.rowLines[rows[row]];
    this.isPresent.fill(1);
    this.file = batch.file;
    this.size = rows.length;
    return true;
  }

  /**
   * Copies a chunk and a line end, and keeps them for all the chunk's batches. A reader can go through the copy a word at a
   * time, and give any range of it to `TextColumn.setRange`. The batch must be empty.
   */
  hold(chunk: Buffer): ByteView {
    const { copies } = this;
    copies.length = 0;
    copies.reserve(chunk.length + 1).set(chunk);
    copies.length = chunk.length;
    copies.byte(LF);
    this.heldBytes = copies.length;
    return { bytes: copies.bytes, view: copies.view };
  }

  /**
   * Parses the new row's numbers, each in its column's style, and returns whether the batch has room for more. If it
   * throws `BadRecord`, the row is not added.
   */
  endRow(line: number, styles: readonly NumberStyle[]): boolean {
    const { texts, numbers, size } = this;
    for (let column = 0; column < texts.length; column++)
      numbers[column]?.parse(texts[column], styles[column], size, size + 1);
    this.rowLines[size] = line;
    return ++this.size < BATCH_ROWS && this.copies.length - this.heldBytes < MOST_COPIED_BYTES;
  }

  noteName(name: string): void {
    if (this.otherNames.size < MOST_NAMES_LISTED) this.otherNames.add(name.slice(0, 60));
  }

  clear(): void {
    this.size = 0;
    for (const column of this.texts) column.clear(this.heldBytes);
  }
}
