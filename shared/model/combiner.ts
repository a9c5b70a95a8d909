/** Folds values through a partial result of another shape, as a mean needs. `merge` must be associative. */
export interface Combiner<V = unknown, Partial = unknown, Result = unknown> {
  start(value: V): Partial;
  /** May change and return `earlier`. */
  merge(earlier: Partial, later: Partial): Partial;
  finish(partial: Partial): Result;
}
