import { isDeepStrictEqual } from 'node:util';
import type { Failure } from '../shared/model/failure.ts';
import type { Job } from '../shared/model/job.ts';
import type { InputState, PlannerState } from '../shared/model/planner-state.ts';
import type { PlannedTask, TaskOutput } from '../shared/model/task.ts';
import type { ClusterView, Work } from '../shared/model/work.ts';
import { JobPlanner } from '../shared/planner/job-planner.ts';
import { LIGHT_WEIGHT } from '../shared/planner/weights.ts';

/** Wraps a job's planner for the leader. If the planner throws, that job fails and the leader carries on. */
export class JobWork implements Work<PlannedTask, TaskOutput> {
  readonly leastWeight = LIGHT_WEIGHT;
  readonly #planner: JobPlanner;
  #fault: Failure | undefined;

  constructor(job: Job, state: PlannerState | undefined, cores: number | undefined) {
    this.#planner = new JobPlanner(job, state, cores);
  }

  get state(): PlannerState {
    return this.#planner.state;
  }

  get done(): boolean {
    return this.#planner.done;
  }

  get failure(): Failure | undefined {
    return this.#guard(() => this.#planner.failure) ?? this.#fault;
  }

  /** Returns whether the input had changed. */
  feed(input: InputState): boolean {
    if (isDeepStrictEqual(input, this.state.input)) return false;
    this.#guard(() => this.#planner.feed(input));
    return true;
  }

  *ready(cluster: ClusterView): Iterable<PlannedTask> {
    try {
      yield* this.#planner.ready(cluster);
    } catch (error) {
      this.#recordFault(error);
    }
  }

  waiting(cluster: ClusterView): { count: number; weight: number } {
    return this.#guard(() => this.#planner.waiting(cluster)) ?? { count: 0, weight: 0 };
  }

  start(task: PlannedTask): void {
    this.#planner.start(task);
  }

  abandon(task: PlannedTask, failure?: Failure): void {
    this.#planner.abandon(task, failure);
  }

  commit(task: PlannedTask, output: TaskOutput): void {
    this.#guard(() => this.#planner.commit(task, output));
  }

  recover(failure: Failure): boolean {
    return !this.#fault && this.#planner.recover(failure);
  }

  overheadMs(task: PlannedTask): number {
    return this.#planner.overheadMs(task);
  }

  wakeAt(): number | undefined {
    return this.#guard(() => this.#planner.wakeAt());
  }

  #guard<Result>(action: () => Result): Result | undefined {
    try {
      return action();
    } catch (error) {
      this.#recordFault(error);
      return undefined;
    }
  }

  #recordFault(error: unknown): void {
    const { message, stack } = error instanceof Error ? error : new Error(String(error));
    const advice = 'This is a fault in Smelt, not in the job. Run it again, and report it if it recurs.';
    this.#fault ??= { kind: 'code', message: `The job could not be planned: ${message} ${advice}`, stack };
  }
}
