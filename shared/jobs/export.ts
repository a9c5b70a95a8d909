import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
import { toJson } from '../columns/text.ts';
import type { RowWriter } from '../formats/format.ts';
import { OUTPUT_FORMATS } from '../formats/registry.ts';
import type { Value } from '../model/data.ts';
import type { ResultTable } from '../model/run.ts';
import { free } from '../platform/free.ts';
import { listBlocks, type TableBlock } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';
import type { RowPage } from './answers.ts';

export interface ExportOptions {
  format: keyof typeof OUTPUT_FORMATS;
  top?: number;
  /** Starts CSV or TSV with a byte-order mark, by which Excel knows UTF-8. */
  bom?: boolean;
}

/** A part of a result's text. Nothing is read or held until it is rendered. */
export interface TextPart {
  /** The size of the block that rendering reads. */
  blockBytes: number;
  /** Gives the same text each time, in memory that the caller owns and may free. */
  render(): Promise<Buffer>;
}

/** Every row of a result as text: any headings, then a part for each block. */
export async function* exportParts(blobs: Blobs, table: ResultTable, options: ExportOptions): AsyncGenerator<TextPart> {
  const { format, top = table.rows, bom } = options;
  yield { blockBytes: 0, render: async () => renderHeadings(table, format, bom) };
  for await (const block of listBlocks(blobs, table)) {
    if (block.row >= top) break;
    yield { blockBytes: block.size, render: () => renderBlock(table, block, format, top - block.row) };
  }
  const { list } = writerFor(format, new ByteWriter(), table);
  if (list) yield { blockBytes: 0, render: async () => Buffer.from(list.closing) };
}

const writerFor = (format: ExportOptions['format'], out: ByteWriter, table: ResultTable): RowWriter =>
  OUTPUT_FORMATS[format].writer?.(out, table) as RowWriter;

function renderHeadings(table: ResultTable, format: ExportOptions['format'], bom = false): Buffer {
  const out = new ByteWriter();
  const writer = writerFor(format, out, table);
  if (bom && writer.writeHeadings) out.utf8('\ufeff');
  writer.writeHeadings?.(table.columns);
  if (writer.list) out.utf8(writer.list.opening);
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
  const writer = writerFor(format, out, table);
  for (let rows = 0; ; rows++) {
    rows += writer.counts?.write(out, cursor, room.view, most - rows) ?? 0;
    if (rows === most || !cursor.next()) break;
    writer.writeRow(cursor, room.view);
  }
  free(room.bytes);
  return out.written().subarray(block.row === 0 ? writer.list?.separator.length : 0);
}

/** Written a field at a time: as one string, a page with a very long row would need several copies of it on the heap. */
export function pageJson({ rows, ...about }: RowPage): Buffer {
  // Spare capacity costs no memory until it is written to, whereas growing would hold two copies.
  const out = new ByteWriter(6 * rows.flatMap(({ cells }) => cells).reduce((sum, cell) => sum + cell.length, 1024));
  out.utf8(`${toJson(about as Value).slice(0, -1)},"rows":[`);
  for (const [index, { number, cells, key, value }] of rows.entries()) {
    out.utf8(`${index > 0 ? ',' : ''}{"number":${number}`);
    for (const [name, field] of Object.entries({ cells, key, value })) {
      if (field === undefined) continue;
      out.utf8(`,"${name}":`);
      out.utf8(name === 'cells' ? JSON.stringify(field) : toJson(field as Value));
    }
    out.utf8('}');
  }
  out.utf8(']}');
  return out.written();
}
