import type { Collection } from '../store/store.ts';
import type { Failure } from './failure.ts';
import type { PlannerState } from './planner-state.ts';
import type { PlannedTask, TaskOutput } from './task.ts';
import type { Role } from './work.ts';

export interface Attempt {
  /** Never reused, and a valid blob name segment with no `_`. */
  id: string;
  worker: string;
  /** Such as `mapper/2`, for people. It outlasts the worker's own records. */
  workerName?: string;
  task: PlannedTask;
  startedAt: number;
  /** A second attempt at a task whose first is slow. */
  speculative?: boolean;
  /** Asks the worker to stop, and report what it has covered. */
  yield?: boolean;
  /** The share of its range that it last said it had done, none of which is committed. */
  covered?: number;
  /** When it said so. */
  coveredAt?: number;
}

export interface EndedAttempt {
  id: string;
  worker: string;
  workerName?: string;
  label: string;
  startedAt: number;
  endedAt: number;
  outcome: 'committed' | 'failed' | 'lost' | 'revoked';
  speculative?: boolean;
  /** An earlier attempt at the task failed or was lost. */
  retry?: boolean;
  spills?: number;
}

/** All that has been decided about one job. Only the leader writes it. Its id is the job's. */
export interface Ledger {
  epoch: number;
  state: 'running' | 'done' | 'failed' | 'cancelled';
  endedAt?: number;
  failure?: Failure;
  /** A worker runs an attempt only while it is listed here. */
  attempts: Attempt[];
  /** The state of the job's planner. */
  flow: PlannerState;
  /** Ready tasks that have no worker, and who may run the first of them. */
  waiting?: { count: number; weight: number; roles: readonly Role[] };
  /** Why ready tasks have no worker, in words. */
  waitingFor?: string;
  /** The latest ended attempts, oldest first. */
  timeline: EndedAttempt[];
  /** The latest failures of attempts, and how many attempts have failed, by step. */
  errors: (Failure & { at: number })[];
  failedTasks: Record<string, number>;
  /** How often each task that is still to be committed has failed, so that a new leader can go on counting. */
  strikes?: Record<string, FailureCounts>;
}

export const ledgers: Collection<Ledger> = { name: 'ledgers' };

/** How an attempt ended. If neither field is set, the worker gave the task back without trying it. */
export interface Report {
  output?: TaskOutput;
  failure?: Failure;
}

/** A worker writes a report under `reportId`. The leader removes it once its outcome is in the ledger. */
export const reports: Collection<Report> = { name: 'reports' };

export const reportId = (job: string, attempt: string): string => `${job}/${attempt}`;

/** The failure of a job whose report or ledger is too large for a record. */
export const OUTGROWN: Failure = {
  kind: 'input',
  message:
    'The record of this job would pass its limit of 8 MB. That takes very long counter names, tables with ' +
    'hundreds of thousands of columns, or a vast input. Shorten those, or split the job.',
};

export const JOBS_FOLDER = 'jobs';

/** An attempt writes only in the folders `jobFolder(job)/ATTEMPT_N`, which `keptFolders` may then name. */
export const jobFolder = (job: string): string => `${JOBS_FOLDER}/${job}`;

/** How often a task has failed, by kind of failure. */
export type FailureCounts = Partial<Record<Failure['kind'], number>>;
