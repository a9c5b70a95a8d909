import { asCombiner, type Combiner } from '../operators/step.ts';
import { exceeds, type Ordered } from './ordering.ts';

/**
 * A sum with nothing rounded away: one double, or several that do not overlap, smallest first (Shewchuk's
 * "expansion"). Sums of integers stay one double, so they cost little more than `a + b`.
 */
type ExactSum = number | number[];

/** Adds numbers exactly and rounds once at the end, so the order of the additions cannot matter. */
export const sum: Combiner<number, ExactSum, number> = { start: finite, merge: add, finish: round };

/** The exact sum, divided by the count. */
export const mean: Combiner<number, [sum: ExactSum, count: number], number> = {
  start: (value) => [finite(value), 1],
  merge(earlier, later) {
    earlier[0] = add(earlier[0], later[0]);
    earlier[1] += later[1];
    return earlier;
  },
  finish: ([total, count]) => round(total) / count,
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

/** What rounding lost in `rounded = a + b`. It is always a double itself (Knuth's two-sum). */
function lostIn(rounded: number, a: number, b: number): number {
  const fromB = rounded - a;
  return a - (rounded - fromB) + (b - fromB);
}

function add(earlier: ExactSum, later: ExactSum): ExactSum {
  if (typeof earlier === 'number' && typeof later === 'number') {
    const rounded = earlier + later;
    if (lostIn(rounded, earlier, later) === 0) return rounded;
  }
  const parts = typeof earlier === 'number' ? [earlier] : earlier;
  if (typeof later === 'number') grow(parts, later);
  else for (const part of later) grow(parts, part);
  return parts;
}

function grow(parts: number[], addend: number): void {
  let carried = addend;
  let kept = 0;
  for (const part of parts) {
    const rounded = carried + part;
    const lost = lostIn(rounded, carried, part);
    if (lost !== 0) parts[kept++] = lost;
    carried = rounded;
  }
  if (!Number.isFinite(carried)) throw new RangeError('A sum is too large for a number. Add bigints instead.');
  parts[kept] = carried;
  if (parts.length > kept + 1) parts.length = kept + 1;
}

/** The double nearest to the exact sum. */
function round(parts: ExactSum): number {
  if (typeof parts === 'number') return parts;
  let next = parts.length - 1;
  let total = parts[next--];
  let lost = 0;
  while (next >= 0 && lost === 0) {
    const rounded = total + parts[next];
    lost = lostIn(rounded, total, parts[next--]);
    total = rounded;
  }
  // What looked like a tie between two doubles is none if smaller parts lean the same way.
  const leans = next >= 0 && Math.sign(parts[next]) === Math.sign(lost);
  return leans && total + 2 * lost - total === 2 * lost ? total + 2 * lost : total;
}
