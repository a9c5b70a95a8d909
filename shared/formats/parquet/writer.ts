import { ByteWriter, ParquetWriter as LibraryWriter } from 'hyparquet-writer';
import { nameColumns } from '../../columns/names.ts';
import type { CellRows, TableWriter } from '../table-writer.ts';
import { ColumnSurvey } from './column-type.ts';

const MAGIC = 'PAR1';

/** Writes each block of a result as a row group, compressed with Snappy. */
export class ParquetWriter implements TableWriter {
  private readonly names: string[];
  private readonly columns: ColumnSurvey[];
  private readonly groups: LibraryWriter['row_groups'] = [];
  /** Where each row group starts in the file. The last entry is where the footer starts. */
  private readonly offsets = [MAGIC.length];

  constructor(headings: readonly string[]) {
    this.names = nameColumns(headings, [], [], { file: '', line: 1 });
    this.columns = headings.map(() => new ColumnSurvey());
  }

  survey(rows: CellRows): void {
    for (const [place, column] of this.columns.entries()) for (const row of rows) column.add(row[place]);
  }

  opening(): Buffer {
    return Buffer.from(MAGIC);
  }

  block(number: number, rows: CellRows): Buffer {
    const columnData = this.columns.map(({ type: { convert } }, place) => ({
      name: this.names[place],
      data: rows.map((row) => (row[place] === null ? null : convert(row[place]))),
      offsetIndex: false,
    }));
    const bytes = this.bytesFrom(this.offsets[number], (writer) => {
      writer.write({ columnData, rowGroupSize: rows.length });
      this.groups[number] = writer.row_groups[0];
    });
    this.offsets[number + 1] = this.offsets[number] + bytes.length;
    return bytes;
  }

  closing(): Buffer {
    return this.bytesFrom(this.offsets[this.groups.length], (writer) => {
      writer.row_groups = this.groups;
      writer.num_rows = this.groups.reduce((sum, group) => sum + group.num_rows, 0n);
      writer.finish();
    });
  }

  /** Gives what `write` adds to a file that is `offset` bytes long. */
  private bytesFrom(offset: number, write: (writer: LibraryWriter) => void): Buffer {
    const fields = this.columns.map(({ type }, place) => {
      return { ...type.element, name: this.names[place], repetition_type: 'OPTIONAL' as const };
    });
    const schema = [{ name: 'result', num_children: fields.length }, ...fields];
    const out = new ByteWriter();
    // Statistics would keep each group's least and greatest value in memory, however long those are.
    const writer = new LibraryWriter({ writer: out, schema, statistics: false, createdBy: 'smelt' });
    Object.assign(out, { index: 0, offset });
    write(writer);
    return Buffer.from(out.buffer, 0, out.index);
  }
}
