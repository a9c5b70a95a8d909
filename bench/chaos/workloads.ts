import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Api, brokenOff, jobPath } from '../../cli/client/api.ts';
import { createUpload, upload } from '../../cli/client/upload.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { BALANCERS } from '../../shared/model/job.ts';
import { bucketWorkload } from './buckets.ts';
import type { Cluster } from './cluster.ts';
import { collectionWorkload } from './collections.ts';
import type { Dice } from './dice.ts';
import { paymentLines, paymentResults, type Results, textLines, wordResults } from './expected.ts';
import { followingWorkload } from './following.ts';
import { ended, removeJob, STUCK_MS } from './jobs.ts';

/** Runs one job to its end, and throws unless every result that it reads is exact. */
export type Workload = (cluster: Cluster, dice: Dice) => Promise<void>;

interface Subject {
  blueprint: string;
  lines(dice: Dice, count: number): string[];
  results(lines: string[]): Results;
  linesInJob: number;
  chunkSizes: string[];
}

const WORDS: Subject = {
  blueprint: 'words',
  lines: textLines,
  results: wordResults,
  linesInJob: 40_000,
  chunkSizes: ['16K', '64K', '256K'],
};

const PAYMENTS: Subject = {
  blueprint: 'payments',
  lines: paymentLines,
  results: paymentResults,
  linesInJob: 30_000,
  chunkSizes: ['4K', '16K', '64K'],
};

const BATCHES_IN_STREAM = 16;

const bytesOf = (lines: string[]): Buffer => Buffer.from(`${lines.join('\n')}\n`);

const jobOptions = ({ blueprint, chunkSizes }: Subject, dice: Dice): Record<string, string> => ({
  blueprint,
  'chunk-size': dice.pick(chunkSizes),
  balancer: dice.pick(BALANCERS),
});

/** One resumable upload, by the command's own client. */
const uploaded =
  (subject: Subject): Workload =>
  async ({ api, data }, dice) => {
    const lines = subject.lines(dice, subject.linesInJob);
    const bytes = bytesOf(lines);
    const files = [{ name: 'input.txt', from: join(data, `${subject.blueprint}.txt`), size: bytes.length }];
    writeFileSync(files[0].from, bytes);
    const { id } = await createUpload(api, files, jobOptions(subject, dice));
    await upload(api, id, { files, inPlace: false }, AbortSignal.timeout(STUCK_MS));
    rmSync(files[0].from);
    await checkEnd(api, id, subject, [lines]);
  };

/** Batches, some sent twice. What is read on the way must be exact for the batches that it says it covers. */
const streamed =
  (subject: Subject): Workload =>
  async ({ api }, dice) => {
    const { id } = await api.json<JobView>('POST', '/jobs', { query: { ...jobOptions(subject, dice), open: true } });
    const batches = Array.from({ length: BATCHES_IN_STREAM }, () => subject.lines(dice, 1 + dice.below(1500)));
    for (const [n, lines] of batches.entries()) {
      const call = { headers: { 'idempotency-key': `batch-${n}` }, body: bytesOf(lines) };
      do await api.json('POST', jobPath(id, '/input'), call);
      while (dice.below(4) === 0);
      await sleep(dice.below(400));
      if (n % 4 === 1) await checkResults(api, id, subject, batches);
    }
    await api.json('POST', jobPath(id, '/close'));
    await checkEnd(api, id, subject, batches);
  };

export const WORKLOADS: Record<string, Workload> = {
  words: uploaded(WORDS),
  pipeline: uploaded(PAYMENTS),
  collection: collectionWorkload,
  bucket: bucketWorkload,
  following: followingWorkload,
  stream: (cluster, dice) => streamed(dice.pick([WORDS, PAYMENTS]))(cluster, dice),
};

async function checkEnd(api: Api, id: string, subject: Subject, batches: string[][]): Promise<void> {
  const job = await ended(api, id);
  assert(job.state === 'done', `Job ${id} is ${job.state}: ${job.failure?.message}`);
  assert.equal(await checkResults(api, id, subject, batches), batches.length, `Job ${id} does not cover its input.`);
  if (subject === PAYMENTS) {
    assert.equal(job.progress?.steps.check.counters.lines, batches.flat().length, `Job ${id} has a wrong counter.`);
  }
  await removeJob(api, id);
}

/** Returns the fewest batches that a result covered. */
async function checkResults(api: Api, id: string, subject: Subject, batches: string[][]): Promise<number> {
  let fewest = batches.length;
  for (const result of Object.keys(subject.results([]))) {
    const { through, jsonl } = await api.persist(async () => {
      const answer = await api.send('GET', jobPath(id, '/result'), { query: { result, format: 'jsonl' } });
      return { through: Number(answer.headers['smelt-through']), jsonl: await text(answer).catch(brokenOff()) };
    });
    const rows = jsonl.split('\n').filter(Boolean).map(parseRow);
    const expected = subject.results(batches.slice(0, through).flat())[result];
    const wrong = [...expected, undefined].findIndex((row, n) => !isDeepStrictEqual(row, rows[n]));
    if (wrong >= 0) {
      const [found, right] = [rows[wrong], expected[wrong]].map((row) => JSON.stringify(row));
      assert.fail(`Job ${id}, ${result} through batch ${through}: row ${wrong} is ${found}, not ${right}.`);
    }
    fewest = Math.min(fewest, through);
  }
  return fewest;
}

function parseRow(line: string): unknown[] {
  const { key, value } = JSON.parse(line);
  return key === undefined || key === null ? [value] : [key, value];
}
