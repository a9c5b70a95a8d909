import type { Failure } from '../model/failure.ts';
import type { EndedAttempt } from '../model/ledger.ts';
import type { ClusterView, Role, Task, Work } from '../model/work.ts';
import type { Clock } from './clock.ts';
import { Journal } from './journal.ts';
import type { PlacementPolicy, Pool } from './pool.ts';
import { pauseMs, verdict } from './retries.ts';
import type { Attempt, Running, Schedule } from './running.ts';
import { TaskRates } from './task-rates.ts';
import type { WorkerLoad } from './worker-load.ts';

/** How an attempt ended. With neither field, the worker handed it back untried. */
export interface Outcome<O> {
  output?: O;
  failure?: Failure;
}

export interface SchedulingSpec<T extends Task, O> extends PlacementPolicy {
  id: string;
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

/** One job's attempts, from start to commit. It holds `Work` to one start and one ending for each task. */
export class ScheduledJob<T extends Task = Task, O = unknown> {
  readonly running = new Map<string, Running<T>>();
  readonly pace = new TaskRates();
  placedWeight = 0;
  /** Its most urgent task that found no room, since when, and the least room in each role that it has a use for. */
  blocked: { task: T; sinceMs: number; wanted: Record<Role, number> } | undefined;
  waitingFor: string | undefined;
  /** The worker that it last reserved. Another job may have taken the reservation over. */
  reserved: WorkerLoad | undefined;
  /** When it last started an attempt, if it has. */
  servedAtMs: number | undefined;
  pausedUntilMs = 0;
  /** Its upload is still coming in. */
  arriving = false;
  /** Until then its attempts may have been waiting for input, so earlier time says nothing of their speed. */
  fedAtMs = Number.NEGATIVE_INFINITY;
  /** When its work was last shared out among idle workers: how many attempts it had, and how patient to be now. */
  shared: { attempts: number; patience: number } | undefined;
  #ending: Pick<Schedule, 'state' | 'endedAt' | 'failure'> = { state: 'running' };
  readonly #journal: Journal;
  readonly #around: SchedulerContext;

  constructor(
    readonly spec: SchedulingSpec<T, O>,
    past: Schedule<T> | undefined,
    around: SchedulerContext,
  ) {
    this.#around = around;
    this.#journal = new Journal(spec.timelineLength, past);
    const byTask = new Map<string, Running<T>>();
    for (const attempt of past?.attempts ?? []) {
      const twin = byTask.get(attempt.task.id);
      if (!twin) spec.work.start(attempt.task);
      byTask.set(attempt.task.id, this.#hold(attempt, twin, true));
    }
  }

  get ended(): boolean {
    return this.#ending.state !== 'running';
  }

  get cluster(): ClusterView {
    return { now: this.#around.clock.wallMs, capacities: this.#around.pool.capacities(this.spec) };
  }

  start(task: T, seat: WorkerLoad): void {
    this.spec.work.start(task);
    this.#hold(this.#newAttempt(task, seat), undefined, false);
    this.servedAtMs = this.#around.clock.steadyMs;
  }

  startTwin(original: Running<T>, seat: WorkerLoad): void {
    this.#hold({ ...this.#newAttempt(original.attempt.task, seat), speculative: true }, original, false);
  }

  askToYield(running: Running<T>): void {
    running.attempt = { ...running.attempt, yield: true };
    this.#around.changed(this.spec.id, running.attempt.worker);
  }

  /** A report of an attempt that is no longer live changes nothing, which makes repeats and latecomers harmless. */
  report(attemptId: string, { output, failure }: Outcome<O>): void {
    const running = this.running.get(attemptId);
    if (!running) return;
    if (output === undefined) this.#abandon(running, failure);
    else this.#commit(running, output);
  }

  /** Ends the job if its work says so. */
  settle(): void {
    const { failure, done } = this.spec.work;
    if (failure) this.end('failed', failure);
    else if (done) this.end('done');
  }

  end(state: Exclude<Schedule['state'], 'running'>, failure?: Failure): void {
    if (this.ended) return;
    for (const running of this.running.values()) this.#release(running, 'revoked');
    this.#ending = { state, endedAt: this.#around.clock.wallMs, failure };
    this.blocked = undefined;
    this.waitingFor = undefined;
    this.unreserve();
    this.#around.changed(this.spec.id);
  }

  unreserve(): void {
    if (this.reserved?.reservation?.job === this.spec.id) this.#around.pool.reserve(this.reserved, undefined);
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

  #newAttempt(task: T, seat: WorkerLoad): Attempt<T> {
    const { id: worker, name: workerName } = seat.member;
    return { id: this.#around.nextAttemptId(), worker, workerName, task, startedAt: this.#around.clock.wallMs };
  }

  #hold(attempt: Attempt<T>, twin: Running<T> | undefined, inherited: boolean): Running<T> {
    const { pool, clock } = this.#around;
    const { id: job, blueprint } = this.spec;
    const running: Running<T> = { attempt, job, blueprint, sinceMs: clock.steadyMs, inherited, twin };
    if (twin) twin.twin = running;
    this.running.set(attempt.id, running);
    this.placedWeight += attempt.task.weight;
    const seat = pool.seat(attempt.worker);
    if (seat) pool.add(seat, running);
    this.#around.changed(job, attempt.worker);
    return running;
  }

  #release(running: Running<T>, outcome: EndedAttempt['outcome'], spills?: number): void {
    const { attempt, twin } = running;
    if (twin) twin.twin = undefined;
    this.running.delete(attempt.id);
    this.placedWeight -= attempt.task.weight;
    this.#around.pool.remove(running);
    this.#journal.ended(attempt, outcome, this.#around.clock.wallMs, spills);
    const knowsAlready = outcome === 'committed' || outcome === 'failed';
    this.#around.changed(this.spec.id, knowsAlready ? undefined : attempt.worker);
  }

  #commit(running: Running<T>, output: O): void {
    const { attempt, twin, sinceMs, inherited } = running;
    const { steadyMs } = this.#around.clock;
    if (twin) this.#release(twin, 'revoked');
    const { size, spills } = this.spec.measure(output, attempt.task);
    this.#release(running, 'committed', spills || undefined);
    this.spec.work.commit(attempt.task, output);
    if (!inherited && !this.arriving && sinceMs >= this.fedAtMs) {
      this.pace.record(attempt.task.stage, size, steadyMs - sinceMs);
    }
    if (!this.spec.feeds(attempt.task)) return;
    this.fedAtMs = steadyMs;
    for (const other of this.running.values()) this.#around.changed(this.spec.id, other.attempt.worker);
  }

  #abandon(running: Running<T>, cause: Failure | undefined): void {
    const { attempt, twin } = running;
    const { task } = attempt;
    const { clock, maxAttempts } = this.#around;
    this.#release(running, !cause ? 'revoked' : cause.kind === 'lost' ? 'lost' : 'failed');
    if (!twin) this.spec.work.abandon(task, cause);
    if (!cause) return;
    const failure = { ...cause, step: cause.step ?? task.step };
    const strikes = this.#journal.strike(task, failure, clock.wallMs);
    this.pausedUntilMs = Math.max(this.pausedUntilMs, clock.steadyMs + pauseMs(failure, strikes));
    const fatal = verdict(task, failure, strikes, maxAttempts);
    if (fatal) this.end('failed', fatal);
  }
}
