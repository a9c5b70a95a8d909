// The dashboard of a web server's log, from the result of `access-log`.
import { STATUS_CODES } from 'node:http';
import { isErrorStatus, LOG_SECTIONS } from '../../../shared/blueprints/builtins/access-log.ts';
import { DAY_MS, HOUR_MS } from '../../../shared/jobs/results.ts';
import type { Job } from '../../../shared/model/job.ts';
import { formatSize } from '../../../shared/platform/units.ts';
import { drawBars } from '../drawings/bars.ts';
import { drawLines, Series } from '../drawings/line.ts';
import { count, share, shorten } from '../format.ts';
import { cardOf, type Lookup, lookUpInInput } from '../job/lookup.ts';
import type { ResultVisit } from './explorer.ts';
import { type Section, SortedRows } from './sorted-rows.ts';

const PATHS_SHOWN = 10;
const MOST_STATUSES = 12;
const LONGEST_PATH = 300;
/** A longer log is drawn by day, since its nights would hide its course. */
const LONGEST_BY_HOUR_MS = 14 * DAY_MS;
const [REQUESTS, BYTES] = [2, 3];
const NOT_SUMMED = 'A stream drops its lines once they are counted. Start it with errors set to true to see this.';

export function isLogSummary({ descriptor }: Pick<Job, 'descriptor'>): boolean {
  const [step, ...others] = Object.values(descriptor.steps);
  return step.builtin === 'access-log' && others.length === 0;
}

const sectionOf = (rows: SortedRows, name: string): Promise<Section> =>
  rows.section(([by]) => LOG_SECTIONS.indexOf(by) - LOG_SECTIONS.indexOf(name));

const toneOf = (status: string): string | undefined => ({ 2: 'good', 4: 'warn', 5: 'bad' })[status[0]];

/** The rows that have the sections of errors: the job's own, or those of one more pass over its input. */
async function errorRows({ asker, job }: ResultVisit, own: SortedRows, hasErrors: boolean): Promise<Lookup> {
  if (!hasErrors || Object.values(job.params)[0].errors) return { done: { id: job.id, rows: own, exportUrl: '' } };
  return job.stream ? { problem: NOT_SUMMED } : lookUpInInput(asker, job, 'access-log', { errors: 'true' });
}

/** Sums a section of hours by period. The line spans the whole log, even if the section starts later or ends sooner. */
async function lineOf(
  name: string,
  rows: SortedRows,
  by: string,
  figureOf: (cells: string[]) => number,
  span: Span,
): Promise<Series> {
  const periodOf = (time: number): number => time - (time % span.lengthMs);
  const line = new Series(name);
  const add = (start: number, value: number): void => {
    const label = new Date(start).toISOString().slice(0, span.lengthMs === DAY_MS ? 10 : 16);
    line.add({ start, lengthMs: span.lengthMs, label: label.replace('T', ' '), value });
  };
  let [start, sum] = [periodOf(span.first), 0];
  for await (const cells of rows.each(await sectionOf(rows, by))) {
    const next = periodOf(Date.parse(cells[1]));
    if (next !== start) {
      add(start, sum);
      [start, sum] = [next, 0];
    }
    sum += figureOf(cells);
  }
  add(start, sum);
  if (start < periodOf(span.last)) add(periodOf(span.last), 0);
  return line;
}

/** The first and last hours of a log, and the length of the periods that it is drawn by. */
interface Span {
  first: number;
  last: number;
  lengthMs: number;
}

async function trafficOf(
  { address }: ResultVisit,
  rows: SortedRows,
  size: number,
  errors?: SortedRows,
): Promise<object> {
  const hours = await sectionOf(rows, 'hour');
  const hourAt = async (offset: number): Promise<number> => Date.parse((await rows.take(hours, 1, offset))[0][1]);
  const [first, last] = [await hourAt(0), await hourAt(hours.to - hours.from - 1)];
  const span = { first, last, lengthMs: last - first > LONGEST_BY_HOUR_MS ? DAY_MS : HOUR_MS };
  const isBytes = address.get('traffic') === 'bytes';
  // Bytes are drawn in the unit that they are written in, so that the axis has round numbers.
  const periods = (last - first) / span.lengthMs + 1;
  const unit = isBytes ? 1024 ** Math.floor(Math.log2(Math.max(1, size / periods)) / 10) : 1;
  const figureOf = (cells: string[]): number => Number(cells[isBytes ? BYTES : REQUESTS]) / unit;
  const lines = [await lineOf(errors && !isBytes ? 'Requests' : '', rows, 'hour', figureOf, span)];
  if (errors && !isBytes) lines.push(await lineOf('Errors', errors, 'error-hour', figureOf, span));
  const days = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeZone: 'UTC' });
  return {
    period: days.formatRange(first, last),
    unit: span.lengthMs === DAY_MS ? 'day' : 'hour',
    choices: [
      { label: 'Requests', href: address.with({ traffic: undefined }), current: !isBytes },
      { label: 'Bytes', href: address.with({ traffic: 'bytes' }), current: isBytes },
    ],
    chart: drawLines(lines, {
      figure: isBytes ? 'Bytes' : 'Requests',
      missingIsZero: true,
      formatTick: isBytes ? (value) => formatSize(value * unit) : count,
    }),
  };
}

/** The model of the `dashboard` template, unless the log has no requests yet. */
export async function logModel(visit: ResultVisit): Promise<object | undefined> {
  const rows = new SortedRows(visit.asker.web.store.blobs, visit.result.table);
  const [total] = await rows.take(rows.all, 1);
  if (!total) return undefined;
  const requests = Number(total[REQUESTS]);
  const barOf = (label: string, value: number, tone?: string): { value: number; [name: string]: unknown } => {
    return { label: shorten(label, LONGEST_PATH), value, tone, note: share(value / requests) };
  };

  const statuses: [status: string, requests: number][] = [];
  let [clientErrors, serverErrors] = [0, 0];
  for await (const [, status, times] of rows.each(await sectionOf(rows, 'status'))) {
    if (status[0] === '5') serverErrors += Number(times);
    else if (isErrorStatus(status)) clientErrors += Number(times);
    statuses.push([status, Number(times)]);
    statuses.sort((a, b) => b[1] - a[1]).splice(MOST_STATUSES);
  }
  const errorCount = clientErrors + serverErrors;
  const errors = await errorRows(visit, rows, errorCount > 0);
  const paths = await sectionOf(rows, 'path');
  return {
    requests,
    size: Number(total[BYTES]),
    pathCount: paths.to - paths.from,
    errors: { count: errorCount, fraction: errorCount / requests },
    serverErrors: { count: serverErrors, fraction: serverErrors / requests },
    traffic: await trafficOf(visit, rows, Number(total[BYTES]), errorCount > 0 ? errors.done?.rows : undefined),
    statuses: drawBars(
      statuses.sort().map(([status, times]) => barOf(`${status} ${STATUS_CODES[status] ?? ''}`, times, toneOf(status))),
    ),
    paths: drawBars((await rows.take(paths, PATHS_SHOWN)).map(([, path, times]) => barOf(path, Number(times)))),
    failing: await cardOf(errors, async (found) => {
      const worst = await found.take(await sectionOf(found, 'error-path'), PATHS_SHOWN);
      return { bars: drawBars(worst.map(([, name, times]) => barOf(name, Number(times), toneOf(name)))) };
    }),
  };
}
