// A job that reads the result of another keeps that result in the store until it has ended, even if the other is deleted.
import { type Job, jobs } from '../model/job.ts';
import { ledgers } from '../model/ledger.ts';
import type { Collection, Store } from '../store/store.ts';
import { timeOfId } from './id.ts';

/** Under `JOB/READER`. */
export const readers: Collection<{ reader: string }> = { name: 'readers' };

type Reader = Pick<Job, 'id' | 'from'>;

const sourcesOf = ({ from = [] }: Reader): string[] => [...new Set(from.map(({ job }) => job))];

/** Returns the first of the jobs that it reads which has been deleted. Those that exist after this call are held. */
export async function holdResults({ records }: Store, reader: Reader): Promise<string | undefined> {
  const hold = async (job: string): Promise<string | undefined> => {
    await records.put(readers, `${job}/${reader.id}`, { reader: reader.id });
    return (await records.get(jobs, job)) ? undefined : job;
  };
  return (await Promise.all(sourcesOf(reader).map(hold))).find(Boolean);
}

export async function releaseResults({ records }: Store, reader: Reader): Promise<void> {
  for (const job of sourcesOf(reader)) await records.remove(readers, `${job}/${reader.id}`);
}

/**
 * Whether an unfinished job reads this one's result. Ask only once this job's record has been removed. A reader with no record
 * counts if its id is newer than `madeSince`, since it may be about to get one.
 */
export async function isBeingRead({ records }: Store, job: string, madeSince: number): Promise<boolean> {
  for (const { reader } of (await records.list(readers, { prefix: `${job}/` })).map(({ value }) => value)) {
    const [record, ledger] = await Promise.all([records.get(jobs, reader), records.get(ledgers, reader)]);
    if ((ledger?.value.state ?? 'running') === 'running' && (record || timeOfId(reader) > madeSince)) return true;
  }
  return false;
}
