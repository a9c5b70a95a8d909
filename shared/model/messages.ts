import { crc32 } from 'node:zlib';
import type { Queue } from '../store/store.ts';
import type { InputBatch } from './input.ts';
import type { Job } from './job.ts';
import type { Ledger, Report } from './ledger.ts';
import type { InputState } from './planner-state.ts';

// A message says which records to read again. Messages can be lost, so each receiver also reads those records after a
// gap in its queue and on a slow timer. To save its receiver a round trip, a message may carry a copy of what it points
// at, if that is small. A copy can be out of date, or left out.

/** The most that any message carries. It also takes no more than a sixteenth of its queue. */
const MOST_COPY_BYTES = 64 << 10;

/** Returns `copy` if a message can carry it. */
export const ifSmall = <Copy>(copy: Copy, queueBytes: number): Copy | undefined =>
  Buffer.byteLength(JSON.stringify(copy) ?? '') <= Math.min(MOST_COPY_BYTES, queueBytes / 16) ? copy : undefined;

/** The one batch of a job with very little input, and its blobs by name, in base64, if the store is remote. */
export interface SmallUpload {
  batch: InputBatch;
  blobs: Record<string, string>;
}

/** A job and its input as they were when the job was made. */
export interface NewJob {
  job: Job;
  input: InputState;
  upload?: SmallUpload;
}

/** For the leader. */
export type Event =
  /** The job's record or its input changed, or the job was deleted. */
  | { type: 'job'; job: string; copy?: NewJob }
  /** A report that is carried here has no record yet. Its worker writes one if the ledger is slow to show its effect. */
  | { type: 'report'; job: string; attempt: string; copy?: Report }
  /** An attempt has done this share of its range. Nothing depends on it, so it has no record. */
  | { type: 'progress'; job: string; attempt: string; covered: number }
  /** A worker started or changed phase. Ordinary heartbeats send nothing. */
  | { type: 'worker'; worker: string };

export const events: Queue<Event> = { name: 'events' };

/** The job's ledger has news for this worker: an attempt added, revoked or asked to yield, or more prepared input. */
export interface Notice {
  worker: string;
  job: string;
  /** The ledger is as it was written, but has only this worker's attempts, and no timeline. */
  copy?: { job: Job; ledger: Ledger; upload?: SmallUpload };
}

const inboxes: readonly Queue<Notice>[] = [0, 1, 2, 3].map((index) => ({ name: `inbox-${index}` }));

export const inboxOf = (worker: string): Queue<Notice> => inboxes[crc32(worker) % inboxes.length];

/** For web and the notifier. `settled` means that the job ended or published results. `copy` is its last ledger. */
export type Update = { type: 'job'; job: string; settled: boolean; copy?: Ledger } | { type: 'cluster' };

export const progress: Queue<Update> = { name: 'progress' };

export const queues: readonly Queue<unknown>[] = [events, ...inboxes, progress];
