import { createHash } from 'node:crypto';
import { releaseClaim, removeJob } from '../../shared/jobs/cleanup.ts';
import { type IdempotencyRecord, type Job, jobs, requests } from '../../shared/model/job.ts';
import { writeExtent } from '../../shared/store/extent.ts';
import { update } from '../../shared/store/update.ts';
import { type Allowance, withinLimits } from '../access/limits.ts';
import type { Web } from './context.ts';
import { HttpError } from './http-error.ts';
import { tellLeader } from './job-records.ts';
import type { PlannedJob } from './new-job.ts';
import { type Call, PRIVATE_QUERY } from './route.ts';

export const ONCE_HEADERS = {
  'Idempotency-Key': 'A repeat with the same key gives the job that the first made.',
  [PRIVATE_QUERY]: 'More of the query, written the same way. Options that hold a secret must be sent here.',
};

/** A claim that has no job, and was not renewed for this long, is that of a web instance that died. */
const CLAIM_MS = 5000;
const RENEW_MS = 1000;

const keyBusy = (): HttpError =>
  new HttpError(423, 'key-busy', 'A request with this Idempotency-Key is under way. Try again soon.');

export const digest = (text: string): string => createHash('sha256').update(text).digest('base64url');

type SaveJob = (job: Job, allowance: Allowance) => Promise<void>;

/** Makes the job with `save`, within its owner's limits. */
export function admitJob(web: Web, { job, extents }: PlannedJob, save: SaveJob): Promise<void> {
  const { records, blobs } = web.store;
  return withinLimits(web, job, async (allowance) => {
    for (const [name, bytes] of extents) await writeExtent(blobs, name, bytes);
    await save(job, allowance).catch(async (error) => {
      // What a refused job leaves is swept in the end, but credentials should not wait for that.
      if (error instanceof HttpError && !(await records.get(jobs, job.id))) {
        for (const name of extents.keys()) await blobs.remove(name);
      }
      throw error;
    });
  });
}

/** Makes the job with `save`, unless the request's idempotency key has made one already. Gives whichever stands. */
export async function makeOnce({ web, request }: Call, { job, extents }: PlannedJob, save: SaveJob): Promise<Job> {
  const { records } = web.store;
  const header = request.get('Idempotency-Key');
  if (!header) return admitJob(web, { job, extents }, save).then(() => job);

  // Each owner has its own keys. A header cannot hold a line end, so no key can pass for another owner's.
  const key = digest(job.owner ? `${job.owner.id}\n${header}` : header);
  // The places stand in for the private query, since the digest of a password would let it be guessed.
  const { inputs = [], outputs = [] } = job.places ?? {};
  const places = [...inputs, ...outputs].map(({ name }) => name);
  const asked = digest([request.originalUrl, `${request.get('Content-Length')}`, ...places].join(' '));
  const startedAt = Date.now();
  const claim = (): IdempotencyRecord => ({ job: job.id, asked, renewedAt: Date.now() });
  if (!(await records.swap(requests, key, undefined, claim()))) {
    const held = await records.get(requests, key);
    const earlier = held && (await records.get(jobs, held.value.job))?.value;
    if (earlier && held.value.asked === asked) return earlier;
    if (earlier) {
      const message = `This Idempotency-Key made job ${earlier.id}, from another request. Give each job its own key.`;
      throw new HttpError(422, 'key-reused', message, { job: earlier.id });
    }
    const live = held && Date.now() - held.value.renewedAt <= CLAIM_MS;
    if (live || !(await records.swap(requests, key, held?.version, claim()))) throw keyBusy();
  }

  const renew = (): Promise<IdempotencyRecord | undefined> =>
    update(records, requests, key, (held) => (held.job === job.id ? claim() : undefined));
  const renewing = setInterval(() => renew().catch(() => 'The next renewal makes up for it.'), RENEW_MS);
  try {
    await admitJob(web, { job: { ...job, request: key }, extents }, save).finally(() => clearInterval(renewing));
  } catch (error) {
    // After any other trouble the job may exist, and a repeat must find it.
    if (error instanceof HttpError) await releaseClaim(web.store, requests, key, job.id);
    throw error;
  }
  // If this instance stood still meanwhile, a repeat may have taken the key, or be about to. One more swap settles it.
  if (Date.now() - startedAt < RENEW_MS || (await renew())) return job;
  await removeJob(web.store, job.id);
  await tellLeader(web, job.id);
  throw keyBusy();
}
