import type { Failure } from '../model/failure.ts';
import type { EndedAttempt } from '../model/ledger.ts';
import type { ClusterView, Role, Task, Work } from '../model/work.ts';
import type { Clock } from './clock.ts';
import { Journal } from './journal.ts';
import type { PlacementPolicy, Pool } from './pool.ts';
import { fatalFailure, pauseMs } from './retries.ts';
import type { Attempt, Running, Schedule } from './running.ts';
import { TaskRates } from './task-rates.ts';
import type { WorkerLoad } from './worker-load.ts';

/** News of progress alone has the ledger written no more often than this. */
const SAVE_PROGRESS_MS = 300;

/** How an attempt ended. If neither field is set, the worker gave the task back without trying it. */
export interface Outcome<O> {
  output?: O;
  failure?: Failure;
}

export interface SchedulingSpec<T extends Task, O> extends PlacementPolicy {
  id: string;
  /** The id of the token that made the job. Jobs that have none count as one owner's. */
  owner?: string;
  work: Work<T, O>;
  /** How many ended attempts its ledger keeps. */
  timelineLength: number;
  /** Whether other live attempts wait for what this task commits. */
  feeds(task: T): boolean;
  /** How much of the task's `size` an output covers, and how often the attempt spilled. */
  measure(output: O, task: T): { size: number; spills?: number };
}

/** What the jobs of one reactor share. */
export interface SchedulerContext {
  readonly pool: Pool;
  readonly clock: Clock;
  readonly maxAttempts: number;
  nextAttemptId(): string;
  /** The job's ledger must be written again, and then the worker told. */
  changed(job: string, worker?: string): void;
}

/** One job's attempts, from start to commit. It tells `Work` of one start and one ending for each task, however many attempts there are. */
export class ScheduledJob<T extends Task = Task, O = unknown> {
  readonly running = new Map<string, Running<T>>();
  readonly rates = new TaskRates();
  placedWeight = 0;
  /**
   * Set while the job has a ready task that fits on no worker. It holds the first such task, the time when it began to
   * wait, and for each role the least room that would let some task start.
   */
  blocked: { task: T; sinceMs: number; wanted: Record<Role, number> } | undefined;
  waitingFor: string | undefined;
  /** The worker that it last reserved. Another job may have taken the reservation over. */
  reserved: WorkerLoad | undefined;
  /** When it last started an attempt, if it has. */
  servedAtMs: number | undefined;
  pausedUntilMs = 0;
  /** Whether the job's upload is still arriving. */
  arriving = false;
  /** When more input last came. Until then its attempts may have been waiting, so earlier time says nothing of their speed. */
  fedAtMs = Number.NEGATIVE_INFINITY;
  /** Set when an attempt was last asked to yield to idle workers: how many attempts there were, and a multiplier for the next wait. */
  shared: { attempts: number; patience: number } | undefined;
  #progressSavedAtMs = Number.NEGATIVE_INFINITY;
  #ending: Pick<Schedule, 'state' | 'endedAt' | 'failure'> = { state: 'running' };
  readonly #journal: Journal;
  readonly #context: SchedulerContext;

  constructor(
    readonly spec: SchedulingSpec<T, O>,
    past: Schedule<T> | undefined,
    context: SchedulerContext,
  ) {
    this.#context = context;
    this.#journal = new Journal(spec.timelineLength, past);
    const byTask = new Map<string, Running<T>>();
    for (const attempt of past?.attempts ?? []) {
      const sibling = byTask.get(attempt.task.id);
      if (!sibling) spec.work.start(attempt.task);
      byTask.set(attempt.task.id, this.#hold(attempt, sibling, true));
    }
  }

  get ended(): boolean {
    return this.#ending.state !== 'running';
  }

  get cluster(): ClusterView {
    return { now: this.#context.clock.wallMs, capacities: this.#context.pool.capacities(this.spec) };
  }

  start(task: T, load: WorkerLoad): void {
    this.spec.work.start(task);
    this.#hold(this.#newAttempt(task, load), undefined, false);
    this.servedAtMs = this.#context.clock.steadyMs;
  }

  startSpeculative(original: Running<T>, load: WorkerLoad): void {
    this.#hold({ ...this.#newAttempt(original.attempt.task, load), speculative: true }, original, false);
  }

  askToYield(running: Running<T>): void {
    running.attempt = { ...running.attempt, yield: true };
    this.#context.changed(this.spec.id, running.attempt.worker);
  }

  noteProgress(attemptId: string, covered: number): void {
    const running = this.running.get(attemptId);
    const { steadyMs, wallMs } = this.#context.clock;
    if (!running) return;
    running.attempt = { ...running.attempt, covered, coveredAt: wallMs };
    running.coveredAtMs = steadyMs;
    if (steadyMs - this.#progressSavedAtMs < SAVE_PROGRESS_MS) return;
    this.#progressSavedAtMs = steadyMs;
    this.#context.changed(this.spec.id);
  }

  /**
   * Applies an attempt's outcome. It is ignored if the attempt is no longer live, so repeated and late reports are
   * harmless.
   */
  report(attemptId: string, { output, failure }: Outcome<O>): void {
    const running = this.running.get(attemptId);
    if (!running) return;
    if (output === undefined) this.#abandon(running, failure);
    else this.#commit(running, output);
  }

  /** Ends the job if its work says so. */
  settle(): void {
    const { failure, done } = this.spec.work;
    if (failure) this.#fail(failure);
    else if (done) this.end('done');
  }

  end(state: Exclude<Schedule['state'], 'running'>, failure?: Failure): void {
    if (this.ended) return;
    for (const running of this.running.values()) this.#release(running, 'revoked');
    this.#ending = { state, endedAt: this.#context.clock.wallMs, failure };
    this.blocked = undefined;
    this.waitingFor = undefined;
    this.unreserve();
    this.#context.changed(this.spec.id);
  }

  unreserve(): void {
    if (this.reserved?.reservation?.job === this.spec.id) this.#context.pool.reserve(this.reserved, undefined);
    this.reserved = undefined;
  }

  snapshot(): Schedule<T> {
    const roles = this.blocked?.task.roles;
    return {
      ...this.#ending,
      attempts: [...this.running.values()].map(({ attempt }) => attempt),
      waiting: roles && { ...this.spec.work.waiting(this.cluster), roles },
      waitingFor: this.waitingFor,
      ...this.#journal.snapshot(),
    };
  }

  #fail(failure: Failure): void {
    if (this.ended || !this.spec.work.recover?.(failure)) {
      this.end('failed', failure);
      return;
    }
    for (const running of this.running.values()) this.#release(running, 'revoked');
    this.#journal.forgetFailures();
    this.#context.changed(this.spec.id);
  }

  #newAttempt(task: T, load: WorkerLoad): Attempt<T> {
    const { id: worker, name: workerName } = load.member;
    return { id: this.#context.nextAttemptId(), worker, workerName, task, startedAt: this.#context.clock.wallMs };
  }

  #hold(attempt: Attempt<T>, sibling: Running<T> | undefined, inherited: boolean): Running<T> {
    const { pool, clock } = this.#context;
    const { id: job, blueprint } = this.spec;
    const running: Running<T> = { attempt, job, blueprint, sinceMs: clock.steadyMs, inherited, sibling };
    if (sibling) sibling.sibling = running;
    this.running.set(attempt.id, running);
    this.placedWeight += attempt.task.weight;
    const load = pool.loadOf(attempt.worker);
    if (load) pool.add(load, running);
    this.#context.changed(job, attempt.worker);
    return running;
  }

  #release(running: Running<T>, outcome: EndedAttempt['outcome'], spills?: number): void {
    const { attempt, sibling } = running;
    if (sibling) sibling.sibling = undefined;
    this.running.delete(attempt.id);
    this.placedWeight -= attempt.task.weight;
    this.#context.pool.remove(running);
    this.#journal.ended(attempt, outcome, this.#context.clock.wallMs, spills);
    const knowsAlready = outcome === 'committed' || outcome === 'failed';
    this.#context.changed(this.spec.id, knowsAlready ? undefined : attempt.worker);
  }

  #commit(running: Running<T>, output: O): void {
    const { attempt, sibling, sinceMs, inherited } = running;
    const { steadyMs } = this.#context.clock;
    if (sibling) this.#release(sibling, 'revoked');
    const { size, spills } = this.spec.measure(output, attempt.task);
    this.#release(running, 'committed', spills || undefined);
    this.spec.work.commit(attempt.task, output);
    if (!inherited && !this.arriving && sinceMs >= this.fedAtMs) {
      this.rates.record(attempt.task.stage, size, steadyMs - sinceMs);
    }
    if (!this.spec.feeds(attempt.task)) return;
    this.fedAtMs = steadyMs;
    for (const other of this.running.values()) this.#context.changed(this.spec.id, other.attempt.worker);
  }

  #abandon(running: Running<T>, cause: Failure | undefined): void {
    const { attempt, sibling } = running;
    const { task } = attempt;
    const { clock, maxAttempts } = this.#context;
    const isBlameless = !cause || cause.retryWhen !== undefined;
    this.#release(running, isBlameless ? 'revoked' : cause.kind === 'lost' ? 'lost' : 'failed');
    if (!sibling) this.spec.work.abandon(task, cause);
    if (isBlameless) return;
    const failure = { ...cause, step: cause.step ?? task.step };
    const failures = this.#journal.recordFailure(task, failure, clock.wallMs);
    this.pausedUntilMs = Math.max(this.pausedUntilMs, clock.steadyMs + pauseMs(failure, failures));
    const fatal = fatalFailure(task, failure, failures, maxAttempts);
    if (fatal) this.#fail(fatal);
  }
}
