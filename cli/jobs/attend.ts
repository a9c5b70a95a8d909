import type { JobView } from '../../shared/jobs/view.ts';
import { type Api, ApiError, isPassingTrouble, jobPath } from '../client/api.ts';
import { describeFailure, ignoreIfEnded } from '../client/outcome.ts';
import type { Started } from '../client/start.ts';
import { CommandError } from '../errors.ts';
import { unlessInterrupted } from '../interrupt.ts';
import { note, print } from '../terminal.ts';
import { showLog } from './log.ts';
import type { Output } from './outputs.ts';
import { describeOutcome } from './progress.ts';
import { writeResults } from './results.ts';
import {
  assertSucceeded,
  type Hint,
  noteExpiredSnapshot,
  noteSilentSteps,
  noteSkipped,
  rerunAdvice,
  watch,
} from './watch.ts';

export interface WatchOptions extends Pick<Started, 'send'> {
  outputs: Output[];
  detach?: boolean;
  follow?: boolean;
  hint?: Hint;
}

/** Shorter than the time for which an interrupt waits, so that there is time to say that it failed. */
const CANCEL_LIMIT_MS = 2500;

/** Sees a new job through to its results. A job whose command is interrupted, or whose input breaks, is cancelled. */
export async function attend(api: Api, id: string, attendance: WatchOptions): Promise<void> {
  const { outputs, detach, follow, hint } = attendance;
  const cancel = (signal?: AbortSignal): Promise<unknown> => api.json('POST', jobPath(id, '/cancel'), { signal });
  const onInterrupt = (): Promise<void> =>
    cancel(AbortSignal.timeout(CANCEL_LIMIT_MS)).then(
      () => note(`Cancelled job ${id}.`),
      (error) => {
        // A refusal from web means that the job has ended, and a private sandbox takes its job with it.
        if (hint && !(error instanceof ApiError))
          note(`Job ${id} could not be cancelled. Once web is back, run: ${hint('cancel', id)}`);
      },
    );
  const job = await unlessInterrupted(onInterrupt, () =>
    sendAndWatch(api, id, attendance).catch(async (error) => {
      // With no answer from web there is nobody to tell, and the job may yet finish.
      if (!isPassingTrouble(error)) await cancel().catch(() => {});
      throw error;
    }),
  );
  // A private sandbox is about to go, and the job's log with it.
  if (!hint) await showLog(api, id, note);
  if (job) assertSucceeded(job, hint);
  if (!job || detach) {
    print(id);
    return note(`For its result, run: ${hint?.('result', id)}`);
  }
  if (!follow) await writeResults(api, id, withPlaces(outputs, job));
  noteSkipped(job);
  noteSilentSteps(job);
  noteExpiredSnapshot(job);
  note(describeOutcome(job));
}

/**
 * Gives each place the name that the job has for it, which holds no credentials. A blueprint may also name a collection
 * for its result, which is then not shown as a table.
 */
const withPlaces = (outputs: Output[], { places }: JobView): Output[] =>
  outputs.map((output) => {
    const written = places?.outputs.find(({ result }) => result === output.result);
    return written && (output.place || output.format === 'table') ? { ...output, place: written.name } : output;
  });

/** Resolves to the ended job, or to nothing once a detached job has its input. */
async function sendAndWatch(api: Api, id: string, attendance: WatchOptions): Promise<JobView | undefined> {
  const { outputs, send, detach, follow, hint } = attendance;
  const over = new AbortController();
  const { signal } = over;
  const sent = send?.(signal) ?? Promise.resolve();
  const ended = follow
    ? import('./follow.ts').then((it) => it.follow(api, id, outputs, hint, signal))
    : watch(api, id, signal);
  try {
    const afterSending = sent.then(
      () => (detach ? undefined : ended),
      (error) => ignoreIfEnded(api, id, error).then(() => ended),
    );
    const job = await Promise.race([afterSending, ended]);
    if (!(hint && send && job?.failure?.adjustable) || job.stream || job.inputKept) return job;
    note(describeFailure(job, job.failure));
    note('Sending the rest of the input, so that the job can run again. Ctrl-C stops that.');
    await sent;
    throw new CommandError(rerunAdvice(hint('rerun', id), job.failure));
  } finally {
    over.abort();
  }
}
