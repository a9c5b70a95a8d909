import type { IncomingHttpHeaders } from 'node:http';
import { CommandError } from '../errors.ts';
import { type Api, brokenOff, jobPath } from './api.ts';

/** Which rows of a job to ask for, and in which format. */
export interface RowRequest {
  result?: string;
  format: string;
  top?: number;
  /** Asks for the skipped records instead. */
  skipped?: boolean;
  /** Asks for only what has changed since this round. */
  since?: number;
}

/** Hands over each byte of a result once, even if web is lost part-way. Resolves to the answer's headers. */
export function download(
  api: Api,
  job: string,
  { result, format, top, skipped, since }: RowRequest,
  write: (bytes: Buffer) => unknown,
  signal?: AbortSignal,
): Promise<IncomingHttpHeaders> {
  let written = 0;
  let version: unknown;
  return api.persist(async () => {
    const query = skipped ? { format, top } : { result, format, top, since };
    const response = await api.send('GET', jobPath(job, skipped ? '/skipped' : '/result'), { query, signal });
    if (written > 0 && version !== response.headers['smelt-round']) {
      response.destroy();
      throw new CommandError('The download broke off, and the stream has moved on since. Ask for the result again.');
    }
    version = response.headers['smelt-round'];
    let repeated = written;
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        const fresh = chunk.subarray(repeated);
        repeated -= chunk.length - fresh.length;
        written += fresh.length;
        await write(fresh);
      }
    } catch (error) {
      brokenOff(signal)(error as Error);
    }
    return response.headers;
  }, signal);
}
