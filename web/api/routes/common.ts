import { hasEnded, type JobView, viewOf, withEntries } from '../../../shared/jobs/view.ts';
import { type Job, jobs } from '../../../shared/model/job.ts';
import type { Ledger } from '../../../shared/model/ledger.ts';
import { noSuchJob, readLedger } from '../job-records.ts';
import { type Call, fileName, flag, option, text } from '../route.ts';

export const WAIT = { wait: option(flag, 'Answers when the job has ended, in whatever state.') };

export const RAW_OPTIONS = {
  name: option(fileName, 'The file name of a raw body.'),
  input: option(text, "Which of a pipeline's inputs a raw body feeds. In a multipart body the field name says so."),
};

export interface WaitLimit {
  /** Stops waiting once the results cover this many batches. */
  through?: number;
  /** With 0 it does not wait. */
  timeoutMs?: number;
}

/** Resolves once the job has ended, to the ledger that it last saw. The caller has just found or made the job. */
export async function waitFor(
  call: Call,
  job: Job,
  { through, timeoutMs }: WaitLimit = {},
): Promise<Ledger | undefined> {
  const { store, watcher } = call.web;
  let ledger: Ledger | undefined;
  let looks = 0;
  const isOver = async (): Promise<boolean> => {
    ledger = await readLedger(store, job.id);
    if (looks++ > 0 && !ledger && !(await store.records.get(jobs, job.id))) throw noSuchJob(job.id);
    return !!ledger && (hasEnded(ledger.state) || (through !== undefined && ledger.flow.through >= through));
  };
  await watcher.until(job.id, isOver, { signal: call.signal, timeoutMs });
  return ledger;
}

/** The job's view, once it has ended. */
export async function awaitJob(call: Call, job: Job, patience: WaitLimit): Promise<JobView> {
  const { store } = call.web;
  return viewOf(store, await withEntries(store, job, await waitFor(call, job, patience)));
}

export async function sendNewJob(call: Call, job: Job, wait = false): Promise<void> {
  const view = await awaitJob(call, job, { timeoutMs: wait ? undefined : 0 });
  call.response
    .status(wait ? 200 : 201)
    .location(`/api/jobs/${job.id}`)
    .json(view);
}
