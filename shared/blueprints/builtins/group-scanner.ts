import {
  BadRecord,
  type Chunk,
  type Context,
  type CsvLayout,
  CsvRows,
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

/** Puts the rows of CSV or JSON Lines into a table. Ordinary CSV rows go from bytes to sums with no string made. */
export class GroupScanner implements Scanner {
  /** The row in hand. All its numbers are read before any is added, so that a bad row leaves no trace. */
  private key = Buffer.allocUnsafe(256);
  private keyLength = 0;
  private readonly numbers: (Exact | null)[];
  private readonly plain: PlainNumber[];
  /** Where the chunk in hand has the key's columns and the measured ones, and how it writes each of those. */
  private keyFields: number[] = [];
  private numberFields: number[] = [];
  private styles: NumberStyle[] = [];

  /** `textStyle` is for numbers that JSON holds as strings. */
  constructor(
    private readonly by: readonly string[],
    private readonly measured: readonly string[],
    private readonly textStyle: NumberStyle,
    private readonly table: GroupTable,
    private readonly context: Pick<Context, 'reject'>,
  ) {
    this.numbers = measured.map(() => null);
    this.plain = measured.map(() => new PlainNumber());
  }

  scan(chunk: Chunk): number {
    const { csv, file } = chunk;
    if (!csv) return eachRecord(readRecords(chunk, { records: 'jsonl' }), file, this.context, this.addJson);
    this.keyFields = this.by.map((name) => placeOf(name, csv));
    this.numberFields = this.measured.map((name) => placeOf(name, csv));
    this.styles = this.numberFields.map((field) => csv.numbers[field]);
    return eachRecord(new CsvRows(chunk, csv), file, this.context, this.addCsv);
  }

  flush(): void {
    this.table.flush();
  }

  private readonly addCsv = (row: CsvRows): void => {
    const { bytes, starts, ends } = row;
    const { keyFields, numberFields, numbers, plain, styles } = this;
    for (let column = 0; column < numberFields.length; column++) {
      const field = numberFields[column];
      const isPlain = plain[column].read(bytes, starts[field], ends[field], styles[column]);
      numbers[column] = isPlain ? plain[column] : this.numberIn(row.field(field), styles[column], column);
    }
    if (keyFields.length === 1 && !row.escaped) {
      this.addRow(bytes, starts[keyFields[0]], ends[keyFields[0]]);
      return;
    }
    this.keyLength = 0;
    for (let part = 0; part < keyFields.length; part++) {
      const field = keyFields[part];
      if (row.escaped) this.addTextToKey(row.field(field));
      else this.addBytesToKey(bytes, starts[field], ends[field]);
    }
    this.addRow(this.key, 0, Math.max(0, this.keyLength - 1));
  };

  private readonly addJson = (reader: RecordReader): void => {
    const { record } = reader;
    if (typeof record !== 'object' || record === null) throw new BadRecord('The line is not a JSON object.');
    const written = mayRespellNumbers(reader.text()) ? parseJsonAsWritten(reader.text()) : record;
    for (let column = 0; column < this.measured.length; column++) {
      const name = this.measured[column];
      const value = jsonField(record, name) ?? '';
      const isNumber = typeof value === 'number';
      const text = textOf(isNumber ? jsonField(written, name) : value);
      const style = isNumber ? JSON_STYLE : this.textStyle;
      this.keyLength = 0;
      this.addTextToKey(text);
      const isPlain = this.plain[column].read(this.key, 0, this.keyLength - 1, style);
      this.numbers[column] = isPlain ? this.plain[column] : this.numberIn(text, style, column);
    }
    this.keyLength = 0;
    for (const name of this.by) {
      const value = jsonField(record, name) ?? null;
      if (value === null) this.addBytesToKey(NULL_BYTES, 0, 1);
      else this.addTextToKey(textOf(typeof value === 'number' ? jsonField(written, name) : value));
    }
    this.addRow(this.key, 0, Math.max(0, this.keyLength - 1));
  };

  private numberIn(text: string, style: NumberStyle, column: number): Exact | null {
    return text.trim() === '' ? null : readNumber(text, style, this.measured[column]);
  }

  private addRow(key: Buffer, start: number, end: number): void {
    const { table, numbers } = this;
    const row = table.count(key, start, end);
    for (let column = 0; column < numbers.length; column++) {
      const number = numbers[column];
      if (number !== null) table.add(row, column, number);
    }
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

const NULL_BYTES = Buffer.of(NULL_PART);

function placeOf(name: string, { columns }: CsvLayout): number {
  const place = findColumn(columns, name);
  if (place < 0) throw new Error(`There is no column "${name}". The columns are ${columns.join(', ')}.`);
  return place;
}

const textOf = (value: unknown): string => (typeof value === 'object' ? toJson(value as Value) : String(value));
