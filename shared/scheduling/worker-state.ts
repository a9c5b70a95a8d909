import type { Role } from '../model/work.ts';

/** Only an `online` worker gets new tasks. A `joining` or `delayed` one keeps those it has. */
export type WorkerState = 'joining' | 'online' | 'delayed' | 'gone' | 'quit';

interface StateChange {
  state: WorkerState;
  /** Milliseconds since 1970. */
  at: number;
  cause: string;
}

export interface WorkerHistory {
  id: string;
  name: string;
  role: Role;
  state: WorkerState;
  /** The latest changes, oldest first. */
  changes: StateChange[];
}

export interface Capacities {
  capacity: number;
  /** Lower capacities for the blueprints that have one configured, by name. */
  blueprintCapacities: Record<string, number>;
}

export const hasLeft = (state: WorkerState): boolean => state === 'gone' || state === 'quit';

/** The most weight of one blueprint's tasks that a worker may hold. */
export function capacityFor({ capacity, blueprintCapacities }: Capacities, blueprint: string): number {
  return Object.hasOwn(blueprintCapacities, blueprint) ? Math.min(capacity, blueprintCapacities[blueprint]) : capacity;
}
