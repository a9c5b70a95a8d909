import {
  BATCH_ROWS,
  type Chunk,
  type Context,
  CsvBatches,
  type CsvLayout,
  eachRecord,
  findColumn,
  JsonFields,
  NumberColumn,
  type NumberStyle,
  type Scanner,
} from '../index.ts';
import type { GroupTable } from './group-table.ts';
import { JoinedKeys } from './joined-keys.ts';

const JSON_STYLE: NumberStyle = { decimal: 'point' };

/**
 * Puts the rows of CSV or JSON Lines into a table. Ordinary rows go from bytes to sums with no string made, a batch
 * at a time and a column at a time. All of a row's numbers are read before any is added, so a bad row leaves no trace.
 */
export class GroupScanner implements Scanner {
  private readonly columns: NumberColumn[];
  private readonly joined = new JoinedKeys();
  /** Its fields are the measured columns, and then those of the key. */
  private readonly json: JsonFields;

  /** `textStyle` is for numbers that JSON holds as strings. */
  constructor(
    private readonly by: readonly string[],
    private readonly measured: readonly string[],
    private readonly textStyle: NumberStyle,
    private readonly table: GroupTable,
    private readonly context: Pick<Context, 'reject'>,
  ) {
    this.columns = measured.map((name) => new NumberColumn(name));
    this.json = new JsonFields([...measured, ...by]);
  }

  scan(chunk: Chunk): number {
    return chunk.csv ? this.scanCsv(chunk, chunk.csv) : this.scanJson(chunk);
  }

  flush(): void {
    this.table.flush();
  }

  private scanCsv(chunk: Chunk, csv: CsvLayout): number {
    const keyFields = this.by.map((name) => placeOf(name, csv));
    const numberFields = this.measured.map((name) => placeOf(name, csv));
    let rows = 0;
    eachRecord(new CsvBatches(chunk, csv), chunk.file, this.context, (batch) => {
      for (let column = 0; column < numberFields.length; column++) {
        readColumn(batch, numberFields[column], csv.numbers[numberFields[column]], this.columns[column]);
      }
      if (keyFields.length === 1 && !batch.escaped) this.table.addRows(batch, keyFields[0], this.columns);
      else this.table.addRows(this.joinKeys(batch, keyFields), 0, this.columns);
      rows += batch.size;
    });
    return rows;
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

  private scanJson(chunk: Chunk): number {
    const { joined, columns, table } = this;
    joined.clear();
    const rows = eachRecord(this.json.open(chunk), chunk.file, this.context, (json) => {
      const { bytes, starts, ends, kinds, width } = json;
      for (let field = 0; field < columns.length; field++) {
        columns[field].read(json, field, kinds[field] === 'number' ? JSON_STYLE : this.textStyle, joined.size);
      }
      for (let field = columns.length; field < width; field++) {
        if (kinds[field] === 'null') joined.addNull();
        else joined.addBytes(bytes, starts[field], ends[field]);
      }
      if (joined.endKey().size < BATCH_ROWS) return;
      table.addRows(joined, 0, columns);
      joined.clear();
    });
    table.addRows(joined, 0, columns);
    return rows;
  }
}

/** A bad number ends the batch before its row, which then starts the next batch and is refused alone. */
function readColumn(batch: CsvBatches, field: number, style: NumberStyle, column: NumberColumn): void {
  try {
    column.read(batch, field, style);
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
