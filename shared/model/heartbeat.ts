import type { Collection, Usage } from '../store/store.ts';
import type { Role } from './work.ts';

/** A worker's heartbeat: it rewrites this record, whose id is random for each start. */
export interface Heartbeat {
  role: Role;
  /** Such as `mapper/2`, for people. Two live workers may share one. */
  name: string;
  /** A counter that rises with each write. The leader watches it change, so clocks do not have to agree. */
  beat: number;
  intervalMs: number;
  capacity: number;
  /** Lower capacities for the blueprints that have one configured, by name. */
  blueprintCapacities: Record<string, number>;
  /** A `leaving` worker takes no new work. One that has `quit` has ended all its attempts. */
  phase: 'working' | 'leaving' | 'quit';
  /** The ids of the attempts that it has taken up, and has not yet seen leave their ledgers. */
  attempts?: string[];
  residentBytes: number;
  peakResidentBytes: number;
  memoryLimitBytes: number;
  usage: Usage;
}

export const heartbeats: Collection<Heartbeat> = { name: 'heartbeats', urgent: true };
