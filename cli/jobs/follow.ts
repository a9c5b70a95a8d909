import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded, type JobView } from '../../shared/jobs/view.ts';
import { hasSource } from '../../shared/model/descriptor.ts';
import { type Api, jobPath } from '../client/api.ts';
import { note, print } from '../terminal.ts';
import { ChangePrinter } from './changes.ts';
import type { Output } from './outputs.ts';
import { describeProgress, ProgressLine } from './progress.ts';
import { drawTable, saveRows } from './results.ts';
import { describePause, type Hint } from './watch.ts';

/** Input that ends sooner than this shows only its final result. */
const FIRST_SHOWN_MS = 250;
const LEAST_PAUSE_MS = 100;
const PAUSED_CHECK_MS = 500;

/** Shows a stream's results each time they move on, until the job has ended. With a `hint`, it waits out a pause while input may still come. */
export async function follow(
  api: Api,
  id: string,
  outputs: Output[],
  hint?: Hint,
  signal?: AbortSignal,
): Promise<JobView> {
  const show = display(api, id, outputs);
  const line = new ProgressLine();
  const startedAt = performance.now();
  for (let shown = '', told = '', through = 0; ; ) {
    const query = { wait: true, through: through + 1, timeout: 1 };
    const job = await api.json<JobView>('GET', jobPath(id), { query, signal });
    line.clear();
    if (hasEnded(job.state) || (job.state === 'paused' && (!hint || job.input.closed))) {
      if (Object.keys(job.results).length > 0) await show();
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
    const pause = job.failure ? describePause(job, job.failure, hint) : '';
    if (pause && pause !== told) note(pause);
    told = pause;
    if (shown === state || endsSoon) through = job.progress?.through ?? 0;
    if (job.waitingFor) line.show(describeProgress(job));
    // A large result is read less often, so that watching it never takes over the cluster.
    await sleep(Math.max(pause ? PAUSED_CHECK_MS : LEAST_PAUSE_MS, 2 * (performance.now() - lookedAt)), undefined, {
      signal,
    });
  }
}

/** Files are rewritten, tables are drawn again, and of CSV or JSON Lines the rows that changed are printed. */
function display(api: Api, id: string, outputs: Output[]): () => Promise<void> {
  let drawn = '';
  const changes = new ChangePrinter(api, id);
  return async () => {
    const tables: string[] = [];
    for (const output of outputs.filter(({ place }) => place === undefined)) {
      if (output.file !== undefined) await saveRows(api, id, output, output.file);
      else if (output.format === 'table') tables.push((await drawTable(api, id, output, outputs.length > 1)).text);
      else await changes.print(output);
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
