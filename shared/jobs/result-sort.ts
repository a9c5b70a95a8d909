import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter } from '../columns/bytes.ts';
import { writeKey } from '../columns/key-codec.ts';
import { cells } from '../columns/text.ts';
import type { Key, Row } from '../model/data.ts';
import type { ResultTable } from '../model/run.ts';
import { rowAt, tableBlocks } from '../shuffle/result-table.ts';
import type { Blobs } from '../store/store.ts';

export interface NumberedRow {
  /** Its place in the result's own order, from 0. */
  number: number;
  row: Row;
}

/** What a page keeps of a row. Fifty very long rows would not fit in memory whole. */
export interface ShownRow {
  number: number;
  /** The start of each cell's text. */
  cells: string[];
}

/** More than any page shows of a cell. Rows that agree for this many bytes of a column keep their stored order. */
const KEPT_LENGTH = 4096;

export const toShownRow = ({ number, row }: NumberedRow, table: ResultTable): ShownRow => ({
  number,
  // A slice that was not cloned would keep the whole string in memory.
  cells: cells(row, table).map((text) =>
    text.length > KEPT_LENGTH ? structuredClone(text.slice(0, KEPT_LENGTH)) : text,
  ),
});

export interface Sort {
  /** Among the table's columns. */
  column: number;
  reverse: boolean;
  /** Text that the stored bytes of every accepted row hold. */
  search: string;
  accepts(row: Row): boolean;
}

export const isNumeral = (text: string): boolean => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text);

export const isKeyColumn = (table: ResultTable, column: number): boolean => column === 0 && table.keyColumns > 0;

/** Bytes that sort as the row should. */
function rankOf(row: Row, table: ResultTable, column: number): Buffer {
  const text = isKeyColumn(table, column) ? undefined : cells(row, table)[column];
  const key: Key = text === undefined ? row.key : isNumeral(text) && Number.isFinite(+text) ? +text : text;
  const writer = new ByteWriter(32);
  writeKey(writer, typeof key === 'string' ? key.slice(0, KEPT_LENGTH) : key);
  return writer.length > KEPT_LENGTH ? Buffer.from(writer.bytes.subarray(0, KEPT_LENGTH)) : writer.written();
}

/** Compares in place: a call of `Buffer.compare` for each of 20 million rows would take seconds. */
function compareKey({ bytes, keyStart, valueStart }: BlockCursor, rank: Buffer): number {
  const length = Math.min(valueStart - keyStart, rank.length);
  for (let at = 0; at < length; at++) if (bytes[keyStart + at] !== rank[at]) return bytes[keyStart + at] - rank[at];
  return 0;
}

/**
 * The first `count` rows in the order of one column, from one pass that holds twice that many. By key, a row that
 * comes after all those held is passed over undecoded, which is nearly every row of a large table.
 */
export async function firstRowsBy(blobs: Blobs, table: ResultTable, sort: Sort, count: number): Promise<ShownRow[]> {
  const sign = sort.reverse ? -1 : 1;
  const byKey = isKeyColumn(table, sort.column);
  const needle = Buffer.from(sort.search);
  const held: (ShownRow & { rank: Buffer })[] = [];
  const trim = (): void => {
    held.sort((a, b) => sign * (Buffer.compare(a.rank, b.rank) || a.number - b.number)).splice(count);
  };
  let bound: Buffer | undefined;
  for await (const { bytes, row: first } of tableBlocks(blobs, table, { reverse: sort.reverse })) {
    const cursor = new BlockCursor(bytes);
    for (let number = first, hit = bytes.indexOf(needle); hit >= 0 && cursor.next(); number++) {
      if (cursor.end <= hit || (bound && sign * compareKey(cursor, bound) > 0)) continue;
      hit = bytes.indexOf(needle, cursor.end);
      const row = rowAt(cursor);
      if (!sort.accepts(row)) continue;
      held.push({ ...toShownRow({ number, row }, table), rank: rankOf(row, table, sort.column) });
      if (held.length < 2 * count) continue;
      trim();
      if (byKey) bound = held[count - 1].rank;
    }
  }
  trim();
  return held;
}
