import { hasEnded } from '../../shared/jobs/view.ts';
import { type Job, jobs, unfinished } from '../../shared/model/job.ts';
import type { Store } from '../../shared/store/store.ts';
import type { Web } from '../api/context.ts';
import { HttpError } from '../api/http-error.ts';
import { readLedger } from '../api/job-records.ts';

async function countUnfinished(store: Store, owner: string): Promise<number> {
  const counts = async ({ id }: { id: string }): Promise<boolean> =>
    (await store.records.get(jobs, id))?.value.owner?.id === owner &&
    !hasEnded((await readLedger(store, id))?.state ?? 'running');
  return (await Promise.all((await store.records.list(unfinished)).map(counts))).filter(Boolean).length;
}

/** Refuses a new job whose owner is at the limit. Requests that arrive together do not see each other's jobs. */
export async function checkJobLimit({ accessCache, store }: Web, { owner }: Job): Promise<void> {
  const token = owner && (await accessCache.find(({ tokens }) => tokens.find(({ id }) => id === owner.id)));
  if (!token?.maxJobs || (await countUnfinished(store, token.id)) < token.maxJobs) return;
  const cause = `The token ${token.name} has reached its limit of unfinished jobs, which is ${token.maxJobs}`;
  throw new HttpError(403, 'too-many-jobs', `${cause}. Wait for one to end, or cancel one.`);
}
