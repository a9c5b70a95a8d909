import type { Blobs } from '../../store/store.ts';
import { ByteWriter } from './bytes.ts';
import { CountLines } from './count-lines.ts';
import type { Row } from './data.ts';
import { BlockCursor } from './run.ts';
import { rowAt, type Table, tableBlocks } from './table.ts';
import { cells, toJson } from './text.ts';

export interface ExportOptions {
  format: 'jsonl' | 'csv';
  top?: number;
  /** Starts CSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
}

const JSON_COUNTS = new CountLines('{"key":"', '","value":', '}\n', '"\\');
const CSV_COUNTS = new CountLines('', ',', '\n', '",;', '=+-@');

/** Every row of a result as text, a block at a time. */
export async function* exportRows(blobs: Blobs, table: Table, options: ExportOptions): AsyncGenerator<Buffer> {
  const csv = options.format === 'csv';
  if (csv) yield Buffer.from((options.bom ? '\ufeff' : '') + csvLine(table.columns));
  const counts = csv ? (table.columns.length === 2 && table.keyColumns === 1 ? CSV_COUNTS : undefined) : JSON_COUNTS;
  const line = csv ? (row: Row): string => csvLine(cells(row, table)) : jsonLine;
  let left = options.top ?? table.rows;
  if (left === 0) return;
  const out = new ByteWriter();
  for await (const { bytes, view } of tableBlocks(blobs, table)) {
    out.length = 0;
    left -= writeRows(out, new BlockCursor(bytes), view, left, counts, line);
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
  line: (row: Row) => string,
): number {
  for (let rows = 0; ; rows++) {
    rows += counts?.write(out, cursor, view, most - rows) ?? 0;
    if (rows === most || !cursor.next()) return rows;
    out.utf8(line(rowAt(cursor)));
  }
}

const jsonLine = ({ key, value }: Row): string => `{"key":${toJson(key)},"value":${toJson(value)}}\n`;

const FORMULA = /^[=+\-@\t\r]/;
const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

function csvCell(text: string): string {
  const safe = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  // Semicolons and tabs are quoted too: a spreadsheet that splits at them would start a cell, and so a formula, there.
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** A lone empty cell is quoted, or its row would read as a blank line. */
const csvLine = (texts: readonly string[]): string => `${texts.map(csvCell).join(',') || '""'}\n`;
