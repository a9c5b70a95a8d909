import type { Blobs } from '../../store/store.ts';
import { ByteWriter } from './bytes.ts';
import type { Row } from './data.ts';
import { KeyTag } from './key-codec.ts';
import { BlockCursor } from './run.ts';
import { rowAt, type Table, tableBlocks } from './table.ts';
import { cells, toJson } from './text.ts';
import { readValue, ValueTag } from './value-codec.ts';

export interface ExportOptions {
  format: 'jsonl' | 'csv';
  top?: number;
  /** Starts CSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
}

/** Every row of a result as text, a block at a time. */
export async function* exportRows(blobs: Blobs, table: Table, options: ExportOptions): AsyncGenerator<Buffer> {
  const csv = options.format === 'csv';
  if (csv) yield Buffer.from((options.bom ? '\ufeff' : '') + csvLine(table.columns));
  const frame = csv ? (table.columns.length === 2 && table.keyColumns === 1 ? CSV_FRAME : undefined) : JSON_FRAME;
  const line = csv ? (row: Row): string => csvLine(cells(row, table)) : jsonLine;
  let left = options.top ?? table.rows;
  if (left === 0) return;
  for await (const { bytes } of tableBlocks(blobs, table)) {
    const out = new ByteWriter(bytes.length * (csv ? 2 : 3));
    left -= writeRows(out, new BlockCursor(bytes), left, frame, line);
    yield out.written();
    if (left === 0) return;
  }
}

/** Returns how many it wrote. */
function writeRows(
  out: ByteWriter,
  cursor: BlockCursor,
  most: number,
  frame: Frame | undefined,
  line: (row: Row) => string,
): number {
  let rows = 0;
  for (; rows < most && cursor.next(); rows++)
    if (!(frame && writeCount(out, cursor, frame))) out.utf8(line(rowAt(cursor)));
  return rows;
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

/** The text around a key and a value, and the bytes that a key can hold with no escaping. */
interface Frame {
  before: Buffer;
  between: Buffer;
  after: Buffer;
  plain: Uint8Array;
  plainFirst: Uint8Array;
}

function frameOf(before: string, between: string, after: string, special: string, specialFirst = ''): Frame {
  // 0xed leads the stored form of half a surrogate pair.
  const allBut = (characters: string): Uint8Array =>
    Uint8Array.from({ length: 256 }, (_, byte) =>
      Number(byte >= 0x20 && byte !== 0xed && !characters.includes(String.fromCharCode(byte))),
    );
  const [plain, plainFirst] = [allBut(special), allBut(special + specialFirst)];
  return { before: Buffer.from(before), between: Buffer.from(between), after: Buffer.from(after), plain, plainFirst };
}

const ZERO = 0x30;
const JSON_FRAME: Frame = frameOf('{"key":"', '","value":', '}\n', '"\\');
const CSV_FRAME: Frame = frameOf('', ',', '\n', '",;', '=+-@');

/** Writes the commonest row, a plain string and a count, from its stored bytes. Returns false for any other row. */
function writeCount(
  out: ByteWriter,
  cursor: BlockCursor,
  { before, between, after, plain, plainFirst }: Frame,
): boolean {
  const { bytes, keyStart, valueStart } = cursor;
  if (bytes[keyStart] !== KeyTag.string || bytes[valueStart] > ValueTag.whole || plainFirst[bytes[keyStart + 1]] === 0)
    return false;
  const to = out.reserve(valueStart - keyStart + 48);
  let at = out.length;
  for (let i = 0; i < before.length; i++) to[at++] = before[i];
  for (let i = keyStart + 1; i < valueStart - 1; i++) {
    if (plain[bytes[i]] === 0) return false;
    to[at++] = bytes[i];
  }
  for (let i = 0; i < between.length; i++) to[at++] = between[i];
  if (bytes[valueStart] < 10) to[at++] = ZERO + bytes[valueStart];
  else {
    const digits = String(readValue(cursor.atValue()));
    for (let i = 0; i < digits.length; i++) to[at++] = digits.charCodeAt(i);
  }
  for (let i = 0; i < after.length; i++) to[at++] = after[i];
  out.length = at;
  return true;
}
