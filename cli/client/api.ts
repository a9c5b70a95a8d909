import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ProblemDetails } from '../../shared/jobs/answers.ts';
import { certificateFault } from '../../shared/platform/certificates.ts';
import { formatDuration } from '../../shared/platform/units.ts';
import { CommandError } from '../errors.ts';
import { note } from '../terminal.ts';

/** The values of an option that may hold a secret. They travel in a header, because routers log URLs. */
export class PrivateValues {
  constructor(readonly values: readonly string[]) {}
}

export type Query = Record<string, string | number | boolean | string[] | PrivateValues | undefined>;

export interface Call {
  query?: Query;
  headers?: OutgoingHttpHeaders;
  body?: Uint8Array | string;
  signal?: AbortSignal;
}

export interface Endpoint {
  token: string;
  /** Where web answers. Each call may name another instance. */
  locate(): Promise<string>;
  /** Whether web is known to be there, so that no answer is worth waiting out. */
  known: boolean;
}

/** What has been seen of web so far, which decides how long trouble is waited out. */
interface Contact extends Pick<Endpoint, 'known'> {
  hasAnswered: boolean;
  /** Whether the user has been told of the present wait for a route. */
  toldOfWait: boolean;
}

/** Web's refusal, or with status 0, no answer at all. */
export class ApiError extends CommandError {
  override readonly exitCode: number;

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
    this.exitCode = status === 400 ? 2 : 1;
  }
}

/**
 * The router's answer while web has no running instance, and also to a mistyped address. It is a 404, but not web's,
 * so it has status 0: no caller may take it to mean that a job or an asset does not exist.
 */
class UnknownRoute extends ApiError {
  constructor(readonly origin: string) {
    super(0, `No app is running at ${origin}. Check the address, and that web is started: cf app smelt-web`);
  }
}

export const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:|\/|$)/;

/** No answer, a router with no instance, or a store that is down. */
const PASSING_TROUBLE = [0, 408, 423, 502, 503, 504];
const TOO_FAR_BEHIND = 429;
const PATIENCE_MS = 120_000;
/** For a route that has worked. A push stops web before it stages the new code, which can take minutes. */
const PUSH_PATIENCE_MS = 600_000;
const LONGEST_PAUSE_MS = 1000;
/** Longer than any wait that a call asks web for. */
const SILENCE_MS = 90_000;

/** Smelt's HTTP API. It uses node:http because `fetch` is slow to load and copies each body. */
export class Api {
  readonly #endpoint: Endpoint;
  #url?: Promise<string>;
  readonly #contact: Contact;

  constructor(endpoint: Endpoint, contact: Contact = { known: endpoint.known, hasAnswered: false, toldOfWait: false }) {
    this.#endpoint = endpoint;
    this.#contact = contact;
  }

  /** The same API, which may be served by another instance of web. */
  another(): Api {
    return new Api(this.#endpoint, this.#contact);
  }

  /** Whether web's address is on this machine, so that it may well see the same files. */
  async isLocal(): Promise<boolean> {
    this.#url ??= this.#endpoint.locate();
    return LOCAL_HOST.test(new URL(await this.#url).host);
  }

  /** One try. Rejects with `ApiError` unless the answer is a success. */
  async send(method: string, path: string, call: Call = {}): Promise<IncomingMessage> {
    const { body, signal } = call;
    this.#url ??= this.#endpoint.locate();
    const url = new URL(`${await this.#url}/api${path}`);
    const privateQuery = new URLSearchParams();
    for (const [name, value] of Object.entries(call.query ?? {})) {
      if (value instanceof PrivateValues) for (const each of value.values) privateQuery.append(name, each);
      else for (const each of [value ?? []].flat()) url.searchParams.append(name, `${each}`);
    }
    const headers = { ...call.headers, ...(privateQuery.size > 0 && { 'smelt-query': String(privateQuery) }) };
    const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
    const authorization = `Bearer ${this.#endpoint.token}`;
    const asked = request(url, { method, headers: { ...headers, authorization }, timeout: SILENCE_MS, signal });
    asked.on('timeout', () => asked.destroy(new Error('it has gone silent'))).on('error', () => {});
    const [response]: IncomingMessage[] = await once(asked.end(body), 'response').catch((error) => {
      signal?.throwIfAborted();
      throw unreachable(url, error);
    });
    // From here on the reader sets the pace, and a pager may hold it for any time.
    asked.setTimeout(0);
    // A router that reports its own trouble, or a web that reports the store's, shows that waiting may help.
    const { 'x-cf-routererror': routerError, 'content-type': type } = response.headers;
    if (routerError || type?.startsWith('application/problem+json')) this.#contact.known = true;
    if (Number(response.statusCode) >= 300) throw await refusal(url, response);
    this.#contact.known = true;
    this.#contact.hasAnswered = true;
    this.#contact.toldOfWait = false;
    return response;
  }

  /** Repeats `work` through passing trouble, so it must be safe to repeat. */
  async persist<Result>(work: (again: boolean) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    let troubleSince: number | undefined;
    for (let tries = 0; ; tries++) {
      try {
        return await work(tries > 0);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        troubleSince = error.status === TOO_FAR_BEHIND ? undefined : (troubleSince ?? performance.now());
        const patienceMs = this.#patienceFor(error);
        if (troubleSince !== undefined && performance.now() - troubleSince >= patienceMs) throw error;
        if (error instanceof UnknownRoute && !this.#contact.toldOfWait) {
          this.#contact.toldOfWait = true;
          note(
            `No app is running at ${error.origin}. Waiting up to ${formatDuration(patienceMs)}, in case web is restarting.`,
          );
        }
      }
      await sleep(Math.min(LONGEST_PAUSE_MS, 20 * 2 ** tries), undefined, { signal });
      this.#url = undefined;
    }
  }

  /** How long to go on trying after `error`. */
  #patienceFor(error: ApiError): number {
    if (!this.#contact.known || !isPassingTrouble(error)) return 0;
    // Once the route is back, the first instance may still refuse a call or two. That belongs to the same wait.
    const pushing = error instanceof UnknownRoute || this.#contact.toldOfWait;
    return pushing && this.#contact.hasAnswered ? PUSH_PATIENCE_MS : PATIENCE_MS;
  }

  /** A whole call that is safe to repeat. An empty answer gives `undefined`. */
  json<Answer>(method: string, path: string, call: Call = {}): Promise<Answer> {
    return this.persist(async () => {
      const answer = await text(await this.send(method, path, call)).catch(brokenOff(call.signal));
      try {
        return answer ? JSON.parse(answer) : undefined;
      } catch {
        throw new CommandError("The answer is not Smelt's. Check that the target is the route of the web app.");
      }
    }, call.signal);
  }

  /** A POST that makes a job or a batch. It counts once, however often it has to be tried. */
  create<Answer>(path: string, call: Call): Promise<Answer> {
    return this.json('POST', path, { ...call, headers: { ...call.headers, 'idempotency-key': randomUUID() } });
  }
}

/** Whether `error` says only that web or its store could not be reached. */
export const isPassingTrouble = (error: unknown): boolean =>
  error instanceof ApiError && PASSING_TROUBLE.includes(error.status);

/** Turns the failure to read an answer into passing trouble. */
export const brokenOff =
  (signal?: AbortSignal) =>
  (error: NodeJS.ErrnoException): never => {
    signal?.throwIfAborted();
    throw error.code === 'ECONNRESET' ? new ApiError(0, 'The answer broke off. Run the command again.') : error;
  };

export const jsonBody = (value: unknown): Call => ({
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(value),
});

export const jobPath = (id: string, rest = ''): string => `/jobs/${encodeURIComponent(id)}${rest}`;

export const blueprintPath = (name: string): string => `/blueprints/${encodeURIComponent(name)}`;

/** A refused certificate is no `ApiError`, since trying again cannot help. */
function unreachable({ origin }: URL, error: NodeJS.ErrnoException): CommandError {
  const cause = error.code ?? error.message;
  switch (certificateFault(error)) {
    case 'untrusted':
      return new CommandError(
        `The certificate of ${origin} is not trusted (${cause}). If a private authority signed it, set ` +
          "NODE_EXTRA_CA_CERTS to a PEM file that holds the authority's certificate.",
      );
    case 'invalid':
      return new CommandError(
        `The certificate of ${origin} is not valid (${cause}). Check the address, or have the certificate renewed.`,
      );
    default:
      return new ApiError(0, `No answer from ${origin} (${cause}). Check the address, and that web is running.`);
  }
}

async function refusal(url: URL, response: IncomingMessage): Promise<ApiError> {
  const { statusCode: status = 0, statusMessage, headers } = response;
  const problem: ProblemDetails | undefined = await text(response)
    .then(JSON.parse)
    .catch(() => undefined);
  if (headers['x-cf-routererror'] === 'unknown_route') return new UnknownRoute(url.origin);
  if (status === 401) return new ApiError(status, `${url.origin} refused the token. Set SMELT_TOKEN to web's token.`);
  const moved = headers.location ? ` It points to ${headers.location}.` : '';
  const unexplained = `${url.origin} answered ${status} ${statusMessage}.${moved} Check that it is web's route.`;
  // A bare 400 is what a server says to a request that was cut on its way.
  return problem?.detail
    ? new ApiError(status, problem.detail)
    : new ApiError(status === 400 ? 0 : status, unexplained);
}
