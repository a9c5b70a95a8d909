import fc from 'fast-check';
import { count, distinct, input, mapReduce, median, percentile, sum, together } from 'smelt-mapreduce';
import { checkStable, file, run, runStream } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';

const valuesOf = async (chain, records, options?) =>
  (await run(chain, records, options)).rows.map(({ value }) => value);

test('a chain passes through a built-in and a step, and keeps its rows’ keys', async () => {
  const shout = mapReduce({ map: (line, emit) => emit(`${line} ${line.toUpperCase()}`) });
  const chain = input()
    .through<string>(shout)
    .through('words', { case: 'keep' })
    .filter(({ key }) => key !== 'a')
    .sortBy(({ value }) => value, 'desc')
    .take(3);
  expect((await checkStable(chain, ['a b', 'b c', 'b a'])).rows).toEqual([
    { key: 'B', value: 3 },
    { key: 'b', value: 3 },
    { key: 'A', value: 2 },
  ]);
});

test('a join gives the same pairs whether its sides are in order, out of order, or in order at first', async () => {
  const key = fc.integer({ min: 0, max: 12 });
  const side = fc
    .tuple(fc.oneof(fc.array(key), fc.uniqueArray(key)), fc.oneof(fc.constant([]), fc.array(key)))
    .map(([first, rest]) => [...first.sort((a, b) => a - b), ...rest].map((id, row) => ({ id, row })));
  const idOf = ({ id }) => id;
  const chain = input('left', 'jsonl').join(input('right', 'jsonl'), idOf, idOf, { kind: 'left' });
  const property = fc.asyncProperty(side, side, async (left, right) => {
    const expected = left.flatMap((one) => {
      const matches = right.filter(({ id }) => id === one.id);
      return matches.length > 0 ? matches.map((other) => [one, other]) : [[one, null]];
    });
    expect(await valuesOf(chain, { left, right })).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test('work on single records runs within the next step', () => {
  const chain = input()
    .map(Number)
    .filter(Boolean)
    .groupBy((n) => n % 2)
    .combine(sum);
  expect(Object.keys(chain.definition.steps)).toEqual(['combine']);
});

test('an async map keeps its order, and a promise is never taken for a record', async () => {
  const later = (line: string) => new Promise<string>((resolve) => setImmediate(resolve, `${line}!`));
  expect(
    await valuesOf(
      input().map(async (line) => later(line), { concurrency: 4 }),
      ['a', 'b', 'c'],
    ),
  ).toEqual(['a!', 'b!', 'c!']);
  await expect(run(input().filter(later), ['a'])).rejects.toThrow('filter() returned a promise');
});

test('two joins that each wait for the other’s left side both run, also as a stream', async () => {
  const [a, b] = ['a', 'b'].map((name) => input(name).map(async (line) => line));
  const both = a
    .join(
      b,
      (x) => x,
      (x) => x,
    )
    .union(
      b.join(
        a,
        (x) => x,
        (x) => x,
        { kind: 'left' },
      ),
    );
  const { rows } = await checkStable(both, { a: ['1', '2'], b: ['3', '2'] });
  expect(rows.map(({ value }) => value)).toEqual([
    ['2', '2'],
    ['3', null],
    ['2', '2'],
  ]);
  expect((await runStream(both, [{ a: ['1'], b: ['3', '2'] }, { a: ['2'] }])).rows).toEqual(rows);
});

test('an empty cell is a bad record unless its type allows it, and a date is a Date', async () => {
  const csv = [file('in.csv', 'day,n\n13/04/2025,1\n01/05/2025,\n')];
  await expect(run(input('in', { records: 'csv', columns: { n: 'number', day: 'text' } }), csv)).rejects.toThrow(
    /in.csv:3.*"number\?"/,
  );
  const typed = input('in', { records: 'csv', columns: { day: 'date', n: 'number?' } });
  expect(await valuesOf(typed, csv, { params: { 'time-zone': 'Europe/Oslo' } })).toEqual([
    { day: new Date('2025-04-12T22:00Z'), n: 1 },
    { day: new Date('2025-04-30T22:00Z'), n: null },
  ]);
});

test('distinct takes objects with the same fields for equal, in any order', async () => {
  const records = [{ a: 1, b: [{ c: 1, d: 2 }] }, { b: [{ d: 2, c: 1 }], a: 1 }, { a: '1' }];
  expect(await valuesOf(input('in', 'jsonl').distinct(), records)).toHaveLength(2);
  expect(
    await valuesOf(
      input('in', 'jsonl')
        .groupBy(() => 0)
        .combine(distinct),
      records,
    ),
  ).toEqual([2]);
});

test('the sorted combiners work in a plain step, and within a combiner that calls them', async () => {
  const figures = together({ count, distinct, median, p90: percentile(90) });
  const { start, merge, finish } = figures;
  for (const combine of [figures, { start, merge, finish }]) {
    const step = mapReduce({ map: (line, emit) => emit('all', Number(line)), combine });
    const { rows } = await checkStable(step, ['10', '0.1', '9', '0.2', '0.1', '-4']);
    expect(rows).toEqual([{ key: 'all', value: { count: 6, distinct: 5, median: 0.15, p90: 9.5 } }]);
  }
});

test.each([
  [() => percentile(0.95), /such as 95/],
  [() => input().take(-1), /0 or more/],
  [() => input().join(['a'], String, String), /needs another chain/],
  [() => input().join(input('b'), String, String, { kind: 'outer' }), /no kind of join "outer"/],
  [() => input().groupBy('city'), /needs a function/],
  [() => run(input().through('wrods')), /Did you mean "words"/],
])('mistake %# is refused', (make, message) => expect(async () => make()).rejects.toThrow(message));
