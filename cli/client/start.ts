import { once } from 'node:events';
import type { JobView } from '../../shared/jobs/view.ts';
import { type Descriptor, hasSource, type ParamValues } from '../../shared/model/descriptor.ts';
import type { Resolved } from '../blueprints/resolve.ts';
import { type Api, type Call, jobPath, type Query } from './api.ts';
import { type LocalFile, spool } from './inputs.ts';
import { type JobOptions, jobQuery } from './job-options.ts';
import { referTo } from './ship.ts';
import { createUpload, upload } from './upload.ts';

export interface Started {
  job: JobView;
  /** Sends the job's input. The signal aborts once no more of it is wanted. */
  send?(signal: AbortSignal): Promise<void>;
}

export interface StartOptions extends JobOptions {
  /** No file is read in place. */
  copy?: boolean;
  /** Pipes are sent as they come, to a stream, which also follows any collections. */
  follow?: boolean;
  /** The job runs until it is closed. With `detach`, it is left open. */
  endless?: boolean;
  detach?: boolean;
  /** The results of other jobs that it reads. Each is `ID` or `ID/RESULT`, after any `INPUT=`. */
  from?: string[];
  /** From `placeQuery`. */
  places?: Query;
  /** Is given the function that closes a stream before its pipes have ended. */
  finishOnSignal?(finish: () => void): void;
}

/** Ships the blueprint, and makes a job that waits for the files. */
export async function startJob(
  api: Api,
  blueprint: Resolved,
  files: LocalFile[],
  options: StartOptions,
): Promise<Started> {
  const query = {
    ...jobQuery(blueprint.descriptor, options),
    ...options.places,
    from: options.from,
    blueprint: await referTo(api, blueprint),
  };
  const piped = files.some(({ size }) => size === undefined);
  const streams = hasSource(blueprint.descriptor)
    ? options.follow || files.length > 0
    : options.follow && (piped || options.endless);
  if (streams) return startStream(api, files, query, options);
  if (files.length > 0) return startUpload(api, files, query, options.copy);
  return { job: await api.create<JobView>('/jobs', { query: { ...query, open: options.endless || undefined } }) };
}

/** A job whose input is one resumable upload. With `copy`, no file is read in place. */
async function startUpload(api: Api, listed: LocalFile[], query: Call['query'], copy = false): Promise<Started> {
  const files: LocalFile[] = [];
  for (const file of listed) files.push(file.size === undefined && file !== listed.at(-1) ? await spool(file) : file);
  const job = await createUpload(api, files, query);
  // If a file changes the command starts again, and a pipe could not be read twice.
  const inPlace = !copy && listed.every(({ size }) => size !== undefined);
  return { job, send: (signal) => upload(api, job.id, { files, inPlace }, signal) };
}

/** A job whose input stays open until the files end, or until Ctrl-C. */
async function startStream(
  api: Api,
  files: LocalFile[],
  query: Call['query'],
  options: StartOptions,
): Promise<Started> {
  const job = await api.create<JobView>('/jobs', { query: { ...query, open: true } });
  const send = async (ended: AbortSignal): Promise<void> => {
    const finish = new AbortController();
    const finished = once(finish.signal, 'abort');
    ended.addEventListener('abort', () => finish.abort());
    options.finishOnSignal?.(() => finish.abort());
    await (await import('./batches.ts')).feed(api, job.id, files, finish.signal);
    if (options.endless && options.detach) return;
    if (options.endless) await finished;
    await api.json('POST', jobPath(job.id, '/close'), { signal: ended });
  };
  return { job, send };
}

export const runsUntilClosed = ({ steps }: Descriptor, params: ParamValues): boolean =>
  Object.keys(steps).some((name) => steps[name].source && params[name].ticks === 0);
