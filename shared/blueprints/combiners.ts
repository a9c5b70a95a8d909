import { addExactly, type ExactSum, roundSum } from '../columns/exact-sum.ts';
import type { Combiner } from '../model/combiner.ts';
import { asCombiner } from '../operators/step.ts';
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
type ValueOf<C> = C extends { start(value: infer V): unknown } ? V : never;
type SharedValue<Parts> = [ValueOf<Parts[keyof Parts]>] extends [never] ? number : ValueOf<Parts[keyof Parts]>;
type Results<Parts> = {
  [Name in keyof Parts]: Parts[Name] extends { finish(partial: never): infer Result } ? Result : SharedValue<Parts>;
};

/** Runs several combiners over the same values: `together({ min, mean, max })` gives `{ min, mean, max }`. */
export function together<Parts extends Record<string, ((earlier: never, later: never) => unknown) | Combiner>>(
  parts: Parts,
): Combiner<SharedValue<Parts>, unknown[], Results<Parts>> {
  const names = Object.keys(parts);
  const combiners = Object.values(parts).map((part) => asCombiner(part as Combine<unknown>));
  return {
    start: (value) => combiners.map((combiner) => combiner.start(value)),
    merge(earlier, later) {
      for (let i = 0; i < combiners.length; i++) earlier[i] = combiners[i].merge(earlier[i], later[i]);
      return earlier;
    },
    finish: (partials) =>
      Object.fromEntries(names.map((name, i) => [name, combiners[i].finish(partials[i])])) as Results<Parts>,
  };
}

function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  const shown = typeof value === 'number' ? value : `a value of type ${typeof value}`;
  const remedy = typeof value === 'bigint' ? 'Add bigints with (a, b) => a + b.' : 'Convert or skip it in map.';
  throw new TypeError(`sum and mean take finite numbers, but got ${shown}. ${remedy}`);
}
