import type { Key } from './data.ts';

/** Folds values through a partial result of another shape, as a mean needs. `merge` must be associative. */
export interface Combiner<V = unknown, Partial = unknown, Result = unknown> {
  start(value: V): Partial;
  /** May change and return `earlier`. */
  merge(earlier: Partial, later: Partial): Partial;
  finish(partial: Partial): Result;
  /** Another way to the same result, which the engine takes if there is one. */
  sorted?: SortedCombiner<V, unknown, Result>;
}

/**
 * A combiner for a figure that no small partial result can give, such as a median. Beside the partial result, it is shown
 * each distinct value of a key in ascending order, so the values need not fit in memory.
 */
export interface SortedCombiner<V = unknown, Partial = unknown, Result = unknown>
  extends Pick<Combiner<V, Partial>, 'start' | 'merge'> {
  /** What is shown for a value, or `null` for nothing. A scanner that emits its own tallies needs none. */
  sortKey?(value: V): Key;
  read(partial: Partial): SortedReader<Result>;
}

export interface SortedReader<Result> {
  add(sortKey: Key, times: number): void;
  finish(): Result;
}
