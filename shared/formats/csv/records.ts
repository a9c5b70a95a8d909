import { type RecordMaker, recordMaker, textSlicer } from '../../columns/records.ts';
import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import type { RecordReader } from '../format.ts';
import { CsvRows } from './rows.ts';

/** Reads each row of CSV as an object of strings by column name. */
export class CsvReader extends CsvRows implements RecordReader {
  record: unknown;
  private readonly makeRecord: RecordMaker;
  private readonly slice: (start: number, end: number) => string;

  constructor(chunk: Chunk, csv: CsvLayout) {
    super(chunk, csv);
    this.makeRecord = recordMaker(csv.columns);
    this.slice = textSlicer(chunk.bytes);
  }

  override next(): boolean {
    if (!super.next()) return false;
    this.record = this.makeRecord(this.cell);
    return true;
  }

  private readonly cell = (column: number): string =>
    this.escaped || this.hasLineBreaks || column >= this.count
      ? this.field(column)
      : this.slice(this.starts[column], this.ends[column]);
}
