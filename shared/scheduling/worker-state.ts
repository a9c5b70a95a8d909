import type { WorkerState } from '../model/leader.ts';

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
