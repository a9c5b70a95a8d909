import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
import type { CountLines } from '../formats/count-lines.ts';
import { CsvWriter, csvCounts } from '../formats/csv/writer.ts';
import { jsonCounts, writeJsonLine } from '../formats/json/writer.ts';
import type { ResultTable } from '../model/run.ts';
import { free } from '../platform/free.ts';
import { listBlocks, type TableBlock } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';

export interface ExportOptions {
  format: 'jsonl' | 'csv';
  top?: number;
  /** Starts CSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
}

/** A part of a result's text. Nothing is read or held until it is rendered. */
export interface TextPart {
  /** The size of the block that rendering reads. */
  blockBytes: number;
  /** Gives the same text each time, in memory that the caller owns and may free. */
  render(): Promise<Buffer>;
}

/** Every row of a result as text: the headings of a CSV, then a part for each block. */
export async function* exportParts(blobs: Blobs, table: ResultTable, options: ExportOptions): AsyncGenerator<TextPart> {
  const { format, top = table.rows, bom } = options;
  if (format === 'csv') yield { blockBytes: 0, render: async () => renderHeadings(table, bom) };
  for await (const block of listBlocks(blobs, table)) {
    if (block.row >= top) return;
    yield { blockBytes: block.size, render: () => renderBlock(table, block, format, top - block.row) };
  }
}

function renderHeadings(table: ResultTable, bom = false): Buffer {
  const out = new ByteWriter();
  if (bom) out.utf8('\ufeff');
  new CsvWriter(out, table).writeHeadings(table.columns);
  return out.written();
}

async function renderBlock(
  table: ResultTable,
  block: TableBlock,
  format: ExportOptions['format'],
  most: number,
): Promise<Buffer> {
  const room = new ByteWriter(block.size);
  const cursor = new BlockCursor(await block.read(room));
  // Spare capacity costs no memory until it is written to, whereas growing would hold two copies.
  const out = new ByteWriter(2 * block.size);
  const csv = format === 'csv' ? new CsvWriter(out, table) : undefined;
  const counts = csv ? (table.keyColumns === 1 && table.fields.length === 0 ? csvCounts : undefined) : jsonCounts;
  writeRows(out, cursor, room.view, most, counts, csv);
  free(room.bytes);
  return out.written();
}

/** `view` holds the cursor's bytes. */
function writeRows(
  out: ByteWriter,
  cursor: BlockCursor,
  view: DataView,
  most: number,
  counts: CountLines | undefined,
  csv: CsvWriter | undefined,
): void {
  for (let rows = 0; ; rows++) {
    rows += counts?.write(out, cursor, view, most - rows) ?? 0;
    if (rows === most || !cursor.next()) return;
    if (csv) csv.writeRow(cursor, view);
    else writeJsonLine(out, cursor, view);
  }
}
