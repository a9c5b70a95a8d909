import { hasEnded, type JobSummary, type JobView } from '../../../shared/jobs/view.ts';
import { inputsOf, resultsOf } from '../../../shared/model/descriptor.ts';
import type { Failure } from '../../../shared/model/failure.ts';
import type { Store } from '../../../shared/store/store.ts';
import { adviceFor } from '../../api/advice.ts';
import { findPublished } from '../../api/publishing.ts';
import type { Commands } from '../commands.ts';
import { andMore } from '../format.ts';
import { textTabsOf } from '../text/corpus.ts';
import { progressModel } from './progress.ts';

/** A stream is not named after a file, since its first may come at any time. */
function titleOf({ title, files, places, stream, blueprint }: JobSummary): string {
  if (title) return title;
  if (places?.inputs.length) return places.inputs.map(({ name }) => name).join(', ');
  if (stream) return `A stream of ${blueprint}`;
  return files.count > 0 ? andMore(files.names[0], files.count) : blueprint;
}

/** What both a list and a job's own pages say of it. */
export function describeJob(job: JobSummary, now: number): { title: string; inputBytes: number; elapsedMs: number } {
  return {
    title: titleOf(job),
    inputBytes: job.input.bytes + (job.input.arriving?.bytes ?? 0),
    elapsedMs: Math.max(0, (job.endedAt ?? now) - job.createdAt),
  };
}

/** The model of the `failure` template. */
function explain(failure: Failure, job: JobView): object {
  const { cause, details, fields, remedies } = adviceFor(failure, job);
  const step = cause.includes(`step ${failure.step} `) ? undefined : failure.step;
  return {
    ...failure,
    cause,
    details,
    fields: JSON.stringify(fields),
    remedies: remedies.map(({ label, options }) => ({ label, query: String(new URLSearchParams(options)) })),
    step,
    worthRerun: !['input', 'changed'].includes(failure.kind) || failure.adjustable,
  };
}

/** The ways for a paused stream to go on. */
async function pauseModel(store: Store, { id, failure, pausedBefore, blueprint, version }: JobView): Promise<object> {
  const latest = version && (await findPublished(store, blueprint))?.published?.version;
  return {
    batch: pausedBefore,
    // With the batch named, a press on a page that is out of date cannot answer a later pause.
    resume: `POST /api/jobs/${id}/resume?${pausedBefore ? `batch=${pausedBefore}&` : ''}`,
    hasRecord: failure?.place?.text !== undefined || failure?.message.includes('--skip-bad'),
    newerVersion: version && latest && latest > version ? latest : undefined,
    isCode: failure?.kind === 'code',
    // The same batch would be just as bad again, but a place that refused the result may have been mended.
    isWorthRetry: failure?.kind !== 'input' || !pausedBefore,
  };
}

/** The model of the `job` template, which frames every page about a job. */
export async function frameOf(store: Store, job: JobView, commands: Commands, manageable: boolean): Promise<object> {
  const now = Date.now();
  const live = !hasEnded(job.state);
  const isOpen = job.stream && live && !job.input.closed;
  const results = resultsOf(job.descriptor);
  const inputs = inputsOf(job.descriptor);
  return {
    ...job,
    ...describeJob(job, now),
    live,
    failure: job.failure && explain(job.failure, job),
    pause: job.state === 'paused' && (await pauseModel(store, job)),
    status: job.stopping ? 'stopping' : job.input.arriving && live ? 'uploading' : job.state,
    manageable,
    closable: isOpen,
    takesBatches: manageable && job.stream && inputs.length > 0,
    inputChoices: inputs.length > 1 && inputs,
    running: live && progressModel(job, now, commands),
    tabs: [
      ...results.map((name, index) => ({
        name: `result ${name}`,
        label: results.length > 1 ? name : 'Result',
        href: `/jobs/${job.id}${index === 0 ? '' : `?result=${encodeURIComponent(name)}`}`,
      })),
      ...(manageable ? textTabsOf(job) : []),
      { name: 'work', label: 'How it ran', href: `/jobs/${job.id}/work` },
    ],
  };
}
