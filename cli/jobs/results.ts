import { once } from 'node:events';
import { appendFileSync, lstatSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import { createGzip } from 'node:zlib';
import type { RowPage } from '../../shared/jobs/answers.ts';
import { type Api, jobPath } from '../client/api.ts';
import { download } from '../client/download.ts';
import { columns } from '../columns.ts';
import { CommandError } from '../errors.ts';
import { unlessInterrupted } from '../interrupt.ts';
import { counted, grouped, note, print, safeText } from '../terminal.ts';
import type { Output } from './outputs.ts';

const TABLE_ROWS = 20;
const PAGE_ROWS = 1000;
const LONGEST_CELL = 200;

export async function writeResults(api: Api, job: string, outputs: Output[]): Promise<void> {
  for (const output of outputs) {
    if (output.place !== undefined) note(`Wrote ${output.place}.`);
    else if (output.file !== undefined) {
      await saveRows(api, job, output, output.file);
      note(`Wrote ${output.file}.`);
    } else if (output.format === 'table') {
      const { text, shown, rowCount } = await drawTable(api, job, output, outputs.length > 1);
      print(text);
      if (shown < rowCount && output.top === undefined) {
        note(`The first ${shown} of ${grouped(rowCount)} rows. For more, add --top N, or --format csv for all.`);
      }
    } else {
      const decoder = new StringDecoder();
      await download(api, job, output, async (bytes) => {
        const safe = process.stdout.isTTY ? safeText(decoder.write(bytes)) : bytes;
        if (!process.stdout.write(safe)) await once(process.stdout, 'drain');
      });
    }
  }
}

/** A file is replaced only by a whole result. A device, pipe or link is written in place. */
export async function saveRows(api: Api, job: string, output: Output, file: string): Promise<void> {
  const existing = lstatSync(file, { throwIfNoEntry: false });
  const draft = existing && !existing.isFile() ? file : `${file}.${process.pid}.part`;
  const discard = async (): Promise<unknown> => draft !== file && rm(draft, { force: true });
  try {
    await unlessInterrupted(discard, async () => {
      const handle = await open(draft, 'w', existing?.mode);
      await writeRows(api, job, output, handle).finally(() => handle.close());
      if (draft !== file) await rename(draft, file);
    });
  } catch (error) {
    await discard();
    if (error instanceof CommandError) throw error;
    throw new CommandError(`Cannot write ${file}: ${(error as Error).message}. Make room, or name another file.`);
  }
}

/** Downloads a result into an open file, through gzip if the output asks for that. */
async function writeRows(api: Api, job: string, output: Output, file: FileHandle): Promise<unknown> {
  // The thread pool would cost more than the writes do, but a pipe may block for long.
  const mayBlock = !(await file.stat()).isFile();
  const append = (bytes: Buffer): unknown => (mayBlock ? file.appendFile(bytes) : appendFileSync(file.fd, bytes));
  if (!output.gzip) return download(api, job, output, append);
  const gzip = createGzip();
  const written = pipeline(gzip, async (pieces: AsyncIterable<Buffer>) => {
    for await (const piece of pieces) await append(piece);
  });
  const downloaded = download(api, job, output, (bytes) => new Promise((taken) => gzip.write(bytes, taken)));
  await Promise.all([written, downloaded.finally(() => gzip.end())]);
}

export interface DrawnTable {
  text: string;
  shown: number;
  rowCount: number;
}

export async function drawTable(api: Api, job: string, output: Output, titled: boolean): Promise<DrawnTable> {
  const { result, top = TABLE_ROWS } = output;
  const rows: string[][] = [];
  let page: RowPage | undefined;
  do {
    const query: Record<string, string | number | undefined> = { result, from: page?.next };
    query.limit = Math.max(1, Math.min(PAGE_ROWS, top - rows.length));
    page = await api.json<RowPage>('GET', jobPath(job, '/rows'), { query });
    rows.push(...page.rows.slice(0, top - rows.length).map(({ cells }) => cells.map(shortened)));
  } while (page.next !== undefined && rows.length < top);
  const table = page.rowCount > 0 ? columns([page.columns, ...rows]) : 'No rows.';
  const text = titled ? `${result}: ${counted(page.rowCount, 'row')}\n${table}\n` : table;
  return { text, shown: rows.length, rowCount: page.rowCount };
}

const shortened = (cell: string): string => (cell.length > LONGEST_CELL ? `${cell.slice(0, LONGEST_CELL)}…` : cell);
