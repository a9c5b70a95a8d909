// What a token with limits holds. It is one record, so that requests to any instance can reserve room by compare-and-swap.
import { entries, entryId, readInputState } from '../../shared/connectors/upload/input-log.ts';
import { hasEnded } from '../../shared/jobs/view.ts';
import { type Job, jobs } from '../../shared/model/job.ts';
import type { Ledger } from '../../shared/model/ledger.ts';
import type { Collection, Store } from '../../shared/store/store.ts';
import { readLedger } from '../api/job-records.ts';

interface JobUsage {
  /** The size of its kept input and its results. Once it has ended, this can only fall. */
  bytes: number;
  hasEnded?: boolean;
}

/** Room for what one request is still receiving. It expires if its instance dies. */
export interface Reservation {
  job: string;
  bytes: number;
  expiresAt: number;
}

export interface Usage {
  /** Every job that is unfinished or holds bytes. */
  jobs: Record<string, JobUsage>;
  reservations: Record<string, Reservation>;
  measuredAt: number;
}

/** By token id. */
export const usages: Collection<Usage> = { name: 'usage' };

export const NO_USAGE: Usage = { jobs: {}, reservations: {}, measuredAt: 0 };

export const unfinishedJobs = (usage: Usage): number => Object.values(usage.jobs).filter((job) => !job.hasEnded).length;

export const storedBytes = (usage: Usage): number =>
  [...Object.values(usage.jobs), ...Object.values(usage.reservations)].reduce((sum, { bytes }) => sum + bytes, 0);

/** Brings the figures of the unfinished jobs up to date, or with `all`, those of every job. */
export async function measure(store: Store, usage: Usage, which: 'all' | 'unfinished'): Promise<Usage> {
  const now = Date.now();
  const reservations = Object.entries(usage.reservations).filter(([, { expiresAt }]) => expiresAt > now);
  const receiving = new Set(reservations.map(([, { job }]) => job));
  const measured: Usage['jobs'] = {};
  for (const [id, earlier] of Object.entries(usage.jobs)) {
    const found = earlier.hasEnded && which === 'unfinished' ? earlier : await measureJob(store, id);
    if (found && (found.bytes > 0 || !found.hasEnded)) measured[id] = found;
    else if (receiving.has(id)) measured[id] = found ?? earlier;
  }
  return { jobs: measured, reservations: Object.fromEntries(reservations), measuredAt: now };
}

async function measureJob(store: Store, id: string): Promise<JobUsage | undefined> {
  const [job, ledger] = await Promise.all([store.records.get(jobs, id), readLedger(store, id)]);
  if (!job) return undefined;
  const isOver = hasEnded(ledger?.state ?? 'running');
  const results = resultBytes(ledger) + (isOver ? 0 : await heldBytes(store, job.value));
  // A stream drops each batch once it is folded in, and all of them when it ends.
  const backlog = async (): Promise<number> =>
    isOver ? 0 : (await readInputState(store, id)).bytes - (ledger?.flow.throughBytes ?? 0);
  return { bytes: results + (await (job.value.stream ? backlog() : uploadBytes(store, id))), hasEnded: isOver };
}

const resultBytes = (ledger: Ledger | undefined): number =>
  Object.values(ledger?.flow.results ?? {}).reduce((sum, { bytes }) => sum + bytes, 0);

/** The results of deleted jobs that are kept only because this one reads them. */
async function heldBytes(store: Store, { from = [] }: Job): Promise<number> {
  let bytes = 0;
  for (const job of new Set(from.map(({ job }) => job))) {
    if (!(await store.records.get(jobs, job))) bytes += resultBytes(await readLedger(store, job));
  }
  return bytes;
}

/** An upload that several jobs share counts for the first of them. A resumable one counts at its declared length. */
async function uploadBytes({ records }: Store, job: string): Promise<number> {
  const own = (await records.get(entries, entryId(job, 1)))?.value;
  const entry = own?.owner ? (await records.get(entries, entryId(own.owner, 1)))?.value : own;
  // The bytes of a request that is still under way are in its reservation.
  if (!entry?.content || entry.holders?.[0] !== job || entry.arriving?.resumable === false) return 0;
  return entry.arriving?.expectedBytes ?? entry.content.size;
}
