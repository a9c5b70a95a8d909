import { crc32 } from 'node:zlib';
import type { Queue } from '../store/store.ts';

// A message only says which records to read again. Messages can be lost, so each receiver also reads those records
// after a gap in its queue and on a slow timer.

/** For the leader. */
export type Event =
  /** The job's record or its input changed, or the job was deleted. */
  | { type: 'job'; job: string }
  | { type: 'report'; job: string; attempt: string }
  /** A worker started or changed phase. Ordinary heartbeats send nothing. */
  | { type: 'worker'; worker: string };

export const events: Queue<Event> = { name: 'events' };

/** The job's ledger has news for this worker: an attempt added, revoked or asked to yield, or more prepared input. */
export interface Notice {
  worker: string;
  job: string;
}

const inboxes: readonly Queue<Notice>[] = [0, 1, 2, 3].map((index) => ({ name: `inbox-${index}` }));

export const inboxOf = (worker: string): Queue<Notice> => inboxes[crc32(worker) % inboxes.length];

/** For web and the notifier. `settled` means that the job ended or published results. */
export type Update = { type: 'job'; job: string; settled: boolean } | { type: 'cluster' };

export const progress: Queue<Update> = { name: 'progress' };

export const queues: readonly Queue<unknown>[] = [events, ...inboxes, progress];
