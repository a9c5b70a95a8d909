import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { type Api, jobPath } from '../../cli/client/api.ts';
import type { JobView } from '../../shared/jobs/view.ts';

/** A job that makes no progress for this long is stuck. */
export const STUCK_MS = 300_000;

export async function ended(api: Api, id: string): Promise<JobView> {
  let earlier: JobView | undefined;
  for (let movedAt = Date.now(); ; ) {
    const job = await api.json<JobView>('GET', jobPath(id), { query: { wait: true, timeout: 20 } });
    if (job.endedAt !== undefined) return job;
    if (!isDeepStrictEqual(job.progress, earlier?.progress)) movedAt = Date.now();
    const { waitingFor, attempts, errors } = job;
    assert(Date.now() - movedAt < STUCK_MS, `Job ${id} is stuck: ${JSON.stringify({ waitingFor, attempts, errors })}`);
    earlier = job;
  }
}

export async function removeJob(api: Api, id: string): Promise<void> {
  await api.json('DELETE', jobPath(id)).catch((error) => assert.equal(error.status, 404, error));
}
