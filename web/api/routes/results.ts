import { findColumn, MEDIA_TYPES, pageJson, sectionCountOf } from '../../../shared/jobs/results.ts';
import { InputError } from '../../../shared/model/failure.ts';
import type { Job } from '../../../shared/model/job.ts';
import type { Ledger } from '../../../shared/model/ledger.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import { quote } from '../../../shared/platform/validation/problems.ts';
import { suggest } from '../../../shared/platform/validation/suggest.ts';
import { awaitArranged } from '../arranged.ts';
import { HttpError } from '../http-error.ts';
import { exportRows, inPieces, turnsFor } from '../read-turns.ts';
import {
  changesOf,
  chooseResult,
  hiddenKeys,
  type Result,
  readRowPage,
  skippedOf,
  withCompleteResult,
  withResult,
  withRows,
} from '../results.ts';
import {
  type Call,
  flag,
  type MediaType,
  oneOf,
  option,
  type Parsed,
  type Route,
  route,
  text,
  typed,
  wholeNumber,
} from '../route.ts';

const RESULT = { result: option(text, "The result's name. Needed when the blueprint has several.") };
export const ROW_OPTIONS = {
  format: option(oneOf(['jsonl', 'json', 'csv', 'tsv', 'parquet', 'xlsx']), 'JSON Lines by default.'),
  top: option(wholeNumber(0), 'The most rows to give.'),
  ...RESULT,
  download: option(flag, 'Names the file, and gives a CSV the byte-order mark that Excel needs.'),
};

export const ROW_TYPES = Object.values(MEDIA_TYPES).map((type) => type.split(';')[0] as MediaType);

type RowCall = Call<Parsed<typeof ROW_OPTIONS>>;

/**
 * Asks for a piece only once little is waiting to leave. On a failure the response is left open, to become a problem
 * if nothing was sent, and else a broken connection.
 */
async function sendPieces({ response, signal }: Call, pieces: AsyncIterable<Buffer>): Promise<void> {
  let wake = (): void => {};
  signal.addEventListener('abort', () => wake());
  for await (const piece of pieces) {
    if (signal.aborted) return;
    // A short piece is copied and not waited for, so that a small answer leaves together with its end.
    if (response.writableLength + piece.length < response.writableHighWaterMark) {
      response.write(Buffer.from(piece));
      continue;
    }
    await new Promise<void>((resolve) => {
      wake = resolve;
      response.write(piece, () => resolve());
    });
    if (signal.aborted) return;
  }
  response.end();
}

/** Answers with a job's result, in the request that made the job. */
export const sendRows = (call: RowCall, job: Job, ledger?: Ledger): Promise<void> =>
  withCompleteResult(call.web.store, job, call.query.result, (result) => sendTable(call, job, result), ledger);

/** If the request asks for one section of the file, it is told how many there are. */
function askedSection({ request, response }: Call, sections: number): number | undefined {
  const asked = request.get('Smelt-Section');
  if (asked === undefined) return undefined;
  if (!/^\d+$/.test(asked) || Number(asked) >= sections) {
    const message = `Smelt-Section is ${quote(asked)}. For these rows it must be a whole number below ${sections}.`;
    throw new HttpError(400, 'bad-option', message);
  }
  response.set('Smelt-Sections', String(sections));
  return Number(asked);
}

async function sendTable(call: RowCall, job: Job, result: Result, blobs = call.web.store.blobs): Promise<void> {
  const { query, response } = call;
  const { name, table, through, round, removedRows } = result;
  const { format = 'jsonl', top, download } = query;
  // Names of blueprints and results hold only letters, digits, `-` and `_`.
  if (download) response.attachment(`${job.descriptor.name}-${job.id}${name === 'result' ? '' : `-${name}`}.${format}`);
  response.set({ 'Content-Type': MEDIA_TYPES[format], 'Smelt-Through': through, 'Smelt-Rows': table.rows });
  response.set({ 'Smelt-Round': round, ...(removedRows !== undefined && { 'Smelt-Removed': removedRows }) });
  const options = { format, top, bom: download };
  // A stream's result may change between two requests.
  const section = job.stream ? undefined : askedSection(call, sectionCountOf(table, options));
  await sendPieces(call, exportRows(blobs, table, { ...options, section })).catch((error) => {
    throw error instanceof InputError ? new HttpError(422, 'does-not-fit', error.message) : error;
  });
}

/** The place of the column that `sort` names: by its heading, or as `#N`, counted from 1. */
function columnNamed({ columns }: ResultTable, sort: string): number {
  const named = findColumn(columns, sort);
  const column = /^#\d+$/.test(sort) ? Number(sort.slice(1)) - 1 : named;
  if (column >= 0 && column < columns.length) return column;
  throw new HttpError(400, 'bad-option', `The result has no column ${quote(sort)}. ${suggest(sort, columns)}`);
}

const everyRow = route({
  id: 'getResult',
  method: 'get',
  path: '/jobs/:id/result',
  access: 'job-reader',
  summary: 'Streams every row of a result.',
  query: {
    ...ROW_OPTIONS,
    sort: option(text, 'The column to sort by: its heading, or `#N` for the Nth. Empty cells come last.'),
    order: option(oneOf(['asc', 'desc']), 'The direction of the sort; `asc` by default.'),
    search: option(typed, 'Only rows with this text in some column, in any case. Exact matches come first.'),
    since: option(
      wholeNumber(0),
      "An earlier answer's `Smelt-Round`. If the answer has `Smelt-Removed`, it holds that many rows that have gone since, and then those that have come.",
    ),
  },
  headers: {
    'Smelt-Section':
      'Asks for one section of the file, counted from 0. The answer says in `Smelt-Sections` how many there are, and without that it is the whole file.',
  },
  gives: ROW_TYPES,
  answers: {
    200: 'The rows. `Smelt-Through` is the batches that they cover, and `Smelt-Rows` the size of the result.',
  },
  async handle(call) {
    const { web, query } = call;
    const job = call.job();
    const { sort, order, search } = query;
    const send = async (result: Result): Promise<void> => {
      const arrangement = {
        sort: sort ? { column: columnNamed(result.table, sort), descending: order === 'desc' } : undefined,
        search: search?.trim() || undefined,
      };
      const rows = await awaitArranged(call, job, result, arrangement);
      if (rows) await sendTable(call, job, { ...result, table: rows.table }, rows.blobs);
    };
    await (query.since === undefined || query.top !== undefined || sort || search
      ? withResult(web.store, job, query.result, send)
      : withRows(web.store, job, changesOf(job, chooseResult(job, query.result), query.since), send));
  },
});

const skippedRecords = route({
  id: 'getSkippedRecords',
  method: 'get',
  path: '/jobs/:id/skipped',
  access: 'job-reader',
  summary: 'Streams the records that were skipped, up to 16 MB of them.',
  query: { format: ROW_OPTIONS.format, top: ROW_OPTIONS.top, download: ROW_OPTIONS.download },
  gives: ROW_TYPES,
  answers: { 200: 'A row for each record, with its `file`, `line`, `reason` and `text`.' },
  handle: (call) => withRows(call.web.store, call.job(), skippedOf, (result) => sendTable(call, call.job(), result)),
});

const pageOfRows = route({
  id: 'getRows',
  method: 'get',
  path: '/jobs/:id/rows',
  access: 'job-reader',
  summary: 'Gives a page of rows.',
  query: {
    ...RESULT,
    from: option(wholeNumber(0), 'The number of the first row to look at, from 0.'),
    limit: option(wholeNumber(1, 1000), 'The most rows to give; 100 by default.'),
    reverse: option(flag, 'Goes towards the first row.'),
    search: option(typed, 'Only rows whose key contains this text.'),
    hide: option(typed, 'Keys to leave out, separated by commas or white space.'),
    'hide-language': option(text, "Leaves out a language's stop words, by its code."),
  },
  gives: ['RowPage'],
  answers: { 200: '{result, columns, rowCount, total?, through, rows, next?}' },
  async handle(call) {
    const {
      web: { store },
      query,
      response,
    } = call;
    const job = call.job();
    const hidden = hiddenKeys(query.hide, query['hide-language']);
    await withResult(store, job, query.result, async (result) => {
      const render = async (): Promise<Buffer> =>
        pageJson(await readRowPage(store.blobs, result, { ...query, hidden }));
      response.type('json');
      await sendPieces(call, inPieces(await turnsFor(store.blobs, result.table), render));
    });
  },
});

export const resultRoutes: Route[] = [everyRow, pageOfRows, skippedRecords];
