import { ownerName } from '../../shared/jobs/access.ts';
import { JOB_ID } from '../../shared/jobs/id.ts';
import { holdResults, releaseResults } from '../../shared/jobs/readers.ts';
import type { App } from '../../shared/model/app.ts';
import { type Job, jobs, unfinished } from '../../shared/model/job.ts';
import { type Ledger, ledgers } from '../../shared/model/ledger.ts';
import { events, ifSmall, type NewJob } from '../../shared/model/messages.ts';
import { joinsWrites, type Store } from '../../shared/store/store.ts';
import { HttpError } from './http-error.ts';

export const noSuchJob = (id: string): HttpError =>
  new HttpError(404, 'unknown-job', `There is no job ${JSON.stringify(id)}. Check the id against the list of jobs.`);

export async function findJob({ records }: Store, id: string): Promise<Job> {
  const stored = JOB_ID.test(id) ? await records.get(jobs, id) : undefined;
  if (!stored) throw noSuchJob(id);
  return stored.value;
}

export const readLedger = async ({ records }: Store, id: string): Promise<Ledger | undefined> =>
  (await records.get(ledgers, id))?.value;

/** The leader also looks on a timer, so a message that cannot be sent is no reason to fail a request. */
export async function tellLeader({ store, log }: App, job: string, copy?: NewJob): Promise<void> {
  await store.queues
    .publish(events, { type: 'job', job, copy })
    .catch((error: Error) => log.warn({ job }, `The leader was not told of a change. ${error.message}`));
}

export const markUnfinished = ({ records }: Store, job: string): Promise<unknown> =>
  records.put(unfinished, job, { markedAt: Date.now() });

/**
 * Makes the job exist. `input` is the writing of its first entries, which must be there no later than the job.
 * `known` is what they hold, which saves the leader from reading them.
 */
export async function saveJob(app: App, job: Job, input: Promise<unknown>, known?: Omit<NewJob, 'job'>): Promise<void> {
  const { records } = app.store;
  const before = Promise.all([holdResults(app.store, job), input, markUnfinished(app.store, job.id)]);
  // A small upload's entry has just been asked for, so on a store that joins writes the job can be in the same commit.
  const [deleted] = known?.upload && !job.from && joinsWrites(app.store) ? [] : await before;
  if (deleted) {
    await releaseResults(app.store, job);
    throw noSuchJob(deleted);
  }
  await Promise.all([before, records.put(jobs, job.id, job)]);
  await tellLeader(app, job.id, known && ifSmall({ job, ...known }, app.settings.queueBytes));
  app.log.info({ by: ownerName(job), job: job.id, blueprint: job.descriptor.name }, 'Made a job');
}

/** The refusal to give if the job has failed or been cancelled, or is about to be. */
export function stoppedProblem(job: Job, ledger: Ledger | undefined, failedStatus: number): HttpError | undefined {
  if (ledger?.state === 'done') return undefined;
  const stop = ledger?.state === 'cancelled' ? 'cancelled' : (ledger?.failure ?? job.stop);
  if (!stop) return undefined;
  return stop === 'cancelled'
    ? new HttpError(409, 'job-cancelled', `Job ${job.id} was cancelled. Make a new job.`, { job: job.id })
    : new HttpError(failedStatus, 'job-failed', stop.message, { job: job.id, failure: stop });
}
