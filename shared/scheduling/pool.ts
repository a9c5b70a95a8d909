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

/** The online workers, ranked for all the jobs that have one placement policy. */
interface View {
  balancer: Balancer;
  /** Left out when no worker has a capacity for the blueprint, so that all such jobs share the view. */
  blueprint: string | undefined;
  /** The workers' capacities for each role, highest first. */
  capacities: ClusterView['capacities'];
  rankings: Record<Role, Ranking>;
}

const MAX_VIEWS = 16;
const BY_COUNT: Balancer = { name: 'even-size' };
const byName = new Intl.Collator('en', { numeric: true }).compare;

/** The workers and their loads. Choosing one or changing a load takes time logarithmic in their number. */
export class Pool {
  readonly #loads = new Map<string, WorkerLoad>();
  readonly #views = new Map<string, View>();
  #viewOfPolicy = new WeakMap<PlacementPolicy, View>();
  #online: Record<Role, WorkerLoad[]> = { mapper: [], reducer: [] };
  #limitedBlueprints = new Set<string>();

  loadOf(worker: string): WorkerLoad | undefined {
    return this.#loads.get(worker);
  }

  /** In order of name. The order is stable, so small jobs keep going to the same worker, whose thread is warm. */
  online(role: Role): readonly WorkerLoad[] {
    return this.#online[role];
  }

  /** Takes in changes of state. A worker that has left must hold nothing. */
  updateMembers(present: readonly Member[], left: readonly Member[], nowMs: number): void {
    for (const member of left) this.#loads.delete(member.id);
    for (const member of present) {
      const load = this.#loads.get(member.id) ?? new WorkerLoad(member);
      this.#loads.set(member.id, load);
      load.onlineSinceMs = nowMs;
      load.position = undefined;
      load.reservation = undefined;
    }
    const online = [...this.#loads.values()]
      .filter((load) => load.member.state === 'online')
      .sort((a, b) => byName(a.member.name, b.member.name));
    this.#online = { mapper: [], reducer: [] };
    for (const load of online) load.position = this.#online[load.member.role].push(load) - 1;
    this.#limitedBlueprints = new Set(
      online.flatMap((load) => Object.keys(load.member.latest?.blueprintCapacities ?? {})),
    );
    this.#dropViews();
  }

  capacities(policy: PlacementPolicy): ClusterView['capacities'] {
    return this.#view(policy).capacities;
  }

  /** The heaviest task of the job that each role could take now. */
  mostRoom(policy: PlacementPolicy): Record<Role, number> {
    const { mapper, reducer } = this.#view(policy).rankings;
    return { mapper: mapper.mostRoom, reducer: reducer.mostRoom };
  }

  /** Where the job's balancer puts the task, if it fits anywhere now. */
  choose(policy: PlacementPolicy, task: Task): WorkerLoad | undefined {
    const { rankings } = this.#view(policy);
    for (const role of task.roles) {
      const position = rankings[role].best(task.weight);
      if (position !== undefined) return this.#online[role][position];
    }
    return undefined;
  }

  /** A worker that holds nothing and could run the task. */
  idle(blueprint: string, task: Task): WorkerLoad | undefined {
    const policy = { blueprint, balancer: BY_COUNT };
    return task.roles.map((role) => this.choose(policy, { ...task, roles: [role] })).find((load) => load?.count === 0);
  }

  add(load: WorkerLoad, running: Running): void {
    load.add(running);
    this.#rank(load);
  }

  remove(running: Running): void {
    const load = this.#loads.get(running.attempt.worker);
    if (!load) return;
    load.remove(running);
    this.#rank(load);
  }

  reserve(load: WorkerLoad, reservation: Reservation | undefined): void {
    load.reservation = reservation;
    this.#rank(load);
  }

  #rank(load: WorkerLoad): void {
    for (const view of this.#views.values()) rank(view, load);
  }

  #view(policy: PlacementPolicy): View {
    const known = this.#viewOfPolicy.get(policy);
    if (known) return known;
    const { balancer } = policy;
    const blueprint = this.#limitedBlueprints.has(policy.blueprint) ? policy.blueprint : undefined;
    const key = JSON.stringify([balancer.name, balancer.limit, blueprint]);
    const view = this.#views.get(key) ?? this.#addView(key, balancer, blueprint);
    this.#viewOfPolicy.set(policy, view);
    return view;
  }

  #addView(key: string, balancer: Balancer, blueprint: string | undefined): View {
    if (this.#views.size >= MAX_VIEWS) this.#dropViews();
    const { mapper, reducer } = this.#online;
    const capacities = (loads: WorkerLoad[]): number[] =>
      loads
        .map((load) => load.capacityFor(blueprint))
        .filter((capacity) => capacity > 0)
        .sort((a, b) => b - a);
    const view: View = {
      balancer,
      blueprint,
      capacities: { mapper: capacities(mapper), reducer: capacities(reducer) },
      rankings: { mapper: new Ranking(mapper.length), reducer: new Ranking(reducer.length) },
    };
    for (const load of [...mapper, ...reducer]) rank(view, load);
    this.#views.set(key, view);
    return view;
  }

  #dropViews(): void {
    this.#views.clear();
    this.#viewOfPolicy = new WeakMap();
  }
}

function rank({ balancer, blueprint, rankings }: View, load: WorkerLoad): void {
  if (load.position === undefined || load.capacityFor(blueprint) === 0) return;
  const room = Math.min(load.room(blueprint), roomUnderLimit(balancer, load));
  // A full worker scores worst, so that searches pass it by.
  const score = room > 0 ? SCORES[balancer.name](load) : Number.POSITIVE_INFINITY;
  rankings[load.member.role].set(load.position, room, score);
}
