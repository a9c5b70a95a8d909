import fc from 'fast-check';
import { count, input, median, together } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import { stepsOf } from '../../shared/blueprints/load.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { load } from '../../shared/blueprints/testing/subject.ts';
import { type InProcessJob, runInProcess } from '../../shared/planner/in-process.ts';

const MINUTE = 60_000;
const NOON = Date.UTC(2025, 2, 1, 12);
const iso = (minute) => new Date(NOON + minute * MINUTE).toISOString().replace('.000', '');

async function run(blueprint, given, batches: object[][], options: Partial<InProcessJob> = {}) {
  const { descriptor, bundle } = await load(blueprint);
  const params = resolveParams(descriptor, given);
  const files = batches.map((records) => [
    { name: 'in.jsonl', bytes: Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join('')) },
  ]);
  const steps = stepsOf(descriptor, params, bundle);
  return runInProcess({ descriptor, params, steps, batches: files, open: true, ...options });
}

/** What the docs say, in minutes and with every record in memory. */
function model(batches, { window = 0, slide = window, session = 0, retention = Infinity, lateness = retention }) {
  const pane = session || slide;
  const floor = (minute) => Math.floor(minute / pane) * pane;
  const kept = [];
  let [time, latest, late] = [-Infinity, -Infinity, 0];
  for (const batch of batches) {
    const taken = batch.filter(({ at }) =>
      session ? at + session >= time - lateness && at >= floor(time - retention) : floor(at) + pane > time - lateness,
    );
    late += batch.length - taken.length;
    kept.push(...taken);
    if (taken.length === 0) continue;
    const times = taken.map(({ at }) => at);
    time = Math.max(time, [...times, latest].sort((a, b) => b - a)[1]);
    latest = Math.max(...times);
  }
  const groups = [];
  for (const { at, k, n } of session ? kept.toSorted((a, b) => a.at - b.at) : kept) {
    const starts = session ? [at] : Array.from({ length: window / slide }, (_, back) => floor(at) - back * slide);
    for (const start of starts) {
      let group = groups.find((each) => each.k === k && (session ? at < each.end : each.start === start));
      if (!group) {
        group = { k, start, end: start + window, values: [] };
        groups.push(group);
      }
      if (session) group.end = at + session;
      group.values.push(n);
    }
  }
  const byKey = (a, b) => a.k - b.k;
  const rows = groups
    .filter(({ end }) => end > floor(time - retention))
    .sort((a, b) => (session ? byKey(a, b) || a.start - b.start : a.start - b.start || byKey(a, b)));
  return { late, rows };
}

function middle(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const events = input<{ at: string; k: number; n: number }>('input', 'jsonl').groupBy((event) => event.k);
const chainOptions = ({ window, ...rest }) => ({ ...(window && { size: window }), ...rest });

const WAYS = {
  group: {
    start: (spec) => ['group', { ...spec, time: 'at', by: 'k', sum: 'n', median: 'n', distinct: 'n' }],
    key: String,
    value: (values) => ({
      count: values.length,
      'sum(n)': values.reduce((a, b) => a + b),
      'distinct(n)': new Set(values).size,
      'median(n)': middle(values),
    }),
  },
  'a chain that combines': {
    start: (spec) => [
      events.window((event) => event.at, chainOptions(spec)).combine((event) => event.n, together({ count, median })),
      {},
    ],
    key: Number,
    value: (values) => ({ count: values.length, median: middle(values) }),
  },
  'a chain that reduces': {
    start: (spec) => [
      events
        .window((event) => event.at, chainOptions(spec))
        .reduce(async (k, all) => [k, ...[...all].map(({ n }) => n)]),
      {},
    ],
    key: Number,
    value: (values, k) => [k, ...values],
  },
};

const record = fc.record({ at: fc.integer({ min: -25, max: 6 }), k: fc.constantFrom(2, 10), n: fc.nat(4) });
const stream = fc
  .array(fc.array(record, { maxLength: 5 }), { minLength: 2, maxLength: 14, size: 'max' })
  .map((batches) => batches.map((batch, number) => batch.map((each) => ({ ...each, at: each.at + 4 * number }))));

describe.each(Object.entries(WAYS))('%s', (_, { start, key, value }) => {
  test.each([
    { window: 10 },
    { window: 10, lateness: 5, retention: 15 },
    { window: 15, slide: 5, lateness: 10 },
    { window: 15, slide: 5, retention: 0 },
    { session: 4 },
    { session: 4, lateness: 6, retention: 8 },
    { session: 4, lateness: 1 },
  ])('gives the rows of a plain model for %j', async (spec) => {
    const [blueprint, params] = start(Object.fromEntries(Object.entries(spec).map(([name, n]) => [name, `${n}m`])));
    const property = fc.asyncProperty(stream, fc.nat(), fc.constantFrom(40, 100_000), async (all, seed, chunkSize) => {
      const batches = all.map((batch) => batch.map((each) => ({ ...each, at: iso(each.at) })));
      const { results, progress } = await run(blueprint, params, batches, { seed, chunkSize });
      const { rows, late } = model(all, spec);
      expect(results.result).toEqual(
        rows.map(({ k, start, end, values }) => ({ key: [iso(start), iso(end), key(k)], value: value(values, k) })),
      );
      expect(progress.lateRecords).toBe(late);
    });
    await fc.assert(property, { seed: 22, numRuns: 6, endOnFailure: true });
  });
});

const windowsFor = async (params, ...times: string[]) =>
  (await run('group', { time: 'at', ...params }, [times.map((at) => ({ at }))])).results.result.map(
    ({ key, value }) => `${key.join(' ')} ${value.count}`,
  );

test('windows follow the calendar and the clocks of a zone', async () => {
  const oslo = { 'time-zone': 'Europe/Oslo' };
  expect(await windowsFor({ ...oslo, window: 'day' }, '2025-03-29T23:00:00Z', '2025-03-30 23:59')).toEqual([
    '2025-03-30T00:00:00+01:00 2025-03-31T00:00:00+02:00 2',
  ]);
  expect(await windowsFor({ ...oslo, window: '1h' }, '2025-10-26T00:30:00Z', '2025-10-26T01:30:00Z')).toEqual([
    '2025-10-26T02:00:00+02:00 2025-10-26T02:00:00+01:00 1',
    '2025-10-26T02:00:00+01:00 2025-10-26T03:00:00+01:00 1',
  ]);
  expect(await windowsFor({ 'time-zone': 'Asia/Kolkata', window: 'hour' }, '2025-01-01T00:00:00Z')).toEqual([
    '2025-01-01T05:00:00+05:30 2025-01-01T06:00:00+05:30 1',
  ]);
  expect(await windowsFor({ window: 'week' }, '2025-01-05', '2025-01-02', '2025-01-06')).toEqual([
    '2024-12-30T00:00:00Z 2025-01-06T00:00:00Z 2',
    '2025-01-06T00:00:00Z 2025-01-13T00:00:00Z 1',
  ]);
  expect(await windowsFor({ window: '2 months', slide: 'month' }, '2024-01-31')).toEqual([
    '2023-12-01T00:00:00Z 2024-02-01T00:00:00Z 1',
    '2024-01-01T00:00:00Z 2024-03-01T00:00:00Z 1',
  ]);
});

test.each([
  ['one record that is months ahead', [iso(200_000)]],
  ['many that are ahead of the clock', ['2099-01-01', '2099-01-02', '2099-01-03']],
])('%s expire nothing', async (_, future) => {
  const batches = [[iso(0), iso(1)], [...future], [iso(2)], [iso(3)], [...future], [iso(4)]];
  const params = { time: 'at', window: '5m', retention: '1h' };
  const { results, progress } = await run(
    'group',
    params,
    batches.map((times) => times.map((at) => ({ at }))),
  );
  expect([results.result[0], progress.lateRecords]).toEqual([{ key: [iso(0), iso(5)], value: { count: 5 } }, 0]);
});

test.each([{ window: '5m' }, { session: '2m' }])('the state of %j does not grow with the stream', async (spec) => {
  const storedAfter = async (length) => {
    const batches = Array.from({ length }, (_, n) => [0, 1].map((k) => ({ at: iso(3 * n), k: `${n}/${k}` })));
    const { io } = await run('group', { ...spec, time: 'at', by: 'k', retention: '15m' }, batches);
    return [...io.blobs].reduce((bytes, [name, blob]) => bytes + (name.startsWith('jobs/') ? blob.length : 0), 0);
  };
  expect(await storedAfter(200)).toBeLessThan(1.5 * (await storedAfter(40)));
});

test.each([
  [{ window: '1M' }, 'is not a length'],
  [{ window: 'month', slide: '1d' }, 'whole slides'],
  [{ window: '5m', session: '1m' }, 'A session has no window'],
  [{ window: '5m', lateness: '2h', retention: '1h' }, 'longer than the retention'],
  [{ retention: '1h' }, 'needs a window or a session'],
  [{ window: '5m', time: '' }, 'needs the column of times'],
])('%j is refused', async (params, message) => {
  await expect(run('group', { time: 'at', ...params }, [[]])).rejects.toThrow(message);
});

test('a retention is refused after a step whose rows each round makes anew', async () => {
  const late = input('input')
    .distinct()
    .groupBy(() => 1)
    .window((line) => line, { size: '1m', retention: '1h' });
  await expect(run(late.combine(count), {}, [[]])).rejects.toThrow("must read the job's input");
});
