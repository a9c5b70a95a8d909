import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { BatchReceipt } from '../../shared/jobs/answers.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { aim, type Case, type Finding } from '../case.ts';
import { prose } from '../inputs/text.ts';
import { formatCount, formatRatio, formatTime, median, memoryBytes, repeat, sum, timed, until } from '../measure.ts';
import { expectedWords } from '../peers/duckdb.ts';
import { assertSameRows, multiplied, readSmeltRows } from '../rows.ts';

const BATCH_BYTES = 4096;
const LEGS = 10;
const WATCHED_A_LEG = 15;
/** What still counts as flat, since heaps and timings wander. */
const MOST_GROWTH = 1.25;
/** Room for a batch's entry in the log, but not for its bytes. */
const MOST_STORED_BYTES_A_BATCH = 1024;

/** The sandbox's logs are not the store's. A file may be swept while it is being counted. */
function storedBytes(data: string): number {
  const folder = join(data, 'store');
  const list = (path: string): number => {
    try {
      const stat = statSync(path);
      return stat.isFile() ? stat.size : sum(readdirSync(path).map((name) => list(join(path, name))));
    } catch (error) {
      if (path !== folder && (error as NodeJS.ErrnoException).code === 'ENOENT') return 0;
      throw error;
    }
  };
  return list(folder);
}

export const stream: Case = {
  name: 'stream',
  about: "A stream's latency, and its time, memory and stored bytes over 10,000 batches",
  async *run(bench) {
    const smelt = await bench.sandbox();
    const [input, output] = [prose(BATCH_BYTES), bench.scratch('stream.csv')];
    const [text, once] = [readFileSync(input, 'utf8'), await expectedWords(bench, input)];
    const perLeg = bench.scaled(10_000 / LEGS, WATCHED_A_LEG);
    const { id } = await smelt.json('POST', '/jobs?blueprint=words&open=true');
    let batches = 0;
    const append = async (): Promise<void> => {
      batches = (await smelt.json<BatchReceipt>('POST', `/jobs/${id}/input`, text)).batch;
    };
    const caughtUp = (): Promise<unknown> => smelt.json('GET', `/jobs/${id}?wait=true&through=${batches}`);
    const watched = async (): Promise<number> => {
      const ms = await timed(() =>
        append()
          .then(caughtUp)
          .then(() => smelt.download(id, output)),
      );
      assertSameRows({ by: 'DuckDB', rows: multiplied(once, batches) }, { by: 'Smelt', rows: readSmeltRows(output) });
      return ms;
    };

    // Each leg sends most of its batches back to back, and follows the rest one by one into the result.
    const legs = await repeat(LEGS, async () => {
      await repeat(perLeg - WATCHED_A_LEG, append).then(caughtUp);
      const latencies = await repeat(WATCHED_A_LEG, watched);
      // The sweeper comes about once a second. What it has yet to take is lag, not growth.
      await until('the folded batches to be swept', () => !existsSync(join(smelt.sandbox.data, 'store/blobs/inputs')));
      const memory = sum((await smelt.pids()).map(({ pid }) => memoryBytes(pid, 'VmRSS')));
      return { latencies, ms: median(latencies), memory, stored: storedBytes(smelt.sandbox.data) };
    });

    const latencyMs = median(legs.flatMap(({ latencies }) => latencies));
    yield {
      work: `A stream: from appending ${formatSize(BATCH_BYTES)} to reading the result with it`,
      smelt: formatTime(latencyMs),
      ...aim('200 ms', latencyMs <= 200),
    };
    const [early, late] = [legs[1], legs[LEGS - 1]];
    const work = `A stream after ${formatCount(batches)} batches`;
    const then = `after ${formatCount(2 * perLeg)}`;
    const flat = (what: string, field: 'ms' | 'memory', format: (value: number) => string): Finding => ({
      work: `${work}: ${what}`,
      smelt: format(late[field]),
      against: `${format(early[field])} ${then}: ${formatRatio(late[field] / early[field])}`,
      ...aim(`at most ${MOST_GROWTH}x`, late[field] <= MOST_GROWTH * early[field]),
    });
    yield flat('time for a batch', 'ms', formatTime);
    yield flat('memory of all instances', 'memory', formatSize);
    const growth = (late.stored - early.stored) / ((LEGS - 2) * perLeg);
    yield {
      work: `${work}: stored`,
      smelt: formatSize(late.stored),
      against: `${formatSize(early.stored)} ${then}: ${formatCount(growth)} B a batch`,
      ...aim(`under ${formatSize(MOST_STORED_BYTES_A_BATCH)} a batch`, growth < MOST_STORED_BYTES_A_BATCH),
    };
  },
};
