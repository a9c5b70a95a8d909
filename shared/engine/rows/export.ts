import type { Blobs } from '../../store/store.ts';
import { ByteWriter, wordAt } from './bytes.ts';
import type { Row } from './data.ts';
import { KeyTag } from './key-codec.ts';
import { BlockCursor } from './run.ts';
import { rowAt, type Table, tableBlocks } from './table.ts';
import { cells, toJson } from './text.ts';
import { ValueTag } from './value-codec.ts';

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
  const out = new ByteWriter();
  for await (const { bytes, view } of tableBlocks(blobs, table)) {
    out.length = 0;
    left -= writeRows(out, new BlockCursor(bytes), view, left, frame, line);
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
  frame: Frame | undefined,
  line: (row: Row) => string,
): number {
  let rows = 0;
  for (; rows < most && cursor.next(); rows++)
    if (!(frame && writeCount(out, cursor, view, frame))) out.utf8(line(rowAt(cursor)));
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

/** The text around a key and a value, and the bytes that a key can hold only with escaping. */
interface Frame {
  before: Text;
  between: Text;
  after: Text;
  special: Uint8Array;
  specialFirst: Uint8Array;
}

/** Up to twelve bytes, as three big-endian words. */
interface Text {
  length: number;
  words: Int32Array;
}

function textOf(text: string): Text {
  const bytes = Buffer.from(text.padEnd(12));
  return {
    length: text.length,
    words: Int32Array.of(bytes.readInt32BE(0), bytes.readInt32BE(4), bytes.readInt32BE(8)),
  };
}

function put(to: DataView, at: number, { length, words }: Text): number {
  for (let i = 0; i < length; i += 4) to.setInt32(at + i, words[i >> 2]);
  return at + length;
}

function frameOf(before: string, between: string, after: string, special: string, specialFirst = ''): Frame {
  // No stored string holds a zero, which pads a word. 0xed leads the stored form of half a surrogate pair.
  const flags = (characters: string): Uint8Array =>
    Uint8Array.from({ length: 256 }, (_, byte) =>
      Number((byte > 0 && byte < 0x20) || byte === 0xed || characters.includes(String.fromCharCode(byte))),
    );
  return {
    before: textOf(before),
    between: textOf(between),
    after: textOf(after),
    special: flags(special),
    specialFirst: flags(specialFirst),
  };
}

const ZERO = 0x30;
const JSON_FRAME: Frame = frameOf('{"key":"', '","value":', '}\n', '"\\');
const CSV_FRAME: Frame = frameOf('', ',', '\n', '",;', '=+-@');
/** Room for a frame and the digits of any count. */
const FRAME_BYTES = 48;

/** Writes the commonest row, a plain string and a count, from its stored bytes. Returns false for any other row. */
function writeCount(out: ByteWriter, cursor: BlockCursor, from: DataView, frame: Frame): boolean {
  const { bytes, keyStart, valueStart } = cursor;
  const { special } = frame;
  const count = bytes[valueStart];
  if (bytes[keyStart] !== KeyTag.string || count > ValueTag.whole) return false;
  const to = out.reserve(valueStart - keyStart + FRAME_BYTES);
  const { view } = out;
  const start = keyStart + 1;
  const length = valueStart - 1 - start;
  let at = put(view, out.length, frame.before);
  let escapes = frame.specialFirst[bytes[start]];
  for (let i = 0; i < length; i += 4) {
    const word = wordAt(from, start + i, start + length);
    view.setInt32(at + i, word);
    escapes |=
      special[word >>> 24] | special[(word >>> 16) & 0xff] | special[(word >>> 8) & 0xff] | special[word & 0xff];
  }
  if (escapes !== 0) return false;
  at = put(view, at + length, frame.between);
  if (count < 10) to[at++] = ZERO + count;
  else {
    const digits = String(cursor.value());
    for (let i = 0; i < digits.length; i++) to[at++] = digits.charCodeAt(i);
  }
  out.length = put(view, at, frame.after);
  return true;
}
