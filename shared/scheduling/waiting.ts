import { formatSize } from '../platform/units.ts';
import type { Pool } from './pool.ts';
import type { ScheduledJob } from './scheduled-job.ts';

/** Why the job makes no progress, with the remedy. A job that only waits for its own attempts has no reason. */
export function waitingFor(job: ScheduledJob, pool: Pool, nowMs: number): string | undefined {
  if (nowMs < job.pausedUntilMs) return 'A worker could not use the store. Its task is tried again shortly.';
  if (!job.blocked) return undefined;
  const { roles, weight, label } = job.blocked.task;
  const [app] = roles;
  if (roles.every((role) => pool.online(role).length === 0)) {
    return `No ${app} is online. Start one with "smelt scale ${app} -i 1", or on Cloud Foundry "cf scale ${app} -i 1".`;
  }
  const capacities = pool.capacities(job.spec);
  const largest = Math.max(...roles.map((role) => capacities[role][0] ?? 0));
  if (weight > largest) {
    return (
      `The task "${label}" weighs ${formatSize(weight)}, and no worker has more than ${formatSize(largest)} of capacity ` +
      `for ${job.spec.blueprint}. Give the ${app} app more memory, or raise its capacity setting.`
    );
  }
  return job.running.size === 0
    ? 'Other jobs fill the workers. This one gets the next turn that comes free.'
    : undefined;
}
