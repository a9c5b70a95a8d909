import { stopWordLists } from '../../shared/blueprints/builtins/stop-words.ts';
import type { PageRow, RowPage } from '../../shared/jobs/answers.ts';
import { pin } from '../../shared/jobs/pins.ts';
import {
  cells,
  fetchFolders,
  findRows,
  type RowRange,
  readRows,
  resultTableOf,
  skippedTable,
} from '../../shared/jobs/results.ts';
import { pauseOf } from '../../shared/jobs/view.ts';
import type { Row } from '../../shared/model/data.ts';
import { resultsOf } from '../../shared/model/descriptor.ts';
import type { Job } from '../../shared/model/job.ts';
import type { Ledger } from '../../shared/model/ledger.ts';
import { changesSince } from '../../shared/model/planner-state.ts';
import type { ResultTable } from '../../shared/model/run.ts';
import { quote } from '../../shared/platform/validation/problems.ts';
import { suggest } from '../../shared/platform/validation/suggest.ts';
import type { Blobs, Store } from '../../shared/store/store.ts';
import { HttpError } from './http-error.ts';
import { readLedger, stoppedProblem } from './job-records.ts';

export interface Result {
  name: string;
  table: ResultTable;
  /** The batches that it covers. */
  through: number;
  /** The rounds that have been published. */
  round: number;
  /** Set if the table holds only what has changed: first this many rows that were taken out, then those put in. */
  removedRows?: number;
}

export function chooseResult({ descriptor }: Job, asked: string | undefined): string {
  const names = resultsOf(descriptor);
  if (asked === undefined ? names.length === 1 : names.includes(asked)) return asked ?? names[0];
  const cause = asked === undefined ? 'several results, so name one' : `no result ${quote(asked)}`;
  throw new HttpError(
    asked ? 404 : 400,
    'unknown-result',
    `${descriptor.name} has ${cause}. ${suggest(asked ?? '', names)}`,
  );
}

/** A stream that was stopped keeps what it had published. */
function resultOf(job: Job, ledger: Ledger | undefined, name: string): Result {
  const results = ledger?.flow.results ?? {};
  const { through = 0, rounds: round = 0 } = ledger?.flow ?? {};
  if (Object.hasOwn(results, name) && (job.stream || ledger?.state === 'done')) {
    return { name, table: results[name], through, round };
  }
  const stopped = stoppedProblem(job, ledger, 409);
  if (stopped) throw stopped;
  if (job.stream) return { name, table: resultTableOf([]), through, round };
  const message = `Job ${job.id} has no result yet. GET /api/jobs/${job.id}?wait=true answers when it has ended.`;
  throw new HttpError(409, 'no-result', message, { job: job.id });
}

/**
 * The result stays readable until `use` settles, even if a stream publishes a newer one meanwhile. `known` is the
 * job's ledger, if the caller has just read it.
 */
export function withResult<Used>(
  store: Store,
  job: Job,
  asked: string | undefined,
  use: (result: Result, ledger: Ledger | undefined) => Promise<Used>,
  known?: Ledger,
): Promise<Used> {
  const name = chooseResult(job, asked);
  return withRows(store, job, (ledger) => resultOf(job, ledger, name), use, known);
}

/** Picks what a stream's result has lost and gained since an earlier round, or all of it if that is not known. */
export const changesOf =
  (job: Job, name: string, since: number) =>
  (ledger: Ledger | undefined): Result => {
    const result = resultOf(job, ledger, name);
    const changes = ledger?.state === 'running' && changesSince(ledger.flow, name, since);
    if (!changes) return result;
    const [removed, added] = [changes.flatMap((change) => change.removed), changes.flatMap((change) => change.added)];
    const { runs, rows, bytes } = resultTableOf([...removed, ...added]);
    return { ...result, table: { ...result.table, runs, rows, bytes }, removedRows: resultTableOf(removed).rows };
  };

/** The records that a job has skipped, as far as they are kept. */
export function skippedOf(ledger: Ledger | undefined): Result {
  const { skipped = skippedTable([]), through = 0, rounds: round = 0 } = ledger?.flow ?? {};
  return { name: 'skipped', table: skipped, through, round };
}

/** Does what `withResult` does, for the rows that `pick` finds in the ledger. */
export async function withRows<Used>(
  store: Store,
  job: Job,
  pick: (ledger: Ledger | undefined) => Result,
  use: (result: Result, ledger: Ledger | undefined) => Promise<Used>,
  known?: Ledger,
): Promise<Used> {
  const seen = known ?? (await readLedger(store, job.id));
  if (!job.stream || seen?.state !== 'running') return use(pick(seen), seen);
  const hold = await pin(store, job.id);
  try {
    const ledger = await readLedger(store, job.id);
    const result = pick(ledger);
    hold.narrow(await fetchFolders(store.blobs, result.table.runs));
    return await use(result, ledger);
  } finally {
    // A pin that cannot be removed expires.
    await hold.release().catch(() => {});
  }
}

/** For readers that see no state with the rows. They are refused those of a stream that has failed or paused, lest they pass for the whole. */
export function withCompleteResult<Used>(
  store: Store,
  job: Job,
  asked: string | undefined,
  use: (result: Result) => Promise<Used>,
  known?: Ledger,
): Promise<Used> {
  return withResult(
    store,
    job,
    asked,
    (result, ledger) => {
      if (ledger?.state === 'failed') throw stoppedProblem(job, ledger, 409);
      const failure = pauseOf(job, ledger)?.failure;
      if (failure) throw new HttpError(409, 'job-paused', failure.message, { job: job.id, failure });
      return use(result);
    },
    known,
  );
}

export interface RowQuery extends RowRange {
  limit?: number;
  search?: string;
  /** From `hiddenKeys`. */
  hidden?: ReadonlySet<string>;
}

const folded = (word: string): string => word.toLowerCase().normalize().replaceAll('’', "'");

/** `list` has commas or white space between its words. Case makes no difference. */
export function hiddenKeys(list = '', language?: string): Set<string> {
  const common = language ? stopWordLists().get(language) : [];
  if (!common) {
    const codes = [...stopWordLists().keys()].sort().join(', ');
    throw new HttpError(400, 'bad-option', `There are no stop words for ${quote(language)}. Choose from: ${codes}.`);
  }
  return new Set([...common, ...(list.match(/[^\s,]+/g) ?? [])].map(folded));
}

/** A page ends early once its cells hold this many characters, so that wide rows cannot exhaust memory. */
const MOST_PAGE_LENGTH = 4_000_000;

export async function* numberedRows(
  blobs: Blobs,
  table: ResultTable,
  query: RowQuery,
): AsyncGenerator<{ number: number; row: Row }[]> {
  const { reverse, search } = query;
  let next = reverse ? Math.min(query.from ?? table.rows, table.rows - 1) : (query.from ?? 0);
  const range = { from: next, reverse };
  if (search) return yield* findRows(blobs, table, search, range);
  for await (const rows of readRows(blobs, table, range)) {
    yield rows.map((row) => ({ number: reverse ? next-- : next++, row }));
  }
}

export async function readRowPage(blobs: Blobs, { name, table, through }: Result, query: RowQuery): Promise<RowPage> {
  const { limit = 100, hidden } = query;
  const rows: PageRow[] = [];
  const page = { result: name, columns: table.columns, rowCount: table.rows, total: table.total, through, rows };
  let length = 0;
  for await (const block of numberedRows(blobs, table, query)) {
    for (const { number, row } of block) {
      if (typeof row.key === 'string' && hidden?.has(folded(row.key))) continue;
      if (rows.length === limit || length > MOST_PAGE_LENGTH) return { ...page, next: number };
      const texts = cells(row, table);
      for (const text of texts) length += text.length;
      rows.push({ number, cells: texts, ...row });
    }
  }
  return page;
}
