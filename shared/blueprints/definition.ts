import type { Combiner } from '../model/combiner.ts';
import type { Key } from '../model/data.ts';
import type { Param, ParamValue, ParamValues, StepDescriptor } from '../model/descriptor.ts';
import type { InputOptions, Schema } from '../model/input-options.ts';
import type { ColumnNames } from '../model/run.ts';
import type { Context, Emit, Scanner, Step } from '../operators/step.ts';

export type Params = Record<string, Param>;

type TypeOf<P extends Param> = P extends { values: readonly (infer Choice)[] }
  ? Choice
  : P['type'] extends 'string' | 'pattern' | 'secret'
    ? string
    : P['type'] extends 'boolean'
      ? boolean
      : P['type'] extends 'integer' | 'number' | 'duration' | 'size'
        ? number
        : ParamValue;

/** The type of `context.params`. Durations are milliseconds and sizes bytes. */
export type ValuesOf<P extends Params> = {
  readonly [Name in keyof P]: P[Name] extends { default: ParamValue } | { required: true }
    ? TypeOf<P[Name]>
    : TypeOf<P[Name]> | undefined;
};

export type FormatName = InputOptions['records'];

/** What a record has for a cell of each type. */
export interface Cells<F> {
  text: F extends 'csv' ? string : string | null;
  number: number | null;
  date: Date | null;
  'number-or-date': number | Date | null;
}

/** What `map` receives from a format, unless it annotates its record. */
export type RecordOf<F extends FormatName, C = readonly string[]> = C extends Schema
  ? { -readonly [Name in keyof C]: Cells<F>[C[Name]] }
  : F extends 'csv'
    ? Record<string, string>
    : F extends 'table' | 'access-log'
      ? Record<string, unknown>
      : F extends 'jsonl'
        ? unknown
        : F extends 'bytes'
          ? Uint8Array
          : string;

/** A format's name, or that with options. `columns` lists the columns that the step needs, or gives each its type. */
type Input<F extends FormatName, C> =
  F | (Omit<InputOptions, 'columns' | 'schema' | 'filter'> & { records: F; columns?: C; filter?: object | string });

/** Port names, or each name with its record type. Ports on one topic must agree on the type, unless it is `any`. */
export type Ports<Name extends string> = readonly Name[] | Readonly<Record<Name, string>>;

export type RowValue<Reduced> =
  Reduced extends Generator<infer Yielded> ? Yielded : Exclude<Awaited<Reduced>, undefined>;

interface Common<P extends Params, K, V, State, Outlet extends string> {
  description?: string;
  /** A command line that shows the blueprint at work. */
  example?: string;
  params?: P;
  /** `out` by default. `emit` feeds the first, and `emit.to(name)` any of them. */
  outlets?: Ports<Outlet>;
  /** Folders of read-only side files that the step needs, each with what it should hold. */
  mounts?: Record<string, string>;
  /** The longest that one record, chunk or key may take: milliseconds, or text like `30s`. */
  timeout?: number | string | ((params: ValuesOf<P>) => number | string | undefined);
  /** Runs at the start of each task. What it returns is `context.state`. */
  setup?(context: Context<ValuesOf<P>, undefined>): State | Promise<State>;
  /** Runs at the end of each task that ran `setup`. It may emit, unless the task only reduces. */
  teardown?(emit: Emit<K, V>, context: Context<ValuesOf<P>, State>): unknown;
}

/** A step that takes records. It has exactly one of `map` and `scan`. */
export interface MapReduceDefinition<
  P extends Params = Params,
  F extends FormatName = FormatName,
  In = unknown,
  K = Key,
  V = unknown,
  Combined = unknown,
  Reduced = unknown,
  State = unknown,
  Inlet extends string = string,
  Outlet extends string = string,
  C = readonly string[] | Schema,
> extends Common<P, K, V, State, Outlet> {
  /** How files are cut into records: `lines` by default. */
  input?: Input<F, C> | ((params: ValuesOf<P>, inlet: NoInfer<Inlet>) => Input<F, C>);
  /** `in` by default. With several, `context.inlet` tells which one a record came through. */
  inlets?: Ports<Inlet>;
  map?(record: In, emit: Emit<K, V>, context: Context<ValuesOf<P>, State>): unknown;
  /** The most calls of an async `map` that one task has in flight. Their output keeps the order of the input. */
  concurrency?: number | ((params: ValuesOf<P>) => number);
  /** In place of `map`, for speed: returns a scanner that takes chunks of bytes, or column batches. */
  scan?(emit: Emit<K, V>, context: Context<ValuesOf<P>, State>): Scanner;
  /** Folds the values of one key. It must be associative, and it never sees the key. */
  combine?: ((earlier: V, later: V) => NoInfer<V>) | Combiner<V, unknown, Combined>;
  /**
   * Gets a key's values in input order, or the one combined value. Returning `undefined` drops the key. A generator
   * function gives the key a row for each value that it yields.
   */
  reduce?(key: K, values: Iterable<Combined>, context: Context<ValuesOf<P>, State>): Reduced;
  /** A secondary sort: `reduce` gets its values by this key, then in input order. */
  sortValues?(value: V): Key;
  /** Result rows go by this key, then by their own. `highest-first` is by a value that is a number. */
  order?: ((key: K, value: RowValue<Reduced>) => Key) | 'highest-first';
  /** Headings for the key's parts, and for the value or its fields, in tables and CSV. */
  columns?: ColumnNames | ((params: ValuesOf<P>) => ColumnNames);
}

/** A step that makes records. */
export interface SourceDefinition<
  P extends Params = Params,
  K = Key,
  V = unknown,
  State = unknown,
  Outlet extends string = string,
> extends Common<P, K, V, State, Outlet> {
  /** Emits the records of one tick. A tick may be run again, so they must depend only on its number and parameters. */
  generate(tick: number, emit: Emit<K, V>, context: Context<ValuesOf<P> & Ticking, State>): unknown;
}

interface Ticking {
  readonly every: number;
  readonly ticks: number;
}

/** What only Smelt's own steps ask of the engine. */
export interface EngineOptions extends Pick<StepDescriptor, 'orderParam' | 'joins' | 'takesWindows'> {
  /** Gives the parts of the running step that depend on a job's parameters. It may throw a `ParamError`. */
  operators?(
    params: ParamValues[string],
  ): Pick<Step, 'combine' | 'order' | 'forward' | 'shuffledKey' | 'join' | 'sought'>;
}

/** Any step's definition, with its types forgotten. */
export type Definition = MapReduceDefinition &
  EngineOptions &
  Partial<Pick<SourceDefinition, 'generate'>> &
  Pick<StepDescriptor, 'out'> &
  Pick<Step, 'outputReducer'>;

/** What `mapReduce` and `source` return. It runs alone, or as a step of a pipeline. */
export interface StepBlueprint<Inlet extends string = string, Outlet extends string = string> {
  readonly kind: 'step';
  readonly inlets: Readonly<Record<Inlet, string>>;
  readonly outlets: Readonly<Record<Outlet, string>>;
  readonly definition: Definition;
}
