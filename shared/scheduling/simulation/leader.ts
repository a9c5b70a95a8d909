import type { HeartbeatEvent } from '../membership.ts';
import { Reactor, type ReactorEvent } from '../reactor.ts';
import { type DrawnJob, type Piece, type SimulatedTask, SimulatedWork } from './work.ts';
import { HEARTBEAT_MS, type Listener, type Message, RECONCILE_MS, type SimulatedLedger, type World } from './world.ts';

type Event = ReactorEvent<SimulatedTask, Piece>;

/** Wraps each call of a reactor, to count and time it. */
export type Meter = <Result>(events: number, react: () => Result) => Result;

interface OpenJob {
  work: SimulatedWork;
  written: SimulatedLedger | undefined;
  notify: Set<string>;
  spent: string[];
  dirty: boolean;
  writing: boolean;
}

const MAX_ATTEMPTS = 3;

/** Runs the real reactor against a simulated store, following the same rules as the real leader. */
export class SimulatedLeader implements Listener {
  readonly #reactor: Reactor<SimulatedTask, Piece>;
  readonly #claims = new Map<string, OpenJob>();
  /** A frozen leader does nothing until this time, and then continues as if it were still the leader. */
  #frozenUntilMs = 0;
  #deposed = false;
  #alarmMs = Number.POSITIVE_INFINITY;

  constructor(
    private readonly epoch: number,
    private readonly world: World,
    private readonly meter: Meter,
  ) {
    const term = { epoch, maxAttempts: MAX_ATTEMPTS, rollCallMs: HEARTBEAT_MS, roster: world.roster };
    this.#reactor = new Reactor(term, { wallMs: world.agenda.nowMs, steadyMs: world.agenda.nowMs });
  }

  start(): void {
    this.world.leaders.add(this);
    this.#every(HEARTBEAT_MS, () => this.#rollCall());
    this.#every(RECONCILE_MS, () => this.#openJobs([...this.world.reports.values()]));
  }

  /**
   * Suspends the leader. After it resumes, one heartbeat interval passes before it notices that it has lost the lease.
   */
  freeze(untilMs: number): void {
    this.#frozenUntilMs = untilMs;
    this.world.agenda.at(untilMs + HEARTBEAT_MS, () => this.#stepDown());
  }

  receive(message: Message): void {
    this.#whenAwake(() => {
      if (message.type === 'report') this.#react([message]);
      else if (message.type === 'job') this.#openJobs([]);
      else this.#rollCall(message.worker);
    });
  }

  /** Takes on every job that has been submitted and has not ended. */
  #openJobs(reports: Event[]): void {
    const { jobs, ledgers, agenda } = this.world;
    const events: Event[] = [];
    for (const job of jobs.values()) {
      const ledger = ledgers.get(job.id);
      if (job.starts > agenda.nowMs || this.#claims.has(job.id) || (ledger && ledger.state !== 'running')) continue;
      if (ledger && ledger.epoch > this.epoch) this.#stepDown();
      events.push(this.#open(job, ledger));
    }
    this.#react([...events, ...reports]);
  }

  #open(job: DrawnJob, past: SimulatedLedger | undefined): Event {
    const work = new SimulatedWork(job, past?.work);
    this.#claims.set(job.id, { work, written: past, notify: new Set(), spent: [], dirty: false, writing: false });
    const balancer = { name: job.balancer, limit: job.balancer === 'spill-over' ? job.limit : undefined };
    const measure = ({ fromMs, toMs }: Piece): { size: number } => ({ size: toMs - fromMs });
    const spec = { id: job.id, blueprint: job.name, balancer, work, timelineLength: 0, feeds: () => false, measure };
    return { type: 'open', spec, past };
  }

  #rollCall(only?: string): void {
    const beats = new Map<string, HeartbeatEvent>();
    for (const id of only ? [only] : this.world.workers.keys()) {
      const beat = this.world.workers.get(id)?.heartbeat();
      if (beat) beats.set(id, beat);
    }
    if (!only) this.#react([{ type: 'roll-call', beats }]);
    else this.#react(Array.from(beats, ([worker, beat]) => ({ type: 'heartbeat', worker, beat })));
  }

  #react(events: Event[]): void {
    if (this.#deposed) return;
    const { agenda } = this.world;
    const clock = { wallMs: agenda.nowMs, steadyMs: agenda.nowMs };
    const effects = this.meter(events.length, () => this.#reactor.react(events, clock));
    for (const event of events) if (event.type === 'report') this.#claims.get(event.job)?.spent.push(event.attempt);
    for (const effect of effects) {
      if (effect.type === 'save') this.#save(effect.job, effect.notify);
      else if (this.#frozenUntilMs === 0) this.world.roster = this.#reactor.roster();
    }
    const dueAtMs = this.#reactor.dueAtMs;
    if (dueAtMs === this.#alarmMs) return;
    this.#alarmMs = dueAtMs;
    agenda.at(dueAtMs, () => this.#whenAwake(() => this.#alarmMs === dueAtMs && this.#react([])));
  }

  #save(job: string, notify: Iterable<string>): void {
    const claim = this.#claims.get(job);
    if (!claim) return;
    for (const worker of notify) claim.notify.add(worker);
    claim.dirty = true;
    const schedule = claim.writing ? undefined : this.#reactor.scheduleOf(job);
    if (!schedule) return;
    const ledger = { ...schedule, epoch: this.epoch, work: claim.work.state };
    const sent = { ...claim };
    Object.assign(claim, { notify: new Set(), spent: [], dirty: false, writing: true });
    const { agenda, scenario } = this.world;
    agenda.after(scenario.writeTime, () => this.#whenAwake(() => this.#swap(job, claim, sent, ledger), true));
  }

  #swap(job: string, claim: OpenJob, sent: OpenJob, ledger: SimulatedLedger): void {
    const { world } = this;
    const unknown = world.chance(world.scenario.failedWrites);
    const applied = world.ledgers.get(job) === sent.written && !(unknown && world.chance(0.5));
    if (applied) {
      if (!sent.written) world.firstLedgers.set(job, ledger);
      world.ledgers.set(job, ledger);
      world.busyUntilMs = Math.max(world.busyUntilMs, world.agenda.nowMs);
    }
    const succeeded = applied && !unknown;
    if (succeeded) {
      world.notify(job, sent.notify);
      for (const attempt of sent.spent) world.reports.delete(attempt);
      Object.assign(claim, { written: ledger, writing: false });
    }
    if (succeeded && ledger.state === 'running') {
      if (claim.dirty) this.#save(job, []);
      return;
    }
    this.#claims.delete(job);
    this.#react([{ type: 'close', job }]);
    if (!succeeded) this.#openJobs([...world.reports.values()]);
  }

  #every(ms: number, action: () => void): void {
    this.#whenAwake(() => {
      action();
      this.world.agenda.after(ms, () => this.#every(ms, action));
    });
  }

  /** A write that is on its way goes on even once its leader has stepped down. */
  #whenAwake(action: () => void, evenIfDeposed = false): void {
    const { agenda } = this.world;
    if (agenda.nowMs < this.#frozenUntilMs)
      agenda.at(this.#frozenUntilMs, () => this.#whenAwake(action, evenIfDeposed));
    else if (evenIfDeposed || !this.#deposed) action();
  }

  #stepDown(): void {
    this.#deposed = true;
    this.world.leaders.delete(this);
  }
}
