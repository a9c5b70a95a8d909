import fc from 'fast-check';
import { mapReduce, pipeline, sum } from 'smelt-mapreduce';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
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

/** Holds a stream to one upload, in its rows and in what it has counted. */
function matchesUpload(blueprint, options: Partial<InProcessJob> = {}) {
  const seen = ({ results, tables: { result }, progress }) => ({
    results,
    rows: result.rows,
    total: result.total,
    skipped: progress.skippedRecords.count,
    steps: Object.values(progress.steps).map(({ recordsIn, recordsOut, counters }) => [
      recordsIn,
      recordsOut,
      counters,
    ]),
  });
  const property = fc.asyncProperty(batches, fc.nat(), fc.constantFrom(30, 150, 1000), async (all, seed, chunkSize) => {
    const stream = await run(blueprint, all, { ...options, seed, chunkSize, open: true });
    expect(seen(stream)).toEqual(seen(await run(blueprint, [all.flat()], options)));
  });
  return fc.assert(property, { seed: 22, numRuns: 25, endOnFailure: true });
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
  ])('%s', (_, options) => matchesUpload(mapReduce({ map, ...options })));

  test('with a map that numbers the records of each group', () => {
    const numbers = mapReduce({
      setup: () => ({ key: '', number: 0 }),
      map({ key }, emit, { state }) {
        Object.assign(state, { key, number: state.key === key ? state.number + 1 : 1 });
        emit(key, state.number);
      },
    });
    return matchesUpload(grouped(numbers));
  });

  test('with a map that emits a group once it has ended, or nothing for it', () => matchesUpload(grouped(sums())));

  test('with a map that emits in teardown, and skips records', () => {
    const lists = mapReduce({
      setup: async () => new Map(),
      async map({ key, value }, _, { state }) {
        if (value === -3) throw new Error('Too low.');
        state.set(key, [...(state.get(key) ?? []), value]);
      },
      teardown(emit, { state }) {
        for (const [key, values] of state) emit(key, values);
      },
    });
    return matchesUpload(grouped(lists), { skipBad: 1000 });
  });

  test.each([{ combine: sum }, { sortValues: (n) => -n, reduce: async (_, [most]) => most }])(
    'with a map after a keyed step',
    (options) => {
      const repeat = mapReduce({
        map({ key, value }, emit, context) {
          context.count(`rest ${value % 3}`, 0.1);
          for (let n = 0; n < value % 3; n++) emit(key, value);
        },
      });
      return matchesUpload(chain(mapReduce({ map, ...options }), repeat));
    },
  );
});

const chain = (first, last, grouping?) =>
  pipeline({
    steps: { first: { use: first }, last: { use: last } },
    topics: {
      raw: { consumers: ['first.in'] },
      middle: { producers: ['first.out'], consumers: ['last.in'], grouping },
      result: { producers: ['last.out'] },
    },
  });
const grouped = (step) => chain(mapReduce({ map }), step, { fields: ['key'] });

/** Emits each group's sum, if that is odd, when the next group starts. */
function sums(onRecord = () => {}) {
  const flush = (emit, { state, count }) => {
    if (state.key === undefined) return;
    count(state.sum % 2 ? 'odd' : 'even');
    if (state.sum % 2) emit(state.key, state.sum);
  };
  return mapReduce({
    setup: () => ({ key: undefined, sum: 0 }),
    map({ key, value }, emit, context) {
      onRecord();
      if (key !== context.state.key) {
        flush(emit, context);
        Object.assign(context.state, { key, sum: 0 });
      }
      context.state.sum += value;
    },
    teardown: flush,
  });
}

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

/** The size of a partition depends on how long `setup` takes. */
function stopClock() {
  const clock = { ms: 0 };
  const { now } = performance;
  performance.now = () => clock.ms;
  onTestFinished(() => void Object.assign(performance, { now }));
  return clock;
}

test('a slow setup is not run for each small partition', async () => {
  const clock = stopClock();
  const setup = vi.fn(() => {
    clock.ms += 8;
  });
  const slow = mapReduce({
    setup,
    map() {
      clock.ms += 8 / 1024;
    },
  });
  await run(grouped(slow), [MANY.slice(0, 5000)], { open: true });
  expect(setup).toHaveBeenCalledTimes(5);
});

test('a round maps only the partitions of a grouped topic that its batch touches, and splits those that grow', async () => {
  stopClock();
  let calls = 0;
  const blueprint = grouped(sums(() => void calls++));
  const keys = MANY.slice(0, 30_000);
  const growth = Array.from({ length: 10_000 }, (_, index) => `new${index} 1`);
  const small = Array.from({ length: 10 }, (_, index) => [`key${index * 777} 2`, `new${index * 777} 1`]);
  const { results } = await run(blueprint, [keys, growth, ...small], { open: true });
  // Each full round would add 40,000.
  expect(calls).toBeLessThan(keys.length + growth.length + 30_000);
  expect(results).toEqual((await run(blueprint, [[keys, growth, ...small].flat(2)])).results);
});

test('a step that emits at the end of each task still gives the row of each record once', async () => {
  const marks = mapReduce({ map: ({ key }, emit) => emit(key), teardown: (emit) => emit('end') });
  const property = fc.asyncProperty(batches, fc.nat(), async (all, seed) => {
    const { results } = await run(grouped(marks), all, { seed, chunkSize: 30, open: true });
    const keys = all.flat().map((text) => text.split(' ')[0]);
    expect(results.result.map(({ value }) => value).filter((key) => key !== 'end')).toEqual(keys.sort());
  });
  await fc.assert(property, { seed: 22, numRuns: 15 });
});
