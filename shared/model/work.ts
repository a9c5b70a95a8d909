import type { Failure } from './failure.ts';

export type Role = 'mapper' | 'reducer';

/** What the scheduler knows of a task. It is JSON, and the ledger keeps it with each live attempt. */
export interface Task {
  /** The same for a retry of the same work, so that failures can be counted. */
  id: string;
  /** What people see it called, such as `map words`. */
  label: string;
  /** The step to blame when it fails. */
  step?: string;
  /** Tasks of one stage are expected to take time in proportion to `size`. That is how stragglers are detected. */
  stage: string;
  size: number;
  /** The kinds of worker that may run it, in order of preference. */
  roles: readonly Role[];
  /** The bytes it holds at once. */
  weight: number;
  /** Commits the part that it has covered when it is asked to yield. */
  divisible: boolean;
  /** False if dividing it among idle workers would not finish it sooner. */
  isShareable?: boolean;
}

/** What a job may assume about the cluster when it cuts its tasks. */
export interface ClusterView {
  /** Milliseconds since 1970. */
  now: number;
  /** The capacity of each online worker for this job. */
  capacities: Readonly<Record<Role, readonly number[]>>;
}

/**
 * One job's tasks, as the scheduler sees them. Pure: it does no I/O and reads no clock.
 *
 * A task is started once, however many attempts run it, and then either committed or abandoned once.
 */
export interface Work<T extends Task = Task, Output = unknown> {
  /** Tasks that could start now, most urgent first. Lazy; starting the task just yielded is allowed. */
  ready(cluster: ClusterView): Iterable<T>;
  /** The totals of what `ready` would yield. */
  waiting(cluster: ClusterView): { count: number; weight: number };
  /**
   * Marks a task as running. After `Work` is rebuilt from a ledger, this is also called for each task that has a live
   * attempt.
   */
  start(task: T): void;
  /** Makes the task's work ready to be started again. */
  abandon(task: T, failure?: Failure): void;
  commit(task: T, output: Output): void;
  /** Is offered a failure that would end the job. If it returns true the job goes on, and no task is running any longer. */
  recover?(failure: Failure): boolean;
  /** How long it would take another task of the same kind to start and to flush, as far as that is known. */
  overheadMs?(task: T): number;
  /** The time at which a task will become ready without any other event, if there is one. */
  wakeAt(): number | undefined;
  /** No task weighs less. With it, the scheduler stops looking through `ready` once no worker has this much room. */
  readonly leastWeight?: number;
  readonly done: boolean;
  /** Set when the committed outputs fail the job, as too many bad records do. */
  readonly failure: Failure | undefined;
}
