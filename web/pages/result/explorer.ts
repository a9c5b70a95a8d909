// What every page of a result's rows has: headings that sort, a search, a pager, and an export that follows them.
import type { Arrangement } from '../../../shared/jobs/results.ts';
import type { JobView } from '../../../shared/jobs/view.ts';
import type { Value } from '../../../shared/model/data.ts';
import type { Job } from '../../../shared/model/job.ts';
import { type Arranged, arrange, changesRows, needsJob } from '../../api/arranged.ts';
import { turnsFor } from '../../api/read-turns.ts';
import type { Result } from '../../api/results.ts';
import type { Asker } from '../../api/route.ts';
import type { Address } from '../address.ts';
import { plural } from '../format.ts';
import { PAGE_ROWS, type Pager, pagerOf } from './pager.ts';
import { type NumberedRow, type ShownRow, takeRows, toShownRow } from './paging.ts';

/** One visit to one of a job's results. */
export interface ResultVisit {
  asker: Asker;
  job: Job;
  view: JobView;
  result: Result;
  address: Address;
}

export interface Exploring extends Pick<Arrangement, 'search' | 'hidden' | 'numbered'> {
  /** The sort that the result is stored in already, if any. */
  stored?: Arrangement['sort'];
  /** Whether the first click on a heading puts the highest first. */
  startsHigh(column: number): boolean;
}

interface Heading {
  id: string;
  label: string;
  href: string;
  direction?: 'ascending' | 'descending';
}

export interface RowsPage {
  rows: ShownRow[];
  headings: Heading[];
  sort?: Arrangement['sort'];
  /** Missing until the rows are arranged. The model of the template `arranging` says why. */
  pager?: Pager;
  arranging?: object;
  /** Each search of a large result is a job, so it is not made at every key. */
  searchesOnEnter: boolean;
  /** For a large result of an open stream: its latest round, and a link to it if the rows are of an earlier one. */
  round?: number;
  newer?: string;
  exportUrl: string;
  exportLabel: string;
}

function askedSort(address: Address, columns: number): Arrangement['sort'] {
  const column = address.whole('sort');
  return column !== undefined && column < columns ? { column, descending: address.get('order') === 'down' } : undefined;
}

function exportUrlOf({ job, result }: ResultVisit, { sort, search }: Arrangement): string {
  const query = new URLSearchParams({ result: result.name, download: 'true' });
  if (sort) query.set('sort', `#${sort.column + 1}`);
  if (sort?.descending) query.set('order', 'desc');
  if (search) query.set('search', search);
  return `/api/jobs/${job.id}/result?${query}`;
}

function arrangingOf({ child }: Arranged, { sort }: Arrangement, { result }: ResultVisit): object {
  const fraction = child?.view?.progress?.fraction;
  return {
    watch: child?.id,
    what: `${sort ? 'Sorting' : 'Searching'} ${plural(result.table.rows, 'row')}`,
    percent: fraction && 100 * fraction,
    waitingFor: child?.view?.attempts.length === 0 && child.view.progress && child.view.waitingFor,
    problem: child?.problem?.message,
  };
}

function unnumbered({ row: { key, value } }: NumberedRow): NumberedRow {
  const [own, number] = value as [Value, number];
  return { number, row: { key, value: own } };
}

/** The page of rows that the address asks for with `page`, `sort` (a column's number), `order` and `round`. */
export async function readRowsPage(visit: ResultVisit, exploring: Exploring): Promise<RowsPage> {
  const { asker, job, view, result, address } = visit;
  const { stored, search, hidden, numbered, startsHigh } = exploring;
  const { table } = result;
  const sort = askedSort(address, table.columns.length) ?? stored;
  const isStored = sort?.column === stored?.column && sort?.descending === stored?.descending;
  const arrangement = { sort: isStored ? undefined : sort, search: search || undefined, hidden, numbered };
  // An open stream may publish rounds faster than they can be sorted, so the page keeps to the one that was asked for.
  const round = view.endedAt === undefined && needsJob(table) ? result.round : undefined;
  const shownRound = round === undefined ? result.round : Math.min(address.whole('round') ?? 0, round);
  const arranged = await arrange(asker, job, { ...result, round: shownRound }, arrangement);

  const pager = arranged.rows && pagerOf(address, arranged.rows.table.rows);
  let rows: ShownRow[] = [];
  if (arranged.rows) {
    const { blobs, table: own } = arranged.rows;
    const hasNumbers = numbered && changesRows(arrangement);
    const keep = (row: NumberedRow): ShownRow => toShownRow(hasNumbers ? unnumbered(row) : row, table);
    const inTurn = await turnsFor(blobs, own);
    rows = await inTurn(() => takeRows(blobs, own, { offset: pager?.offset, limit: PAGE_ROWS }, keep));
  }
  return {
    rows,
    sort,
    pager,
    headings: table.columns.map((label, column) => {
      const isCurrent = column === sort?.column;
      const descending = isCurrent ? !sort.descending : startsHigh(column);
      const order = descending ? 'down' : undefined;
      return {
        id: `sort-${column}`,
        label,
        href: address.with({ sort: column, order, page: undefined, chart: undefined, round }),
        direction: isCurrent ? (sort.descending ? 'descending' : 'ascending') : undefined,
      };
    }),
    arranging: arranged.rows ? undefined : arrangingOf(arranged, arrangement, visit),
    searchesOnEnter: needsJob(table),
    round,
    newer: arranged.child && shownRound !== result.round ? address.with({ round }) : undefined,
    exportUrl: exportUrlOf(visit, arrangement),
    exportLabel: search ? 'Export the matches' : 'Export all rows',
  };
}
