import { type Job, jobs } from '../../../shared/jobs/job.ts';
import type { Ledger } from '../../../shared/jobs/ledger.ts';
import { hasEnded, type JobView, readJobRecords, viewOf } from '../../../shared/jobs/view.ts';
import { noSuchJob, readLedger } from '../job-records.ts';
import { type Call, fileName, flag, option, text } from '../route.ts';

export const WAIT = { wait: option(flag, 'Answers when the job has ended, in whatever state.') };

export const RAW_OPTIONS = {
  name: option(fileName, 'The file name of a raw body.'),
  input: option(text, "Which of a pipeline's inputs a raw body feeds. In a multipart body the field name says so."),
};

export interface Patience {
  /** Stops waiting once the results cover this many batches. */
  through?: number;
  /** With 0 it does not wait. */
  timeoutMs?: number;
}

/** Resolves once the job has ended. */
export async function waitFor({ web, signal }: Call, job: Job, { through, timeoutMs }: Patience = {}): Promise<void> {
  const { store, watcher } = web;
  const isReached = (ledger: Ledger): boolean =>
    hasEnded(ledger.state) || (through !== undefined && ledger.flow.through >= through);
  const isOver = async (): Promise<boolean> => {
    const ledger = await readLedger(store, job.id);
    if (!ledger && !(await store.records.get(jobs, job.id))) throw noSuchJob(job.id);
    return ledger !== undefined && isReached(ledger);
  };
  if (timeoutMs !== 0) await watcher.until(job.id, isOver, { signal, timeoutMs });
}

/** The job's view, once it has ended. */
export async function awaitJob(call: Call, job: Job, patience: Patience): Promise<JobView> {
  await waitFor(call, job, patience);
  return viewOf(call.web.store, await readJobRecords(call.web.store, job));
}

export async function sendNewJob(call: Call, job: Job, wait = false): Promise<void> {
  const view = await awaitJob(call, job, { timeoutMs: wait ? undefined : 0 });
  call.response
    .status(wait ? 200 : 201)
    .location(`/api/jobs/${job.id}`)
    .json(view);
}
