import { isNumeral } from '../../../shared/jobs/results.ts';
import { turnsFor } from '../../api/read-turns.ts';
import { figureFormat, placesOf, shorten } from '../format.ts';
import { chartModel } from './chart.ts';
import { type ResultVisit, readRowsPage } from './explorer.ts';
import { PAGE_ROWS } from './pager.ts';
import { type ShownRow, takeRows, toShownRow } from './paging.ts';

const LONGEST_CELL = 1000;
/** These numbers name things, and 2,025 would read as an amount. */
const NOT_AN_AMOUNT = /(^|[\W_])(year|id|line|zip|port)(\W|$)/i;

const holdsNumbers = (rows: ShownRow[], column: number): boolean =>
  rows.some(({ cells }) => cells[column]) &&
  rows.every(({ cells, figures }) => figures[column] || !cells[column] || isNumeral(cells[column]));

/** The model of the `table` template. */
export async function tableModel(visit: ResultVisit, { hasChart = true } = {}): Promise<object> {
  const { asker, address, view, result } = visit;
  const { blobs } = asker.web.store;
  const { table } = result;
  const search = address.get('search');
  // The first rows show what each column holds, even where a search or a sort leaves this page with none.
  const inTurn = await turnsFor(blobs, table);
  const first = await inTurn(() => takeRows(blobs, table, { limit: PAGE_ROWS }, toShownRow));
  const startsHigh = (column: number): boolean => column >= table.keyColumns && holdsNumbers(first, column);
  const page = await readRowsPage(visit, { search: search.trim(), startsHigh });

  const sample = [...first, ...page.rows];
  const columns = table.columns.map((label, column) => {
    const numerals = sample.filter(({ figures }) => figures[column]).map(({ cells }) => cells[column]);
    const isNumber = holdsNumbers(sample, column);
    const format = figureFormat(numerals, !NOT_AN_AMOUNT.test(label));
    return {
      label,
      classes: isNumber && column > 0 ? 'number' : '',
      isMeasure: isNumber && column >= table.keyColumns,
      // Keys and text are shown as they were written.
      format: column >= table.keyColumns && numerals.length > 0 ? format : undefined,
    };
  });
  const cellOf = ({ cells, figures }: ShownRow, column: number): object => {
    const { classes, format } = columns[column];
    if (!format || !figures[column]) return { classes, text: shorten(cells[column], LONGEST_CELL) };
    const text = format(cells[column]);
    return { classes, text, exact: placesOf(text) < placesOf(cells[column]) && cells[column] };
  };
  return {
    ...page,
    search,
    live: view.endedAt === undefined,
    rowCount: table.rows,
    headings: page.headings.map((heading, column) => ({ ...heading, classes: columns[column].classes })),
    rows: page.rows.map((row) => columns.map((_, column) => cellOf(row, column))),
    chart: hasChart && (await chartModel(visit, columns, first, page)),
  };
}
