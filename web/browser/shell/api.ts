import { clearToast, toast } from './dom.ts';
import {
  checkReadable,
  failedTemporarily,
  isRouterError,
  RETRY_DELAYS_MS,
  type RequestOptions,
  send,
  sleep,
} from './request.ts';

export interface CallOptions extends Pick<RequestOptions, 'body' | 'headers'> {
  /** Give the key of an earlier call to repeat that call. By default each call has a new one. */
  idempotencyKey?: string;
  /** Stops further tries. One that is under way still ends, so that the caller learns what it made. */
  signal?: AbortSignal;
}

/** `crypto.randomUUID` would be missing on a page that is served over plain HTTP. */
export const newIdempotencyKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** Says why a request failed. A router or a proxy may answer in place of the API, and not with JSON. */
export function explainFailure(request: XMLHttpRequest): string {
  const { status, responseText } = request;
  if (status === 0 || isRouterError(request)) return 'Smelt cannot be reached.';
  if (status === 401) return 'You are signed out. Reload the page to sign in again. What you typed is kept.';
  try {
    const { detail } = JSON.parse(responseText);
    if (typeof detail === 'string') return detail;
  } catch {}
  if (status === 413) return 'A proxy in front of Smelt refuses a request this large. Send less at a time.';
  if (status >= 500) return 'Smelt does not answer.';
  return 'A proxy in front of Smelt refused the request. Reload the page, and try again.';
}

/**
 * Gives the text of the answer to a request, or rejects with a message that people can read. It waits out a restart or
 * a lost connection by sending the request again, with an idempotency key so that it takes effect once.
 */
export async function requestText(method: string, url: string, options: CallOptions = {}): Promise<string> {
  const { body, headers, idempotencyKey = newIdempotencyKey(), signal } = options;
  const files = body instanceof FormData ? [...body.values()].filter((value) => value instanceof File) : [];
  let notice: string | undefined;
  try {
    for (let retries = 0; ; retries++) {
      signal?.throwIfAborted();
      const answer = await send(method, url, { body, headers: { ...headers, 'Idempotency-Key': idempotencyKey } });
      if (answer.status >= 200 && answer.status < 300) return answer.responseText;
      if (!failedTemporarily(answer) || retries === RETRY_DELAYS_MS.length) {
        // An earlier try, whose answer was lost, has deleted it.
        if (method === 'DELETE' && retries > 0 && answer.status === 404 && !failedTemporarily(answer)) return '';
        throw new Error(explainFailure(answer));
      }
      for (const file of files) await checkReadable(file);
      notice = `${explainFailure(answer)} This page keeps trying.`;
      toast(notice);
      await sleep(RETRY_DELAYS_MS[retries]);
    }
  } finally {
    if (notice) clearToast(notice);
  }
}

/** As `requestText`, for an answer that is JSON or empty. */
export async function callApi<Answer>(method: string, url: string, options?: CallOptions): Promise<Answer> {
  const text = await requestText(method, url, options);
  return text ? JSON.parse(text) : (undefined as Answer);
}
