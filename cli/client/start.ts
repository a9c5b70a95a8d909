import { once } from 'node:events';
import type { JobView } from '../../shared/jobs/view.ts';
import type { Descriptor, ParamValues } from '../../shared/model/descriptor.ts';
import { finishOnSignal } from '../interrupt.ts';
import type { WatchOptions } from '../jobs/attend.ts';
import { type Api, type Call, jobPath } from './api.ts';
import { type LocalFile, spool } from './inputs.ts';
import { createUpload, upload } from './upload.ts';

export interface Started {
  job: JobView;
  send?: WatchOptions['send'];
}

/** A job whose input is one resumable upload. With `copy`, no file is read in place. */
export async function startUpload(api: Api, listed: LocalFile[], query: Call['query'], copy = false): Promise<Started> {
  const files: LocalFile[] = [];
  for (const file of listed) files.push(file.size === undefined && file !== listed.at(-1) ? await spool(file) : file);
  const job = await createUpload(api, files, query);
  // If a file changes the command starts again, and a pipe could not be read twice.
  const inPlace = !copy && listed.every(({ size }) => size !== undefined);
  return { job, send: (signal) => upload(api, job.id, { files, inPlace }, signal) };
}

/** A job whose input stays open until the files end, or until Ctrl-C. */
export async function startStream(api: Api, files: LocalFile[], query: Call['query']): Promise<Started> {
  const job = await api.create<JobView>('/jobs', { query: { ...query, open: true } });
  const send = async (ended: AbortSignal): Promise<void> => {
    const finish = new AbortController();
    const finished = once(finish.signal, 'abort');
    ended.addEventListener('abort', () => finish.abort());
    finishOnSignal(() => finish.abort());
    await (await import('./batches.ts')).feed(api, job.id, files, finish.signal);
    if (files.length === 0 && runsUntilClosed(job.descriptor, job.params)) await finished;
    await api.json('POST', jobPath(job.id, '/close'), { signal: ended });
  };
  return { job, send };
}

export const runsUntilClosed = ({ steps }: Descriptor, params: ParamValues): boolean =>
  Object.keys(steps).some((name) => steps[name].source && params[name].ticks === 0);
