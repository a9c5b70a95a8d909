import { type Job, jobs } from '../model/job.ts';
import { events } from '../model/messages.ts';
import type { Store } from '../store/store.ts';
import { update } from '../store/update.ts';

/** Asks the leader to end a job. If it has been asked before, the first reason is kept. */
export async function stopJob(store: Store, id: string, stop: NonNullable<Job['stop']>): Promise<void> {
  await update(store.records, jobs, id, (job) => (job.stop ? undefined : { ...job, stop }));
  await store.queues.publish(events, { type: 'job', job: id });
}
