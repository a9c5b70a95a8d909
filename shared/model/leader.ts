import type { Collection } from '../store/store.ts';
import type { Role } from './work.ts';

/**
 * Names the leader. The holder rewrites it every `renewMs`, and another reducer takes it if it goes unchanged for too
 * long.
 */
export interface Lease {
  /** Rises with each change of holder. */
  epoch: number;
  /** Such as `reducer/0`. Left out once the lease is released. */
  holder?: string;
  renewMs: number;
  /** These times are by the holder's clock and are only for display. Elections do not use them. */
  since: number;
  renewedAt: number;
}

export const leases: Collection<Lease> = { name: 'leases', urgent: true };

/** The state that the leader has judged each worker to be in. It outlives a leader, so that the next one carries the history on. */
export interface Roster {
  epoch: number;
  workers: WorkerHistory[];
}

export const rosters: Collection<Roster> = { name: 'rosters' };

/** The id of the one lease, and of the one roster. */
export const CLUSTER = 'cluster';

/** Only an `online` worker gets new tasks. A `joining` or `delayed` one keeps those it has. */
export type WorkerState = 'joining' | 'online' | 'delayed' | 'gone' | 'quit';

export interface StateChange {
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
