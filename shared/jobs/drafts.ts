import { JobCredentials, readSecrets } from '../connectors/places/secrets.ts';
import type { App } from '../model/app.ts';
import type { Job } from '../model/job.ts';
import type { Ledger } from '../model/ledger.ts';
import { unfinishedOutputs } from '../model/output-state.ts';
import { messageOf } from '../platform/errors.ts';
import { openWriter } from '../worker/open-writer.ts';

const TIME_LIMIT_MS = 20_000;

/**
 * Removes what an ended job wrote aside in its output places. It is safe to repeat, and never rejects: a place that
 * cannot be reached must not hold up the rest of the job's removal. Resolves to whether nothing is left.
 */
export async function discardDrafts(app: App, job: Job, { state, endedAt = 0, flow }: Ledger): Promise<boolean> {
  // The credentials go with the input, so there is no use in trying after that.
  if (state === 'running' || Date.now() > endedAt + Math.max(app.settings.keepInput, TIME_LIMIT_MS)) return true;
  const { blobs } = app.store;
  let isClean = true;
  for (const index of unfinishedOutputs(job, flow)) {
    try {
      const credentials = new JobCredentials(app, await readSecrets(blobs, job));
      const writer = await openWriter(
        { job, state: flow, blobs, credentials, signal: AbortSignal.timeout(TIME_LIMIT_MS) },
        index,
      );
      await writer.discard(flow.outputs?.[index]?.draft);
    } catch (error) {
      app.log.warn(
        { job: job.id },
        `Could not remove the draft of ${job.places?.outputs[index].name}: ${messageOf(error)}`,
      );
      isClean = false;
    }
  }
  return isClean;
}
