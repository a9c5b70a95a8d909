// A stream does not end at a bad batch. Its round is undone, and tried again on fewer batches until one is left to blame.
import type { Failure } from '../model/failure.ts';
import type { JobSpec } from '../model/job.ts';
import { hasPartialFiles, type PlannerState } from '../model/planner-state.ts';
import { MAX_SHOWN } from '../model/task-stats.ts';

/** The failures that come of the input or of the code. Those of the cluster end a stream as they do any job. */
const RECOVERABLE: readonly Failure['kind'][] = ['input', 'code', 'hang', 'memory'];

/** Undoes the round that failed, and either narrows the search or pauses the stream. Returns false if the job must end. */
export function rollBack(job: JobSpec, state: PlannerState, failure: Failure): boolean {
  const { round, dropping } = state;
  // The server of a collection may be away for longer than a task keeps trying. No batch is to blame for that.
  const isOutage = failure.kind === 'store' && job.places !== undefined;
  if (!round?.before || !(isOutage || RECOVERABLE.includes(failure.kind))) return false;
  Object.assign(state, round.before, { round: undefined, suspect: 0 });
  const last = round.reach ?? round.through;
  const batches = last - state.through;
  if (isOutage) state.pause = { failure };
  else if (batches > 1) state.suspect = last;
  else if (round.drops && dropping?.isListed && !state.stages.some(hasPartialFiles)) dropping.isListed = false;
  else state.pause = { batch: batches === 1 ? round.through : undefined, failure };
  return true;
}

/** Ends a pause that the job's record has answered. */
export function takeResumption({ resumes = 0, dropBatch }: JobSpec, state: PlannerState): void {
  if (resumes <= (state.resumes ?? 0)) return;
  state.resumes = resumes;
  state.pause = undefined;
  state.mayHaveNewCode = true;
  state.dropping = dropBatch === undefined ? undefined : { batch: dropBatch, isListed: true };
}

/** The last batch for the next round to take. */
export function nextThrough({ input, through, suspect = 0, dropping }: PlannerState): number {
  if (dropping?.batch === through + 1) return dropping.batch;
  return suspect > through ? through + Math.max(1, Math.floor((suspect - through) / 2)) : input.batches;
}

export function noteDropped(state: PlannerState, batch: number): void {
  state.droppedBatches = [...(state.droppedBatches ?? []), batch].slice(-MAX_SHOWN);
}
