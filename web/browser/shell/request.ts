// How a page talks to web. It uses XMLHttpRequest because `fetch` does not report the progress of an upload, without
// which a slow request cannot be told from one that has stalled.

/** Longer than the 30 s for which web may hold back the answer to a stream's batch. */
const STALL_MS = 45_000;
/** About ten minutes in all. */
export const RETRY_DELAYS_MS = [0, 500, 1000, ...Array<number>(300).fill(2000)];
/** No answer at all, or one from a server that is busy or restarting. */
const TEMPORARY_STATUSES = [0, 408, 423, 429, 502, 503, 504];

export interface RequestOptions {
  body?: XMLHttpRequestBodyInit;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Ends a request with a network error once no byte has moved in either direction for a while. Call it before `send`. */
export function failOnStall(request: XMLHttpRequest): void {
  let timer: number | undefined;
  const restartTimer = (): void => {
    clearTimeout(timer);
    timer = window.setTimeout(() => {
      request.abort();
      request.dispatchEvent(new ProgressEvent('error'));
    }, STALL_MS);
  };
  request.addEventListener('loadstart', restartTimer);
  request.addEventListener('progress', restartTimer);
  request.upload.addEventListener('progress', restartTimer);
  request.addEventListener('loadend', () => clearTimeout(timer));
}

/** Sends a request once, and resolves when it has ended. If it failed, stalled or was aborted, its status is 0. */
export function send(method: string, url: string, options: RequestOptions = {}): Promise<XMLHttpRequest> {
  const { body, headers = {}, signal } = options;
  const request = new XMLHttpRequest();
  request.open(method, url);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  failOnStall(request);
  const abort = (): void => request.abort();
  signal?.addEventListener('abort', abort);
  return new Promise((resolve) => {
    request.addEventListener('loadend', () => {
      signal?.removeEventListener('abort', abort);
      resolve(request);
    });
    request.send(body);
  });
}

/** While web restarts, Cloud Foundry's router answers 404 in its place. Only this header tells that from web's own 404. */
export const isRouterError = (request: XMLHttpRequest): boolean =>
  request.getResponseHeader('X-Cf-Routererror') !== null;

/** Whether a request failed in a way that waiting may cure. */
export const failedTemporarily = (request: XMLHttpRequest): boolean =>
  TEMPORARY_STATUSES.includes(request.status) || isRouterError(request);

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** A browser will not read a file that has changed since it was chosen, and reports that as a network error. */
export async function checkReadable(file: File, name = file.name): Promise<void> {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${name} has changed or gone since you chose it. Remove it, then choose it or a copy again.`);
  }
}
