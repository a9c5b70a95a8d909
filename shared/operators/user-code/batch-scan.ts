import { BatchBuilder, type ColumnBatch, type RowSelection } from '../../columns/column-batch.ts';
import { DateInDoubt } from '../../columns/date-column.ts';
import { toText } from '../../columns/text.ts';
import { copyOf } from '../../columns/value-codec.ts';
import { bson } from '../../formats/bson/format.ts';
import type { BatchReader, Format, RecordReader } from '../../formats/format.ts';
import { JSON_STYLE } from '../../formats/json/batches.ts';
import { jsonField } from '../../formats/json/parse.ts';
import { formatOf } from '../../formats/registry.ts';
import type { ColumnFindings } from '../../model/column-findings.ts';
import { type Fields, isPlainObject, isRow, type Value } from '../../model/data.ts';
import { BadRecord, type Place } from '../../model/failure.ts';
import type { Chunk, InputOptions, NumberStyle } from '../../model/input-options.ts';

/** Turns a step's input into column batches, whether that is chunks of a file or the records of another step. */
export class BatchScan {
  private readonly batch: BatchBuilder;
  private readonly readers = new Map<Format, BatchReader>();
  private readonly textStyle: NumberStyle;
  private readonly styles: NumberStyle[];
  private hasRows = false;
  /** What has been seen of each column of numbers. */
  private readonly seen: Pick<ColumnFindings, 'places' | 'missing'>[];

  constructor(
    private readonly step: string,
    private readonly options: InputOptions,
    checkLine?: (line: number) => unknown,
  ) {
    const { columns = [], schema = Object.fromEntries(columns.map((name) => [name, 'text'])) } = options;
    this.batch = new BatchBuilder(schema, options, checkLine);
    this.textStyle = { decimal: options.decimal ?? 'plain' };
    this.styles = this.batch.names.map(() => JSON_STYLE);
    this.seen = this.batch.names.map(() => ({}));
    const missing = options.missing?.map((spelling) => Buffer.from(spelling)) ?? [];
    for (const numbers of this.batch.numbers) if (numbers) numbers.missing = missing;
  }

  /**
   * Gives the chunk's batches, each valid until the next. `reject` gets the bad records in their turn. `lines` is for a
   * chunk that was put together from another step's lines, and has the place of each in its own file.
   */
  *read(
    chunk: Chunk,
    reject: (reason: string, place: Place) => void,
    lines?: readonly number[],
  ): Generator<BatchBuilder> {
    const { batch } = this;
    const reader = this.readerFor(chunk);
    reader.open(chunk);
    batch.file = chunk.file;
    for (let hasMore = true; hasMore; ) {
      let bad: BadRecord | undefined;
      try {
        hasMore = reader.fill();
      } catch (error) {
        if (error instanceof DateInDoubt)
          throw error.at({ file: chunk.file, line: lines?.[reader.line - chunk.line] ?? reader.line });
        if (!(error instanceof BadRecord)) throw error;
        bad = error;
      }
      if (lines)
        for (let row = 0; row < batch.size; row++) batch.rowLines[row] = lines[batch.rowLines[row] - chunk.line];
      this.hasRows ||= batch.size > 0;
      try {
        if (batch.size > 0) yield batch;
      } finally {
        this.endBatch();
      }
      const line = lines ? lines[reader.line - chunk.line] : reader.line;
      if (bad) reject(bad.message, { file: chunk.file, line: line || undefined, text: reader.text() });
    }
    chunk.nextLine = reader.nextLine;
  }

  /** Takes rows of another step's batch as they are, if their columns allow that. See `BatchBuilder.copyRows`. */
  addRows(selection: RowSelection): boolean {
    const fits = this.batch.copyRows(selection);
    this.hasRows ||= fits;
    return fits;
  }

  /** Adds a row for a record, and returns whether the batch has room for more. A `BadRecord` leaves no row. */
  addRecord(record: unknown, file: string, line: number): boolean {
    if (typeof record !== 'object' || record === null)
      throw new BadRecord('The record is not an object, so it has no columns.');
    const { batch, styles } = this;
    const { names, texts, size, isPresent } = batch;
    let lacksColumn = false;
    for (let column = 0; column < names.length; column++) {
      const direct = (record as Record<string, unknown>)[names[column]];
      const value = typeof direct === 'string' ? direct : cellOf(record, names[column]);
      if (value === undefined || value === null) texts[column].setNull(size);
      else texts[column].setText(size, typeof value === 'string' ? value : textOf(value));
      const { values } = texts[column];
      if (values) values[size] = (value ?? null) as Value;
      styles[column] = typeof value === 'string' ? this.textStyle : JSON_STYLE;
      if (value !== undefined) isPresent[column] = 1;
      else if (isPresent[column] === 0) lacksColumn = true;
    }
    if (lacksColumn) for (const name in { ...record, ...fieldsOfRow(record) }) batch.noteName(name);
    this.hasRows = true;
    batch.file = file;
    return batch.endRow(line, styles);
  }

  /** Hands on the rows that have been added. */
  drain(visit: (batch: ColumnBatch) => void): void {
    if (this.batch.size > 0) visit(this.batch);
    this.endBatch();
  }

  /** Notes what the batch's numbers have shown, and empties it. A caller that took only some rows has cut its `size`. */
  private endBatch(): void {
    const { batch } = this;
    for (const [column, numbers] of batch.numbers.entries()) {
      if (!numbers) continue;
      const seen = this.seen[column];
      seen.missing = (seen.missing ?? 0) + numbers.countMissing(batch.size);
      for (const [kind, row] of numbers.evidenceRows) {
        if (row < batch.size) seen.places = { ...seen.places, [kind]: { file: batch.file, line: batch.rowLines[row] } };
        // The row was not taken, so its number shows nothing yet.
        else numbers.evidence[kind] = undefined;
      }
      numbers.evidenceRows.clear();
    }
    batch.clear();
  }

  findings(): ColumnFindings[] {
    if (!this.hasRows) return [];
    return this.batch.names.map((name, column) => ({
      step: this.step,
      name,
      ...this.batch.numbers[column]?.evidence,
      ...this.seen[column],
      otherNames: this.batch.isPresent[column] === 1 ? undefined : [...this.batch.otherNames],
    }));
  }

  /** The documents of a collection become rows as another step's records do, and their cells keep their values. */
  private documentReader(): BatchReader {
    let documents: RecordReader;
    return {
      line: 0,
      text: () => documents.text(),
      open(chunk) {
        documents = bson.readRecords(chunk);
      },
      fill: () => {
        for (const column of this.batch.texts) column.values = [];
        while (documents.next()) if (!this.addRecord(documents.record, this.batch.file, 0)) return true;
        return false;
      },
    };
  }

  private readerFor(chunk: Chunk): BatchReader {
    const format = formatOf(this.options, chunk);
    const reader =
      this.readers.get(format) ??
      (chunk.isBson ? this.documentReader() : format.batchReader?.(this.batch, this.options));
    if (!reader) throw new TypeError(`scanBatch needs a table, but the step's input is "${this.options.records}".`);
    this.readers.set(format, reader);
    return reader;
  }
}

const fieldsOfRow = (record: object): Fields | undefined =>
  isRow(record) && isPlainObject(record.value) ? record.value : undefined;

/** The fields of a row's value are columns too, as they are where the row is written as CSV. */
function cellOf(record: object, name: string): unknown {
  const fields = fieldsOfRow(record);
  if (fields && name !== 'key' && name !== 'value' && Object.hasOwn(fields, name)) return fields[name];
  const own = jsonField(record, name);
  return own === undefined ? jsonField(fields, name) : own;
}

/** Copying refuses what is not data, such as NaN or a `Map`, as a shuffle would. */
const textOf = (value: unknown): string =>
  Number.isFinite(value) ? String(value) : toText(copyOf([value])[0] as Value);
