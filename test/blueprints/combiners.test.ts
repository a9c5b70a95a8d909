import fc from 'fast-check';
import { BadRecord, type Combiner, mapReduce, max, mean, min, sum, together, top, windowOf } from 'smelt-mapreduce';
import { run } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';
import { SumAccumulator } from '../../shared/operators/aggregate/sum-accumulator.ts';
import { toBigInt } from '../../shared/platform/exact-sum.ts';

const SEEDED = { seed: 6, numRuns: 500 };

/** Folds the values in a tree whose shape `cuts` decides. */
function fold<V, R>(combiner: Combiner<V, unknown, R>, values: V[], cuts: number[] = [0]): R {
  let turn = 0;
  const partialOf = (range: V[]): unknown => {
    if (range.length === 1) return combiner.start(range[0]);
    const cut = 1 + (cuts[turn++ % cuts.length] % (range.length - 1));
    return combiner.merge(partialOf(range.slice(0, cut)), partialOf(range.slice(cut)));
  };
  return combiner.finish(partialOf(values));
}

const cuts = fc.array(fc.nat(), { minLength: 1 });

describe('sum', () => {
  test('is the double nearest to the true sum, however the additions are grouped', () => {
    // Whole numbers of every magnitude, so that bigints give the truth. Small factors make ties common.
    const factor = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.maxSafeInteger());
    const addend = fc.tuple(factor, fc.nat(160)).map(([digits, shift]) => digits * 2 ** shift);
    fc.assert(
      fc.property(fc.array(addend, { minLength: 1, maxLength: 30 }), cuts, (values, shape) => {
        const truth = Number(values.reduce((total, value) => total + BigInt(value), 0n));
        expect(fold(sum, values, shape) + 0).toBe(truth);
      }),
      { ...SEEDED, numRuns: 3000 },
    );
  });

  test('is as exact in the table in which a task adds it up', () => {
    const addend = fc.tuple(fc.maxSafeInteger(), fc.constantFrom(0, 20, 60, 160)).map(([n, shift]) => n * 2 ** shift);
    const accumulator = new SumAccumulator();
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(2), addend), { maxLength: 40 }), (rows) => {
        const groups = Int32Array.from(rows, ([group]) => group);
        accumulator.update(
          groups,
          rows.length,
          rows.map(([, value]) => value),
          3,
        );
        for (const group of [0, 1, 2]) {
          const truth = rows.reduce((total, [each, value]) => total + (each === group ? BigInt(value) : 0n), 0n);
          expect(toBigInt(accumulator.partialOf(group))).toBe(truth);
          expect(sum.finish(accumulator.partialOf(group)) + 0).toBe(Number(truth));
        }
        accumulator.clear();
      }),
      SEEDED,
    );
  });

  test('keeps what plain addition loses', () => {
    expect(fold(sum, Array(10).fill(0.1))).toBe(1);
    expect(fold(sum, [1e100, 1, -1e100])).toBe(1);
    expect(fold(sum, [2 ** 53, 1, 2 ** -60])).toBe(2 ** 53 + 2);
    expect(fold(mean, [1e100, 3, -1e100])).toBe(1);
  });

  test('refuses what it cannot add', () => {
    expect(() => fold(sum, [1, Number.NaN])).toThrow('but got NaN');
    expect(() => fold(sum, ['1' as never])).toThrow('of type string');
    expect(() => fold(sum, [1e308, 1e308])).toThrow('too large');
  });
});

test('top keeps the highest, and the earlier of equals', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(5), { minLength: 1 }), fc.integer({ min: 1, max: 4 }), cuts, (scores, count, shape) => {
      const values = scores.map((score, index) => ({ score, index }));
      const expected = values.toSorted((a, b) => b.score - a.score).slice(0, count);
      expect(
        fold(
          top(count, ({ score }) => score),
          values,
          shape,
        ),
      ).toEqual(expected);
    }),
    SEEDED,
  );
});

test('together runs each combiner', () => {
  expect(fold(together({ min, mean, max, best: top(2) }), [3, 1, 8])).toEqual({
    min: 1,
    mean: 4,
    max: 8,
    best: [8, 3],
  });
});

test('min and max take text and bigints too, and refuse what has no order', () => {
  expect([min('b', 'a'), max('b', 'a'), max(1n, 2n)]).toEqual(['a', 'b', 2n]);
  expect(() => min(1, Number.NaN)).toThrow('cannot be compared');
  expect(() => max(Number.NaN, 1)).toThrow('cannot be compared');
});

test('min, max and top order cells that are numbers by their value', () => {
  const extremes = together({ min, max, best: top<string>(2) });
  expect(fold(extremes, ['9', '10', '100'])).toEqual({ min: '9', max: '100', best: ['100', '10'] });
  expect([min('-2', '-10.5'), max('9007199254740992', '9007199254740993')]).toEqual(['-10.5', '9007199254740993']);
  expect(max('2024-05-01', '2024-11-01')).toBe('2024-11-01');
  expect(() => max('$9', '$10')).toThrow('formatted numbers');
  expect(() => max('9,000', '10,000')).toThrow('formatted numbers');
});

test('the order of mixed text does not depend on how it is grouped', () => {
  const ordered = ['', '-1', '9', '10', '#', '1a', 'b'];
  fc.assert(
    fc.property(fc.shuffledSubarray(ordered, { minLength: 1 }), cuts, (values, shape) => {
      const expected = ordered.filter((value) => values.includes(value));
      expect(fold(together({ min, max }), values, shape)).toEqual({ min: expected[0], max: expected.at(-1) });
    }),
    SEEDED,
  );
});

describe('a window', () => {
  test('refuses a width or a time whose unit is in doubt', () => {
    expect(() => windowOf('2024-05-01', '1M')).toThrow('no unit for months');
    expect(() => windowOf(1_714_554_000, '1h')).toThrow('looks like seconds');
    expect(() => windowOf(1_714_554_000_000_000, '1h')).toThrow('looks like microseconds');
    expect(windowOf(1_714_554_000_000, '1h')).toBe('2024-05-01T09:00:00Z');
  });

  test.each([
    ['2024-05-01T09:04:59.999Z', '5m', '2024-05-01T09:00:00Z'],
    ['2024-05-01T09:05:00Z', '5m', '2024-05-01T09:05:00Z'],
    ['2024-05-01 09:07', '5m', '2024-05-01T09:05:00Z'],
    ['2024-05-01T00:30:00+0200', '1d', '2024-04-30T00:00:00Z'],
    ['2024-05-01', 3_600_000, '2024-05-01T00:00:00Z'],
    [-1, '1s', '1969-12-31T23:59:59Z'],
    [new Date(1250), '500ms', '1970-01-01T00:00:01.000Z'],
  ])('holds %s at width %s', (time, width, start) => {
    expect(windowOf(time, width)).toBe(start);
  });

  test.each(['05/01/2024', '2024-02-30', '2024-05-01T25:00', '', undefined, null, true])(
    'is refused for %j',
    (time) => {
      expect(() => windowOf(time as string, '1m')).toThrow(BadRecord);
    },
  );
});

test('a counter adds fractions exactly, however the work is cut, and takes nothing but numbers', async () => {
  const counting = (amountOf) => mapReduce({ map: (line, _, context) => context.count('total', amountOf(line)) });
  const lines = ['1e16', ...Array(10).fill('0.1'), '-1e16'];
  for (const chunkSize of [undefined, 1, 9]) {
    expect((await run(counting(Number), lines, { chunkSize, seed: 1 })).counters).toEqual({ total: 1 });
  }
  for (const amount of [Number.NaN, Number.POSITIVE_INFINITY, '1']) {
    await expect(
      run(
        counting(() => amount),
        ['a'],
      ),
    ).rejects.toThrow('A counter goes up by a number');
  }
});
