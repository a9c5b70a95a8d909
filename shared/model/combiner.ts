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

/** Decodes a value's sort key or, if that is an array, one part of it. Most readers need few of the keys that they are shown. */
export type ReadSortKey = (part?: number) => Key;

export interface SortedReader<Result> {
  /** `read` may be used only during the call. */
  add(read: ReadSortKey, times: number): void;
  finish(): Result;
}
