import type { Ledger, Attempt as LedgerAttempt } from '../model/ledger.ts';
import type { Task } from '../model/work.ts';

export type Attempt<T extends Task = Task> = Omit<LedgerAttempt, 'task'> & { task: T };

/** The scheduler's part of a ledger. The rest is the state of the job's `Work`. */
export type Schedule<T extends Task = Task> = Omit<Ledger, 'epoch' | 'flow' | 'attempts'> & { attempts: Attempt<T>[] };

/** A live attempt. */
export interface Running<T extends Task = Task> {
  /** This object is replaced and never mutated, because a ledger that is being written may refer to it. */
  attempt: Attempt<T>;
  readonly job: string;
  readonly blueprint: string;
  /** By the steady clock: when it started, or when this leader took it over. */
  readonly sinceMs: number;
  /** It was started by an earlier leader, so its time says nothing about the speed of its stage. */
  readonly inherited: boolean;
  /** By the steady clock, when this leader last heard how much it has covered. */
  coveredAtMs?: number;
  /** The other attempt at the same task, if one of the two is speculative. */
  sibling?: Running<T>;
}
