import { PassThrough, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Api, jobPath } from '../client/api.ts';
import { CommandError, unreadable } from '../errors.ts';
import { type LocalFile, readAsStream } from './inputs.ts';

/** What gathers while one batch is on its way becomes the next, so a slow source is prompt and a quick one is cheap. */
const GATHERED_BYTES = 4 << 20;
const LONGEST_LINE_BYTES = 64 << 20;
/** How long a line with an open quote is held, in case it is a CSV row that goes on. */
const OPEN_QUOTE_MS = 100;
const [LF, QUOTE] = Buffer.from('\n"');

/** Appends the files to a stream. Pipes are read side by side, until they end or `finish` aborts. */
export async function feed(api: Api, job: string, files: LocalFile[], finish: AbortSignal): Promise<void> {
  const send = async (file: LocalFile): Promise<void> => {
    let continues = false;
    for await (const body of wholeLines(readAsStream(file), file.name, finish)) {
      await api.create(jobPath(job, '/input'), { body, query: { name: file.name, input: file.input, continues } });
      continues = true;
    }
  };
  for (const file of files) if (file.size !== undefined && !finish.aborted) await send(file);
  await Promise.all(files.filter(({ size }) => size === undefined && !finish.aborted).map(send));
}

/** The source in batches that end at line ends. If `finish` cuts it short, an unfinished line is left out. */
export async function* wholeLines(source: Readable, name: string, finish: AbortSignal): AsyncGenerator<Buffer> {
  const gathered = new PassThrough({ highWaterMark: GATHERED_BYTES });
  source.on('error', (error) => gathered.destroy(unreadable(name, error))).pipe(gathered);
  const stop = (): void => {
    source.unpipe(gathered).destroy();
    gathered.end();
  };
  finish.addEventListener('abort', stop);
  const chunks: AsyncIterator<Buffer> = gathered[Symbol.asyncIterator]();
  let held = Buffer.alloc(0);
  let heldSince = 0;
  try {
    for (let next = chunks.next(); ; ) {
      const patienceMs = held.includes(LF) ? heldSince + OPEN_QUOTE_MS - performance.now() : undefined;
      const arrived = await (patienceMs === undefined ? next : Promise.race([next, sleep(Math.max(0, patienceMs))]));
      if (arrived?.done) break;
      if (arrived) {
        held = Buffer.concat([held, arrived.value]);
        next = chunks.next();
        // Its failure is thrown where it is awaited, above.
        next.catch(() => {});
      }
      const overdue = !arrived || (patienceMs ?? 1) <= 0 || held.length > GATHERED_BYTES;
      const end = lastEndOutsideQuotes(held) || (overdue ? held.lastIndexOf(LF) + 1 : 0);
      if (end > 0) yield held.subarray(0, end);
      if (end > 0 || patienceMs === undefined) heldSince = performance.now();
      held = held.subarray(end);
      if (held.length > LONGEST_LINE_BYTES) {
        throw new CommandError(`${name} has a line of over 64 MB, and a stream goes by lines. Leave out --follow.`);
      }
    }
    const rest = finish.aborted ? held.subarray(0, held.lastIndexOf(LF) + 1) : held;
    if (rest.length > 0) yield rest;
  } finally {
    finish.removeEventListener('abort', stop);
    source.destroy();
  }
}

function lastEndOutsideQuotes(bytes: Buffer): number {
  let end = 0;
  let quoted = false;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === QUOTE) quoted = !quoted;
    else if (bytes[at] === LF && !quoted) end = at + 1;
  }
  return end;
}
