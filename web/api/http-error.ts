import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { ProblemDetails } from '../../shared/jobs/answers.ts';
import { LINGER_MS } from '../../shared/platform/listen.ts';
import type { Logger } from '../../shared/platform/log.ts';
import { BlueprintError, ParamError } from '../../shared/platform/validation/problems.ts';
import { StoreError } from '../../shared/store/store.ts';

/** A refusal. The message gives the cause, then the remedy. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly about: Pick<ProblemDetails, 'job' | 'failure'> = {},
  ) {
    super(message);
  }
}

const STORE_STATUS = { unavailable: 503, unsuitable: 503, full: 507, missing: 500, damaged: 500, changed: 409 };

export function problemOf(error: unknown): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof BlueprintError) {
    return new HttpError(400, error instanceof ParamError ? 'bad-parameter' : 'bad-blueprint', error.message);
  }
  if (error instanceof StoreError)
    return new HttpError(STORE_STATUS[error.reason], `store-${error.reason}`, error.message);
  // Express marks what it cannot decode, such as a path with a stray percent sign, with a status.
  const { status = 500 } = Object(error) as { status?: number };
  return status < 500
    ? new HttpError(status, 'bad-request', 'The request cannot be read. Check its encoding.')
    : undefined;
}

export function answerProblems(log: Logger): ErrorRequestHandler {
  return (error, request, response, _next): void => {
    const known = problemOf(error);
    const { status, code, message, about } =
      known ?? new HttpError(500, 'internal', "Smelt failed in a way that it should not. Web's log has the cause.");
    const where = { method: request.method, path: request.originalUrl.split('?')[0], job: about.job };
    if (!known) log.error({ ...where, err: error }, 'A request failed');
    else log[status < 500 ? 'debug' : 'warn']({ ...where, status }, message);

    // What was sent so far must not pass for the whole answer.
    if (response.headersSent) return void response.destroy();
    if (status === 429 || status === 503) response.set('Retry-After', '1');
    const details: ProblemDetails = { title: STATUS_CODES[status] ?? 'Error', status, code, detail: message, ...about };
    response.removeHeader('Content-Disposition');
    response.status(status).type('application/problem+json').json(details);
    if (request.complete) return;
    // Closing at once could reset the connection before the client reads why it was refused.
    request.unpipe().resume();
    setTimeout(() => request.complete || request.destroy(), LINGER_MS).unref();
  };
}
