import { entries, entryId } from '../../shared/connectors/upload/input-log.ts';
import { newJobId } from '../../shared/jobs/id.ts';
import { type Job, jobs } from '../../shared/model/job.ts';
import { type Ledger, ledgers } from '../../shared/model/ledger.ts';
import { inGroups } from '../../shared/platform/background.ts';
import type { Store } from '../../shared/store/store.ts';

export interface PastJob extends Pick<Job, 'owner' | 'shared'> {
  file: string;
  state: Ledger['state'];
}

/**
 * Stores copies of the job `model`, which must have ended, a minute apart and oldest first. They get only the three
 * records that release 0.1.0 keeps for an ended job. Returns their ids.
 */
export async function storeHistory({ records }: Store, model: string, past: PastJob[]): Promise<string[]> {
  const [job, ledger, entry] = await Promise.all([
    records.get(jobs, model),
    records.get(ledgers, model),
    records.get(entries, entryId(model, 1)),
  ]);
  if (!job || !ledger || !entry?.value.content) throw new Error(`Job ${model} has not run.`);
  const { content } = entry.value;
  const copies = past.map((each, index) => {
    const createdAt = job.value.createdAt - (past.length - index) * 60_000;
    return { ...each, createdAt, id: newJobId(createdAt) };
  });
  await inGroups(copies, 500, ({ file, state, ...own }) => {
    const files = { count: 1, first: [{ name: file, offset: 0 }], rest: [] };
    return Promise.all([
      records.put(jobs, own.id, { ...job.value, ...own }),
      records.put(ledgers, own.id, { ...ledger.value, state }),
      records.put(entries, entryId(own.id, 1), { ...entry.value, content: { ...content, files }, holders: [] }),
    ]);
  });
  return copies.map(({ id }) => id);
}
