import type { Failure } from '../shared/model/failure.ts';
import { type Job, jobs, type ResultInput } from '../shared/model/job.ts';
import { ledgers } from '../shared/model/ledger.ts';
import { bytesOf, type InputState } from '../shared/model/planner-state.ts';
import type { Run } from '../shared/model/run.ts';
import type { Store } from '../shared/store/store.ts';

/** What the leader opens or feeds a job with. */
export interface JobInput {
  input: InputState;
  /** Set if a result that the job needs will never come. */
  failure?: Failure;
}

const NO_INPUT: InputState = { batches: 0, bytes: 0, closed: false };

/**
 * Adds the results of earlier jobs to the input that was `sent`. Until all of those are done, the job is shown no input at
 * all. `known` is the input as the job's planner last had it.
 */
export async function withResults(store: Store, job: Job, sent: InputState, known?: InputState): Promise<JobInput> {
  if (!job.from) return { input: sent };
  const found =
    known?.results ?? (await Promise.all(job.from.map((from) => from.storedRuns ?? findResult(store, from))));
  if (found.every((each): each is Run[] => Array.isArray(each))) {
    const results = found as Run[][];
    return { input: { ...sent, bytes: sent.bytes + bytesOf(results.flat()), results } };
  }
  return { input: NO_INPUT, failure: found.find((each): each is Failure => each !== undefined && 'message' in each) };
}

/** Gives nothing while the job is still at work. */
async function findResult({ records }: Store, { job, result }: ResultInput): Promise<Run[] | Failure | undefined> {
  // A job that is deleted loses its record first, so this order cannot take one that was done for one that was not.
  const exists = await records.get(jobs, job);
  const { state = 'running', flow, failure } = (await records.get(ledgers, job))?.value ?? {};
  if (state === 'done') return flow?.results[result].runs;
  if (state === 'running' && exists) return undefined;
  // In a long line of jobs, each names the one in which the trouble began.
  if (failure?.job) return failure;
  const fate = failure ? `failed. ${failure.message}` : `was ${exists ? state : 'deleted'}. Run both again.`;
  const { place, stack } = failure ?? {};
  return { kind: 'input', job, message: `This job needs the result of job ${job}, which ${fate}`, place, stack };
}
