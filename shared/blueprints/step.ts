import { types } from 'node:util';
import type { Descriptor, Param, ParamValues, StepDescriptor, Topic } from '../model/descriptor.ts';
import type { InputOptions, Schema } from '../model/input-options.ts';
import { COLUMN_TYPES, FORMAT_NAMES } from '../model/input-options.ts';
import type { Step } from '../operators/step.ts';
import { quote, refuse } from '../platform/validation/problems.ts';
import { suggest } from '../platform/validation/suggest.ts';
import { amountOf } from './check-definition.ts';
import type { Definition, Params, StepBlueprint } from './definition.ts';
import { filterOption, formatParams, withFormatParams } from './format-params.ts';
import { parseParam, withDefault } from './params.ts';

type Values = ParamValues[string];

export const SOURCE_PARAMS: Params = {
  every: { type: 'duration', description: 'The time between ticks.', default: '1s' },
  ticks: { type: 'integer', description: 'How many ticks to run; 0 runs until the job is closed.', default: 0, min: 0 },
};

/** The JSON that stands for a step. A parameter of its own takes the place of a standard one of the same name. */
export function describeStep({ definition, inlets, outlets }: StepBlueprint<never, never>): StepDescriptor {
  const declared = Object.entries(definition.params ?? {});
  const defaults = declared.map(([name, param]) => [
    name,
    param.default === undefined ? undefined : parseParam(name, param, param.default),
  ]);
  const formats = Object.keys(inlets).map((inlet) => inputOptionsOf(definition, Object.fromEntries(defaults), inlet));
  const ofFormats: Params = Object.assign({}, ...formats.map(formatParams));
  const standard = Object.entries(definition.generate ? SOURCE_PARAMS : ofFormats)
    .filter(([name]) => !definition.params?.[name])
    .map(([name, param]): [string, Param] => [name, definition.generate ? param : { ...param, forFiles: true }]);
  const params = [...declared, ...standard];
  return {
    keyed: Boolean(definition.combine ?? definition.reduce ?? definition.joins),
    ordered: Boolean(definition.order),
    ...(definition.orderParam && { orderParam: definition.orderParam }),
    ...(definition.joins && { joins: true }),
    ...(definition.takesWindows && { takesWindows: true }),
    onlyCombines: Boolean(definition.combine) && !definition.setup && !definition.teardown,
    isSynchronous: !definition.concurrency && !Object.values(definition).some(types.isAsyncFunction),
    source: Boolean(definition.generate),
    inlets,
    outlets,
    params: Object.fromEntries(
      params.map(([name, param]) => [name, param.default === undefined ? param : withDefault(param, param.default)]),
    ),
    mounts: definition.mounts ?? {},
    ...(definition.out && { out: definition.out }),
  };
}

/** A blueprint of one step. A lone inlet is fed by `input` and a lone outlet feeds `result`; several lend their names. */
export function describeAlone(name: string, blueprint: StepBlueprint<never, never>): Descriptor {
  const step = describeStep(blueprint);
  const [inlets, outlets] = [Object.keys(step.inlets), Object.keys(step.outlets)];
  const topics = new Map<string, Topic>();
  for (const port of inlets) {
    const topic = inlets.length === 1 ? 'input' : port;
    topics.set(topic, { producers: [], consumers: [{ step: name, port }], grouping: 'shuffle' });
  }
  for (const port of outlets) {
    let topic = outlets.length === 1 ? 'result' : port;
    while (topics.has(topic)) topic += '-result';
    topics.set(topic, { producers: [{ step: name, port }], consumers: [], grouping: 'shuffle' });
  }
  const { description, example } = blueprint.definition;
  return { name, description, example, steps: { [name]: step }, topics: Object.fromEntries(topics) };
}

/** The step as the engine runs it. The author's functions are passed on as they are, so a call costs nothing more. */
export function runnableStep({ definition, inlets }: StepBlueprint<never, never>, values: Values): Step {
  const { columns, operators, ...functions } = definition;
  const [first = 'in', ...others] = Object.keys(inlets);
  return {
    ...(functions as Partial<Step>),
    columns: typeof columns === 'function' ? columns(values) : columns,
    ...operators?.(values),
    format: inputOptionsOf(definition, values, first),
    otherFormats: new Map(others.map((inlet) => [inlet, inputOptionsOf(definition, values, inlet)])),
    timeoutMs: amountOf(definition, 'timeout', values),
    concurrency: amountOf(definition, 'concurrency', values),
  };
}

function inputOptionsOf(
  { input = 'lines', scan, params = {} }: Definition,
  values: Values,
  inlet: string,
): InputOptions {
  const chosen = typeof input === 'function' ? input(values, inlet) : input;
  const { columns, filter, ...given } =
    typeof chosen === 'string' ? { records: chosen, columns: undefined, filter: undefined } : (chosen ?? {});
  const format: InputOptions = { ...given, ...columnsOf(columns), ...filterOption(filter) };
  const records = String(format.records);
  if (!FORMAT_NAMES.includes(format.records))
    refuse(`There is no input format ${quote(records)}. ${suggest(records, FORMAT_NAMES)}`);
  if (records === 'text' && !scan) refuse('The format "text" has no records for map. Use "lines", or scan.');
  // A parameter that the step declares for itself may mean anything, whatever its name.
  const standard = Object.entries(formatParams(format)).filter(([name, param]) => (params[name] ?? param) === param);
  return withFormatParams(format, Object.fromEntries(standard.map(([name]) => [name, values[name]])));
}

function columnsOf(columns: readonly string[] | Schema | undefined): Pick<InputOptions, 'columns' | 'schema'> {
  if (columns === undefined || Array.isArray(columns)) return { columns };
  for (const [name, type] of Object.entries(columns as Schema)) {
    if (!COLUMN_TYPES.includes(type))
      refuse(`The column ${quote(name)} has the type ${quote(type)}. A column is "text", "number" or "date".`);
  }
  return { columns: Object.keys(columns), schema: columns as Schema };
}
