import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import type { Failure } from '../../shared/model/failure.ts';
import { CommandError } from '../errors.ts';
import { safeLine } from '../terminal.ts';
import { type Api, ApiError, jobPath } from './api.ts';

/** A job failed or was cancelled. `job.failure` has the cause, the step and the record. */
export class JobError extends CommandError {
  constructor(readonly job: JobView) {
    super(job.failure ? describeFailure(job.id, job.failure) : `Job ${job.id} was cancelled.`);
  }
}

/** Yields the job about once a second, and a last time as soon as it has ended. */
export async function* views(api: Api, id: string, signal?: AbortSignal): AsyncGenerator<JobView> {
  for (let ended = false; !ended; ) {
    const job = await api.json<JobView>('GET', jobPath(id), { query: { wait: true, timeout: 1 }, signal });
    ended = hasEnded(job.state);
    yield job;
  }
}

/** Web refuses more input with these once the job has ended. */
const JOB_ENDED = [409, 410, 422];

/** Rethrows an error in sending a job's input, unless its cause is that the job has ended. The job then says why. */
export async function ignoreIfEnded(api: Api, id: string, error: unknown): Promise<void> {
  if (!(error instanceof ApiError && JOB_ENDED.includes(error.status))) throw error;
  const job = await api.json<JobView>('GET', jobPath(id));
  if (job.state === 'open' && !job.stopping) throw error;
}

export function describeFailure(id: string, { message, step, place, stack }: Failure): string {
  const at = place && (place.line ? `${place.file}:${place.line}` : place.file);
  const lines = [
    `Job ${id} failed${step && !message.includes(`step ${step} `) ? ` in the step ${step}` : ''}: ${message}`,
    at && !message.includes(at) && `  at the record ${safeLine(at)}`,
    place?.text && !message.includes(place.text) && `  record: ${safeLine(place.text)}`,
    stack,
  ];
  return lines.filter(Boolean).join('\n');
}
