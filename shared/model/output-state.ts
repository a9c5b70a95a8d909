import type { JobSpec } from './job.ts';
import type { PlannerState } from './planner-state.ts';

/**
 * The steps by which a result reaches a place, in order. Each is a task, so the ledger has committed one before the next
 * starts. `write` has a task for each part.
 */
export type OutputStep = 'begin' | 'write' | 'commit' | 'discard';

/** How far the writing of one of a job's output places has come. */
export interface OutputState {
  step: OutputStep | 'done';
  /** What the connector needs in order to find the place where it writes aside. */
  draft?: unknown;
  /** What the connector gave for each part, or `null` for a part that is still to be written. */
  parts: ({ receipt?: unknown } | null)[];
}

/** What one step has done. `begin` gives the draft and the number of parts, and `write` may give a receipt. */
export interface OutputReport {
  kind: 'output';
  draft?: unknown;
  parts?: number;
  receipt?: unknown;
}

/** The indexes of the job's outputs that do not have its latest results yet, and so may have a draft. */
export function unfinishedOutputs({ places }: Pick<JobSpec, 'places'>, state: PlannerState): number[] {
  if (state.rounds === (state.written?.rounds ?? 0)) return [];
  return [...(places?.outputs.keys() ?? [])].filter((index) => state.outputs?.[index]?.step !== 'done');
}
