import type { Failure } from '../model/failure.ts';
import type { EndedAttempt, FailureCounts } from '../model/ledger.ts';
import type { Task } from '../model/work.ts';
import type { Attempt, Schedule } from './running.ts';

type Past = Pick<Schedule, 'timeline' | 'errors' | 'failedTasks' | 'strikes'>;

const KEPT_ERRORS = 10;
/** A range that is cut anew after a failure leaves its old id behind, so even strikes need a cap. */
const KEPT_STRIKES = 1000;

/** What has happened to one job's attempts. Every part is capped, so a ledger stays flat however long the job runs. */
export class Journal {
  readonly #timelineLength: number;
  readonly #timeline: EndedAttempt[];
  readonly #failedTasks: Map<string, number>;
  readonly #strikes: Map<string, FailureCounts>;
  #errors: Past['errors'];

  constructor(timelineLength: number, past: Past | undefined) {
    this.#timelineLength = timelineLength;
    this.#timeline = [...(past?.timeline ?? [])];
    this.#errors = past?.errors ?? [];
    this.#failedTasks = new Map(Object.entries(past?.failedTasks ?? {}));
    this.#strikes = new Map(Object.entries(past?.strikes ?? {}));
  }

  ended(attempt: Attempt, outcome: EndedAttempt['outcome'], endedAt: number, spills?: number): void {
    const { id, worker, workerName, task, startedAt, speculative } = attempt;
    const retry = this.#strikes.has(task.id) || undefined;
    const { label } = task;
    this.#timeline.push({ id, worker, workerName, label, startedAt, endedAt, outcome, speculative, retry, spills });
    if (this.#timeline.length > this.#timelineLength) this.#timeline.shift();
    if (outcome === 'committed') this.#strikes.delete(task.id);
  }

  /** Returns the task's strikes, this one included. */
  strike(task: Task, failure: Failure, at: number): FailureCounts {
    const earlier = this.#strikes.get(task.id);
    const strikes = { ...earlier, [failure.kind]: (earlier?.[failure.kind] ?? 0) + 1 };
    this.#strikes.delete(task.id);
    this.#strikes.set(task.id, strikes);
    const [oldest] = this.#strikes.keys();
    if (this.#strikes.size > KEPT_STRIKES) this.#strikes.delete(oldest);

    this.#errors = [...this.#errors, { ...failure, at }].slice(-KEPT_ERRORS);
    if (failure.step !== undefined) this.#failedTasks.set(failure.step, (this.#failedTasks.get(failure.step) ?? 0) + 1);
    return strikes;
  }

  snapshot(): Past {
    return {
      timeline: [...this.#timeline],
      errors: this.#errors,
      failedTasks: Object.fromEntries(this.#failedTasks),
      strikes: Object.fromEntries(this.#strikes),
    };
  }
}
