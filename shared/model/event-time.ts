// How far a stream has come in the times of its records. That decides which records are late and which windows expire.
import type { JobSpec } from './job.ts';
import type { PlannerState } from './planner-state.ts';
import { latestTimes } from './task-stats.ts';

/** What a step with windows has seen in the batches that are published. */
export interface EventTime {
  reached?: number;
  /** The latest time in the last batch that had any. It has yet to be confirmed. */
  latest?: number;
}

/**
 * The event time after the records that have been mapped. It moves on to the second latest time of this batch and the one
 * before, so no single record can move it.
 */
export function eventTimeOf({ stages, eventTimes }: PlannerState, step: string): EventTime {
  const { reached, latest } = eventTimes?.[step] ?? {};
  const times = latestTimes(stages.flatMap(({ tally }) => tally.times?.[step] ?? []));
  if (times.length === 0) return { reached, latest };
  const [, confirmed = reached] = latestTimes(latest === undefined ? times : [...times, latest]);
  return { reached: reached === undefined ? confirmed : Math.max(reached, confirmed ?? reached), latest: times[0] };
}

/** Ends a round, so that the next starts with no times of its own. */
export function publishEventTimes(state: PlannerState): void {
  for (const step of new Set(state.stages.flatMap(({ tally }) => Object.keys(tally.times ?? {})))) {
    state.eventTimes = { ...state.eventTimes, [step]: eventTimeOf(state, step) };
  }
  for (const { tally } of state.stages) tally.times = undefined;
}

const hasWindowsWith =
  (param: string) =>
  ({ descriptor, params }: Pick<JobSpec, 'descriptor' | 'params'>): boolean =>
    Object.entries(descriptor.steps).some(([name, step]) => step.takesWindows && params[name][param] !== undefined);

/** Whether any of the job's windows expire. Such a stream keeps nothing that grows with its number of batches. */
export const hasRetention = hasWindowsWith('retention');
export const hasSessions = hasWindowsWith('session');
