import {
  BATCH_ROWS,
  BadRecord,
  type Chunk,
  type Context,
  CsvBatches,
  type CsvLayout,
  type Exact,
  eachRecord,
  findColumn,
  jsonField,
  mayRespellNumbers,
  type NumberStyle,
  PlainNumber,
  parseJsonAsWritten,
  type RecordReader,
  readNumber,
  readRecords,
  type Scanner,
  toJson,
  type Value,
} from '../index.ts';
import { type GroupTable, NEXT_PART, NULL_PART } from './group-table.ts';

const JSON_STYLE: NumberStyle = { decimal: 'point' };

/** A batch's numbers in one measured column. */
interface Column {
  name: string;
  numbers: (Exact | null)[];
  /** One to reuse for each row. */
  plain: PlainNumber[];
}

/**
 * Puts the rows of CSV or JSON Lines into a table. Ordinary CSV rows go from bytes to sums with no string made, a batch
 * at a time and a column at a time. All of a row's numbers are read before any is added, so a bad row leaves no trace.
 */
export class GroupScanner implements Scanner {
  private readonly columns: Column[];
  /** Where the table keeps the key of each row in the batch. */
  private readonly places = new Int32Array(BATCH_ROWS);
  private key = Buffer.allocUnsafe(256);
  private keyLength = 0;

  /** `textStyle` is for numbers that JSON holds as strings. */
  constructor(
    private readonly by: readonly string[],
    measured: readonly string[],
    private readonly textStyle: NumberStyle,
    private readonly table: GroupTable,
    private readonly context: Pick<Context, 'reject'>,
  ) {
    this.columns = measured.map((name) => ({
      name,
      numbers: Array.from({ length: BATCH_ROWS }, () => null),
      plain: Array.from({ length: BATCH_ROWS }, () => new PlainNumber()),
    }));
  }

  scan(chunk: Chunk): number {
    const { csv, file } = chunk;
    if (!csv) return eachRecord(readRecords(chunk, { records: 'jsonl' }), file, this.context, this.addJson);
    const keyFields = this.by.map((name) => placeOf(name, csv));
    const numberFields = this.columns.map(({ name }) => placeOf(name, csv));
    let rows = 0;
    eachRecord(new CsvBatches(chunk, csv), file, this.context, (batch) => {
      for (let column = 0; column < numberFields.length; column++) {
        readColumn(batch, numberFields[column], csv.numbers[numberFields[column]], this.columns[column]);
      }
      if (keyFields.length === 1 && !batch.escaped) this.countPlainKeys(batch, keyFields[0]);
      else this.countJoinedKeys(batch, keyFields);
      rows += batch.size;
      this.addNumbers(batch.size);
    });
    return rows;
  }

  flush(): void {
    this.table.flush();
  }

  private countPlainKeys({ bytes, starts, ends, width, size }: CsvBatches, field: number): void {
    const { table, places } = this;
    for (let row = 0, at = field; row < size; row++, at += width)
      places[row] = table.count(bytes, starts[at], ends[at]);
  }

  private countJoinedKeys(batch: CsvBatches, fields: number[]): void {
    const { bytes, starts, ends, width, size } = batch;
    for (let row = 0; row < size; row++) {
      this.keyLength = 0;
      for (const field of fields) {
        if (batch.escaped) this.addTextToKey(batch.field(field));
        else this.addBytesToKey(bytes, starts[row * width + field], ends[row * width + field]);
      }
      this.countKey(row);
    }
  }

  private readonly addJson = (reader: RecordReader): void => {
    const { record } = reader;
    if (typeof record !== 'object' || record === null) throw new BadRecord('The line is not a JSON object.');
    const written = mayRespellNumbers(reader.text()) ? parseJsonAsWritten(reader.text()) : record;
    for (const { name, numbers, plain } of this.columns) {
      const value = jsonField(record, name) ?? '';
      const isNumber = typeof value === 'number';
      const text = textOf(isNumber ? jsonField(written, name) : value);
      const style = isNumber ? JSON_STYLE : this.textStyle;
      this.keyLength = 0;
      this.addTextToKey(text);
      numbers[0] = plain[0].read(this.key, 0, this.keyLength - 1, style) ? plain[0] : numberIn(text, style, name);
    }
    this.keyLength = 0;
    for (const name of this.by) {
      const value = jsonField(record, name) ?? null;
      if (value === null) this.addBytesToKey(NULL_BYTES, 0, 1);
      else this.addTextToKey(textOf(typeof value === 'number' ? jsonField(written, name) : value));
    }
    this.countKey(0);
    this.addNumbers(1);
  };

  private countKey(row: number): void {
    this.places[row] = this.table.count(this.key, 0, Math.max(0, this.keyLength - 1));
  }

  private addNumbers(rows: number): void {
    const { table, columns, places } = this;
    for (let column = 0; column < columns.length; column++) {
      const { numbers } = columns[column];
      for (let row = 0; row < rows; row++) {
        const number = numbers[row];
        if (number !== null) table.add(places[row], column, number);
      }
    }
    table.flushIfFull();
  }

  private addBytesToKey(bytes: Buffer, start: number, end: number): void {
    const key = this.keyWithRoom(end - start);
    let length = this.keyLength;
    for (let at = start; at < end; at++) key[length++] = bytes[at];
    key[length] = NEXT_PART;
    this.keyLength = length + 1;
  }

  private addTextToKey(text: string): void {
    const key = this.keyWithRoom(text.length * 3);
    // For short ASCII, a loop beats the call into native code.
    let length = 0;
    for (; length < text.length && text.charCodeAt(length) < 0x80; length++) {
      key[this.keyLength + length] = text.charCodeAt(length);
    }
    this.keyLength += length === text.length ? length : key.write(text, this.keyLength);
    key[this.keyLength++] = NEXT_PART;
  }

  private keyWithRoom(bytes: number): Buffer {
    if (this.keyLength + bytes >= this.key.length) this.key = Buffer.concat([this.key], this.key.length * 2 + bytes);
    return this.key;
  }
}

/** A bad number ends the batch before its row, which then starts the next batch and is refused alone. */
function readColumn(batch: CsvBatches, field: number, style: NumberStyle, { name, numbers, plain }: Column): void {
  const { bytes, starts, ends, width, size } = batch;
  let row = 0;
  try {
    for (let at = field; row < size; row++, at += width) {
      const number = plain[row];
      if (number.read(bytes, starts[at], ends[at], style)) numbers[row] = number;
      else numbers[row] = numberIn(batch.field(at), style, name);
    }
  } catch (error) {
    batch.shorten(Math.max(row, 1));
    if (row === 0) throw error;
  }
}

const numberIn = (text: string, style: NumberStyle, column: string): Exact | null =>
  text.trim() === '' ? null : readNumber(text, style, column);

const NULL_BYTES = Buffer.of(NULL_PART);

function placeOf(name: string, { columns }: CsvLayout): number {
  const place = findColumn(columns, name);
  if (place < 0) throw new Error(`There is no column "${name}". The columns are ${columns.join(', ')}.`);
  return place;
}

const textOf = (value: unknown): string => (typeof value === 'object' ? toJson(value as Value) : String(value));
