import type { StoredContent } from '../../formats/content.ts';
import { explained } from '../../formats/convert.ts';
import { type Converter, isWanted } from '../../formats/converter.ts';
import type { FileKind } from '../../formats/sniff.ts';
import type { RowFile, TypedChunk } from '../../formats/typed-rows.ts';
import type { Chunk } from '../../model/input-options.ts';
import type { Range } from '../../model/ranges.ts';
import type { Pass } from '../pass.ts';
import type { FileSplit } from './split-list.ts';
import { TableLog } from './table-log.ts';
import type { UploadTask } from './task.ts';
import { firstPositionAt } from './text-reader.ts';

/** Turns a size in bytes for a chunk into a number of rows. */
const ROW_BYTES = 16;
const CHUNK_BYTES = 1 << 17;

/** The converter of a file that the step can read from any row, if it is one. */
export const rowConverterOf = (kind: FileKind, { format }: UploadTask): Converter | undefined =>
  kind.kind === 'convertible' && kind.converter.loadRows && isWanted(kind.converter, format)
    ? kind.converter
    : undefined;

/**
 * Maps a task's part of a stored `RowFile`, whose rows are spread evenly over the split's positions. Returns false if the
 * file cannot be opened. `FileOpener` then says why, or skips it.
 */
export async function readRowFile(
  task: UploadTask,
  pass: Pass,
  { file, found }: FileSplit,
  content: StoredContent,
  converter: Converter,
  range: Range,
): Promise<boolean> {
  const explain = (error: unknown): Error => explained(error, file, converter);
  const library = await converter.loadRows?.();
  const table = await library?.openRows(file, content, task.format, found).catch((error) => {
    if (explain(error) === error) throw error;
  });
  if (!table) return false;
  const rowAt = (position: number): number =>
    Math.ceil(
      ((Math.min(Math.max(position, range.from), range.to) - range.from) / (range.to - range.from)) * table.rows,
    );

  let row = rowAt(pass.from);
  // Several positions may stand for the first row, so the task that owns the first of them reports the top.
  const top = pass.from <= range.from ? ({ format: 'parquet' } as const) : undefined;
  const log = new TableLog(pass, task.format, { file, line: row + 1, top });
  while (row < rowAt(pass.to) && pass.map) {
    const wanted = Math.min(rowAt(pass.to), row + Math.ceil((pass.chunkBytes ?? CHUNK_BYTES) / ROW_BYTES));
    const notes = log.notes();
    let chunk: Chunk;
    let end: number;
    try {
      [chunk, end] = chunkOf(table, row, Math.min(wanted, table.seek(row)), task.format.schema !== undefined);
    } catch (error) {
      throw explain(error);
    }
    row = (await pass.map(Object.assign(chunk, { file, notes }))) ?? end;
    log.add(notes, row + 1);
    pass.reach(firstPositionAt(row, rowAt, range), false);
  }
  log.handIn(pass.to >= range.to);
  pass.found.textBytes += Math.min(pass.to, range.to) - Math.max(pass.from, range.from);
  if (pass.to >= range.to) pass.found.files.files++;
  return true;
}

/** Gives a chunk that starts with row `from`, and where it ends. */
function chunkOf(table: RowFile, from: number, to: number, isTyped: boolean): [Chunk, number] {
  const place = { file: '', line: from + 1 };
  if (!isTyped) {
    const { bytes, end } = table.lines(from, to);
    return [{ ...place, bytes }, end];
  }
  const chunk: TypedChunk = {
    ...place,
    hasTypedRows: true,
    rowsFor: (batch) => table.typed(from, to, batch),
    get bytes() {
      return table.lines(from, to, Number.POSITIVE_INFINITY).bytes;
    },
  };
  return [chunk, to];
}
