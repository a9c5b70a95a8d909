import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Api, jobPath } from '../../cli/client/api.ts';
import type { JobView } from '../../shared/jobs/view.ts';

/** A job that makes no progress for this long is stuck. */
export const STUCK_MS = 300_000;
const CHECK_EVERY_MS = 200;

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

/** Calls `check` again and again until the job has ended, and throws unless the job is then done. */
export async function endedWhileChecking(api: Api, id: string, check: () => Promise<void>): Promise<void> {
  let isOver = false;
  const end = ended(api, id).finally(() => {
    isOver = true;
  });
  const watch = async (): Promise<void> => {
    for (; !isOver; await sleep(CHECK_EVERY_MS)) await check();
  };
  const [job] = await Promise.all([end, watch()]);
  assert(job.state === 'done', `Job ${id} is ${job.state}: ${job.failure?.message}`);
}

/** Waits for a job's drafts to go. A frozen worker that wakes may write to one once more, and then removes it. */
export async function untilNone(drafts: () => Promise<unknown[]>, complaint: string): Promise<void> {
  for (let tries = 0; (await drafts()).length > 0; await sleep(500)) assert(++tries < 60, complaint);
}

export async function removeJob(api: Api, id: string): Promise<void> {
  await api.json('DELETE', jobPath(id)).catch((error) => assert.equal(error.status, 404, error));
}
