import fc from 'fast-check';
import { mapReduce, pipeline, source } from 'smelt-mapreduce';
import { run, runStream } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';

const lines = fc.array(
  fc.tuple(fc.nat(12), fc.nat(99)).map(([key, n]) => `k${key} ${n}`),
  { maxLength: 80, size: 'max' },
);
const cuts = fc.record({
  chunkSize: fc.option(fc.integer({ min: 1, max: 60 }), { nil: undefined }),
  seed: fc.nat(),
  batchLines: fc.constantFrom(1000, 7, 1),
});

/** Holds a blueprint to a plain statement of its results, as one upload and as a stream, however it is cut. */
function holds(blueprint, expected, options = {}) {
  return fc.assert(
    fc.asyncProperty(lines, cuts, async (all, { batchLines, ...cut }) => {
      const batches = Array.from({ length: Math.ceil(all.length / batchLines) }, (_, i) =>
        all.slice(i * batchLines, (i + 1) * batchLines),
      );
      const outcome = await runStream(blueprint, batches, { ...cut, ...options });
      expect(outcome).toMatchObject(expected(all.map(parse), all));
    }),
    { seed: 1, numRuns: 20 },
  );
}

const parse = (line) => ({ key: line.split(' ')[0], n: Number(line.split(' ')[1]) });
const byKey = (records, value) =>
  [...new Set(records.map(({ key }) => key))]
    .sort()
    .map((key) => ({ key, value: value(records.filter((r) => r.key === key).map((r) => r.n)) }));
const unkeyed = (values) => values.map((value) => ({ key: null, value }));
const pairs = (line, emit) => emit(parse(line).key, parse(line).n);
const records = mapReduce({ map: (line, emit) => emit(parse(line)) });
const rankOf = (n) => [1, 1, 1, 1, -1, -1, 0, 0.5, -99, 99][n % 10];
const total = (numbers) => numbers.reduce((a, b) => a + b, 0);

describe('one step', () => {
  test('reduces (a,1), (a,2), (b,2) to a 3 first', async () => {
    const sum = mapReduce({ map: pairs, reduce: (_, values) => total([...values]), order: 'highest-first' });
    expect((await run(sum, ['a 1', 'a 2', 'b 2'])).rows).toEqual([
      { key: 'a', value: 3 },
      { key: 'b', value: 2 },
    ]);
  });

  test('gives reduce its values in input order', () =>
    holds(mapReduce({ map: pairs, reduce: (_, values) => [...values] }), (all) => ({ rows: byKey(all, (ns) => ns) })));

  test('combines in input order, so a combiner need not commute', () =>
    holds(
      mapReduce({ map: (line, emit) => emit(parse(line).key, [parse(line).n]), combine: (a, b) => a.concat(b) }),
      (all) => ({ rows: byKey(all, (ns) => ns) }),
    ));

  test('sorts values by a secondary key, then by input order', () =>
    holds(mapReduce({ map: pairs, sortValues: (n) => n % 3, reduce: async (_, values) => [...values] }), (all) => ({
      rows: byKey(all, (ns) => ns.sort((a, b) => (a % 3) - (b % 3))),
    })));

  test('lets reduce stop early, or drop its key', () =>
    holds(mapReduce({ map: pairs, reduce: (_, [first]) => (first < 50 ? first : undefined) }), (all) => ({
      rows: byKey(all, (ns) => ns[0]).filter((row) => row.value < 50),
    })));

  test('orders a result, and breaks ties by key', () =>
    holds(mapReduce({ map: pairs, combine: Math.max, order: (_, n) => n % 2 }), (all) => ({
      rows: byKey(all, (ns) => Math.max(...ns)).sort((a, b) => (a.value % 2) - (b.value % 2)),
    })));

  test('orders rows that mostly tie, and keeps each tie in the order it came', () =>
    holds(
      mapReduce({
        map: pairs,
        *reduce(_, values) {
          yield* values;
        },
        order: (_, n) => rankOf(n),
      }),
      (all) => ({
        rows: byKey(all, (ns) => ns)
          .flatMap(({ key, value }) => value.map((n) => ({ key, value: n })))
          .sort((a, b) => rankOf(a.value) - rankOf(b.value)),
      }),
    ));

  test('combines many rows of many keys in input order', async () => {
    const keyOf = (i) => `${'long '.repeat(i % 4)}${(i * i) % 1009}`;
    const all = Array.from({ length: 20_000 }, (_, i) => ({ key: keyOf(i), n: i }));
    const last = mapReduce({
      map: (line, emit) => emit(keyOf(Number(line)), Number(line) % 700 === 0 ? line : Number(line)),
      combine: (_, later) => later,
    });
    const expected = new Map(all.map(({ key, n }) => [key, n % 700 === 0 ? String(n) : n]));
    const { rows } = await run(
      last,
      all.map(({ n }) => String(n)),
    );
    expect(rows).toEqual([...expected.keys()].sort().map((key) => ({ key, value: expected.get(key) })));
  });

  test('fails if combine throws, even though map catches the error', async () => {
    const deaf = mapReduce({
      map(line, emit) {
        try {
          emit('key', Number(line));
        } catch {}
      },
      combine(earlier, later) {
        if (later === 2000) throw new Error('too late');
        return earlier + later;
      },
    });
    await expect(
      run(
        deaf,
        Array.from({ length: 3000 }, (_, i) => String(i)),
      ),
    ).rejects.toThrow('too late');
  });

  test('keeps input order, lines and counters in a map-only step', () =>
    holds(
      mapReduce({
        async map(line, emit, context) {
          await null;
          context.count('seen');
          emit([context.line, line]);
        },
      }),
      (_, all) => ({
        rows: unkeyed(all.map((line, i) => [i + 1, line])),
        counters: all.length > 0 ? { seen: all.length } : {},
      }),
    ));

  test('leaves nothing of a record that is skipped', () =>
    holds(
      mapReduce({
        map(line, emit) {
          pairs(line, emit);
          if (parse(line).n > 90) throw new Error('too high');
        },
        combine: (a, b) => a + b,
      }),
      (all, texts) => ({
        rows: byKey(
          all.filter(({ n }) => n <= 90),
          total,
        ),
        skipped: texts.flatMap((text, i) => (parse(text).n > 90 ? [{ line: i + 1, text, reason: 'too high' }] : [])),
      }),
      { skipBad: 100 },
    ));

  test('is not misled by an object that map uses again', async () => {
    const shared = { n: 0 };
    const step = mapReduce({
      map(line, emit) {
        shared.n = Number(line);
        for (const key of ['a', 'b']) emit(key, shared);
      },
      combine: (a, b) => Object.assign(a, { n: a.n + b.n }),
    });
    expect((await run(step, ['1', '2', '4'])).rows.map((row) => row.value.n)).toEqual([7, 7]);
  });

  test('refuses a second pass over values, which would find none', async () => {
    const twice = mapReduce({ map: pairs, reduce: (_, values) => total([...values]) / [...values].length });
    await expect(run(twice, ['a 1'])).rejects.toThrow('only once');
  });

  test('refuses an emit that was not awaited', async () => {
    const careless = mapReduce({
      map(line, emit) {
        void Promise.resolve(line)
          .then(emit)
          .catch(() => {});
      },
    });
    await expect(run(careless, ['a'])).rejects.toThrow('await all that it starts');
  });

  test('fails when bad records in different tasks add up to too many', async () => {
    const picky = mapReduce({ map: (line) => JSON.parse(line) });
    await expect(run(picky, ['x', '1', 'y', '2', 'z'], { skipBad: 2, chunkSize: 1 })).rejects.toThrow(
      /input:5[\s\S]*--skip-bad/,
    );
  });
});

describe('a pipeline', () => {
  const chain = (step, grouping) =>
    pipeline({
      steps: { parse: { use: records }, last: { use: step } },
      topics: {
        raw: { consumers: ['parse.in'] },
        middle: { producers: ['parse.out'], consumers: ['last.in'], grouping },
        result: { producers: ['last.out'] },
      },
    });

  test('brings records with equal fields to one task, next to each other', () => {
    const running = mapReduce({
      setup: () => ({ key: '', sum: 0 }),
      map({ key, n }, emit, { state }) {
        Object.assign(state, { key, sum: (state.key === key ? state.sum : 0) + n });
        emit(key, state.sum);
      },
      combine: Math.max,
    });
    return holds(chain(running, { fields: ['key'] }), (all) => ({ rows: byKey(all, total) }));
  });

  test('brings all records, or none, to the one task of a global step', () => {
    const collect = mapReduce({
      setup: () => [],
      map: ({ n }, _, { state }) => state.push(n),
      teardown: (emit, { state }) => emit(state),
    });
    return holds(chain(collect, 'global'), (all) => ({ rows: unkeyed([all.map(({ n }) => n)]) }));
  });

  test('works out again what depends on a broadcast that a stream changes', () => {
    const steps = {
      parse: { use: records },
      sum: { use: mapReduce({ map: ({ n }, emit) => emit('all', n), combine: (a, b) => a + b }) },
      share: {
        use: mapReduce({ inlets: ['in', 'sum'], map: ({ n }, emit, { all }) => emit(`${n}/${all('sum')[0].value}`) }),
      },
    };
    const topics = {
      raw: { consumers: ['parse.in'] },
      parsed: { producers: ['parse.out'], consumers: ['sum.in', 'share.in'] },
      sums: { producers: ['sum.out'], consumers: ['share.sum'], grouping: 'all' },
      result: { producers: ['share.out'] },
    };
    return holds(pipeline({ steps, topics }), (all) => ({
      rows: unkeyed(all.map(({ n }) => `${n}/${total(all.map((r) => r.n))}`)),
    }));
  });

  test('splits, joins again, and feeds one keyed step from another', () => {
    const steps = {
      split: {
        use: mapReduce({
          outlets: ['low', 'high'],
          map: (line, emit) => emit.to(parse(line).n < 50 ? 'low' : 'high')(parse(line)),
        }),
      },
      negate: { use: mapReduce({ map: async ({ key, n }, emit) => emit({ key, n: -n }) }) },
      list: { use: mapReduce({ map: ({ key, n }, emit) => emit(key, n), reduce: (_, values) => [...values] }) },
      sizes: {
        use: mapReduce({ map: ({ value }, emit) => emit('size', [value.length]), combine: (a, b) => [...a, ...b] }),
      },
    };
    const topics = {
      raw: { consumers: ['split.in'] },
      high: { producers: ['split.high'], consumers: ['negate.in'] },
      both: { producers: ['split.low', 'negate.out'], consumers: ['list.in'] },
      lists: { producers: ['list.out'], consumers: ['sizes.in'] },
      result: { producers: ['sizes.out'] },
    };
    return holds(pipeline({ steps, topics }), (all) => ({
      outputs: { 'list.out': byKey(all, (ns) => ns.map((n) => (n < 50 ? n : -n))) },
      rows: all.length === 0 ? [] : [{ key: 'size', value: byKey(all, (ns) => ns.length).map((row) => row.value) }],
    }));
  });

  test('takes each tick of a source once, and hands records to a scanner as lines', async () => {
    const ticking = pipeline({
      steps: {
        say: { use: source({ generate: (tick, emit) => emit(tick % 3 ? 'tick' : 'Tock') }), params: { ticks: 30 } },
        count: { use: 'words' },
      },
      topics: { text: { producers: ['say.out'], consumers: ['count.in'] }, result: { producers: ['count.out'] } },
    });
    for (const every of ['0s', '1s']) {
      expect((await run(ticking, [], { seed: 3, params: { 'say.every': every } })).rows).toEqual([
        { key: 'tick', value: 20 },
        { key: 'tock', value: 10 },
      ]);
    }
  });

  test("keeps a later step's failure, even if an earlier one catches it", async () => {
    const blueprint = chain(mapReduce({ map: () => JSON.parse('{') }), 'shuffle');
    blueprint.definition.steps.parse.use = mapReduce({
      map(line, emit) {
        try {
          emit(line);
        } catch {}
      },
    });
    await expect(run(blueprint, ['a 1'])).rejects.toMatchObject({
      failure: { kind: 'code', step: 'last', place: { line: 1 } },
    });
  });
});
