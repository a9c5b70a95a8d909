import type { Table } from '../../../shared/engine/rows/table.ts';
import { cells } from '../../../shared/engine/rows/text.ts';
import type { Blobs } from '../../../shared/store/store.ts';
import type { Address } from '../address.ts';
import { drawBars } from '../drawings/bars.ts';
import { shorten } from '../format.ts';
import { readRowsPage } from './paging.ts';
import { isNumeral } from './sort.ts';

const CHART_ROWS = 24;
const LONGEST_CELL = 1000;

/** The model of the `table` template. `byKey` says that the rows are stored in the order of their keys. */
export async function tableModel(blobs: Blobs, table: Table, byKey: boolean, address: Address): Promise<object> {
  const search = address.get('search');
  const stored = { column: byKey && table.keyColumns > 0 ? 0 : undefined, descending: false };
  const page = await readRowsPage(blobs, table, stored, { search }, address);
  const rows = page.rows.map(({ row }) => cells(row, table));

  const numeric = table.columns.map(
    (_, column) => rows.some((row) => row[column]) && rows.every((row) => !row[column] || isNumeral(row[column])),
  );
  const classes = numeric.map((isNumber, column) => (isNumber && column > 0 ? 'number' : ''));
  const measures = [...numeric.keys()].filter((column) => numeric[column] && column >= table.keyColumns);
  const wanted = [address.whole('chart'), address.whole('sort'), measures[0]];
  const charted = wanted.find((column) => column !== undefined && measures.includes(column));
  const points =
    charted === undefined || table.keyColumns === 0
      ? []
      : rows.slice(0, CHART_ROWS).map((row) => ({
          label: shorten(row.slice(0, table.keyColumns).join(' · '), LONGEST_CELL),
          value: Number(row[charted]),
        }));
  return {
    ...page,
    search,
    searchLabel: table.keyColumns > 0 ? 'Search the keys' : 'Search the rows',
    rowCount: table.rows,
    headings: page.headings.map((heading, column) => ({ ...heading, classes: classes[column] })),
    rows: rows.map((row) =>
      row.map((text, column) => ({ text: shorten(text, LONGEST_CELL), classes: classes[column] })),
    ),
    bars: drawBars(points.filter(({ value }) => Number.isFinite(value))),
    charted: charted !== undefined && table.columns[charted],
    chartChoices:
      measures.length > 1 &&
      measures.map((column) => ({ column, label: table.columns[column], selected: column === charted })),
  };
}
