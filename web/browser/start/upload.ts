import { DetailedError, Upload } from 'tus-js-client';
import type { JobView } from '../../../shared/jobs/view.ts';
import { callApi, explainFailure } from '../shell/api.ts';
import { checkReadable, failedTemporarily, failOnStall, RETRY_DELAYS_MS } from '../shell/request.ts';
import type { Chosen } from './files.ts';
import { holdsSecrets, makeJob } from './make-job.ts';

export interface UploadListener {
  onProgress(sentBytes: number, totalBytes: number): void;
  /** The connection dropped. The upload goes on by itself once it is back. */
  onInterrupted(): void;
}

const REQUEST_BYTES = 64 << 20;
/** Asking for the offset again cures a conflict, and perhaps a failure of web's own. */
const RESUMABLE_STATUSES = [409, 500];
const UNFINISHED = 'unfinished-upload';

const requestOf = (error: DetailedError): XMLHttpRequest => error.originalRequest.getUnderlyingObject();

const canResume = (request: XMLHttpRequest): boolean =>
  failedTemporarily(request) || RESUMABLE_STATUSES.includes(request.status);

/** The job of an upload of the same files that a reload cut short, or else a new one. */
async function jobFor(files: Chosen[], query: URLSearchParams, signal: AbortSignal): Promise<string> {
  const table = files.map(({ file, name, found, input }) => ({ name, size: file.size, found, input }));
  const fingerprint = JSON.stringify([String(query), table, files.map(({ file }) => file.lastModified)]);
  const earlier = JSON.parse(localStorage.getItem(UNFINISHED) ?? '{}');
  if (earlier.fingerprint === fingerprint) {
    const job = await callApi<JobView>('GET', `/api/jobs/${earlier.id}`, { signal }).catch(() => undefined);
    if (job?.state === 'open' && !job.stopping) return job.id;
  }
  const body = new Blob([JSON.stringify({ files: table })], { type: 'application/json' });
  const { id } = await makeJob('/api/uploads', query, { body, signal });
  // The fingerprint holds the options, so it must not be stored if they may hold a secret.
  if (fingerprint.length < 1 << 20 && !signal.aborted && !holdsSecrets(query))
    localStorage.setItem(UNFINISHED, JSON.stringify({ fingerprint, id }));
  return id;
}

/** Resolves once web has all the bytes, or needs no more. The count of retries starts again whenever bytes get through. */
function sendFiles(id: string, files: Chosen[], stop: AbortController, listener: UploadListener): Promise<void> {
  return new Promise((resolve, reject) => {
    const sending = new Upload(new Blob(files.map(({ file }) => file)), {
      uploadUrl: `/api/uploads/${id}`,
      chunkSize: REQUEST_BYTES,
      retryDelays: RETRY_DELAYS_MS,
      storeFingerprintForResuming: false,
      onBeforeRequest: (request) => failOnStall(request.getUnderlyingObject()),
      onProgress: listener.onProgress,
      onSuccess: () => resolve(),
      onShouldRetry(error) {
        listener.onInterrupted();
        Promise.all(files.map(({ file, name }) => checkReadable(file, name))).catch((reason) => stop.abort(reason));
        return canResume(requestOf(error));
      },
      onError(error) {
        const request = error instanceof DetailedError ? requestOf(error) : undefined;
        if (!request || failedTemporarily(request)) {
          reject(new Error('The upload stopped. Press Start to carry on from where it was.'));
        }
        // The job failed on what it had read so far, and its own page says why.
        else if (request.status === 422) resolve();
        else reject(new Error(explainFailure(request)));
      },
    });
    stop.signal.addEventListener('abort', () => sending.abort());
    sending.start();
  });
}

/**
 * Makes a job and sends it the files, end to end. Resolves with its id. Aborting `stop` deletes the job, and rejects at
 * once with the reason. The upload itself aborts it if a file can no longer be read.
 */
export async function upload(
  files: Chosen[],
  query: URLSearchParams,
  stop: AbortController,
  listener: UploadListener,
): Promise<string> {
  const { signal } = stop;
  const job = jobFor(files, query, signal);
  const stopped = new Promise<never>((_, reject) => {
    signal.addEventListener('abort', () => {
      reject(signal.reason);
      // The next Start must not resume a job that is about to be deleted.
      localStorage.removeItem(UNFINISHED);
      // A job that cannot be deleted is swept as an abandoned upload.
      job.then((id) => callApi('DELETE', `/api/jobs/${id}`)).catch(() => {});
    });
  });
  const id = await Promise.race([job, stopped]);
  await Promise.race([sendFiles(id, files, stop, listener), stopped]);
  localStorage.removeItem(UNFINISHED);
  return id;
}
