import type { Param } from '../model/descriptor.ts';
import {
  AMOUNT,
  checkOptions,
  type Expected,
  isObject,
  isText,
  isTextList,
  isTextMap,
  MAP,
  TEXT,
} from '../platform/validation/options.ts';
import { assertNoProblems } from '../platform/validation/problems.ts';
import type { Definition, Params, ValuesOf } from './definition.ts';
import { checkParam, checkValue, parseParam } from './params.ts';

const isFunction = (value: unknown): boolean => typeof value === 'function';

const FUNCTION: Expected = ['a function', isFunction];
const PORTS: Expected = [
  'one or more names in a list, or a map of names to record types',
  (value) => (isTextList(value) || isTextMap(value)) && Object.keys(value).length > 0,
];

const AMOUNT_OR_FUNCTION: Expected = [`${AMOUNT[0]}, or a function`, (value) => AMOUNT[1](value) || isFunction(value)];

const COMMON = {
  description: TEXT,
  example: TEXT,
  params: MAP,
  outlets: PORTS,
  mounts: ['a map of names to descriptions', isTextMap],
  timeout: AMOUNT_OR_FUNCTION,
  setup: FUNCTION,
  teardown: FUNCTION,
} satisfies Record<string, Expected>;

/** The options that are amounts. Each may also be a function of the parameters. */
const AMOUNTS = {
  timeout: { type: 'duration', description: 'The limit for one record', min: '1ms' },
  concurrency: { type: 'integer', description: 'The most calls of map at once', min: 1, max: 1000 },
} satisfies Record<string, Param>;

const OPTIONS = {
  source: { generate: FUNCTION, ...COMMON },
  mapReduce: {
    map: FUNCTION,
    concurrency: AMOUNT_OR_FUNCTION,
    scan: FUNCTION,
    combine: [
      'a function of two values, or a combiner with start, merge and finish',
      (value) => isFunction(value) || (isObject(value) && [value.start, value.merge, value.finish].every(isFunction)),
    ],
    reduce: FUNCTION,
    sortValues: FUNCTION,
    order: ['a function, or "highest-first"', (value) => isFunction(value) || value === 'highest-first'],
    columns: [
      "headings like { key: ['word'], value: 'count' }",
      (value) =>
        isFunction(value) ||
        (isObject(value) && isTextList(value.key ?? []) && isText(value.value ?? '') && isTextList(value.fields ?? [])),
    ],
    input: ['a format, its name, or a function', (value) => isText(value) || isObject(value) || isFunction(value)],
    inlets: PORTS,
    ...COMMON,
  },
} satisfies Record<string, Record<string, Expected>>;

/** Refuses the mistakes that types would catch. A blueprint is bundled without a type check, or may be JavaScript. */
export function checkDefinition(maker: keyof typeof OPTIONS, given: unknown): void {
  assertNoProblems(checkOptions(`${maker}()`, given, OPTIONS[maker]));
  const definition = given as Definition;
  assertNoProblems([
    ...[...conflicts(maker, definition)].map((message) => ({ message })),
    ...Object.entries(definition.params ?? {}).flatMap(([name, param]) => checkParam(name, param, ['params', name])),
    ...Object.entries(AMOUNTS).flatMap(([name, param]) => {
      const given = definition[name as keyof typeof AMOUNTS];
      return given === undefined || isFunction(given) ? [] : checkValue(name, param, given, [name]);
    }),
  ]);
}

/** The step's `timeout` in milliseconds, or its `concurrency`, for these values of its parameters. */
export function amountOf(
  definition: Definition,
  name: keyof typeof AMOUNTS,
  values: ValuesOf<Params>,
): number | undefined {
  const given = definition[name];
  const amount = typeof given === 'function' ? given(values) : given;
  return amount === undefined ? undefined : (parseParam(name, AMOUNTS[name], amount) as number);
}

function* conflicts(maker: string, definition: Definition): Generator<string> {
  const { map, scan, generate, combine, reduce, sortValues, order } = definition;
  if (maker === 'source' && !generate) yield 'source() needs generate(tick, emit).';
  if (maker === 'mapReduce' && !map && !scan) yield 'mapReduce() needs map(record, emit).';
  if (map && scan) yield 'A step has map or scan, not both. Remove one.';
  if (scan && definition.concurrency) yield 'concurrency is for an async map. A scanner cannot wait, so remove it.';
  if (sortValues && combine) {
    yield 'sortValues cannot go with combine, which leaves one value for each key. Fold the values in reduce instead.';
  } else if (sortValues && !reduce) yield 'sortValues orders the values that reduce gets. Add reduce, or remove it.';
  if (order && !combine && !reduce) yield 'order sorts rows by key and value. Add combine or reduce, or remove it.';

  const kindOf = (fn: unknown): string => Object.prototype.toString.call(fn);
  for (const [name, fn] of Object.entries({ map, generate })) {
    if (kindOf(fn).includes('Generator')) yield `${name} cannot yield. Make it a plain function that calls emit.`;
  }
  if (kindOf(reduce).includes('AsyncGenerator')) yield 'reduce can be async or can yield, but not both.';
  for (const [name, fn] of Object.entries({ scan, combine, sortValues, order })) {
    if (kindOf(fn).includes('Async')) yield `${name} cannot be async. Wait in setup, map or reduce instead.`;
  }
}
