import { ByteWriter, SLACK_BYTES } from '../../columns/bytes.ts';
import { StoredRecord } from '../../columns/stored-fields.ts';
import { isStoredAsIs, writeString } from '../../columns/string-codec.ts';
import { ValueTag } from '../../columns/value-codec.ts';
import type { Chunk, CsvLayout } from '../../model/input-options.ts';
import type { RecordReader } from '../format.ts';
import { CsvRows } from './rows.ts';

/** Reads each row of CSV as `CsvReader` does, but into the stored form of that object, so that it makes no string. */
export class StoredCsvReader extends CsvRows implements RecordReader {
  readonly record: StoredRecord;
  private readonly out = new ByteWriter();
  /** What comes before the text of column `n` is `headStarts[n]` to `headStarts[n + 1]` of `heads`. */
  private readonly heads = new ByteWriter();
  private readonly headStarts = [0];
  /** The chunk, and all that follows it in its memory. */
  private readonly view: DataView;
  /** A cell that ends by this position can be copied from `view`, unless it has escapes. */
  private readonly lastCopied: number;

  constructor(chunk: Chunk, csv: CsvLayout) {
    super(chunk, csv);
    const { bytes } = chunk;
    for (const name of csv.columns) {
      writeString(this.heads, name);
      this.heads.byte(ValueTag.string);
      this.headStarts.push(this.heads.length);
    }
    this.record = new StoredRecord(csv.columns);
    this.view = new DataView(bytes.buffer, bytes.byteOffset);
    const canCopy = !this.hasLineBreaks && isStoredAsIs(bytes);
    this.lastCopied = canCopy ? this.view.byteLength - SLACK_BYTES : -1;
  }

  override next(): boolean {
    if (!super.next()) return false;
    const { out, heads, headStarts, view, starts, ends, record } = this;
    const copied = this.escaped || this.rowEnd > this.lastCopied ? 0 : this.count;
    const width = headStarts.length - 1;
    out.length = 0;
    out.byte(ValueTag.object);
    for (let column = 0; column < width; column++) {
      record.starts[column] = out.length;
      out.append(heads.view, headStarts[column], headStarts[column + 1]);
      if (column < copied) {
        out.append(view, starts[column], ends[column]);
        out.byte(0);
      } else writeString(out, this.field(column));
    }
    record.starts[width] = out.length;
    out.byte(ValueTag.end);
    record.pointAt(out, 0, out.length);
    return true;
  }
}
