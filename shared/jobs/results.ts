// All that web needs to read a result: as pages of rows, by a search, in another order, or as text.
import { BlockCursor, rowAt } from '../columns/block-cursor.ts';
import { toText } from '../columns/text.ts';
import type { Row } from '../model/data.ts';
import type { ResultTable } from '../model/run.ts';
import { type RowRange, readBlockList, tableBlocks } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';

export { parsePeriod, type TimeSpan } from '../columns/calendar.ts';
export { compareKeys, isNumeral } from '../columns/key-order.ts';
export { findColumn } from '../columns/names.ts';
export { cells, cellValues, toText } from '../columns/text.ts';
export { DAY_MS, dateOrderShown, HOUR_MS, MINUTE_MS } from '../columns/time.ts';
export { MEDIA_TYPES } from '../formats/file-format.ts';
export { type Arrangement, Arranger } from '../operators/arrange/arranger.ts';
export { isFigure } from '../operators/arrange/search.ts';
export { type ExportOptions, exportParts, sectionCountOf, type TextPart } from '../shuffle/export.ts';
export { fetchFolders, type RowRange, resultTableOf, skippedTable } from '../shuffle/result-table.ts';
export { pageJson } from './page-json.ts';
export { type ArrangedRows, arrangeInMemory } from './result-arrange.ts';

export async function hasBlockOver(blobs: Blobs, table: ResultTable, bytes: number): Promise<boolean> {
  for (const run of table.runs) {
    if (run.bytes > bytes && (await readBlockList(blobs, run)).some(({ size }) => size > bytes)) return true;
  }
  return false;
}

/** A page of a result needs few of a block's rows, so they are decoded this many at a time. */
const DECODED_ROWS = 256;

/** The rows of a result, some at a time. */
export async function* readRows(blobs: Blobs, table: ResultTable, range: RowRange = {}): AsyncGenerator<Row[]> {
  for await (const { bytes, row } of tableBlocks(blobs, table, range)) {
    const cursor = new BlockCursor(bytes);
    const starts: number[] = [];
    for (let start = 0; cursor.next(); start = cursor.end) starts.push(start);
    const wanted = range.reverse
      ? starts.slice(0, (range.from ?? table.rows) - row + 1).reverse()
      : starts.slice(Math.max(0, (range.from ?? 0) - row));
    for (let first = 0; first < wanted.length; first += DECODED_ROWS) {
      yield wanted.slice(first, first + DECODED_ROWS).map((start) => {
        cursor.end = start;
        cursor.next();
        return rowAt(cursor);
      });
    }
  }
}

/**
 * The rows whose key contains `text`, or whose value does if the result has no keys. Only a row whose stored bytes
 * contain the text is decoded, so a number is not found by its digits.
 */
export async function* findRows(
  blobs: Blobs,
  table: ResultTable,
  text: string,
  range: RowRange = {},
): AsyncGenerator<{ number: number; row: Row }[]> {
  const needle = Buffer.from(text);
  for await (const { bytes, row: first } of tableBlocks(blobs, table, range)) {
    const found: { number: number; row: Row }[] = [];
    const cursor = new BlockCursor(bytes);
    for (let hit = bytes.indexOf(needle), number = first; hit >= 0 && cursor.next(); number++) {
      if (cursor.end <= hit) continue;
      const row = rowAt(cursor);
      const started = range.reverse ? number <= (range.from ?? number) : number >= (range.from ?? 0);
      if (started && toText(table.keyColumns > 0 ? row.key : row.value).includes(text)) found.push({ number, row });
      hit = bytes.indexOf(needle, cursor.end);
    }
    if (found.length > 0) yield range.reverse ? found.reverse() : found;
  }
}
