import { BlockCursor, rowAt } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
import { cellValues } from '../columns/text.ts';
import type { RowWriter } from '../formats/format.ts';
import { OUTPUT_FORMATS, TABLE_WRITERS } from '../formats/registry.ts';
import type { CellRows, TableWriter } from '../formats/table-writer.ts';
import type { Value } from '../model/data.ts';
import type { Range } from '../model/ranges.ts';
import type { ResultTable } from '../model/run.ts';
import { borrow, giveBack } from '../platform/spare-memory.ts';
import type { Blobs } from '../store/store.ts';
import { listBlocks, type TableBlock } from './result-table.ts';

type TextFormat = keyof typeof OUTPUT_FORMATS;

export interface ExportOptions {
  format: TextFormat | keyof typeof TABLE_WRITERS;
  top?: number;
  /** Starts CSV or TSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
  /** Gives only this one of the file's sections, counted from 0. See `sectionCountOf`. */
  section?: number;
}

const SECTION_BYTES = 8 << 20;

/** Text can be exported in sections of whole blocks, side by side. Laid end to end they are the file, and some may be empty. */
export function sectionCountOf({ rows, bytes }: ResultTable, { format, top = rows }: ExportOptions): number {
  return (isText(format) && Math.ceil((bytes * Math.min(top / rows, 1)) / SECTION_BYTES)) || 1;
}

/** A part of an exported result. Nothing is read or held until it is rendered. */
export interface TextPart {
  /** The size of the block that rendering reads. */
  blockBytes: number;
  /** Gives the same bytes each time, in memory that the caller owns and may `giveBack`. */
  render(): Promise<Buffer>;
}

/**
 * Every row of a result as one file, with a part for each block. A part must be rendered before the next is
 * asked for. If the format cannot hold the rows, rendering throws `InputError` before any part has given a byte.
 */
export async function* exportParts(blobs: Blobs, table: ResultTable, options: ExportOptions): AsyncGenerator<TextPart> {
  const { format, top = table.rows, bom } = options;
  if (!isText(format)) return yield* binaryParts(blobs, table, top, await TABLE_WRITERS[format](table.columns));
  const text = { table, format, bom };
  const rows = Math.min(top, table.rows);
  const [section, sections] =
    options.section === undefined ? [0, 1] : [options.section, sectionCountOf(table, options)];
  const [from, to] = [section, section + 1].map((each) => Math.floor(rows * (each / sections)));
  if (rows === 0) yield { blockBytes: 0, render: async () => renderHeadings(text) };
  for await (const block of blocksStartingIn(blobs, table, { from, to })) {
    yield { blockBytes: block.size, render: () => renderBlock(text, block, top - block.row) };
  }
  const { list } = writerFor(format, new ByteWriter(), table);
  if (list && section === sections - 1) yield { blockBytes: 0, render: async () => Buffer.from(list.closing) };
}

const isText = (format: string): format is TextFormat => format in OUTPUT_FORMATS;

/** The blocks whose first rows are in the range. */
async function* blocksStartingIn(blobs: Blobs, table: ResultTable, { from, to }: Range): AsyncGenerator<TableBlock> {
  for await (const block of listBlocks(blobs, table, { from })) {
    if (block.row >= to) break;
    if (block.row >= from) yield block;
  }
}

/** The survey reads blocks too, so it has parts of its own, which are empty. */
async function* binaryParts(
  blobs: Blobs,
  table: ResultTable,
  top: number,
  writer: TableWriter,
): AsyncGenerator<TextPart> {
  const partOf = (block: TableBlock, use: (rows: CellRows) => Buffer): TextPart => ({
    blockBytes: block.size,
    async render() {
      const room = new ByteWriter(block.size, borrow);
      const cursor = new BlockCursor(await block.read(room));
      const rows: Value[][] = [];
      while (rows.length < top - block.row && cursor.next()) rows.push(cellValues(rowAt(cursor), table));
      const bytes = use(rows);
      giveBack(room.bytes);
      return bytes;
    },
  });
  const survey = (rows: CellRows): Buffer => {
    writer.survey(rows);
    return Buffer.alloc(0);
  };
  for await (const block of blocksStartingIn(blobs, table, { from: 0, to: top })) yield partOf(block, survey);
  yield { blockBytes: 0, render: async () => writer.opening() };
  let blocks = 0;
  for await (const block of blocksStartingIn(blobs, table, { from: 0, to: top })) {
    const number = blocks++;
    yield partOf(block, (rows) => writer.block(number, rows));
  }
  yield { blockBytes: 0, render: async () => writer.closing() };
}

const writerFor = (format: TextFormat, out: ByteWriter, table: ResultTable): RowWriter =>
  OUTPUT_FORMATS[format].writer?.(out, table) as RowWriter;

interface TextExport {
  table: ResultTable;
  format: TextFormat;
  bom?: boolean;
}

function renderHeadings({ table, format, bom }: TextExport, out = new ByteWriter()): Buffer {
  const writer = writerFor(format, out, table);
  if (bom && writer.writeHeadings) out.utf8('\ufeff');
  writer.writeHeadings?.(table.columns);
  if (writer.list) out.utf8(writer.list.opening);
  return out.written();
}

/** The first block comes with the headings, so that a small result is sent in one piece. */
async function renderBlock(text: TextExport, block: TableBlock, most: number): Promise<Buffer> {
  const room = new ByteWriter(block.size, borrow);
  const cursor = new BlockCursor(await block.read(room));
  // Spare capacity costs no memory until it is written to, whereas growing would hold two copies.
  const out = new ByteWriter(2 * block.size, borrow);
  const rowsStart = block.row === 0 ? renderHeadings(text, out).length : 0;
  const writer = writerFor(text.format, out, text.table);
  writeRows(writer, out, cursor, room.view, most);
  giveBack(room.bytes);
  if (block.row === 0 && writer.list) {
    // Nothing comes before the first row, so it loses its separator.
    const { length } = writer.list.separator;
    out.bytes.copyWithin(rowsStart, rowsStart + length, out.length);
    out.length -= length;
  }
  return out.written();
}

/** How many rows a writer's quicker way may fail on before it must have written as many. */
const TRIED_ROWS = 32;

/** Adds up to `most` rows of a block to `out`, which is the writer's. `view` is the cursor's memory, as a `ByteWriter`'s. */
export function writeRows(writer: RowWriter, out: ByteWriter, cursor: BlockCursor, view: DataView, most: number): void {
  let { counts } = writer;
  for (let rows = 0, counted = 0; ; rows++) {
    const written = counts?.write(out, cursor, view, most - rows) ?? 0;
    rows += written;
    counted += written;
    if (rows === most || !cursor.next()) break;
    writer.writeRow(cursor, view);
    // Trying the quicker way costs time too, so a block in which it mostly fails goes on without it.
    if (rows > 2 * counted + TRIED_ROWS) counts = undefined;
  }
}
