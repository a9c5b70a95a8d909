import type { Balancer } from '../model/job.ts';
import type { ClusterView, Role, Task } from '../model/work.ts';
import { roomUnderLimit, SCORES } from './balancers.ts';
import type { Member } from './membership.ts';
import { Ranking } from './ranking.ts';
import type { Running } from './running.ts';
import { type Reservation, WorkerLoad } from './worker-load.ts';

/** How a job wants its workers chosen. */
export interface PlacementPolicy {
  blueprint: string;
  balancer: Balancer;
}

/** The online workers, ranked for every job of one taste. */
interface View {
  balancer: Balancer;
  /** Left out when no worker has a capacity for the blueprint, so that all such jobs share the view. */
  blueprint: string | undefined;
  /** For each role, highest first. */
  capacities: ClusterView['capacities'];
  rankings: Record<Role, Ranking>;
}

const MAX_VIEWS = 16;
const BY_COUNT: Balancer = { name: 'even-size' };
const byName = new Intl.Collator('en', { numeric: true }).compare;

/** The workers and their loads. Choosing one or changing a load takes time logarithmic in their number. */
export class Pool {
  readonly #seats = new Map<string, WorkerLoad>();
  readonly #views = new Map<string, View>();
  #viewOfTaste = new WeakMap<PlacementPolicy, View>();
  #online: Record<Role, WorkerLoad[]> = { mapper: [], reducer: [] };
  #limitedBlueprints = new Set<string>();

  seat(worker: string): WorkerLoad | undefined {
    return this.#seats.get(worker);
  }

  /** In seat order, which is by name. It is stable, so small jobs keep meeting a warm thread. */
  online(role: Role): readonly WorkerLoad[] {
    return this.#online[role];
  }

  /** Takes in changes of state. A worker that has left must hold nothing. */
  reseat(present: readonly Member[], left: readonly Member[], nowMs: number): void {
    for (const member of left) this.#seats.delete(member.id);
    for (const member of present) {
      const seat = this.#seats.get(member.id) ?? new WorkerLoad(member);
      this.#seats.set(member.id, seat);
      seat.onlineSinceMs = nowMs;
      seat.position = undefined;
      seat.reservation = undefined;
    }
    const online = [...this.#seats.values()]
      .filter((seat) => seat.member.state === 'online')
      .sort((a, b) => byName(a.member.name, b.member.name));
    this.#online = { mapper: [], reducer: [] };
    for (const seat of online) seat.position = this.#online[seat.member.role].push(seat) - 1;
    this.#limitedBlueprints = new Set(
      online.flatMap((seat) => Object.keys(seat.member.latest?.blueprintCapacities ?? {})),
    );
    this.#dropViews();
  }

  capacities(taste: PlacementPolicy): ClusterView['capacities'] {
    return this.#view(taste).capacities;
  }

  /** The heaviest task of the job that each role could take now. */
  mostRoom(taste: PlacementPolicy): Record<Role, number> {
    const { mapper, reducer } = this.#view(taste).rankings;
    return { mapper: mapper.mostRoom, reducer: reducer.mostRoom };
  }

  /** Where the job's balancer puts the task, if it fits anywhere now. */
  choose(taste: PlacementPolicy, task: Task): WorkerLoad | undefined {
    const { rankings } = this.#view(taste);
    for (const role of task.roles) {
      const position = rankings[role].best(task.weight);
      if (position !== undefined) return this.#online[role][position];
    }
    return undefined;
  }

  /** A worker that holds nothing and could run the task. */
  idle(blueprint: string, task: Task): WorkerLoad | undefined {
    const taste = { blueprint, balancer: BY_COUNT };
    return task.roles.map((role) => this.choose(taste, { ...task, roles: [role] })).find((seat) => seat?.count === 0);
  }

  add(seat: WorkerLoad, running: Running): void {
    seat.add(running);
    this.#rank(seat);
  }

  remove(running: Running): void {
    const seat = this.#seats.get(running.attempt.worker);
    if (!seat) return;
    seat.remove(running);
    this.#rank(seat);
  }

  reserve(seat: WorkerLoad, reservation: Reservation | undefined): void {
    seat.reservation = reservation;
    this.#rank(seat);
  }

  #rank(seat: WorkerLoad): void {
    for (const view of this.#views.values()) rank(view, seat);
  }

  #view(taste: PlacementPolicy): View {
    const known = this.#viewOfTaste.get(taste);
    if (known) return known;
    const { balancer } = taste;
    const blueprint = this.#limitedBlueprints.has(taste.blueprint) ? taste.blueprint : undefined;
    const key = JSON.stringify([balancer.name, balancer.limit, blueprint]);
    const view = this.#views.get(key) ?? this.#addView(key, balancer, blueprint);
    this.#viewOfTaste.set(taste, view);
    return view;
  }

  #addView(key: string, balancer: Balancer, blueprint: string | undefined): View {
    if (this.#views.size >= MAX_VIEWS) this.#dropViews();
    const { mapper, reducer } = this.#online;
    const capacities = (seats: WorkerLoad[]): number[] =>
      seats
        .map((seat) => seat.capacityFor(blueprint))
        .filter((capacity) => capacity > 0)
        .sort((a, b) => b - a);
    const view: View = {
      balancer,
      blueprint,
      capacities: { mapper: capacities(mapper), reducer: capacities(reducer) },
      rankings: { mapper: new Ranking(mapper.length), reducer: new Ranking(reducer.length) },
    };
    for (const seat of [...mapper, ...reducer]) rank(view, seat);
    this.#views.set(key, view);
    return view;
  }

  #dropViews(): void {
    this.#views.clear();
    this.#viewOfTaste = new WeakMap();
  }
}

function rank({ balancer, blueprint, rankings }: View, seat: WorkerLoad): void {
  if (seat.position === undefined || seat.capacityFor(blueprint) === 0) return;
  const room = Math.min(seat.room(blueprint), roomUnderLimit(balancer, seat));
  // A full worker scores worst, so that searches pass it by.
  const score = room > 0 ? SCORES[balancer.name](seat) : Number.POSITIVE_INFINITY;
  rankings[seat.member.role].set(seat.position, room, score);
}
