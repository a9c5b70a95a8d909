import { PassThrough, type Readable } from 'node:stream';
import { unreadable } from '../errors.ts';
import { type Api, jobPath } from './api.ts';
import { type LocalFile, readAsStream } from './inputs.ts';

/** What gathers while one batch is on its way becomes the next, so a slow source is prompt and a quick one is cheap. */
const GATHERED_BYTES = 4 << 20;

/**
 * Appends the files to a stream. Pipes are read side by side, until they end or `finish` aborts. Bytes are sent as they
 * come, since only the job knows where its records end.
 */
export async function feed(api: Api, job: string, files: LocalFile[], finish: AbortSignal): Promise<void> {
  const send = async (file: LocalFile): Promise<void> => {
    const { name, input, found } = file;
    const append = (body: Buffer, continues: boolean, more: boolean): Promise<unknown> =>
      api.create(jobPath(job, '/input'), { body, query: { name, input, found, continues, more } });
    let continues = false;
    for await (const piece of gather(readAsStream(file), name, finish)) {
      await append(piece, continues, true);
      continues = true;
    }
    // An interrupted file is not ended, which tells the job that its last line may be only partly written.
    if (!finish.aborted) await append(Buffer.alloc(0), continues, false);
  };
  for (const file of files) if (file.size !== undefined && !finish.aborted) await send(file);
  await Promise.all(files.filter(({ size }) => size === undefined && !finish.aborted).map(send));
}

/** Each piece holds all that the source has given since the one before. */
async function* gather(source: Readable, name: string, finish: AbortSignal): AsyncGenerator<Buffer> {
  const gathered = new PassThrough({ highWaterMark: GATHERED_BYTES });
  source.on('error', (error) => gathered.destroy(unreadable(name, error))).pipe(gathered);
  const stop = (): void => {
    source.unpipe(gathered).destroy();
    gathered.end();
  };
  finish.addEventListener('abort', stop);
  try {
    yield* gathered;
  } finally {
    finish.removeEventListener('abort', stop);
    source.destroy();
  }
}
