import { createHash } from 'node:crypto';
import { timeOfId } from '../../shared/jobs/id.ts';
import { type Job, jobs, requests } from '../../shared/jobs/job.ts';
import { Problem } from './problem.ts';
import type { Call } from './route.ts';

export const ONCE_HEADERS = { 'Idempotency-Key': 'A repeat with the same key gives the job that the first made.' };

/** A key that has had no job for this long was claimed by a web instance that died. */
const CLAIM_MS = 5000;

export const digest = (text: string): string => createHash('sha256').update(text).digest('base64url');

/** Makes the job with `save`, unless the request's idempotency key has made one already. Gives whichever stands. */
export async function makeOnce({ web, request }: Call, job: Job, save: (job: Job) => Promise<void>): Promise<Job> {
  const { records } = web.store;
  const header = request.get('Idempotency-Key');
  if (!header) return save(job).then(() => job);

  const key = digest(header);
  const claim = { job: job.id, asked: digest(`${request.originalUrl} ${request.get('Content-Length')}`) };
  let version = await records.swap(requests, key, undefined, claim);
  if (!version) {
    const held = await records.get(requests, key);
    const earlier = held && (await records.get(jobs, held.value.job))?.value;
    if (earlier && held.value.asked === claim.asked) return earlier;
    if (earlier) {
      const message = `This Idempotency-Key made job ${earlier.id}, from another request. Give each job its own key.`;
      throw new Problem(422, 'key-reused', message, { job: earlier.id });
    }
    const lapsed = !held || Date.now() - timeOfId(held.value.job) > CLAIM_MS;
    version = lapsed ? await records.swap(requests, key, held?.version, claim) : undefined;
  }
  if (!version) throw new Problem(423, 'key-busy', 'A request with this Idempotency-Key is under way. Try again soon.');

  try {
    await save({ ...job, request: key });
    return job;
  } catch (error) {
    // After any other trouble the job may exist, and a repeat must find it.
    if (error instanceof Problem) await records.remove(requests, key, version);
    throw error;
  }
}
