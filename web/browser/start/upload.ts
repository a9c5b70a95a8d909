import { DetailedError, Upload } from 'tus-js-client';
import { callApi, explainFailure } from '../shell/api.ts';
import { checkReadable, failedTemporarily, failOnStall, RETRY_DELAYS_MS } from '../shell/request.ts';
import type { Chosen } from './files.ts';
import { makeJob } from './make-job.ts';
import { describeUpload, forget, markSending, remember, rememberedUploads, waitingJob } from './unfinished.ts';

export interface UploadListener {
  onProgress(sentBytes: number, totalBytes: number): void;
  /** The connection dropped. The upload goes on by itself once it is back. */
  onInterrupted(): void;
}

const REQUEST_BYTES = 64 << 20;
/** Asking for the offset again cures a conflict, and perhaps a failure of web's own. */
const RESUMABLE_STATUSES = [409, 500];

const requestOf = (error: DetailedError): XMLHttpRequest => error.originalRequest.getUnderlyingObject();

const canResume = (request: XMLHttpRequest): boolean =>
  failedTemporarily(request) || RESUMABLE_STATUSES.includes(request.status);

/** The job of an unfinished upload of the same files with the same settings, or else a new one. */
export async function jobFor(files: Chosen[], query: URLSearchParams, signal: AbortSignal): Promise<string> {
  const described = describeUpload(files, query);
  const earlier = rememberedUploads().find(({ id: _, ...each }) => JSON.stringify(each) === JSON.stringify(described));
  if (earlier && !earlier.hasSecrets && (await waitingJob(earlier))) return earlier.id;
  const table = described.files.map(({ stamp: _, ...file }) => file);
  const body = new Blob([JSON.stringify({ files: table })], { type: 'application/json' });
  const { id } = await makeJob('/api/uploads', query, { body, signal });
  remember({ id, ...described });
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
      onProgress(sentBytes, totalBytes) {
        markSending(id, true);
        listener.onProgress(sentBytes, totalBytes);
      },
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
 * Sends a job its files, end to end, and resolves with its id. Aborting `stop` deletes the job, and rejects at once with
 * the reason. The upload itself aborts it if a file can no longer be read.
 */
export async function upload(
  job: Promise<string>,
  files: Chosen[],
  stop: AbortController,
  listener: UploadListener,
): Promise<string> {
  const { signal } = stop;
  const stopped = new Promise<never>((_, reject) => {
    signal.addEventListener('abort', () => {
      reject(signal.reason);
      // A job that cannot be deleted is swept as an abandoned upload.
      job.then(discard).catch(() => {});
    });
  });
  const id = await Promise.race([job, stopped]);
  const leave = (): void => markSending(id, false);
  addEventListener('pagehide', leave);
  await Promise.race([sendFiles(id, files, stop, listener), stopped]).finally(leave);
  forget(id);
  return id;
}

/** The upload is forgotten first, so that the next Start does not resume a job that is about to be deleted. */
export async function discard(id: string): Promise<void> {
  forget(id);
  await callApi('DELETE', `/api/jobs/${id}`);
}
