import type { Failure } from '../model/failure.ts';
import type { EndedAttempt, FailureCounts } from '../model/ledger.ts';
import type { Task } from '../model/work.ts';
import type { Attempt, Schedule } from './running.ts';

type Past = Pick<Schedule, 'timeline' | 'errors' | 'failedTasks' | 'strikes'>;

const KEPT_ERRORS = 10;
/** A range that is divided differently after a failure gets a new id and leaves the old one behind, so these need a cap too. */
const KEPT_FAILED_TASKS = 1000;

/** What has happened to one job's attempts. Every part is capped, so a ledger does not grow however long the job runs. */
export class Journal {
  readonly #timelineLength: number;
  readonly #timeline: EndedAttempt[];
  readonly #failedTasks: Map<string, number>;
  readonly #failures: Map<string, FailureCounts>;
  #errors: Past['errors'];

  constructor(timelineLength: number, past: Past | undefined) {
    this.#timelineLength = timelineLength;
    this.#timeline = [...(past?.timeline ?? [])];
    this.#errors = past?.errors ?? [];
    this.#failedTasks = new Map(Object.entries(past?.failedTasks ?? {}));
    this.#failures = new Map(Object.entries(past?.strikes ?? {}));
  }

  ended(attempt: Attempt, outcome: EndedAttempt['outcome'], endedAt: number, spills?: number): void {
    const { id, worker, workerName, task, startedAt, speculative } = attempt;
    const retry = this.#failures.has(task.id) || undefined;
    const { label } = task;
    this.#timeline.push({ id, worker, workerName, label, startedAt, endedAt, outcome, speculative, retry, spills });
    if (this.#timeline.length > this.#timelineLength) this.#timeline.shift();
    if (outcome === 'committed') this.#failures.delete(task.id);
  }

  /** Returns how often the task has failed, including this time. */
  recordFailure(task: Task, failure: Failure, at: number): FailureCounts {
    const earlier = this.#failures.get(task.id);
    const failures = { ...earlier, [failure.kind]: (earlier?.[failure.kind] ?? 0) + 1 };
    this.#failures.delete(task.id);
    this.#failures.set(task.id, failures);
    const [oldest] = this.#failures.keys();
    if (this.#failures.size > KEPT_FAILED_TASKS) this.#failures.delete(oldest);

    this.#errors = [...this.#errors, { ...failure, at }].slice(-KEPT_ERRORS);
    if (failure.step !== undefined) this.#failedTasks.set(failure.step, (this.#failedTasks.get(failure.step) ?? 0) + 1);
    return failures;
  }

  /** Lets every task have all its attempts again. */
  forgetFailures(): void {
    this.#failures.clear();
  }

  snapshot(): Past {
    return {
      timeline: [...this.#timeline],
      errors: this.#errors,
      failedTasks: Object.fromEntries(this.#failedTasks),
      strikes: Object.fromEntries(this.#failures),
    };
  }
}
