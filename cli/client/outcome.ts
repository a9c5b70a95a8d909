import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import type { Failure } from '../../shared/model/failure.ts';
import { CommandError } from '../errors.ts';
import { safeLine } from '../terminal.ts';
import { type Api, ApiError, jobPath } from './api.ts';

/** A job failed, paused or was cancelled. `job.failure` has the cause, the step and the record. */
export class JobError extends CommandError {
  constructor(readonly job: JobView) {
    super(job.failure ? describeFailure(job, job.failure) : `Job ${job.id} was cancelled.`);
  }
}

/** A job that waits its turn is asked about less often, so that a backlog of commands adds little load. */
const VIEW_SECONDS = { working: 1, waiting: 5 };

/** Yields the job about once a second while it is worked on, and a last time as soon as it has ended or paused. */
export async function* views(api: Api, id: string, signal?: AbortSignal): AsyncGenerator<JobView> {
  for (let ended = false, timeout = VIEW_SECONDS.working; !ended; ) {
    const job = await api.json<JobView>('GET', jobPath(id), { query: { wait: true, timeout }, signal });
    ended = hasEnded(job.state) || job.state === 'paused';
    const isWaiting = job.input.closed && job.waitingFor !== undefined && job.attempts.length === 0;
    timeout = isWaiting ? VIEW_SECONDS.waiting : VIEW_SECONDS.working;
    yield job;
  }
}

/** Web refuses more input with these once the job has ended. */
const JOB_ENDED = [409, 410, 422];

/** Rethrows an error in sending a job's input, unless its cause is that the job has ended. The job then says why. */
export async function ignoreIfEnded(api: Api, id: string, error: unknown): Promise<void> {
  if (!(error instanceof ApiError && JOB_ENDED.includes(error.status))) throw error;
  const job = await api.json<JobView>('GET', jobPath(id));
  if (!hasEnded(job.state) && !job.input.closed && !job.stopping) throw error;
}

export function describeFailure(
  { id, state, pausedBefore }: JobView,
  { message, step, place, stack }: Failure,
): string {
  const what = state !== 'paused' ? 'failed' : `paused${pausedBefore ? ` before batch ${pausedBefore}` : ''}`;
  const at = place && (place.line ? `${place.file}:${place.line}` : place.file);
  const lines = [
    `Job ${id} ${what}${step && !message.includes(`step ${step} `) ? ` in the step ${step}` : ''}: ${message}`,
    at && !message.includes(at) && `  at the record ${safeLine(at)}`,
    place?.text && !message.includes(place.text) && `  record: ${safeLine(place.text)}`,
    stack,
  ];
  return lines.filter(Boolean).join('\n');
}
