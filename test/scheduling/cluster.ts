import type { Failure } from '../../shared/model/failure.ts';
import type { Balancer } from '../../shared/model/job.ts';
import type { Task, Work } from '../../shared/model/work.ts';
import type { HeartbeatEvent } from '../../shared/scheduling/membership.ts';
import { type Effect, Reactor, type ReactorEvent, type ReactorOptions } from '../../shared/scheduling/reactor.ts';
import type { Schedule } from '../../shared/scheduling/running.ts';

export const task = (id: string, more: Partial<Task> = {}): Task => ({
  id,
  label: 'map',
  step: 'count',
  stage: 'map',
  size: 100,
  roles: ['mapper'],
  weight: 1,
  divisible: false,
  ...more,
});

export const tasks = (count: number, more: Partial<Task> = {}, prefix = 't') =>
  Array.from({ length: count }, (_, index) => task(`${prefix}${index}`, more));

/** Independent tasks. It throws if the reactor starts or ends one out of turn. */
class ListWork implements Work<Task, 'ok'> {
  readonly failure = undefined;
  readonly live = new Set<string>();
  readonly committed: string[] = [];

  constructor(readonly all: Task[]) {}

  get done() {
    return this.committed.length === this.all.length;
  }
  ready() {
    return this.all.filter(({ id }) => !this.live.has(id) && !this.committed.includes(id));
  }
  waiting() {
    const ready = this.ready();
    return { count: ready.length, weight: ready.reduce((sum, { weight }) => sum + weight, 0) };
  }
  start({ id }: Task) {
    if (this.live.has(id) || this.committed.includes(id)) throw new Error(`${id} was started twice.`);
    this.live.add(id);
  }
  abandon({ id }: Task) {
    if (!this.live.delete(id)) throw new Error(`${id} is not live.`);
  }
  commit(ended: Task) {
    this.abandon(ended);
    this.committed.push(ended.id);
  }
  overheadMs({ overheadMs = 0 }) {
    return overheadMs;
  }
  wakeAt() {
    return undefined;
  }
}

interface JobOptions {
  balancer?: Balancer;
  blueprint?: string;
  owner?: string;
  past?: Schedule;
}

/** A reactor on a clock that the test moves, with workers that beat once a second unless they are silenced. */
export class Cluster {
  readonly reactor: Reactor<Task, 'ok'>;
  readonly beats = new Map<string, HeartbeatEvent>();
  readonly silenced = new Set<string>();
  nowMs = 0;

  constructor(workers: Record<string, number | Partial<HeartbeatEvent>> = {}, term: Partial<ReactorOptions> = {}) {
    const clock = { wallMs: 0, steadyMs: 0 };
    this.reactor = new Reactor({ epoch: 1, maxAttempts: 3, rollCallMs: 1000, roster: [], ...term }, clock);
    for (const [id, beat] of Object.entries(workers)) this.beats.set(id, beatOf(id, beat));
    this.rollCall();
  }

  react(...events: ReactorEvent<Task, 'ok'>[]): Effect[] {
    return this.reactor.react(events, { wallMs: this.nowMs, steadyMs: this.nowMs });
  }

  rollCall() {
    for (const [id, beat] of this.beats)
      if (!this.silenced.has(id)) this.beats.set(id, { ...beat, beat: beat.beat + 1 });
    return this.react({ type: 'roll-call', beats: new Map(this.beats) });
  }

  /** A worker starts, or changes phase. */
  announce(worker: string, more: number | Partial<HeartbeatEvent>) {
    const earlier = this.beats.get(worker);
    const beat = earlier
      ? { ...earlier, ...(more as Partial<HeartbeatEvent>), beat: earlier.beat + 1 }
      : beatOf(worker, more);
    this.beats.set(worker, beat);
    if (beat.phase === 'quit') this.silenced.add(worker);
    return this.react({ type: 'heartbeat', worker, beat });
  }

  pass(ms: number) {
    for (const endMs = this.nowMs + ms; this.nowMs < endMs; ) {
      this.nowMs += 50;
      if (this.nowMs % 1000 === 0) this.rollCall();
      else if (this.nowMs >= this.reactor.dueAtMs) this.react();
    }
  }

  opening(
    id: string,
    all: Task[],
    { balancer = { name: 'fair-weight' }, blueprint = 'words', owner, past }: JobOptions = {},
  ) {
    const spec = {
      id,
      blueprint,
      owner,
      balancer,
      work: new ListWork(all),
      timelineLength: 20,
      feeds: ({ label }: Task) => label === 'prepare',
      measure: (_: 'ok', { size }: Task) => ({ size }),
    };
    return { type: 'open', spec, past } as const;
  }

  open(id: string, all: Task[], options?: JobOptions) {
    const event = this.opening(id, all, options);
    this.react(event);
    return event.spec.work;
  }

  schedule(job: string) {
    const schedule = this.reactor.scheduleOf(job);
    if (!schedule) throw new Error(`${job} is not open.`);
    return schedule;
  }

  attempts(job: string) {
    return this.schedule(job).attempts;
  }

  /** Each live attempt as `task@worker`. */
  placed(job: string) {
    return this.attempts(job).map(({ task, worker }) => `${task.id}@${worker}`);
  }

  finish(job: string, attempt = this.attempts(job)[0]) {
    return this.react({ type: 'report', job, attempt: attempt.id, outcome: { output: 'ok' } });
  }

  fail(job: string, kind: Failure['kind'], attempt = this.attempts(job)[0]) {
    return this.react({
      type: 'report',
      job,
      attempt: attempt.id,
      outcome: { failure: { kind, message: `a ${kind}` } },
    });
  }

  handBack(job: string, attempt = this.attempts(job)[0]) {
    return this.react({ type: 'report', job, attempt: attempt.id, outcome: {} });
  }

  history(worker: string) {
    return this.reactor.roster().find(({ id }) => id === worker);
  }
}

const beatOf = (name: string, more: number | Partial<HeartbeatEvent>): HeartbeatEvent => ({
  role: 'mapper',
  name,
  beat: 0,
  intervalMs: 1000,
  capacity: 1,
  blueprintCapacities: {},
  phase: 'working',
  ...(typeof more === 'number' ? { capacity: more } : more),
});
