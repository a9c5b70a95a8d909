import type { IncomingHttpHeaders } from 'node:http';
import { PassThrough } from 'node:stream';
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
  /** Fetches nothing ahead of what is written. */
  isPaced?: boolean;
}

type Write = (bytes: Buffer) => unknown;

/** How many sections are fetched while an earlier one is being written, and how many pieces of up to 64 KB may wait for each. */
const AHEAD = { sections: 3, pieces: 256 };

/**
 * Hands over each byte of a result once and in order, even if web is lost part-way. Resolves to the answer's headers.
 * A large result comes in sections, since one request keeps only one core of one instance busy.
 */
export async function download(
  api: Api,
  job: string,
  request: RowRequest,
  write: Write,
  signal?: AbortSignal,
): Promise<IncomingHttpHeaders> {
  const over = new AbortController();
  const unwanted = signal ? AbortSignal.any([signal, over.signal]) : over.signal;
  const apis = [api, ...Array.from({ length: AHEAD.sections }, () => api.another())];
  const ahead: PassThrough[] = [];
  let next = 1;
  let sections: number | undefined;
  // An older instance of web answers with the whole file, which must not be taken for a section.
  const onHeaders = (headers: IncomingHttpHeaders): void => {
    const count = Number(headers['smelt-sections'] ?? 1);
    sections ??= count;
    if (count !== sections)
      throw new CommandError('Web changed its version during the download. Ask for the result again.');
    if (next === 1) fetchAhead();
  };
  const fetchAhead = (): void => {
    for (; next < (sections ?? 1) && ahead.length < AHEAD.sections; next++) {
      // Its error is thrown once its turn has come.
      const held = new PassThrough({ objectMode: true, readableHighWaterMark: AHEAD.pieces }).on('error', () => {});
      const hold: Write = (bytes) => new Promise((taken) => held.write(bytes, taken));
      downloadSection(apis[next % apis.length], job, request, {
        section: next,
        write: hold,
        signal: unwanted,
        onHeaders,
      }).then(
        () => held.end(),
        (error) => held.destroy(error),
      );
      ahead.push(held);
    }
  };
  try {
    const headers = await downloadSection(api, job, request, { section: 0, write, signal, onHeaders });
    for (let held = ahead.shift(); held; held = ahead.shift()) {
      fetchAhead();
      for await (const bytes of held) await write(bytes);
    }
    return headers;
  } finally {
    if (next > 1) over.abort();
  }
}

interface SectionDownload {
  section: number;
  write: Write;
  signal?: AbortSignal;
  /** Sees each answer before its body, and may refuse it by throwing. */
  onHeaders(headers: IncomingHttpHeaders): void;
}

function downloadSection(
  api: Api,
  job: string,
  { result, format, top, skipped, since, isPaced }: RowRequest,
  { section, write, signal, onHeaders }: SectionDownload,
): Promise<IncomingHttpHeaders> {
  let written = 0;
  let version: unknown;
  const headers = isPaced ? {} : { 'smelt-section': section };
  return api.persist(async () => {
    const query = skipped ? { format, top } : { result, format, top, since };
    const response = await api.send('GET', jobPath(job, skipped ? '/skipped' : '/result'), { query, headers, signal });
    if (written > 0 && version !== response.headers['smelt-round']) {
      response.destroy();
      throw new CommandError('The download broke off, and the stream has moved on since. Ask for the result again.');
    }
    version = response.headers['smelt-round'];
    let repeated = written;
    try {
      onHeaders(response.headers);
      for await (const chunk of response as AsyncIterable<Buffer>) {
        const fresh = chunk.subarray(repeated);
        repeated -= chunk.length - fresh.length;
        written += fresh.length;
        await write(fresh);
      }
    } catch (error) {
      response.destroy();
      brokenOff(signal)(error as Error);
    }
    return response.headers;
  }, signal);
}
