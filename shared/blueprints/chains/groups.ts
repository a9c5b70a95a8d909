import type { Combiner } from '../../model/combiner.ts';
import type { Key, Row } from '../../model/data.ts';
import type { StepContext } from '../../operators/user-code/context.ts';
import { checkOptions, TEXT } from '../../platform/validation/options.ts';
import { assertNoProblems, refuse } from '../../platform/validation/problems.ts';
import type { MapReduceDefinition, RowValue } from '../definition.ts';
import { dateParams } from '../format-params.ts';
import { instantOf } from '../window.ts';
import { windowParams } from '../window-params.ts';
import type { Chain } from './chain.ts';
import { assertFunctions, type ChainContext, type From } from './functions.ts';
import type { Mapper, StepOptions } from './graph.ts';

type Fold<V> = (earlier: V, later: V) => V;

type AddStep = (verb: string, map: Mapper, options: StepOptions) => Chain<never>;

/** A job can override each of these with the parameter of the same name. `size` is the parameter `window`. */
export type WindowOptions = ({ size: string; slide?: string } | { session: string }) & {
  lateness?: string;
  retention?: string;
  timeZone?: string;
};

const WINDOW_OPTIONS = { size: TEXT, slide: TEXT, session: TEXT, lateness: TEXT, retention: TEXT, timeZone: TEXT };

type InWindow<K> = [start: string, end: string, key: K];

/** What `groupBy` gives. Each of its methods makes one row of each group, and the rows go by key. */
export class Groups<K, T, RowKey = K> {
  readonly #keyOf: From<never, unknown>;
  readonly #add: AddStep;

  constructor(keyOf: From<never, unknown>, add: AddStep) {
    this.#keyOf = keyOf;
    this.#add = add;
  }

  /** Divides each group by the time of its records: a date, milliseconds since 1970, or ISO text. */
  window(timeOf: From<T, Date | number | string>, options: WindowOptions): Omit<Groups<K, T, InWindow<K>>, 'window'> {
    assertFunctions('window', timeOf);
    assertNoProblems(checkOptions('window()', options, WINDOW_OPTIONS));
    const { size, timeZone, ...rest } = options as Partial<Record<keyof typeof WINDOW_OPTIONS, string>>;
    if (!size && !rest.session) refuse('window() needs a size, such as "5m", or a session, such as "30m".');
    const given = Object.entries({ window: size, 'time-zone': timeZone, ...rest }).filter(([, value]) => value);
    const keyOf: From<T, Key> = (record, context) => {
      const time = instantOf(timeOf(record, context), (context as StepContext).gate.windows.zone);
      return [time, this.#keyOf(record as never, context) as Key];
    };
    return new Groups(keyOf, (verb, map, { reduce, ...step }) =>
      this.#add(verb, map, {
        ...step,
        reduce: reduce && ((key, values, context) => reduce((key as Key[]).at(-1) as Key, values, context)),
        params: { ...windowParams, 'time-zone': dateParams['time-zone'] },
        values: Object.fromEntries(given) as Record<string, string>,
        engine: { takesWindows: true },
      }),
    );
  }

  /** Folds each group's records, or what `pick` gives for them. A record for which it gives `null` is left out. */
  combine<Result>(combiner: Combiner<T, unknown, Result>): Chain<Row<RowKey, Result>>;
  combine(fold: Fold<T>): Chain<Row<RowKey, T>>;
  combine<V, Result>(
    pick: From<T, V | null | undefined>,
    combiner: Combiner<V, unknown, Result>,
  ): Chain<Row<RowKey, Result>>;
  combine<V>(pick: From<T, V | null | undefined>, fold: Fold<NoInfer<V>>): Chain<Row<RowKey, V>>;
  combine(...given: unknown[]): Chain<unknown> {
    const [pick, combine] = given.length > 1 ? given : [undefined, given[0]];
    if (given.length > 1) assertFunctions('combine', pick);
    if (!combine) refuse('combine() needs a combiner, such as count or sum, or a function of two values.');
    return this.#addStep('combine', pick as From<T, unknown> | undefined, { combine: combine as Combiner });
  }

  /** As a step's `reduce`: it gets a group's records in order, and may be async, yield several values, or give `undefined` for none. */
  reduce<Result>(
    reduce: (key: K, records: Iterable<T>, context: ChainContext) => Result,
  ): Chain<Row<RowKey, RowValue<Result>>> {
    assertFunctions('reduce', reduce);
    return this.#addStep('reduce', undefined, { reduce: reduce as MapReduceDefinition['reduce'] });
  }

  #addStep(verb: string, pick: From<T, unknown> | undefined, options: StepOptions): Chain<never> {
    const map: Mapper = (record, emit, context) => {
      const value = pick ? pick(record as T, context) : record;
      if (!pick || (value !== null && value !== undefined)) emit(this.#keyOf(record as never, context) as Key, value);
    };
    return this.#add(verb, map, options);
  }
}
