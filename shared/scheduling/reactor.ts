import type { Failure } from '../model/failure.ts';
import type { WorkerHistory } from '../model/leader.ts';
import type { Task } from '../model/work.ts';
import type { Clock } from './clock.ts';
import { type HeartbeatEvent, Membership } from './membership.ts';
import { place } from './placement.ts';
import { Pool } from './pool.ts';
import type { Schedule } from './running.ts';
import { type Outcome, ScheduledJob, type SchedulerContext, type SchedulingSpec } from './scheduled-job.ts';
import { Shares } from './shares.ts';
import { relieveStarving } from './starvation.ts';
import { helpStragglers } from './stragglers.ts';
import { waitingFor } from './waiting.ts';
import { hasLeft } from './worker-state.ts';

export type ReactorEvent<T extends Task, O> =
  /** Every heartbeat record. One must come before the first job is opened, and then one every `rollCallMs`. */
  | { type: 'roll-call'; beats: ReadonlyMap<string, HeartbeatEvent>; isStoreSlow?: boolean }
  | { type: 'heartbeat'; worker: string; beat: HeartbeatEvent }
  /** Starts scheduling a job. `past` is the schedule in its ledger, if it has one. */
  | { type: 'open'; spec: SchedulingSpec<T, O>; past?: Schedule<T> }
  /** The job's `Work` was told of a change in its input. */
  | { type: 'input'; job: string; arriving: boolean }
  | { type: 'report'; job: string; attempt: string; outcome: Outcome<O> }
  | { type: 'progress'; job: string; attempt: string; covered: number }
  | { type: 'stop'; job: string; reason: 'cancelled' | Failure }
  /** Forgets a job without deciding anything: it has ended, or must be read again from its ledger. */
  | { type: 'close'; job: string };

export type Effect =
  /** Write `scheduleOf(job)` to its ledger. Only once that has succeeded, tell these workers to read it. */
  | { type: 'save'; job: string; notify: ReadonlySet<string> }
  /** Write `roster()`. */
  | { type: 'roster' };

export interface ReactorOptions {
  /** Different for each reactor, since it makes attempt ids unique. */
  epoch: number;
  maxAttempts: number;
  rollCallMs: number;
  /** The workers that the previous leader knew. `lapsedLeader` is that leader's name, if its lease expired. */
  roster: readonly WorkerHistory[];
  lapsedLeader?: string;
}

const REVIEW_MS = 200;

/** Decides which worker runs what. Pure: events and the time go in, effects come out. */
export class Reactor<T extends Task, O> {
  readonly #membership: Membership;
  readonly #pool = new Pool();
  readonly #jobs = new Map<string, ScheduledJob<T, O>>();
  /** The jobs that have had an event since the last call of `#plan`. */
  readonly #touched = new Set<ScheduledJob<T, O>>();
  /** The jobs that have a ready task for which no worker had room. */
  readonly #blocked = new Set<ScheduledJob<T, O>>();
  /** The jobs that may have attempts on workers that have left. */
  readonly #withLostWorkers = new Set<ScheduledJob<T, O>>();
  readonly #context: SchedulerContext & { clock: Clock };
  #saves = new Map<string, Set<string>>();
  #rosterChanged = false;
  #reviewAtMs = 0;
  #wakeAtMs = Number.POSITIVE_INFINITY;

  constructor({ epoch, maxAttempts, rollCallMs, roster, lapsedLeader }: ReactorOptions, clock: Clock) {
    this.#membership = new Membership(rollCallMs, roster, clock, lapsedLeader);
    let attempts = 0;
    this.#context = {
      pool: this.#pool,
      clock,
      maxAttempts,
      nextAttemptId: () => `${epoch}-${++attempts}`,
      changed: (job, worker) => {
        const notify = this.#saves.get(job) ?? new Set();
        this.#saves.set(job, worker === undefined ? notify : notify.add(worker));
      },
    };
  }

  /** When, by the steady clock, `react` must be called even if nothing has happened. */
  get dueAtMs(): number {
    return this.#wakeAtMs;
  }

  scheduleOf(job: string): Schedule<T> | undefined {
    return this.#jobs.get(job)?.snapshot();
  }

  roster(): WorkerHistory[] {
    return this.#membership.histories();
  }

  react(events: readonly ReactorEvent<T, O>[], clock: Clock): Effect[] {
    this.#context.clock = clock;
    for (const event of events) this.#apply(event, clock);
    this.#recoverAttempts();
    const due = clock.steadyMs >= this.#wakeAtMs;
    if (due) this.#wakeAll();
    this.#plan(clock);
    if (due && clock.steadyMs >= this.#reviewAtMs) this.#review(clock.steadyMs);

    const effects: Effect[] = Array.from(this.#saves, ([job, notify]) => ({ type: 'save', job, notify }));
    if (this.#rosterChanged) effects.push({ type: 'roster' });
    this.#saves = new Map();
    this.#rosterChanged = false;
    return effects;
  }

  #apply(event: ReactorEvent<T, O>, clock: Clock): void {
    if (event.type === 'roll-call' || event.type === 'heartbeat') {
      if (event.type === 'roll-call') this.#membership.rollCall(event.beats, clock, event.isStoreSlow);
      else this.#membership.hear(event.worker, event.beat, clock);
      this.#updateMembers(clock);
      return;
    }
    if (event.type === 'open') {
      const job = new ScheduledJob(event.spec, event.past, this.#context);
      this.#jobs.set(job.spec.id, job);
      this.#touched.add(job);
      this.#withLostWorkers.add(job);
      this.#context.changed(job.spec.id);
      return;
    }
    const job = this.#jobs.get(event.job);
    if (!job) return;
    if (event.type !== 'progress') this.#touched.add(job);
    switch (event.type) {
      case 'progress':
        job.noteProgress(event.attempt, event.covered);
        break;
      case 'input':
        if (job.arriving) job.fedAtMs = clock.steadyMs;
        job.arriving = event.arriving;
        this.#context.changed(event.job);
        break;
      case 'report':
        job.report(event.attempt, event.outcome);
        job.settle();
        break;
      case 'stop':
        if (event.reason === 'cancelled') job.end('cancelled');
        else job.end('failed', event.reason);
        break;
      case 'close':
        job.end('cancelled');
        this.#jobs.delete(event.job);
        this.#saves.delete(event.job);
    }
  }

  #updateMembers(clock: Clock): void {
    const changed = this.#membership.takeChanged();
    if (changed.length === 0) return;
    const left = changed.filter(({ state }) => hasLeft(state));
    const present = changed.filter(({ state }) => !hasLeft(state));
    this.#pool.updateMembers(present, left, clock.steadyMs);
    this.#rosterChanged = true;
    for (const job of this.#jobs.values()) {
      this.#touched.add(job);
      if (left.length > 0) this.#withLostWorkers.add(job);
    }
  }

  /** Comes after all the events, so that what a worker reported before it left still counts. */
  #recoverAttempts(): void {
    for (const job of this.#withLostWorkers) {
      for (const running of job.running.values()) {
        const { id, worker, task } = running.attempt;
        if (this.#pool.loadOf(worker)?.held.has(running)) continue;
        const member = this.#membership.get(worker);
        const message = `${member?.name ?? 'A worker'} went away while it ran "${task.label}".`;
        job.report(id, member?.state === 'quit' ? {} : { failure: { kind: 'lost', message } });
      }
    }
    this.#withLostWorkers.clear();
  }

  #wakeAll(): void {
    this.#wakeAtMs = Number.POSITIVE_INFINITY;
    for (const job of this.#jobs.values()) this.#touched.add(job);
  }

  #plan({ steadyMs, wallMs }: Clock): void {
    const touched = this.#touched;
    for (const job of touched) {
      job.settle();
      this.#blocked.delete(job);
    }
    const active = [...this.#blocked, ...touched].filter((job) => !job.ended && steadyMs >= job.pausedUntilMs);
    const shares = new Shares(this.#jobs.values());
    for (const job of place(active, touched, shares, this.#pool, steadyMs)) touched.add(job);
    for (const job of touched) {
      job.settle();
      if (job.blocked) this.#blocked.add(job);
      else this.#blocked.delete(job);
      if (job.ended) continue;
      const reason = waitingFor(job, this.#pool, steadyMs);
      if (reason !== job.waitingFor) this.#context.changed(job.spec.id);
      job.waitingFor = reason;

      const workAt = job.spec.work.wakeAt() ?? 0;
      if (workAt > wallMs) this.#wakeBy(steadyMs + workAt - wallMs);
      if (job.pausedUntilMs > steadyMs) this.#wakeBy(job.pausedUntilMs);
      if (job.running.size > 0) this.#wakeBy(this.#reviewAtMs > steadyMs ? this.#reviewAtMs : steadyMs + REVIEW_MS);
    }
    touched.clear();
  }

  #wakeBy(steadyMs: number): void {
    this.#wakeAtMs = Math.min(this.#wakeAtMs, steadyMs);
  }

  /**
   * Checks for starving jobs and stragglers. This visits every attempt, so it runs on a timer and not for each event.
   */
  #review(nowMs: number): void {
    this.#reviewAtMs = nowMs + REVIEW_MS;
    relieveStarving(this.#jobs, this.#pool, nowMs);
    for (const job of this.#jobs.values()) helpStragglers(job, this.#pool, nowMs);
  }
}
