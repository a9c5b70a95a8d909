import { afterEach, expect, test, vi } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { loadSteps } from '../../shared/blueprints/load.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { runInProcess } from '../../shared/planner/in-process.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { seededRandom } from '../../shared/platform/random.ts';
import { FAN_IN } from '../../shared/shuffle/merger.ts';
import { simulateSort } from '../support/simulated-job.ts';

const MB = 2 ** 20;

afterEach(() => vi.restoreAllMocks());

function builtin(name) {
  const descriptor = builtinDescriptor(name);
  const params = resolveParams(descriptor, {});
  return { descriptor, params, steps: loadSteps(descriptor, params, undefined) };
}

test('the real planner sorts 300 GB on 1,000 mappers within every limit', () => {
  const { resultBytes, most, mergePasses } = simulateSort(300 * 1024 * MB, 1000);
  expect(resultBytes).toBe(300 * 1024 * MB);
  expect(most.ledgerBytes).toBeLessThan(4 * MB);
  expect(most.runsRead).toBeLessThanOrEqual(FAN_IN);
  expect(most.indexBytes).toBeLessThan(8 * MB);
  expect(most.mergeBytes).toBeLessThanOrEqual(256 * MB);
  expect(mergePasses).toBeLessThan(2.5);
}, 120_000);

test.each([1, 3])(
  'merges that yield and are shared out change no result, in %i batches',
  async (batchCount) => {
    const random = seededRandom(7);
    const words = Array.from({ length: 900 }, () => `w${Math.floor(random() ** 3 * 400)}`);
    const counts = new Map();
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    const expected = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1));
    const batches = Array.from({ length: batchCount }, (_, batch) => [
      { name: `${batch}.txt`, bytes: Buffer.from(words.filter((_word, n) => n % batchCount === batch).join('\n')) },
    ]);
    const commit = vi.spyOn(JobPlanner.prototype, 'commit');
    for (let seed = 0; seed < 8; seed++) {
      const { results } = await runInProcess({ ...builtin('words'), batches, chunkSize: 1, seed });
      expect(
        results.result.map(({ key, value }) => [key, value]),
        `seed ${seed}`,
      ).toEqual(expected);
    }
    const done = commit.mock.calls.map(([{ spec }, output]) =>
      spec.kind === 'merge' && output.to < spec.to ? 'yielded merge' : spec.kind,
    );
    expect(done).toEqual(expect.arrayContaining(['yielded merge', 'concatenate']));
  },
  120_000,
);

test('a worker with more memory gets larger tables, and more tasks too', () => {
  const firstTasksOn = (capacity) => {
    const planner = new JobPlanner({ ...builtin('words'), createdAt: 0, sideFiles: {}, stream: false, skipBad: 0 });
    const cluster = { now: 0, capacities: { mapper: [capacity * MB], reducer: [] } };
    planner.feed({ batches: 1, bytes: 900 * MB, closed: true });
    const [prepare] = planner.ready(cluster);
    planner.start(prepare);
    const span = { index: { name: 'splits', size: 1 }, size: 900 * MB, isDivisible: true };
    planner.commit(prepare, {
      kind: 'prepare',
      cursor: { batch: 2 },
      span,
      chunks: 1,
      files: 1,
      skipped: [],
      skippedCount: 0,
    });
    return [...planner.ready(cluster)].map(({ weight }) => weight / MB);
  };
  expect([firstTasksOn(144), firstTasksOn(912)]).toEqual([[96], [288, 288, 288]]);
});
