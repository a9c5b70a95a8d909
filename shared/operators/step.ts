import type { ColumnBatch } from '../columns/column-batch.ts';
import type { StoredKey } from '../columns/key-codec.ts';
import type { Combiner, SortedCombiner } from '../model/combiner.ts';
import type { Key, Value } from '../model/data.ts';
import type { Place } from '../model/failure.ts';
import type { Chunk, InputOptions } from '../model/input-options.ts';
import type { ColumnNames } from '../model/run.ts';
import { tallyCombiner } from './aggregate/tallies.ts';
import type { Join } from './join/join.ts';
import type { Outlet } from './user-code/outlet.ts';

export interface Emit<K = Key, V = unknown> {
  /** The next step receives `{ key, value }`. */
  (key: K, value: V): void;
  /** The next step receives `value`. Not for a step with `combine` or `reduce`. */
  (value: V): void;
  /** Emits on a named outlet, not the first. */
  to(outlet: string): Emit;
}

/** What a step's functions can ask of the engine. One object serves a whole task. */
export interface Context<Params = unknown, State = unknown> {
  readonly params: Params;
  /** What `setup` returned. */
  readonly state: State;
  /** Where the current record came from. After a keyed step these are `''` and 0. */
  readonly file: string;
  readonly line: number;
  /** The inlet that the current record came through. */
  readonly inlet: string;
  /** How much a scanner may hold before it emits. */
  readonly memoryBytes: number;
  /** Adds to a counter of the job. A retried task counts once. */
  count(counter: string, amount?: number): void;
  /** For a scanner: fails the job on a bad record, or returns if `--skip-bad` allows one more. */
  reject(reason: string, place: Place): void;
  /** The names of the job's side files. A mount's files are `mount/path`. */
  readonly sideFiles: readonly string[];
  sideFile(name: string): Uint8Array;
  /** Every record of an inlet whose topic is grouped `all`. */
  all<T = unknown>(inlet: string): readonly T[];
}

/** Takes many records at a time, and emits when it likes. It has either `scan` or `scanBatch`. */
export interface Scanner {
  /** Takes a chunk of bytes, and returns how many records it held. */
  scan?(chunk: Chunk): number;
  /** Takes some rows of a table, with the columns that the step's `input` names. */
  scanBatch?(batch: ColumnBatch): void;
  /** Emits all that it still holds. */
  flush?(): void;
}

const same = (value: unknown): unknown => value;

/** A plain `combine` function is a combiner whose partial result is a value. */
export const asCombiner = (combine: NonNullable<Step['combine']>): Combiner =>
  typeof combine === 'function' ? { start: same, merge: combine, finish: same } : combine;

export const sortedCombinerOf = ({ combine }: Step): SortedCombiner | undefined =>
  combine && asCombiner(combine).sorted;

/** The combiner of the step's shuffled rows. */
export function combinerOf(step: Step): Combiner | undefined {
  const sorted = sortedCombinerOf(step);
  return sorted ? tallyCombiner(sorted) : step.combine && asCombiner(step.combine);
}

/** A step as the engine runs it: with its parameters applied, and its types forgotten. */
export interface Step {
  /** How the job's input is cut into records for this step. */
  format: InputOptions;
  /** The same for each inlet but the first. */
  otherFormats?: ReadonlyMap<string, InputOptions>;
  /** The longest that one record, chunk or key may take, if not the deployment's limit. */
  timeoutMs?: number;
  /** The most calls of an async `map` that one task may have in flight. */
  concurrency?: number;
  /** Runs once in each task that calls `map`, `scan`, `generate` or `reduce`. */
  setup?(context: Context): unknown;
  /** Runs at the end of each task that ran `setup`. It may emit, unless the task only reduces. */
  teardown?(emit: Emit, context: Context): unknown;
  /** A step has exactly one of `map`, `scan` and `generate`. */
  map?(record: unknown, emit: Emit, context: Context): unknown;
  scan?(emit: Emit, context: Context): Scanner;
  generate?(tick: number, emit: Emit, context: Context): unknown;
  combine?: ((earlier: unknown, later: unknown) => unknown) | Combiner;
  /** With `combine`, `values` holds the one combined value. Returning `undefined` drops the key. */
  reduce?(key: Key, values: Iterable<unknown>, context: Context): unknown;
  /** A secondary sort: `reduce` gets its values by this key, then in input order. Not with `combine`. */
  sortValues?(value: unknown): Key;
  /**
   * A global pattern that finds something in every line for which `map` does anything, and never matches nothing or a line
   * end. The other lines of a file are then counted, and not mapped.
   */
  sought?: RegExp;
  /** `map` may be given a file's record as a `StoredRecord`, which is valid until the next. It may emit that once. */
  takesStoredRecords?: boolean;
  /** In place of `combine` and `reduce`, for a step that joins. */
  join?: Join;
  /** Takes each row that the step makes from a key's values, and may send it on under another key or none. */
  forward?(key: Key | StoredKey, value: unknown, outlet: Outlet): void;
  /** Gives back the key that `forward` changed into this one. Without it, a stream must reduce every key in each round. */
  shuffledKey?(key: Key): Key;
  /** Result rows go by this key, then as they would without it. `highest-first` is by a value that is a number. */
  order?: ((key: Key, value: unknown) => Key) | 'highest-first';
  /** Headings for the key's parts and the value, where its rows are a result. */
  columns?: ColumnNames;
  /** Gives the function that folds a row into the value that an output collection already has for its key. */
  outputReducer?(): (key: Key, existing: Value, value: Value) => Value;
}
