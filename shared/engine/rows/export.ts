import type { Blobs } from '../../store/store.ts';
import { ByteWriter } from './bytes.ts';
import type { CountLines } from './count-lines.ts';
import { CsvLines, csvCounts } from './csv-lines.ts';
import { jsonCounts, writeJsonLine } from './json-lines.ts';
import { BlockCursor } from './run.ts';
import { type Table, tableBlocks } from './table.ts';

export interface ExportOptions {
  format: 'jsonl' | 'csv';
  top?: number;
  /** Starts CSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
}

/** Every row of a result as text, a block at a time. */
export async function* exportRows(blobs: Blobs, table: Table, options: ExportOptions): AsyncGenerator<Buffer> {
  const out = new ByteWriter();
  const csv = options.format === 'csv' ? new CsvLines(out, table) : undefined;
  if (csv) {
    if (options.bom) out.utf8('\ufeff');
    csv.writeHeadings(table.columns);
    yield Buffer.from(out.written());
  }
  const counts = csv ? (table.keyColumns === 1 && table.fields.length === 0 ? csvCounts : undefined) : jsonCounts;
  let left = options.top ?? table.rows;
  if (left === 0) return;
  for await (const { bytes, view } of tableBlocks(blobs, table)) {
    out.length = 0;
    left -= writeRows(out, new BlockCursor(bytes), view, left, counts, csv);
    yield Buffer.from(out.written());
    if (left === 0) return;
  }
}

/** `view` holds the cursor's bytes. Returns how many rows it wrote. */
function writeRows(
  out: ByteWriter,
  cursor: BlockCursor,
  view: DataView,
  most: number,
  counts: CountLines | undefined,
  csv: CsvLines | undefined,
): number {
  for (let rows = 0; ; rows++) {
    rows += counts?.write(out, cursor, view, most - rows) ?? 0;
    if (rows === most || !cursor.next()) return rows;
    if (csv) csv.writeRow(cursor, view);
    else writeJsonLine(out, cursor, view);
  }
}
