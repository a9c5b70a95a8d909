import type { HeartbeatEvent } from '../membership.ts';
import type { Attempt } from '../running.ts';
import type { Outcome } from '../scheduled-job.ts';
import type { WorkerScenario } from './scenario.ts';
import type { Piece, SimulatedTask } from './work.ts';
import { HEARTBEAT_MS, type Participant, type World } from './world.ts';

interface Held {
  job: string;
  attempt: Attempt<SimulatedTask>;
  startedMs: number;
  reported: boolean;
}

/** A mapper that follows ledgers as a real one does, and whose tasks only take time. */
export class SimulatedWorker implements Participant {
  readonly #held = new Map<string, Held>();
  #quit = false;

  constructor(
    readonly id: string,
    readonly plan: WorkerScenario,
    private readonly world: World,
  ) {
    const { agenda } = world;
    world.workers.set(id, this);
    // One that is there from the start is found by the leader's first roll call.
    if (plan.joins > 0) agenda.at(plan.joins, () => world.publish({ type: 'worker', worker: id }));
    agenda.at(plan.quits, () => this.#leave());
    agenda.at(plan.thaws, () => {
      for (const job of world.jobs.keys()) world.look(job, id);
    });
  }

  heartbeat(): HeartbeatEvent | undefined {
    const { joins, dies, quits, capacity, blueprintCapacity } = this.plan;
    const { nowMs } = this.world.agenda;
    if (nowMs < joins) return undefined;
    const beats = Math.floor(this.#awakeMs(joins, Math.min(nowMs, dies, this.#quit ? quits : nowMs)) / HEARTBEAT_MS);
    return {
      role: 'mapper',
      name: this.id,
      beat: beats + (this.#quit ? 1 : 0),
      intervalMs: HEARTBEAT_MS,
      capacity,
      blueprintCapacities: blueprintCapacity,
      phase: this.#quit ? 'quit' : 'working',
    };
  }

  follow(job: string, attempts: readonly Attempt<SimulatedTask>[]): void {
    if (!this.#awake) return;
    for (const [id, held] of this.#held) {
      if (held.job === job && !attempts.some((attempt) => attempt.id === id)) this.#held.delete(id);
    }
    for (const attempt of attempts) {
      const held = this.#held.get(attempt.id) ?? this.#begin(job, attempt);
      if (attempt.yield) this.#handIn(held);
    }
  }

  get #awake(): boolean {
    const { dies, freezes, thaws } = this.plan;
    const { nowMs } = this.world.agenda;
    return !this.#quit && nowMs < dies && (nowMs < freezes || nowMs >= thaws);
  }

  /** How much of this stretch of time it was not frozen. */
  #awakeMs(fromMs: number, toMs: number): number {
    const { freezes, thaws } = this.plan;
    return toMs - fromMs - Math.max(0, Math.min(toMs, thaws) - Math.max(fromMs, freezes));
  }

  #begin(job: string, attempt: Attempt<SimulatedTask>): Held {
    const { world, plan } = this;
    const held = { job, attempt, startedMs: world.agenda.nowMs, reported: false };
    this.#held.set(attempt.id, held);
    world.begun.attempts++;
    if (attempt.speculative) world.begun.twins++;

    let endMs = held.startedMs + attempt.task.size / plan.speed;
    if (held.startedMs < plan.freezes && endMs >= plan.freezes) endMs += Math.max(0, plan.thaws - plan.freezes);
    if (endMs < plan.dies) world.busyUntilMs = Math.max(world.busyUntilMs, endMs);
    world.agenda.at(endMs, () => {
      const fails = world.chance(world.jobs.get(job)?.failures ?? 0);
      if (fails)
        this.#report(held, { failure: { kind: 'code', message: `Task ${attempt.task.index + 1} kept failing.` } });
      else this.#report(held, { output: this.#piece(held, attempt.task.size) });
    });
    return held;
  }

  #handIn(held: Held): void {
    const { divisible, size } = held.attempt.task;
    const workedMs = Math.floor(this.#awakeMs(held.startedMs, this.world.agenda.nowMs) * this.plan.speed);
    this.#report(held, divisible && workedMs > 0 ? { output: this.#piece(held, Math.min(workedMs, size)) } : {});
  }

  #piece({ attempt: { task } }: Held, workedMs: number): Piece {
    const { index, fromMs, weight } = task;
    return { index, fromMs, toMs: fromMs + workedMs, weightMs: (weight * workedMs) / this.plan.speed };
  }

  #report(held: Held, outcome: Outcome<Piece>): void {
    const { job, attempt } = held;
    if (held.reported || !this.#awake || this.#held.get(attempt.id) !== held) return;
    held.reported = true;
    const report = { type: 'report', job, attempt: attempt.id, outcome } as const;
    this.world.reports.set(attempt.id, report);
    this.world.publish(report);
  }

  #leave(): void {
    if (!this.#awake) return;
    for (const held of this.#held.values()) this.#handIn(held);
    this.#quit = true;
    this.world.publish({ type: 'worker', worker: this.id });
  }
}
