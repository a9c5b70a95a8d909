import { DetailedError, Upload } from 'tus-js-client';
import type { JobView } from '../../../shared/jobs/view.ts';
import { callApi, detailOf } from '../shell/api.ts';
import type { Chosen } from './files.ts';

export interface UploadListener {
  onProgress(sentBytes: number, totalBytes: number): void;
  /** The connection dropped. The upload goes on by itself once it is back. */
  onInterrupted(): void;
}

const REQUEST_BYTES = 64 << 20;
/** About ten minutes in all. The count starts again whenever bytes get through. */
const RETRY_DELAYS_MS = [0, 500, 1000, ...Array<number>(300).fill(2000)];
/** No answer at all, an offset that has moved, or a server that is busy or restarting. */
const PASSING_TROUBLE = [0, 408, 409, 423, 429, 500, 502, 503, 504];
const UNFINISHED = 'unfinished-upload';

const statusOf = (error: DetailedError): number => error.originalResponse?.getStatus() ?? 0;

/** A browser will not read a file that has changed since it was chosen, and reports that as a network error. */
async function checkReadable(files: Chosen[]): Promise<void> {
  for (const { file, name } of files) {
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${name} has changed or gone since you chose it. Remove it, then choose it or a copy again.`);
      });
  }
}

/** The job of an upload of the same files that a reload cut short, or else a new one. */
async function jobFor(files: Chosen[], query: URLSearchParams): Promise<string> {
  const table = files.map(({ file, name, found, input }) => ({ name, size: file.size, found, input }));
  const fingerprint = JSON.stringify([String(query), table, files.map(({ file }) => file.lastModified)]);
  const earlier = JSON.parse(localStorage.getItem(UNFINISHED) ?? '{}');
  if (earlier.fingerprint === fingerprint) {
    const job = await callApi<JobView>('GET', `/api/jobs/${earlier.id}`).catch(() => undefined);
    if (job?.state === 'open' && !job.stopping) return job.id;
  }
  const body = new Blob([JSON.stringify({ files: table })], { type: 'application/json' });
  const { id } = await callApi<JobView>('POST', `/api/uploads?${query}`, body);
  if (fingerprint.length < 1 << 20) localStorage.setItem(UNFINISHED, JSON.stringify({ fingerprint, id }));
  return id;
}

/** Makes a job and sends it the files, end to end. Resolves with its id. An abort deletes the job. */
export async function upload(
  files: Chosen[],
  query: URLSearchParams,
  signal: AbortSignal,
  listener: UploadListener,
): Promise<string> {
  const id = await jobFor(files, query);
  await new Promise<void>((resolve, reject) => {
    const sending = new Upload(new Blob(files.map(({ file }) => file)), {
      uploadUrl: `/api/uploads/${id}`,
      chunkSize: REQUEST_BYTES,
      retryDelays: RETRY_DELAYS_MS,
      storeFingerprintForResuming: false,
      onProgress: listener.onProgress,
      onSuccess: () => resolve(),
      onShouldRetry(error) {
        listener.onInterrupted();
        checkReadable(files).catch(abandon);
        return PASSING_TROUBLE.includes(statusOf(error));
      },
      onError(error) {
        const response = error instanceof DetailedError ? error.originalResponse : null;
        if (!response) reject(new Error('The upload stopped. Press Start to carry on from where it was.'));
        // The job failed on what it had read so far, and its own page says why.
        else if (response.getStatus() === 422) resolve();
        else reject(new Error(detailOf(response.getStatus(), response.getBody())));
      },
    });
    const abandon = (reason: Error): void => {
      reject(reason);
      // A job that cannot be deleted now is swept as an abandoned upload.
      Promise.allSettled([sending.abort(), callApi('DELETE', `/api/jobs/${id}`)]);
    };
    const cancel = (): void => abandon(new Error('The upload was cancelled.'));
    signal.addEventListener('abort', cancel);
    if (signal.aborted) cancel();
    else sending.start();
  });
  localStorage.removeItem(UNFINISHED);
  return id;
}
