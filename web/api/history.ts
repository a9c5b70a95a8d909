import pLimit from 'p-limit';
import { mayRead } from '../../shared/jobs/access.ts';
import type { JobPage, LogPage } from '../../shared/jobs/answers.ts';
import { type Catalog, isLostPage, readCatalog } from '../../shared/jobs/catalog.ts';
import { folded, searchTexts, type Traits } from '../../shared/jobs/catalog-page.ts';
import { otherFileNames } from '../../shared/jobs/file-names.ts';
import { type JobState, type JobSummary, readJobRecords, summaryOf } from '../../shared/jobs/view.ts';
import type { Caller } from '../../shared/model/access.ts';
import { type Job, jobs, unfinished } from '../../shared/model/job.ts';
import { logs } from '../../shared/model/log.ts';
import type { Store } from '../../shared/store/store.ts';
import { type CatalogQuery, searchCatalog } from './catalog-search.ts';

const JOBS_AT_ONCE = 50;
/** A search answers after looking at this many jobs, and says where to go on. */
const MOST_JOBS_SEARCHED = 2000;
/** Each may take a few megabytes. */
const NAME_LISTS_AT_ONCE = 8;
const LOG_RECORDS_AT_ONCE = 50;

export interface JobFilter {
  search?: string;
  state?: JobState;
  limit?: number;
  after?: string;
}

/** The jobs that the caller may see, newest first. Child jobs are left out. */
export async function listJobs(store: Store, caller: Caller, filter: JobFilter): Promise<JobPage> {
  const needle = folded(filter.search?.trim() ?? '');
  const { state, after } = filter;
  const plainly = (): Promise<JobPage> => firstMatches(store, caller, filter, needle, jobsDownTo(store, '', after));
  if (caller.role === 'admin' && !needle && !state) return plainly();

  // The marks are read first, because a job joins the catalog before it loses its mark.
  const marked = (await store.records.list(unfinished)).map(({ id }) => id);
  const catalog = await readCatalog(store);
  if (!catalog) return plainly();
  const accepts = (traits: Traits): boolean => (state ?? traits.state) === traits.state && mayRead(caller, traits);
  const query = { needle, accepts, before: after, unfinished: marked };
  try {
    return await firstMatches(store, caller, filter, needle, suggestedJobs(store, catalog.value, query));
  } catch (error) {
    if (!isLostPage(error)) throw error;
    const isReplaced = (await readCatalog(store))?.version !== catalog.version;
    return isReplaced ? listJobs(store, caller, filter) : plainly();
  }
}

async function mentions(store: Store, job: JobSummary, needle: string): Promise<boolean> {
  if (searchTexts(job).some((text) => text.includes(needle))) return true;
  for await (const names of otherFileNames(store, job)) {
    if (names.some((name) => folded(name).includes(needle))) return true;
  }
  return false;
}

async function firstMatches(
  store: Store,
  caller: Caller,
  { state, limit = 50 }: JobFilter,
  needle: string,
  candidates: AsyncIterable<Job[]>,
): Promise<JobPage> {
  const matches = async (job: JobSummary): Promise<boolean> =>
    (state ?? job.state) === job.state && (await mentions(store, job, needle));
  const namesInTurn = pLimit(NAME_LISTS_AT_ONCE);
  const found: JobSummary[] = [];
  let searched = 0;
  for await (const some of candidates) {
    const visible = some.filter((job) => !job.child && mayRead(caller, job));
    const summaries = await Promise.all(visible.map(async (job) => summaryOf(await readJobRecords(store, job))));
    const verdicts = await Promise.all(summaries.map((job) => namesInTurn(matches, job)));
    found.push(...summaries.filter((_, index) => verdicts[index]));
    if (found.length > limit) return { jobs: found.slice(0, limit), next: found[limit - 1].id };
    searched += some.length;
    if (searched >= MOST_JOBS_SEARCHED) return { jobs: found, next: some.at(-1)?.id };
  }
  return { jobs: found };
}

/** Every job between the two ids, newest first. */
async function* jobsDownTo({ records }: Store, floor: string, before: string | undefined): AsyncGenerator<Job[]> {
  for (let after = before; after === undefined || after > floor; ) {
    const page = await records.list(jobs, { reverse: true, after, limit: JOBS_AT_ONCE });
    yield page.filter(({ id }) => id > floor).map(({ value }) => value);
    if (page.length < JOBS_AT_ONCE) return;
    after = page[JOBS_AT_ONCE - 1].id;
  }
}

/** The jobs that are newer than the catalog, and then those that it suggests. */
async function* suggestedJobs(store: Store, catalog: Catalog, query: CatalogQuery): AsyncGenerator<Job[]> {
  const read = async (ids: string[]): Promise<Job[]> =>
    (await Promise.all(ids.map((id) => store.records.get(jobs, id)))).flatMap((stored) => stored?.value ?? []);
  yield* jobsDownTo(store, catalog.through, query.before);
  // Suggestions from many pages are read together, so that scattered matches take no more requests than close ones.
  const unread: string[] = [];
  for await (const ids of searchCatalog(store.blobs, catalog, query)) {
    unread.push(...ids);
    while (unread.length >= JOBS_AT_ONCE) yield await read(unread.splice(0, JOBS_AT_ONCE));
  }
  yield await read(unread);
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
