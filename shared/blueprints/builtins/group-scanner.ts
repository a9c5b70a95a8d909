import {
  BadRecord,
  type Chunk,
  type Context,
  CsvBatches,
  type CsvLayout,
  eachRecord,
  findColumn,
  jsonField,
  mayRespellNumbers,
  NumberColumn,
  type NumberStyle,
  parseJsonAsWritten,
  type RecordReader,
  readRecords,
  type Scanner,
  toJson,
  type Value,
} from '../index.ts';
import type { GroupTable } from './group-table.ts';
import { JoinedKeys } from './joined-keys.ts';

const JSON_STYLE: NumberStyle = { decimal: 'point' };

/**
 * Puts the rows of CSV or JSON Lines into a table. Ordinary CSV rows go from bytes to sums with no string made, a batch
 * at a time and a column at a time. All of a row's numbers are read before any is added, so a bad row leaves no trace.
 */
export class GroupScanner implements Scanner {
  private readonly columns: NumberColumn[];
  private readonly joined = new JoinedKeys();

  /** `textStyle` is for numbers that JSON holds as strings. */
  constructor(
    private readonly by: readonly string[],
    private readonly measured: readonly string[],
    private readonly textStyle: NumberStyle,
    private readonly table: GroupTable,
    private readonly context: Pick<Context, 'reject'>,
  ) {
    this.columns = measured.map((name) => new NumberColumn(name));
  }

  scan(chunk: Chunk): number {
    const { csv, file } = chunk;
    if (!csv) return eachRecord(readRecords(chunk, { records: 'jsonl' }), file, this.context, this.addJson);
    const keyFields = this.by.map((name) => placeOf(name, csv));
    const numberFields = this.measured.map((name) => placeOf(name, csv));
    let rows = 0;
    eachRecord(new CsvBatches(chunk, csv), file, this.context, (batch) => {
      for (let column = 0; column < numberFields.length; column++) {
        readColumn(batch, numberFields[column], csv.numbers[numberFields[column]], this.columns[column]);
      }
      if (keyFields.length === 1 && !batch.escaped) this.table.addRows(batch, keyFields[0], this.columns);
      else this.table.addRows(this.joinKeys(batch, keyFields), 0, this.columns);
      rows += batch.size;
    });
    return rows;
  }

  flush(): void {
    this.table.flush();
  }

  private joinKeys(batch: CsvBatches, fields: number[]): JoinedKeys {
    const { bytes, starts, ends, width, size } = batch;
    const joined = this.joined.clear();
    for (let row = 0; row < size; row++) {
      for (const field of fields) {
        if (batch.escaped) joined.addText(batch.field(field));
        else joined.addBytes(bytes, starts[row * width + field], ends[row * width + field]);
      }
      joined.endKey();
    }
    return joined;
  }

  private readonly addJson = (reader: RecordReader): void => {
    const { record } = reader;
    const { joined, measured, columns } = this;
    if (typeof record !== 'object' || record === null) throw new BadRecord('The line is not a JSON object.');
    const written = mayRespellNumbers(reader.text()) ? parseJsonAsWritten(reader.text()) : record;
    for (let column = 0; column < measured.length; column++) {
      const value = jsonField(record, measured[column]) ?? '';
      const isNumber = typeof value === 'number';
      const text = textOf(isNumber ? jsonField(written, measured[column]) : value);
      joined.clear().addText(text);
      columns[column].read(joined.endKey(), 0, isNumber ? JSON_STYLE : this.textStyle, () => text);
    }
    joined.clear();
    for (const name of this.by) {
      const value = jsonField(record, name) ?? null;
      if (value === null) joined.addNull();
      else joined.addText(textOf(typeof value === 'number' ? jsonField(written, name) : value));
    }
    this.table.addRows(joined.endKey(), 0, columns);
  };
}

/** A bad number ends the batch before its row, which then starts the next batch and is refused alone. */
function readColumn(batch: CsvBatches, field: number, style: NumberStyle, column: NumberColumn): void {
  try {
    column.read(batch, field, style, (at) => batch.field(at));
  } catch (error) {
    batch.shorten(Math.max(column.size, 1));
    if (column.size === 0) throw error;
  }
}

function placeOf(name: string, { columns }: CsvLayout): number {
  const place = findColumn(columns, name);
  if (place < 0) throw new Error(`There is no column "${name}". The columns are ${columns.join(', ')}.`);
  return place;
}

const textOf = (value: unknown): string => (typeof value === 'object' ? toJson(value as Value) : String(value));
