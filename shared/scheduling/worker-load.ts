import type { Loaded } from './balancers.ts';
import type { Member } from './membership.ts';
import type { Running } from './running.ts';
import { capacityFor } from './worker-state.ts';

/** Keeps room on a worker for a heavy task, which lighter ones could otherwise keep out for ever. */
export interface Reservation {
  job: string;
  weight: number;
  /**
   * The attempts placed since the reservation was made. Together they must leave `weight` free, so only older attempts
   * can delay the reserved task.
   */
  latecomers: Set<Running>;
}

/** The attempts that one worker is running, and the room that it has left. */
export class WorkerLoad implements Loaded {
  readonly held = new Set<Running>();
  weight = 0;
  reservation: Reservation | undefined;
  /** Its place among the online workers of its role. */
  position: number | undefined;
  onlineSinceMs = 0;

  constructor(readonly member: Member) {}

  get count(): number {
    return this.held.size;
  }

  get capacity(): number {
    return this.member.latest?.capacity ?? 0;
  }

  capacityFor(blueprint: string | undefined): number {
    const { latest } = this.member;
    return latest && blueprint !== undefined ? capacityFor(latest, blueprint) : this.capacity;
  }

  /** The weight that the worker could take now, ignoring any reservation. */
  free(blueprint: string | undefined): number {
    const free = this.capacity - this.weight;
    const capacity = this.capacityFor(blueprint);
    if (capacity === this.capacity) return free;
    return Math.min(free, capacity - weightOf([...this.held].filter((each) => each.blueprint === blueprint)));
  }

  /** The weight that the worker could take now while still honouring its reservation. */
  room(blueprint: string | undefined): number {
    const free = this.free(blueprint);
    if (!this.reservation) return free;
    const { weight, latecomers } = this.reservation;
    return Math.min(free, this.capacityFor(blueprint) - weight - weightOf([...latecomers]));
  }

  add(running: Running): void {
    this.held.add(running);
    this.weight += running.attempt.task.weight;
    this.reservation?.latecomers.add(running);
  }

  remove(running: Running): void {
    this.held.delete(running);
    this.weight -= running.attempt.task.weight;
    this.reservation?.latecomers.delete(running);
  }
}

const weightOf = (attempts: Running[]): number => attempts.reduce((sum, { attempt }) => sum + attempt.task.weight, 0);
