// Reading a few of a result's rows for a page.
import { cellValues, isFigure, toText } from '../../../shared/jobs/results.ts';
import type { Row } from '../../../shared/model/data.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import type { Blobs } from '../../../shared/store/store.ts';
import { numberedRows } from '../../api/results.ts';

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
  /** Whether each cell is a number, and not text that looks like one. */
  figures: boolean[];
}

/** More than any page shows of a cell. */
const KEPT_LENGTH = 4096;

export function toShownRow({ number, row }: NumberedRow, table: ResultTable): ShownRow {
  const values = cellValues(row, table);
  // A slice that was not cloned would keep the whole string in memory.
  const kept = (text: string): string =>
    text.length > KEPT_LENGTH ? structuredClone(text.slice(0, KEPT_LENGTH)) : text;
  return { number, cells: values.map((value) => kept(toText(value))), figures: values.map(isFigure) };
}

export interface Taking {
  offset?: number;
  limit: number;
  hides?: (row: Row) => boolean;
}

/** Up to `limit` rows from number `offset` on. A row may be very long, so only what `keep` makes of it is held. */
export async function takeRows<Kept>(
  blobs: Blobs,
  table: ResultTable,
  { offset = 0, limit, hides }: Taking,
  keep: (row: NumberedRow, table: ResultTable) => Kept,
): Promise<Kept[]> {
  const taken: Kept[] = [];
  for await (const block of numberedRows(blobs, table, { from: offset })) {
    for (const numbered of block) {
      if (!hides?.(numbered.row) && taken.push(keep(numbered, table)) === limit) return taken;
    }
  }
  return taken;
}
