import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { INPUTS_FOLDER } from '../../shared/connectors/upload/input-log.ts';
import type { BatchReceipt } from '../../shared/jobs/answers.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { withNewDatabase } from '../../test/support/mongod.ts';
import { aim, type Bench, type Case, type Finding } from '../case.ts';
import { prose } from '../inputs/text.ts';
import { formatCount, formatRatio, formatTime, median, memoryBytes, repeat, sum, timed, until } from '../measure.ts';
import { expectedWords } from '../peers/duckdb.ts';
import { assertSameRows, multiplied, readSmeltRows } from '../rows.ts';
import type { Smelt } from '../smelt.ts';

const BATCH_BYTES = 4096;
const LEGS = 10;
const WATCHED_A_LEG = 15;
/** What still counts as flat, since heaps and timings wander. */
const MOST_GROWTH = 1.25;
const FEW_KEYS = 10_000;
const MANY_KEYS = 2_000_000;
const APPENDED_WORDS = 60;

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

interface LongStream {
  name: string;
  query: string;
  batches: number;
  /** The text of a batch, by its number from 1. */
  batch(number: number): string;
  /** The rows after this many batches. */
  expected(batches: number): string;
}

/** Each leg sends most of its batches back to back, and follows the rest one by one into the result. */
async function* runLong(bench: Bench, { name, query, batch, expected, ...size }: LongStream): AsyncGenerator<Finding> {
  const smelt = await bench.sandbox();
  const output = bench.scratch('stream.csv');
  const inputs = join(smelt.sandbox.data, 'store/blobs', INPUTS_FOLDER);
  const perLeg = bench.scaled(size.batches / LEGS, WATCHED_A_LEG);
  const { id } = await smelt.json('POST', `/jobs?${query}&open=true`);
  let batches = 0;
  const append = async (): Promise<void> => {
    batches = (await smelt.json<BatchReceipt>('POST', `/jobs/${id}/input`, batch(batches + 1))).batch;
  };
  const caughtUp = (): Promise<unknown> => smelt.json('GET', `/jobs/${id}?wait=true&through=${batches}`);
  const watched = async (): Promise<number> => {
    const ms = await timed(() =>
      append()
        .then(caughtUp)
        .then(() => smelt.download(id, output)),
    );
    assertSameRows({ by: 'the model', rows: expected(batches) }, { by: 'Smelt', rows: readSmeltRows(output) });
    return ms;
  };

  const legs = await repeat(LEGS, async () => {
    await repeat(perLeg - WATCHED_A_LEG, append).then(caughtUp);
    const latencies = await repeat(WATCHED_A_LEG, watched);
    // The sweeper comes about once a second. What it has yet to take is lag, not growth.
    await until('the folded batches to be swept', () => readdirSync(inputs).length === 0);
    const memory = sum((await smelt.pids()).map(({ pid }) => memoryBytes(pid, 'VmRSS')));
    return { latencies, ms: median(latencies), memory, stored: storedBytes(smelt.sandbox.data) };
  });

  const latencyMs = median(legs.flatMap(({ latencies }) => latencies));
  yield {
    work: `${name}: from appending ${formatSize(batch(1).length)} to reading the result with it`,
    smelt: formatTime(latencyMs),
    ...aim('200 ms', latencyMs <= 200),
  };
  const [early, late] = [legs[2], legs[LEGS - 1]];
  const flat = (what: string, field: 'ms' | 'memory' | 'stored', format: (value: number) => string): Finding => ({
    work: `${name} after ${formatCount(batches)} batches: ${what}`,
    smelt: format(late[field]),
    against: `${format(early[field])} after ${formatCount(3 * perLeg)}: ${formatRatio(late[field] / early[field])}`,
    ...aim(`at most ${MOST_GROWTH}x`, late[field] <= MOST_GROWTH * early[field]),
  });
  yield flat('time for a batch', 'ms', formatTime);
  yield flat('memory of all instances', 'memory', formatSize);
  yield flat('stored', 'stored', formatSize);
}

const words: Case = {
  name: 'stream',
  about: "A stream's latency, and its time, memory and stored bytes over 10,000 batches",
  async *run(bench) {
    const input = prose(BATCH_BYTES);
    const [batch, once] = [readFileSync(input, 'utf8'), await expectedWords(bench, input)];
    const expected = (batches: number): string => multiplied(once, batches);
    yield* runLong(bench, {
      name: 'A stream',
      query: 'blueprint=words',
      batches: 10_000,
      batch: () => batch,
      expected,
    });
  },
};

/** Batch n has a reading from each of these, taken n seconds after the start of a minute. Each minute has new sensors. */
const SENSORS = [0, 1, 2, 3, 4];
const RETENTION_MINUTES = 10;
const timeOf = (second: number): string =>
  new Date(Date.UTC(2025, 0, 1, 0, 0, second)).toISOString().replace('.000', '');

const windows: Case = {
  name: 'stream-windows',
  about: 'The time, memory and stored bytes of a stream with a retention, over 100,000 batches',
  run: (bench) =>
    runLong(bench, {
      name: 'A stream with windows',
      query: `blueprint=group&p.by=sensor&p.time=at&p.window=1m&p.retention=${RETENTION_MINUTES}m`,
      batches: 100_000,
      batch: (second) =>
        SENSORS.map((n) => `{"at":"${timeOf(second)}","sensor":"s${Math.floor(second / 60)}-${n}"}\n`).join(''),
      expected(batches) {
        let rows = '';
        const last = Math.floor(batches / 60);
        for (let minute = Math.max(0, last - RETENTION_MINUTES); minute <= last; minute++) {
          const count = Math.min(batches + 1, 60 * minute + 60) - Math.max(1, 60 * minute);
          for (const n of SENSORS)
            rows += `${timeOf(60 * minute)},${timeOf(60 * minute + 60)},s${minute}-${n},${count}\n`;
        }
        return rows;
      },
    }),
};

/** Letters only, since the word rule would end a word at some other characters. */
const wordOf = (n: number): string =>
  `w${[...n.toString(26)].map((digit) => String.fromCharCode(97 + Number.parseInt(digit, 26))).join('')}`;

/** The median time to append one word to a stream that has this many, and to read its top rows. */
async function appendMs(smelt: Smelt, keys: number): Promise<number> {
  const all = Array.from({ length: keys }, (_, n) => `${wordOf(n)}\n`).join('');
  const { id } = await smelt.json('POST', '/jobs?blueprint=words&open=true', all);
  await smelt.json('GET', `/jobs/${id}?wait=true&through=1`);
  const appended: string[] = [];
  const times = await repeat(APPENDED_WORDS, async (n) => {
    appended.push(wordOf(Math.floor((n * keys) / APPENDED_WORDS)));
    let top = '';
    const ms = await timed(async () => {
      const { batch } = await smelt.json<BatchReceipt>('POST', `/jobs/${id}/input`, `${appended[n]}\n`);
      await smelt.json('GET', `/jobs/${id}?wait=true&through=${batch}`);
      top = await text(await smelt.send('GET', `/jobs/${id}/result?format=csv&top=${APPENDED_WORDS}`));
    });
    assert.deepEqual(top.match(/^\w+(?=,2\r?$)/gm), appended.toSorted());
    return ms;
  });
  await smelt.forget();
  return median(times);
}

const keys: Case = {
  name: 'stream-keys',
  about: "What one word costs a stream, against the size of the stream's state, on both stores",
  async *run(bench) {
    const server = await bench.mongoServer();
    for (const [store, uri] of [['the embedded store'], ['MongoDB', withNewDatabase(server)]]) {
      const smelt = await bench.sandbox(uri);
      const many = bench.scaled(MANY_KEYS, FEW_KEYS);
      // The first run warms the apps up.
      await appendMs(smelt, FEW_KEYS);
      const [manyMs, fewMs] = [await appendMs(smelt, many), await appendMs(smelt, FEW_KEYS)];
      yield {
        work: `Appending one word to ${formatCount(many)} and reading the top rows, on ${store}`,
        smelt: formatTime(manyMs),
        against: `${formatTime(fewMs)} with ${formatCount(FEW_KEYS)}: ${formatRatio(manyMs / fewMs)}`,
        ...aim('at most 2x', manyMs <= 2 * fewMs),
      };
    }
  },
};

export const streamCases: Case[] = [words, windows, keys];
