import { types } from 'node:util';
import { descending, keyOfValue } from '../../columns/key-order.ts';
import { plainValue } from '../../columns/value-codec.ts';
import { isRow, type Key, type Row } from '../../model/data.ts';
import type { ParamValue } from '../../model/descriptor.ts';
import type { ColumnNames } from '../../model/run.ts';
import { JOIN_KINDS, type JoinKind, type Pair } from '../../operators/join/join.ts';
import type { Context, Step } from '../../operators/step.ts';
import { isPromise } from '../../operators/user-code/step-runner.ts';
import { quote, refuse } from '../../platform/validation/problems.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import type { MapReduceDefinition, StepBlueprint } from '../definition.ts';
import type { PipelineBlueprint, PipelineDefinition } from '../pipeline.ts';
import { assertFunctions, type ChainContext, type From } from './functions.ts';
import { ChainGraph, emitRecord, type Feed, type Link, type Mapper, type Transform } from './graph.ts';
import { Groups } from './groups.ts';

/** The records of each kind of join. */
interface Joined<Left, Right> {
  inner: [Left, Right];
  left: [Left, Right | null];
  full: [Left | null, Right | null];
  anti: Left;
}

/** The rows of the built-ins whose shape does not depend on their parameters. */
interface BuiltinRows {
  words: Row<string, number>;
  phrases: Row<string, number>;
  grep: Row<[file: string, line: number], string>;
  index: Row<string, Record<string, number>>;
  group: Row<string | null | (string | null)[], { count: number } & Record<string, number | string | null>>;
}

interface About {
  description?: string;
  example?: string;
  /** Headings for the result. */
  columns?: ColumnNames;
}

/** Passes on what a keyed step made, without the key that it was grouped by. */
const withoutKey: Step['forward'] = (_, record, outlet) =>
  isRow(record) ? outlet(record.key, record.value) : outlet(undefined, record);

/** A promise would pass any filter, and would be no record. */
function awaited<T>(result: T, method: string): T {
  if (!isPromise(result)) return result;
  const remedy = method === 'filter' ? 'Wait in map, and filter what that gives' : 'Declare the function async';
  throw new TypeError(`The function of ${method}() returned a promise. ${remedy}.`);
}

/** Records on their way from a job's inputs. Each method gives a new chain, and any chain is a blueprint. */
export class Chain<T> implements PipelineBlueprint {
  readonly kind = 'pipeline';
  readonly #link: Link;
  readonly #about: About;
  #definition: PipelineDefinition | undefined;

  /** Start a chain with `input`. */
  constructor(link: Link, about: About = {}) {
    this.#link = link;
    this.#about = about;
  }

  /** The steps and topics that it compiles to. */
  get definition(): PipelineDefinition {
    const { columns, ...about } = this.#about;
    this.#definition ??= { ...about, ...new ChainGraph().pipelineFor(this.#link, columns) };
    return this.#definition;
  }

  /** Gives the blueprint its description and example, and the result its headings. It comes last in a chain. */
  describe(about: About): Chain<T> {
    return new Chain(this.#link, { ...this.#about, ...about });
  }

  /** An async function may have up to `concurrency` calls under way. Records keep their order. */
  map<Result>(change: From<T, Result>, options: { concurrency?: number } = {}): Chain<Awaited<Result>> {
    return this.#each('map', change, options, (result, next, emit, context) => next(result, emit, context));
  }

  flatMap<Item>(
    change: From<T, Iterable<Item> | Promise<Iterable<Item>>>,
    options: { concurrency?: number } = {},
  ): Chain<Item> {
    return this.#each('flatMap', change, options, (items, next, emit, context) => {
      if (typeof items === 'string') throw new TypeError('The function of flatMap() returned text. Return an array.');
      for (const item of items as Iterable<unknown>) next(item, emit, context);
    });
  }

  filter<Kept extends T>(keep: (record: T, context: ChainContext) => record is Kept): Chain<Kept>;
  filter(keep: From<T, unknown>): Chain<T>;
  filter(keep: From<T, unknown>): Chain<T> {
    assertFunctions('filter', keep);
    return this.#transformed((next) => (record, emit, context) => {
      if (awaited(keep(record as T, context), 'filter')) next(record, emit, context);
    });
  }

  groupBy<const K extends Key>(keyOf: From<T, K>): Groups<K, T> {
    assertFunctions('groupBy', keyOf);
    return new Groups(keyOf, (verb, map, options) =>
      this.#then((graph, feeds) => graph.addStepFor(verb, feeds, map, options)),
    );
  }

  /** Pairs the records whose keys are equal. A key that is `null` equals nothing. Give the smaller side as `right`. */
  join<Right, K extends Key, Kind extends JoinKind = 'inner'>(
    right: Chain<Right>,
    leftKeyOf: From<T, K | null | undefined>,
    rightKeyOf: From<Right, NoInfer<K> | null | undefined>,
    options: { kind?: Kind } = {},
  ): Chain<Joined<T, Right>[Kind]> {
    assertFunctions('join', leftKeyOf, rightKeyOf);
    const kind: JoinKind = typeof options === 'string' ? options : (options.kind ?? 'inner');
    if (!JOIN_KINDS.includes(kind)) refuse(`There is no kind of join ${quote(kind)}. ${suggest(kind, JOIN_KINDS)}`);
    const rightLink = Chain.#linkOf('join', right);
    const pair: Pair =
      kind === 'anti' ? plainValue : (left, right) => [plainValue(left) ?? null, plainValue(right) ?? null];
    return this.#then((graph, feeds) => {
      const side = (all: Feed[], keyOf: From<never, Key | undefined>): [Feed, Mapper] => [
        all.length === 1 ? all[0] : graph.finished(all),
        (record, emit, context) => emit(keyOf(record as never, context) ?? null, record),
      ];
      return graph.addStep(
        'join',
        { left: side(feeds, leftKeyOf), right: side(graph.feedsOf(rightLink), rightKeyOf) },
        { engine: { joins: true, operators: () => ({ join: { kind, pairing: () => pair }, forward: withoutKey }) } },
      );
    });
  }

  /** Keeps the first of the records that are equal, or for which `by` gives equal values. They then go by that value. */
  distinct(by: From<T, unknown> = (record) => record): Chain<T> {
    assertFunctions('distinct', by);
    const map: Mapper = (record, emit, context) => emit(keyOfValue(by(record as T, context)), record);
    return this.#shuffled('distinct', map, { combine: (earlier: unknown) => earlier });
  }

  union<Others extends Chain<unknown>[]>(
    ...others: Others
  ): Chain<T | (Others[number] extends Chain<infer Other> ? Other : never)> {
    const links = [this.#link, ...others.map((other) => Chain.#linkOf('union', other))];
    return new Chain((graph) => links.flatMap((link) => graph.feedsOf(link)));
  }

  /** Records with equal keys keep their order. */
  sortBy(keyOf: From<T, Key>, direction: 'asc' | 'desc' = 'asc'): Chain<T> {
    assertFunctions('sortBy', keyOf);
    if (direction !== 'asc' && direction !== 'desc') refuse(`sortBy() goes "asc" or "desc", not ${quote(direction)}.`);
    const map: Mapper = (record, emit, context) => {
      const key = keyOf(record as T, context);
      emit(direction === 'asc' ? key : descending(key), record);
    };
    return this.#shuffled('sort', map, {
      *reduce(_, records) {
        yield* records;
      },
    });
  }

  /** Keeps the first `count` records. */
  take(count: number): Chain<T> {
    if (!Number.isInteger(count) || count < 0) refuse(`take() needs a count of 0 or more, not ${quote(count)}.`);
    const setup = (): { left: number } => ({ left: count });
    const map: Mapper = (record, emit, { state }) => {
      if ((state as ReturnType<typeof setup>).left-- > 0) emitRecord(record, emit);
    };
    // Each task passes on its own first records, so the one task that gets them all has few to read.
    return this.#then((graph, feeds) => {
      const firstOfEach = graph.addStepFor('limit', [graph.finished(feeds)], map, { setup });
      return graph.addStepFor('take', [firstOfEach], map, { setup, grouping: 'global' });
    });
  }

  /** Passes the records through a built-in, or a step with one inlet and one outlet. Give `Out` to type what a step emits. */
  through<Name extends keyof BuiltinRows>(builtin: Name, params?: Record<string, ParamValue>): Chain<BuiltinRows[Name]>;
  through<Out = Row>(step: string | StepBlueprint<never, never>, params?: Record<string, ParamValue>): Chain<Out>;
  through(use: string | StepBlueprint<never, never>, params?: Record<string, ParamValue>): Chain<unknown> {
    const isBuiltin = typeof use === 'string';
    const [inlets, outlets] = isBuiltin
      ? [['in'], ['out']]
      : [use?.inlets, use?.outlets].map((ports) => Object.keys(ports ?? {}));
    if (use === 'join' || inlets.length !== 1 || outlets.length !== 1) {
      refuse("through() takes a built-in's name, or a step with one inlet and one outlet.");
    }
    return this.#then((graph, feeds) => {
      const [{ source, transforms }] = feeds;
      // An input with no format is read as the step itself reads files.
      const isUnread = feeds.length === 1 && transforms.length === 0 && 'input' in source && !source.format;
      const from = isUnread ? source : graph.finished(feeds).source;
      return graph.use(isBuiltin ? use : 'step', { use, params }, [[inlets[0], from]], outlets[0]);
    });
  }

  static #linkOf(method: string, chain: unknown): Link {
    return chain instanceof Chain ? chain.#link : refuse(`${method}() needs another chain, which starts with input().`);
  }

  #then<Next>(add: (graph: ChainGraph, feeds: Feed[]) => Feed): Chain<Next> {
    return new Chain((graph) => [add(graph, graph.feedsOf(this.#link))]);
  }

  #transformed<Next>(transform: Transform): Chain<Next> {
    return new Chain((graph) =>
      graph.feedsOf(this.#link).map(({ source, transforms }) => ({ source, transforms: [...transforms, transform] })),
    );
  }

  #shuffled(verb: string, map: Mapper, options: Pick<MapReduceDefinition, 'combine' | 'reduce'>): Chain<T> {
    const engine = { operators: () => ({ forward: withoutKey }) };
    return this.#then((graph, feeds) => graph.addStepFor(verb, feeds, map, { ...options, engine }));
  }

  /** An async function gets a step of its own. Any other runs within the next step. */
  #each<Next>(
    method: string,
    change: From<T, unknown>,
    options: { concurrency?: number },
    pass: (result: unknown, next: Mapper, ...rest: [Parameters<Mapper>[1], Context]) => void,
  ): Chain<Next> {
    assertFunctions(method, change);
    if (!types.isAsyncFunction(change) && options.concurrency === undefined) {
      return this.#transformed(
        (next) => (record, emit, context) => pass(awaited(change(record as T, context), method), next, emit, context),
      );
    }
    const map: Mapper = async (record, emit, context) =>
      pass(await change(record as T, context), emitRecord, emit, context);
    return this.#then((graph, feeds) => graph.addStepFor(method, [graph.finished(feeds)], map, options));
  }
}
