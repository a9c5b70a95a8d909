import {
  firstRowsBy,
  isKeyColumn,
  type NumberedRow,
  type ShownRow,
  toShownRow,
  toText,
} from '../../../shared/jobs/results.ts';
import type { Row } from '../../../shared/model/data.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import type { Blobs } from '../../../shared/store/store.ts';
import { numberedRows } from '../../api/results.ts';
import type { Address } from '../address.ts';
import { count } from '../format.ts';

export interface Filter {
  search: string;
  hides?: (row: Row) => boolean;
}

/** The order that a result is stored in, if that is by one of its columns. */
export interface Order {
  column?: number;
  descending: boolean;
}

interface Heading {
  label: string;
  href?: string;
  direction?: 'ascending' | 'descending';
}

export interface RowsPage {
  rows: ShownRow[];
  headings: Heading[];
  pager: { range: string; previous?: string; next?: string; note?: string };
  /** What a new search keeps of the address. */
  kept: Record<string, string>;
}

const PAGE_ROWS = 50;
/** A sort holds every row up to the end of the page, so it reaches only so far. */
const SORTED_PAGES = 200;
/** Sorting by a column other than the key decodes every row. */
const SORTABLE_ROWS = 250_000;
const END_OF_SORT = 'This order ends here. Search for a row, or export them all.';

/**
 * Up to `limit` of the rows that pass the filter, in the stored order or against it, after the first `offset`. A row may
 * be very long, so only what `keep` makes of it is held.
 */
export async function takeRows<Kept>(
  blobs: Blobs,
  table: ResultTable,
  { search, hides }: Filter,
  { offset = 0, limit, reverse = false }: { offset?: number; limit: number; reverse?: boolean },
  keep: (row: NumberedRow, table: ResultTable) => Kept,
): Promise<Kept[]> {
  if (offset >= table.rows) return [];
  const sought = search || hides ? 0 : offset;
  const from = reverse ? table.rows - 1 - sought : sought;
  let skip = offset - sought;
  const taken: Kept[] = [];
  for await (const block of numberedRows(blobs, table, { search, from, reverse })) {
    for (const numbered of block) {
      if (!hides?.(numbered.row) && skip-- <= 0 && taken.push(keep(numbered, table)) === limit) return taken;
    }
  }
  return taken;
}

/** The page of rows that the address asks for with `page`, `sort` (a column's number) and `order`. */
export async function readRowsPage(
  blobs: Blobs,
  table: ResultTable,
  stored: Order,
  filter: Filter,
  address: Address,
): Promise<RowsPage> {
  const sortable = (column: number): boolean =>
    column < table.columns.length &&
    (column === stored.column || isKeyColumn(table, column) || table.rows <= SORTABLE_ROWS);
  const asked = address.whole('sort');
  const order =
    asked !== undefined && sortable(asked) ? { column: asked, descending: address.get('order') === 'down' } : stored;
  const sorted = order.column !== stored.column;
  const page = Math.min(address.whole('page') || 1, sorted ? SORTED_PAGES : Number.POSITIVE_INFINITY);
  const offset = (page - 1) * PAGE_ROWS;
  const limit = PAGE_ROWS + 1;

  const { search, hides } = filter;
  const accepts = (row: Row): boolean =>
    toText(table.keyColumns > 0 ? row.key : row.value).includes(search) && !hides?.(row);
  const sort = { column: order.column ?? 0, reverse: order.descending, search, accepts };
  const found = sorted
    ? (await firstRowsBy(blobs, table, sort, offset + limit)).slice(offset)
    : await takeRows(
        blobs,
        table,
        filter,
        { offset, limit, reverse: order.descending !== stored.descending },
        toShownRow,
      );

  const rows = found.slice(0, PAGE_ROWS);
  const more = found.length > PAGE_ROWS;
  const cutOff = more && sorted && page === SORTED_PAGES;
  const known = search || hides ? !more && offset + rows.length : table.rows;
  return {
    rows,
    headings: table.columns.map((label, column) => {
      const current = column === order.column;
      const descending = current ? !order.descending : column >= table.keyColumns;
      const href = address.with({ sort: column, order: descending ? 'down' : undefined, page: undefined });
      const direction = order.descending ? 'descending' : 'ascending';
      return { label, href: sortable(column) ? href : undefined, direction: current ? direction : undefined };
    }),
    pager: {
      range: `${count(offset + 1)}–${count(offset + rows.length)}${known ? ` of ${count(known)}` : ''}`,
      previous: page > 1 ? address.with({ page: page - 1 }) : undefined,
      next: more && !cutOff ? address.with({ page: page + 1 }) : undefined,
      note: cutOff ? END_OF_SORT : undefined,
    },
    kept: address.pick('result', 'sort', 'order'),
  };
}
