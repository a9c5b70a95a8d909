import { isDeepStrictEqual } from 'node:util';
import type { Failure } from '../shared/model/failure.ts';
import type { Job } from '../shared/model/job.ts';
import type { FlowState, InputState } from '../shared/model/planner-state.ts';
import type { FlowTask, TaskOutput } from '../shared/model/task.ts';
import type { Outlook, Work } from '../shared/model/work.ts';
import { Flow } from '../shared/planner/flow.ts';
import { LIGHT_WEIGHT } from '../shared/planner/weights.ts';

/** A job's flow, as the leader runs it: if the flow throws, that job fails and the leader carries on. */
export class JobWork implements Work<FlowTask, TaskOutput> {
  readonly leastWeight = LIGHT_WEIGHT;
  readonly #flow: Flow;
  #fault: Failure | undefined;

  constructor(job: Job, state: FlowState | undefined, cores: number | undefined) {
    this.#flow = new Flow(job, state, cores);
  }

  get state(): FlowState {
    return this.#flow.state;
  }

  get done(): boolean {
    return this.#flow.done;
  }

  get failure(): Failure | undefined {
    return this.#guard(() => this.#flow.failure) ?? this.#fault;
  }

  /** Returns whether the input had changed. */
  feed(input: InputState): boolean {
    if (isDeepStrictEqual(input, this.state.input)) return false;
    this.#guard(() => this.#flow.feed(input));
    return true;
  }

  *ready(outlook: Outlook): Iterable<FlowTask> {
    try {
      yield* this.#flow.ready(outlook);
    } catch (error) {
      this.#blame(error);
    }
  }

  waiting(outlook: Outlook): { count: number; weight: number } {
    return this.#guard(() => this.#flow.waiting(outlook)) ?? { count: 0, weight: 0 };
  }

  start(task: FlowTask): void {
    this.#flow.start(task);
  }

  abandon(task: FlowTask, failure?: Failure): void {
    this.#flow.abandon(task, failure);
  }

  commit(task: FlowTask, output: TaskOutput): void {
    this.#guard(() => this.#flow.commit(task, output));
  }

  wakeAt(): number | undefined {
    return this.#guard(() => this.#flow.wakeAt());
  }

  #guard<Result>(action: () => Result): Result | undefined {
    try {
      return action();
    } catch (error) {
      this.#blame(error);
      return undefined;
    }
  }

  #blame(error: unknown): void {
    const { message, stack } = error instanceof Error ? error : new Error(String(error));
    const advice = 'This is a fault in Smelt, not in the job. Run it again, and report it if it recurs.';
    this.#fault ??= { kind: 'code', message: `The job could not be planned: ${message} ${advice}`, stack };
  }
}
