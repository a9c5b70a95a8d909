import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { hasSource } from '../../shared/model/descriptor.ts';
import { type Api, jobPath } from '../client/api.ts';
import { download } from '../client/download.ts';
import { print, safeText } from '../terminal.ts';
import type { Output } from './outputs.ts';
import { describeProgress, ProgressLine } from './progress.ts';
import { drawTable, saveRows } from './results.ts';

/** Input that ends sooner than this shows only its final result. */
const FIRST_SHOWN_MS = 250;
const LEAST_PAUSE_MS = 100;

/** Shows a stream's results each time they move on, until the job has ended. */
export async function follow(api: Api, id: string, outputs: Output[], signal?: AbortSignal): Promise<JobView> {
  const show = display(api, id, outputs);
  const line = new ProgressLine();
  const startedAt = performance.now();
  for (let shown = '', through = 0; ; ) {
    const query = { wait: true, through: through + 1, timeout: 1 };
    const job = await api.json<JobView>('GET', jobPath(id), { query, signal });
    line.clear();
    if (hasEnded(job.state)) {
      if (job.state !== 'failed' && Object.keys(job.results).length > 0) await show();
      return job;
    }
    // A source step moves the results on without any batch.
    const state = JSON.stringify([job.progress?.through, job.results]);
    const lookedAt = performance.now();
    const endsSoon = job.input.closed && !hasSource(job.descriptor);
    if (state !== shown && Object.keys(job.results).length > 0 && !endsSoon && lookedAt - startedAt > FIRST_SHOWN_MS) {
      await show();
      shown = state;
    }
    if (shown === state || endsSoon) through = job.progress?.through ?? 0;
    if (job.waitingFor) line.show(describeProgress(job));
    // A large result is read less often, so that watching it never takes over the cluster.
    await sleep(Math.max(LEAST_PAUSE_MS, 2 * (performance.now() - lookedAt)), undefined, { signal });
  }
}

/** Files are rewritten, tables are drawn again, and of CSV or JSON Lines the rows that changed are printed. */
function display(api: Api, id: string, outputs: Output[]): () => Promise<void> {
  let drawn = '';
  let rows = new Map<string, number>();
  return async () => {
    const tables: string[] = [];
    for (const output of outputs) {
      if (output.file !== undefined) await saveRows(api, id, output, output.file);
      else if (output.format === 'table') tables.push((await drawTable(api, id, output, outputs.length > 1)).text);
      else rows = await printChanges(api, id, output, rows);
    }
    const text = tables.join('\n');
    if (text === drawn) return;
    if (drawn) process.stdout.write(process.stdout.isTTY ? erase(drawn) : '\n');
    print(text);
    drawn = text;
  };
}

function erase(text: string): string {
  const width = process.stdout.columns || 80;
  const height = text.split('\n').reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / width)), 0);
  return `\x1b[${height}F\x1b[J`;
}

const CSV_ROW = /[^"\n]*(?:"[^"]*"[^"\n]*)*\n/g;
const JSON_ROW = /[^\n]*\n/g;

/** `earlier` and the answer count each row's text, since a result may hold equal rows. */
async function printChanges(
  api: Api,
  id: string,
  output: Output,
  earlier: Map<string, number>,
): Promise<Map<string, number>> {
  const chunks: Buffer[] = [];
  await download(api, id, output, (bytes) => chunks.push(bytes));
  const rows = new Map<string, number>();
  let changed = '';
  for (const [row] of Buffer.concat(chunks)
    .toString()
    .matchAll(output.format === 'csv' ? CSV_ROW : JSON_ROW)) {
    const count = (rows.get(row) ?? 0) + 1;
    rows.set(row, count);
    if (count > (earlier.get(row) ?? 0)) changed += row;
  }
  process.stdout.write(process.stdout.isTTY ? safeText(changed) : changed);
  return rows;
}
