import { setTimeout as sleep } from 'node:timers/promises';
import { JobFailed } from '../../model/failure.ts';
import { formatDuration } from '../../platform/units.ts';
import type { TaskState } from '../task-state.ts';

/** A view of the work that a blueprint's code has started and that would keep Node alive, such as timers and requests. */
export interface PendingWork {
  /** The limit for steps that have no `timeout` of their own. */
  defaultTimeoutMs: number;
  /** Lets the event loop turn, then gives Node's name for each open resource, such as `Timeout`. */
  list(): Promise<string[]>;
}

const POLL_MS = 20;

const DESCRIPTIONS: [RegExp, string][] = [
  [/^(Timeout|Immediate)$/, 'a timer'],
  [/server/i, 'a listening server'],
  [/tcp|udp|tls|connect/i, 'a network connection'],
  [/^fsreq|closereq/i, 'a file operation'],
  [/^get(addr|name)info|^query/i, 'a DNS lookup'],
  [/process|pipe/i, 'a child process or a pipe'],
];

const describe = (resource: string): string =>
  DESCRIPTIONS.find(([pattern]) => pattern.test(resource))?.[1] ?? 'background work, such as a worker thread or a hash';

/**
 * Waits until the code of these steps has nothing pending, since whatever is pending may still call `emit`. Throws
 * `JobFailed` if something is still open after the longest of the steps' timeouts.
 */
export async function awaitPendingWork(task: TaskState, stepNames: readonly string[]): Promise<void> {
  const { pendingWork, job, steps, liveness } = task.taskContext;
  const userSteps = stepNames.filter((name) => job.descriptor.steps[name].builtin === undefined);
  if (!pendingWork || userSteps.length === 0) return;
  const timeoutMs = Math.max(...userSteps.map((name) => steps[name].timeoutMs ?? pendingWork.defaultTimeoutMs));

  // Time is counted in polls, so that a process that was paused does not blame the task.
  for (let waitedMs = 0; !task.hasFailed; waitedMs += POLL_MS) {
    const open = await pendingWork.list();
    if (open.length === 0) return;
    if (waitedMs >= timeoutMs) {
      const message =
        `step ${userSteps.join(' or ')} left ${[...new Set(open.map(describe))].join(' and ')} open for ` +
        `${formatDuration(timeoutMs)} after its task had ended, so the result could lack rows. ` +
        'Await what the step starts. Open what it keeps in setup, and close that in teardown.';
      throw new JobFailed({ kind: 'hang', step: userSteps[0], message });
    }
    liveness.beat();
    await sleep(POLL_MS);
  }
}
