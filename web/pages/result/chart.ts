// The chart above a table: a line over time where a key is a date, and otherwise bars for the rows at the top of the page.
import { findColumn } from '../../../shared/jobs/results.ts';
import { drawBars } from '../drawings/bars.ts';
import { drawLines } from '../drawings/line.ts';
import { count, number, shorten } from '../format.ts';
import type { ResultVisit, RowsPage } from './explorer.ts';
import type { ShownRow } from './paging.ts';
import { readSeries, timeKeyOf } from './series.ts';

const BAR_ROWS = 24;
const MOST_CHARTS = 6;
const LONGEST_LABEL = 200;
/** The figures of `group` that are zero for a period with no rows. */
const ADDS_UP = /^(count|(sum|distinct)\(.*\))$/;

export interface Column {
  label: string;
  /** It holds numbers, and is no part of the key. */
  isMeasure: boolean;
  format?(numeral: string): string;
}

function groupParamsOf({ job, result }: ResultVisit): Record<string, unknown> | undefined {
  const [{ step }] = job.descriptor.topics[result.name].producers;
  return job.descriptor.steps[step].builtin === 'group' ? job.params[step] : undefined;
}

/** `group` always gives a count, so the figure that was asked for is the one that it orders by, or else the next. */
function askedFigures(visit: ResultVisit): number[] {
  const params = groupParamsOf(visit);
  if (!params) return [];
  const { columns, keyColumns } = visit.result.table;
  const [, ordered = ''] = /^"?(.+?)"?(?:\s+(?:asc|desc))?\s*(?:,|$)/i.exec(String(params.order ?? '').trim()) ?? [];
  return [findColumn(columns, ordered), ...[...columns.keys()].slice(keyColumns + 1)];
}

/** One chart or, where the first part of the keys sorts the rows into a few kinds, one for each kind. */
function barCharts(rows: ShownRow[], keyColumns: number, column: number, { format }: Column): object[] {
  const chart = (some: ShownRow[], firstColumn: number): object[] =>
    drawBars(
      some.slice(0, BAR_ROWS).map(({ cells, figures }) => ({
        label: shorten(
          cells
            .slice(firstColumn, keyColumns)
            .map((cell) => cell || '(empty)')
            .join(' · '),
          LONGEST_LABEL,
        ),
        value: Number(cells[column]),
        text: format && figures[column] ? format(cells[column]) : cells[column],
      })),
    );
  const kinds = [...new Set(rows.map(({ cells }) => cells[0]))];
  if (keyColumns === 1 || kinds.length > Math.min(MOST_CHARTS, rows.length / 2)) return [{ bars: chart(rows, 0) }];
  const rowsOf = (kind: string): ShownRow[] => rows.filter(({ cells }) => cells[0] === kind);
  return kinds.map((kind) => ({ kind: shorten(kind, LONGEST_LABEL), bars: chart(rowsOf(kind), 1) }));
}

async function lineOf(
  visit: ResultVisit,
  first: ShownRow[],
  column: number,
  { label, format }: Column,
): Promise<object | undefined> {
  const { columns } = visit.result.table;
  const time = timeKeyOf(visit.result.table, first);
  const all = time && (await readSeries(visit, time, column));
  if (!time || !all?.some(({ points }) => points.length > 1)) return undefined;
  const peakOf = ({ points }: (typeof all)[number]): number => Math.max(...points.map(({ value }) => value));
  const highest = all.toSorted((a, b) => peakOf(b) - peakOf(a)).slice(0, MOST_CHARTS);
  const line = drawLines(highest, {
    figure: label,
    missingIsZero: groupParamsOf(visit) && ADDS_UP.test(label) && time.isPeriod,
    formatPoint: ({ numeral = '' }) => format?.(numeral) ?? numeral,
    formatTick: number,
  });
  const note = all.length > highest.length ? `: the ${highest.length} highest of ${count(all.length)} lines` : '';
  return { line, caption: `by ${columns[time.column]}${note}` };
}

/** The model of the `chart` template, if the result has keys and a figure. `first` are its first rows as it is stored. */
export async function chartModel(
  visit: ResultVisit,
  columns: Column[],
  first: ShownRow[],
  page: RowsPage,
): Promise<object | undefined> {
  const { address, result } = visit;
  const { keyColumns } = result.table;
  const measures = [...columns.keys()].filter((column) => columns[column].isMeasure);
  const wanted = [address.whole('chart'), page.sort?.column, ...askedFigures(visit), ...measures];
  const charted = wanted.find((column) => column !== undefined && measures.includes(column));
  if (charted === undefined || keyColumns === 0) return undefined;
  const rows = page.rows.filter(({ cells }) => cells[charted] && Number.isFinite(Number(cells[charted])));
  const drawing = (await lineOf(visit, first, charted, columns[charted])) ?? {
    charts: barCharts(rows, keyColumns, charted, columns[charted]),
    caption: rows.length > BAR_ROWS || page.pager?.pages !== 1 ? 'in the first rows below' : '',
  };
  if ('charts' in drawing && rows.length === 0) return undefined;
  return {
    ...drawing,
    figure: columns[charted].label,
    choices:
      measures.length > 1 &&
      measures.map((column) => ({
        column,
        label: columns[column].label,
        href: address.with({ chart: column }),
        chosen: column === charted,
      })),
  };
}
