import { readFileSync, statfsSync } from 'node:fs';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatSize } from '../../shared/platform/units.ts';
import { aim, type Bench, type Case, type Finding, MB } from '../case.ts';
import { english, prose } from '../inputs/text.ts';
import { formatTime, median, timed } from '../measure.ts';
import { expectedWords } from '../peers/duckdb.ts';
import { assertSameRows, multiplied, readSmeltRows } from '../rows.ts';
import { runArgs, type Smelt, succeeded, WORDS } from '../smelt.ts';
import { SMALL_BYTES } from '../workloads.ts';

const PIECE_BYTES = 64 * MB;
const PROBE_PAUSE_MS = 500;

/** Pipes copies of a text into `smelt run`, so that only the store ever holds them all. */
async function countCopies(bench: Bench, smelt: Smelt, copies: number, oneLine: boolean): Promise<Finding> {
  const file = english(bench.scaled(PIECE_BYTES));
  const expected = multiplied(await expectedWords(bench, file), copies);
  const piece = oneLine ? Buffer.from(readFileSync(file, 'utf8').replaceAll('\n', ' ')) : readFileSync(file);
  const bytes = piece.length * copies;
  const work = `\`words\`, ${formatSize(bytes)}${oneLine ? ' with no newline' : ''}, piped to \`smelt run\``;
  const { bavail, bsize } = statfsSync(smelt.sandbox.data);
  if (bavail * bsize < 2 * bytes) return { work, smelt: 'the disk has too little room', outcome: 'not run' };

  const output = bench.scratch('copies.csv');
  const ms = await timed(async () => {
    const { child, ended } = smelt.sandbox.start(runArgs(WORDS, '-', output), { input: null });
    Readable.from(Array(copies).fill(piece)).pipe(child.stdin);
    succeeded(await ended);
  });
  assertSameRows({ by: `DuckDB, times ${copies},`, rows: expected }, { by: 'Smelt', rows: readSmeltRows(output) });
  return { work, smelt: formatTime(ms), ...aim('exact', true) };
}

const huge: Case = {
  name: 'huge',
  about: '5 GB counted exactly, and 10 KB jobs meanwhile',
  async *run(bench) {
    const smelt = await bench.sandbox();
    const [input, output] = [prose(SMALL_BYTES), bench.scratch('small.csv')];
    const expected = { by: 'DuckDB', rows: await expectedWords(bench, input) };
    let counting = true;
    const probe = async (): Promise<number[]> => {
      const times: number[] = [];
      for (; counting; await sleep(PROBE_PAUSE_MS)) {
        if (!(await smelt.isBusy())) continue;
        times.push(await timed(() => smelt.byHttp(WORDS).run(input, output)));
        assertSameRows(expected, { by: 'Smelt', rows: readSmeltRows(output) });
      }
      return times;
    };
    const counted = countCopies(bench, smelt, 80, false).finally(() => {
      counting = false;
    });
    const [finding, times] = await Promise.all([counted, probe()]);
    yield finding;
    const work = '10 KB jobs during it, by HTTP';
    if (times.length === 0) return yield { work, smelt: 'it ended before one could start', outcome: 'not run' };
    const worst = Math.max(...times);
    const took = `median ${formatTime(median(times))}, slowest of ${times.length} ${formatTime(worst)}`;
    yield { work, smelt: took, ...aim('each within 1 s', worst <= 1000) };
  },
};

const oneLine: Case = {
  name: 'one-line',
  about: '640 MB with no newline, counted exactly',
  async *run(bench) {
    yield await countCopies(bench, await bench.sandbox(), 10, true);
  },
};

export const sizeCases = [huge, oneLine];
