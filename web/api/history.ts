import { mayRead } from '../../shared/jobs/access.ts';
import type { JobPage, LogPage } from '../../shared/jobs/answers.ts';
import { type JobState, type JobSummary, readJobRecords, summaryOf } from '../../shared/jobs/view.ts';
import type { Caller } from '../../shared/model/access.ts';
import { jobs } from '../../shared/model/job.ts';
import { logs } from '../../shared/model/log.ts';
import type { Store } from '../../shared/store/store.ts';

const JOBS_AT_ONCE = 50;
/** A search answers after looking at this many jobs, and says where to go on. */
const MOST_JOBS_SEARCHED = 2000;
const LOG_RECORDS_AT_ONCE = 50;

export interface JobFilter {
  search?: string;
  state?: JobState;
  limit?: number;
  after?: string;
}

const folded = (text: string): string => text.toLowerCase().normalize();

/** The jobs that the caller may see, newest first. */
export async function listJobs(
  store: Store,
  caller: Caller,
  { search = '', state, limit = 50, after }: JobFilter,
): Promise<JobPage> {
  const needle = folded(search.trim());
  const matches = (job: JobSummary): boolean =>
    (state ?? job.state) === job.state &&
    [job.id, job.blueprint, ...job.files.names].some((text) => folded(text).includes(needle));
  const found: JobSummary[] = [];
  let next = after;
  for (let searched = 0; searched < MOST_JOBS_SEARCHED; searched += JOBS_AT_ONCE) {
    const page = await store.records.list(jobs, { reverse: true, after: next, limit: JOBS_AT_ONCE });
    const visible = page.filter(({ value }) => mayRead(caller, value));
    const summaries = await Promise.all(
      visible.map(async ({ value }) => summaryOf(await readJobRecords(store, value))),
    );
    found.push(...summaries.filter(matches));
    if (found.length > limit) return { jobs: found.slice(0, limit), next: found[limit - 1].id };
    if (page.length < JOBS_AT_ONCE) return { jobs: found };
    next = page.at(-1)?.id;
  }
  return { jobs: found, next };
}

/** Oldest first. */
export async function readLog(store: Store, job: string, filter: { step?: string; after?: string }): Promise<LogPage> {
  const prefix = `${job}/`;
  const after = filter.after && prefix + filter.after;
  const page = await store.records.list(logs, { prefix, after, limit: LOG_RECORDS_AT_ONCE });
  const lines = page.flatMap(({ value: { attempt, worker, lines } }) =>
    lines.map((line) => ({ ...line, attempt, worker })),
  );
  return {
    lines: lines.filter(({ step }) => (filter.step ?? step) === step),
    after: page.at(-1)?.id.slice(prefix.length) ?? filter.after,
    more: page.length === LOG_RECORDS_AT_ONCE,
  };
}
