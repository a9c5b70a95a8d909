import { unmark } from '../shared/jobs/catalog.ts';
import { removeJob } from '../shared/jobs/cleanup.ts';
import { readPins } from '../shared/jobs/pins.ts';
import { dropFoldedBatches, trimEntries } from '../shared/jobs/trim-input.ts';
import { type Job, jobs, unfinished } from '../shared/model/job.ts';
import { jobFolder, type Ledger, ledgers, reportId, reports } from '../shared/model/ledger.ts';
import { logs } from '../shared/model/log.ts';
import { publishedRuns } from '../shared/model/planner-state.ts';
import { fetchKeptFolders } from '../shared/planner/kept-folders.ts';
import { inGroups } from '../shared/platform/background.ts';
import { fetchFolders } from '../shared/shuffle/result-table.ts';
import type { Store } from '../shared/store/store.ts';

/** Each log record holds the lines that one attempt printed within a short interval. */
export const KEPT_LOG_RECORDS = 500;
const LOG_PAGE = 100;
/** Enough to keep up over a slow link, but too few to slow down running jobs. */
const REMOVALS_AT_ONCE = 8;

const PARENTLESS_MS = 10 * 60_000;

/** A child with no parent, such as a preview, is deleted by the request that made it, unless web stops first. */
export const isOrphan = ({ child, createdAt }: Job): boolean =>
  child?.parents.length === 0 && Date.now() - createdAt > PARENTLESS_MS;

/**
 * Removes what a job no longer needs. The job must have had a record at some time. Resolves to false if a reader's pin
 * held something back, or a draft could not be removed from its place.
 *
 * It is safe in any process at any time, because it lists the folders before it reads the ledger. An attempt is in the
 * ledger before it writes, so if its folder was listed and the ledger no longer has it, the attempt has ended. Once a
 * ledger has stopped referring to a folder, nothing can refer to that folder again.
 */
export async function sweepJob(
  store: Store,
  id: string,
  discardDrafts?: (job: Job, ledger: Ledger) => Promise<boolean>,
): Promise<boolean> {
  const { records, blobs } = store;
  const names = await blobs.list(jobFolder(id));
  const ledger = (await records.get(ledgers, id))?.value;
  const stored = (await records.get(jobs, id))?.value;
  const job = stored && !isOrphan(stored) ? stored : undefined;
  if (!job) {
    await removeJob(store, id);
    await records.remove(unfinished, id);
  }
  if (!job || !ledger) return true;

  const ended = ledger.state !== 'running';
  const live = new Set(ledger.attempts.map((attempt) => attempt.id));
  const kept = await (ended ? fetchFolders(blobs, publishedRuns(ledger.flow)) : fetchKeptFolders(blobs, ledger.flow));
  const unneeded = names
    .filter((name) => !live.has(name.split('_')[0]))
    .map((name) => `${jobFolder(id)}/${name}`)
    .filter((folder) => !kept.has(folder));
  const isPinned = await readPins(store, id, Date.now());
  const removable = unneeded.filter((folder) => !isPinned(folder));
  await inGroups(removable, REMOVALS_AT_ONCE, (folder) => blobs.remove(folder));
  let complete = removable.length === unneeded.length;
  if (job.stream) {
    await dropFoldedBatches(store, id, ledger.flow.through);
    await trimEntries(store, job, Date.now());
  }
  if (!ended) return complete;

  if (discardDrafts && !(await discardDrafts(job, ledger))) complete = false;
  for (const report of await records.list(reports, { prefix: reportId(id, '') }))
    await records.remove(reports, report.id);
  await trimLog(store, id);
  // Last, so that a leader that dies before this point leaves the job for the next one to finish.
  await unmark(store, [id]);
  return complete;
}

/** Keeps the newest records of a job's log. */
export async function trimLog({ records }: Store, job: string): Promise<void> {
  let after: string | undefined;
  for (let seen = 0; ; seen += LOG_PAGE) {
    const page = await records.list(logs, { prefix: `${job}/`, reverse: true, after, limit: LOG_PAGE });
    if (seen >= KEPT_LOG_RECORDS) await inGroups(page, REMOVALS_AT_ONCE, ({ id }) => records.remove(logs, id));
    if (page.length < LOG_PAGE) return;
    after = page[LOG_PAGE - 1].id;
  }
}
