import type { Entry } from '../../../shared/connectors/upload/input-log.ts';
import { hasEnded, type JobView, pauseOf, viewOf, withEntries } from '../../../shared/jobs/view.ts';
import { type Job, jobs } from '../../../shared/model/job.ts';
import type { Ledger } from '../../../shared/model/ledger.ts';
import { noSuchJob, readLedger } from '../job-records.ts';
import { type Call, fileName, flag, option, text } from '../route.ts';

export const WAIT = { wait: option(flag, 'Answers when the job has ended, in whatever state, or has paused.') };

export const RAW_OPTIONS = {
  name: option(fileName, 'The file name of a raw body.'),
  input: option(text, "Which of a pipeline's inputs a raw body feeds. In a multipart body the field name says so."),
};

export interface WaitLimit {
  /** Stops waiting once the results cover this many batches. */
  through?: number;
  /** With 0 it does not wait. */
  timeoutMs?: number;
  /** This very request has just made the job. */
  isNew?: boolean;
}

/** Resolves once the job has ended or paused, to the ledger that it last saw. The caller has just found or made the job. */
export async function waitFor(
  call: Call,
  job: Job,
  { through, timeoutMs, isNew }: WaitLimit = {},
): Promise<Ledger | undefined> {
  const { store, watcher } = call.web;
  let ledger: Ledger | undefined;
  let looks = 0;
  const isOver = async (ended?: Ledger): Promise<boolean> => {
    ledger = ended ?? (await readLedger(store, job.id));
    if (looks++ > 0 && !ledger && !(await store.records.get(jobs, job.id))) throw noSuchJob(job.id);
    return (
      !!ledger &&
      (hasEnded(ledger.state) || !!pauseOf(job, ledger) || (through !== undefined && ledger.flow.through >= through))
    );
  };
  await watcher.until(job.id, isOver, { signal: call.signal, timeoutMs, isNew });
  return ledger;
}

/** The job's view, once it has ended. `entry` is the job's one entry, if the caller has just written it. */
export async function awaitJob(call: Call, job: Job, patience: WaitLimit, entry?: Entry): Promise<JobView> {
  const { store } = call.web;
  const ledger = await waitFor(call, job, patience);
  return viewOf(store, entry ? { job, ledger, first: entry, last: entry } : await withEntries(store, job, ledger));
}

export async function sendNewJob(call: Call, job: Job, wait = false, entry?: Entry): Promise<void> {
  const view = await awaitJob(
    call,
    job,
    { timeoutMs: wait ? undefined : 0, isNew: wait && entry !== undefined },
    entry,
  );
  call.response
    .status(wait ? 200 : 201)
    .location(`/api/jobs/${job.id}`)
    .json(view);
}
