import { isNumeral } from '../../../shared/jobs/results.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import type { Blobs } from '../../../shared/store/store.ts';
import type { Address } from '../address.ts';
import { drawBars } from '../drawings/bars.ts';
import { shorten } from '../format.ts';
import { readRowsPage } from './paging.ts';

const CHART_ROWS = 24;
const MOST_CHARTS = 6;
const LONGEST_CELL = 1000;

/** One chart or, where the first part of the keys sorts the rows into a few kinds, one for each kind. */
function chartsOf(rows: string[][], keyColumns: number, column: number): object[] {
  const chart = (some: string[][], firstColumn: number): object[] =>
    drawBars(
      some
        .filter((row) => Number.isFinite(Number.parseFloat(row[column])))
        .slice(0, CHART_ROWS)
        .map((row) => ({ label: row.slice(firstColumn, keyColumns).join(' · '), value: Number(row[column]) })),
    );
  const kinds = [...new Set(rows.map(([first]) => first))];
  if (keyColumns === 1 || kinds.length > Math.min(MOST_CHARTS, rows.length / 2)) return [{ bars: chart(rows, 0) }];
  const rowsOf = (kind: string): string[][] => rows.filter(([first]) => first === kind);
  return kinds.map((kind) => ({ kind, bars: chart(rowsOf(kind), 1) }));
}

/** The model of the `table` template. `byKey` says that the rows are stored in the order of their keys. */
export async function tableModel(blobs: Blobs, table: ResultTable, byKey: boolean, address: Address): Promise<object> {
  const search = address.get('search');
  const stored = { column: byKey && table.keyColumns > 0 ? 0 : undefined, descending: false };
  const page = await readRowsPage(blobs, table, stored, { search }, address);
  const rows = page.rows.map(({ cells }) => cells.map((text) => shorten(text, LONGEST_CELL)));

  const numeric = table.columns.map(
    (_, column) => rows.some((row) => row[column]) && rows.every((row) => !row[column] || isNumeral(row[column])),
  );
  const classes = numeric.map((isNumber, column) => (isNumber && column > 0 ? 'number' : ''));
  const measures = [...numeric.keys()].filter((column) => numeric[column] && column >= table.keyColumns);
  const wanted = [address.whole('chart'), address.whole('sort'), measures[0]];
  const charted = wanted.find((column) => column !== undefined && measures.includes(column));
  return {
    ...page,
    search,
    searchLabel: table.keyColumns > 0 ? 'Search the keys' : 'Search the rows',
    rowCount: table.rows,
    headings: page.headings.map((heading, column) => ({ ...heading, classes: classes[column] })),
    rows: rows.map((row) => row.map((text, column) => ({ text, classes: classes[column] }))),
    charts: charted === undefined || table.keyColumns === 0 ? [] : chartsOf(rows, table.keyColumns, charted),
    charted: charted !== undefined && table.columns[charted],
    chartChoices:
      measures.length > 1 &&
      measures.map((column) => ({ column, label: table.columns[column], selected: column === charted })),
  };
}
