import { compareKeys, keyOfValue } from '../columns/key-order.ts';
import type { Combiner, SortedCombiner, SortedReader } from '../model/combiner.ts';
import type { Key } from '../model/data.ts';
import { PercentileFinder } from '../operators/aggregate/percentile.ts';
import { decodedSortKey } from '../operators/aggregate/tallies.ts';
import { asCombiner } from '../operators/step.ts';
import { addExactly, type ExactSum, roundSum } from '../platform/exact-sum.ts';
import { exceeds, type Ordered } from './ordering.ts';

/** Adds numbers exactly and rounds once at the end, so the order of the additions cannot matter. */
export const sum: Combiner<number, ExactSum, number> = { start: finite, merge: addExactly, finish: roundSum };

/** The exact sum, divided by the count. */
export const mean: Combiner<number, [sum: ExactSum, count: number], number> = {
  start: (value) => [finite(value), 1],
  merge(earlier, later) {
    earlier[0] = addExactly(earlier[0], later[0]);
    earlier[1] += later[1];
    return earlier;
  },
  finish: ([total, count]) => roundSum(total) / count,
};

const counting = {
  start: (_value: unknown): number => 1,
  merge: (earlier: number, later: number): number => earlier + later,
};

export const count: Combiner<unknown, number, number> = { ...counting, finish: (values) => values };

/** How many different values there are, not counting `null`. */
export const distinct: Combiner<unknown, unknown, number> = fromSorted({
  ...counting,
  sortKey: keyOfValue,
  read() {
    let values = 0;
    return { add: () => values++, finish: () => values };
  },
});

/** The number below which `percent` in 100 of the values lie. It interpolates between two values, as spreadsheets do. */
export function percentile(percent: number): Combiner<number, unknown, number> {
  // Whoever writes 0.95 most likely means 95, and would get a wrong figure with no sign of it.
  if (!(percent === 0 || (percent >= 1 && percent <= 100))) {
    throw new RangeError(`percentile() takes 0 or a number from 1 to 100, such as 95, not ${percent}.`);
  }
  return fromSorted({
    ...counting,
    start: (value: number) => counting.start(finite(value)),
    sortKey: (value: number) => value,
    read(values: number) {
      const finder = new PercentileFinder(percent, values);
      return { add: (read, times) => finder.add(read, times), finish: () => Number(finder.finish()) };
    },
  });
}

export const median: Combiner<number, unknown, number> = percentile(50);

/** Adds the plain functions, for a combiner of the user's that calls them. They keep every value in the partial result. */
function fromSorted<V, Partial, Result>(
  sorted: Required<SortedCombiner<V, Partial, Result>>,
): Combiner<V, [Partial, Key[]], Result> {
  return {
    sorted,
    start: (value) => [sorted.start(value), [sorted.sortKey(value)]],
    merge([partial, keys], later) {
      for (const key of later[1]) keys.push(key);
      return [sorted.merge(partial, later[0]), keys];
    },
    finish([partial, keys]) {
      const reader = sorted.read(partial);
      const shown = keys.filter((key) => key !== null).sort(compareKeys);
      for (let from = 0, to = 1; from < shown.length; from = to++) {
        while (to < shown.length && compareKeys(shown[from], shown[to]) === 0) to++;
        reader.add(decodedSortKey(shown[from]), to - from);
      }
      return reader.finish();
    },
  };
}

export function min<T extends Ordered>(earlier: T, later: T): T {
  return exceeds(earlier, later) ? later : earlier;
}

export function max<T extends Ordered>(earlier: T, later: T): T {
  return exceeds(later, earlier) ? later : earlier;
}

/** The `count` values with the highest `score`, highest first. Of equals, the earlier in the input wins. */
export function top<V = number>(
  count: number,
  score: (value: V) => Ordered = (value) => value as Ordered,
): Combiner<V, V[], V[]> {
  if (!Number.isInteger(count) || count < 1) throw new RangeError(`top() needs a count of 1 or more, not ${count}.`);
  return {
    start: (value) => [value],
    merge(best, later) {
      for (const value of later) {
        const points = score(value);
        let rank = best.length;
        while (rank > 0 && exceeds(points, score(best[rank - 1]))) rank--;
        if (rank === count) break;
        best.splice(rank, 0, value);
        if (best.length > count) best.pop();
      }
      return best;
    },
    finish: (best) => best,
  };
}

type Combine<V> = ((earlier: V, later: V) => V) | Combiner<V, unknown, unknown>;
type ValueOf<C> = C extends { start(value: infer V): unknown } ? (unknown extends V ? never : V) : never;
/** Where no part asks for a type, functions such as `max` are taken to get numbers, and `count` takes anything. */
type SharedValue<Parts> = [ValueOf<Parts[keyof Parts]>] extends [never]
  ? Parts[keyof Parts] extends Combiner
    ? unknown
    : number
  : ValueOf<Parts[keyof Parts]>;
type Results<Parts> = {
  [Name in keyof Parts]: Parts[Name] extends { finish(partial: never): infer Result } ? Result : SharedValue<Parts>;
};

/** Runs several combiners over the same values: `together({ min, mean, max })` gives `{ min, mean, max }`. */
export function together<Parts extends Record<string, ((earlier: never, later: never) => unknown) | Combiner>>(
  parts: Parts,
): Combiner<SharedValue<Parts>, unknown[], Results<Parts>> {
  const names = Object.keys(parts);
  const combiners = Object.values(parts).map((part) => asCombiner(part as Combine<unknown>));
  const named = (results: unknown[]): Results<Parts> =>
    Object.fromEntries(names.map((name, i) => [name, results[i]])) as Results<Parts>;
  const sortKey = combiners.find(({ sorted }) => sorted)?.sorted?.sortKey;
  const read = (partials: unknown[]): SortedReader<Results<Parts>> => {
    const readers = combiners.map(({ sorted }, i) => sorted?.read(partials[i]));
    return {
      add(read, times) {
        for (const reader of readers) reader?.add(read, times);
      },
      finish: () => named(readers.map((reader, i) => (reader ? reader.finish() : combiners[i].finish(partials[i])))),
    };
  };
  return {
    ...sideBySide(combiners),
    finish: (partials) => named(combiners.map((combiner, i) => combiner.finish(partials[i]))),
    // The sorted parts share one list of values, since each of them shows a number as itself.
    sorted: sortKey && { ...sideBySide(combiners.map((combiner) => combiner.sorted ?? combiner)), sortKey, read },
  };
}

function sideBySide(parts: Pick<Combiner, 'start' | 'merge'>[]): Pick<Combiner<unknown, unknown[]>, 'start' | 'merge'> {
  return {
    start(value) {
      const partials = new Array<unknown>(parts.length);
      for (let i = 0; i < parts.length; i++) partials[i] = parts[i].start(value);
      return partials;
    },
    merge(earlier, later) {
      for (let i = 0; i < parts.length; i++) earlier[i] = parts[i].merge(earlier[i], later[i]);
      return earlier;
    },
  };
}

function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  const shown = typeof value === 'number' ? value : `a value of type ${typeof value}`;
  const remedy = typeof value === 'bigint' ? 'Add bigints with (a, b) => a + b.' : 'Convert or skip it in map.';
  throw new TypeError(`sum, mean and percentiles take finite numbers, but got ${shown}. ${remedy}`);
}
