import type { WorkerHistory } from '../scheduling/worker-state.ts';
import type { Collection } from '../store/store.ts';

/** Who leads. The holder rewrites it every `renewMs`, and the others take it once it has stood still too long. */
export interface Lease {
  /** Rises with each change of holder. */
  epoch: number;
  /** Such as `reducer/0`. Left out once the lease is released. */
  holder?: string;
  renewMs: number;
  /** By the holder's clock, so for people only: no election reads them. */
  since: number;
  renewedAt: number;
}

export const leases: Collection<Lease> = { name: 'leases' };

/** What the leader makes of each worker. It outlives a leader, so that the next one carries the history on. */
export interface Roster {
  epoch: number;
  workers: WorkerHistory[];
}

export const rosters: Collection<Roster> = { name: 'rosters' };

/** The id of the one lease, and of the one roster. */
export const CLUSTER = 'cluster';
