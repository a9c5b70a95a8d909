import fc from 'fast-check';
import { mapReduce, sum } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import { stepsOf } from '../../shared/blueprints/load.ts';
import { load } from '../../shared/blueprints/testing/subject.ts';
import { type InProcessJob, runInProcess } from '../../shared/planner/in-process.ts';
import { readBlocks } from '../../shared/shuffle/run.ts';

/** Runs a blueprint over batches of lines, as a stream that stays open or as one upload. */
async function run(blueprint, batches: string[][], options: Partial<InProcessJob> = {}) {
  const { descriptor, bundle } = await load(blueprint);
  const params = options.params ?? Object.fromEntries(Object.keys(descriptor.steps).map((step) => [step, {}]));
  const files = batches.map((lines) => [{ name: 'in', bytes: Buffer.from(lines.map((line) => `${line}\n`).join('')) }]);
  return runInProcess({ descriptor, params, steps: stepsOf(descriptor, params, bundle), batches: files, ...options });
}

const LONG = 'k'.repeat(140);
const line = fc
  .tuple(fc.constantFrom('k', LONG), fc.nat(9), fc.integer({ min: -3, max: 9 }))
  .map(([a, b, n]) => `${a}${b} ${n}`);
const batches = fc.array(fc.array(line, { maxLength: 12 }), { minLength: 2, maxLength: 10, size: 'max' });
const map = (text, emit) => emit(text.split(' ')[0], Number(text.split(' ')[1]));

describe("an open stream's result is that of one upload", () => {
  test.each([
    ['by key', { combine: sum }],
    ['by value', { combine: sum, order: 'highest-first' }],
    ['with sorted values', { sortValues: (n) => n % 3, reduce: (_, values) => [...values] }],
    [
      'with keys that come and go, and counters',
      {
        reduce(_, values, context) {
          const { length } = [...values];
          context.count(`seen ${length % 2}`);
          return length % 3 === 0 ? undefined : length;
        },
        order: (_, length) => length % 2,
      },
    ],
    [
      'with several rows for a key',
      {
        *reduce(_, values) {
          for (const n of values) if (n > 0) yield n;
        },
        order: (_, n) => n % 2,
      },
    ],
  ])('%s', async (_, options) => {
    const blueprint = mapReduce({ map, ...options });
    const property = fc.asyncProperty(batches, fc.nat(), fc.constantFrom(30, 1000), async (all, seed, chunkSize) => {
      const [stream, upload] = [
        await run(blueprint, all, { seed, chunkSize, open: true }),
        await run(blueprint, [all.flat()]),
      ];
      const seen = ({ results, tables: { result }, progress }) => {
        const [{ recordsOut, counters }] = Object.values(progress.steps);
        return { results, rows: result.rows, total: result.total, recordsOut, counters };
      };
      expect(seen(stream)).toEqual(seen(upload));
    });
    await fc.assert(property, { seed: 22, numRuns: 25 });
  });
});

test.each([{}, { order: 'count desc', median: 'n' }])(
  'group patches rows in numeric order, with %j',
  async (params) => {
    const row = fc.record({ k: fc.constantFrom('', '-1', '0', '2', '9', '10', '1.5', '010', 'a', 'é'), n: fc.nat(9) });
    const lines = fc.array(row.map(JSON.stringify), { minLength: 1, maxLength: 8 });
    const { descriptor } = await load('group');
    const [step] = Object.keys(descriptor.steps);
    const given = { [step]: { by: 'k', sum: 'n', 'time-zone': 'UTC', ...params } };
    const property = fc.asyncProperty(fc.array(lines, { minLength: 3, maxLength: 8 }), async (all) => {
      const stream = await run('group', all, { params: given, chunkSize: 30, open: true });
      expect(stream.results).toEqual((await run('group', [all.flat()], { params: given })).results);
    });
    await fc.assert(property, { seed: 22, numRuns: 20 });
  },
);

const MANY = Array.from({ length: 200_000 }, (_, index) => `key${index} 1`);

test('a round reduces only the keys of its batch, and writes only the blocks that change', async () => {
  const reduced = new Map();
  const reduce = (key, values) => {
    reduced.set(key, (reduced.get(key) ?? 0) + 1);
    return [...values].length;
  };
  const blueprint = mapReduce({ map, reduce, order: 'highest-first' });
  const { results, tables, io } = await run(blueprint, [MANY, ['key77 1'], ['new 1']], { open: true });
  expect([results.result.length, results.result[0]]).toEqual([MANY.length + 1, { key: 'key77', value: 2 }]);
  expect([...reduced].filter(([, calls]) => calls > 1).map(([key]) => key)).toEqual(['key77']);
  const earlier = await run(blueprint, [MANY], { open: true });
  const blocksOf = (run) =>
    run.tables.result.runs.flatMap((each) =>
      readBlocks(run.io, each).map(({ name, firstBlob = 0 }) => `${name}/${firstBlob}`),
    );
  const kept = new Set(blocksOf({ tables, io }));
  // At most the first block, the one that held the key, and the last have been replaced.
  expect(blocksOf(earlier).length).toBeGreaterThan(4);
  expect(blocksOf(earlier).filter((block) => !kept.has(block)).length).toBeLessThan(4);
});

test('a step whose order changes from call to call is reduced in full', async () => {
  let calls = 0;
  const blueprint = mapReduce({ map, reduce: () => calls++, order: 'highest-first' });
  const { results } = await run(blueprint, [['a 1', 'b 1'], ['a 1'], ['b 1']], { open: true });
  expect(results.result.map(({ key }) => key).sort()).toEqual(['a', 'b']);
});
