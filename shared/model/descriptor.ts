/** A blueprint as JSON: all that web and the leader know of it, since neither runs its code. */
export interface Descriptor {
  name: string;
  description?: string;
  /** An example command line that runs the blueprint. */
  example?: string;
  /** A plain MapReduce has one step, fed by the topic `input` and feeding the topic `result`. */
  steps: Record<string, StepDescriptor>;
  topics: Record<string, Topic>;
}

export interface StepDescriptor {
  /** The built-in that the step runs. Without it, the step is in the job's bundle. */
  builtin?: string;
  /** Has `combine` or `reduce`, so its rows are grouped by key. */
  keyed: boolean;
  /** Sets an order other than by key for its rows, where they are a result. */
  ordered: boolean;
  /** A parameter that sets such an order in the jobs that give it a value. */
  orderParam?: string;
  /** Pairs the records of its inlets `left` and `right` by key. It is `keyed` too. */
  joins?: boolean;
  /** Groups by time too, in the jobs that give its parameter `window` or `session` a value. */
  takesWindows?: boolean;
  /** Has `combine`, and no `setup` or `teardown`: grouping its records by fields could change nothing. */
  onlyCombines?: boolean;
  /** None of its functions is `async`, so it is likely to spend its time computing and not waiting. */
  isSynchronous?: boolean;
  /** Has `generate` and no inlet. Its parameters include `every` (milliseconds) and `ticks` (0: until closed). */
  source: boolean;
  /** Port names, each with its record type (`any` if it declares none). */
  inlets: Record<string, string>;
  outlets: Record<string, string>;
  /** The most tasks that may run the step at once. */
  parallelism?: number;
  /** The step's parameters. A value that a pipeline sets appears here as the parameter's `default`. */
  params: Record<string, Param>;
  /** Folders of side files that the step needs, each with what it should hold. */
  mounts: Record<string, string>;
  /** Set on a step of `mongoMapReduce`, whose rows are written to a collection as a server would write them. */
  out?: StepOutput;
}

/** What the option `out` of MongoDB's `mapReduce` asks for. It is empty for an inline result. */
export interface StepOutput {
  mode?: 'replace' | 'merge' | 'reduce';
  collection?: string;
  database?: string;
}

export const PARAM_TYPES = [
  'string',
  'pattern',
  'enumeration',
  'boolean',
  'integer',
  'number',
  'duration',
  'size',
  'secret',
] as const;

export type ParamValue = string | number | boolean;

/** A parameter's one declaration. Help, forms, validation and the type of `context.params` all come from it. */
export interface Param {
  /**
   * A `pattern` is a regular expression, given to the step as text. A duration is like `90s`, a size like `4M`.
   * A `secret` is text that only the step sees.
   */
  type: (typeof PARAM_TYPES)[number];
  description: string;
  default?: ParamValue;
  /** With neither this nor a default, the value may be `undefined`. */
  required?: boolean;
  /** It needs a value unless one of these other parameters has one. */
  requiredUnless?: readonly string[];
  /** The choices of an enumeration. */
  values?: readonly string[];
  /** For a string: a regular expression that the whole of it must match. */
  matches?: string;
  /** For integers, numbers, durations and sizes. Both ends are allowed. */
  min?: number | string;
  max?: number | string;
  /** Set by Smelt on the parameters that say how files are read, which a step has only if it is fed files. */
  forFiles?: boolean;
}

export interface Port {
  step: string;
  port: string;
}

export type Grouping = 'shuffle' | 'all' | 'global' | { fields: string[] };

/** With no producer it is an input of the job. With no consumer it is a result. */
export interface Topic {
  producers: Port[];
  consumers: Port[];
  grouping: Grouping;
}

export const inputsOf = ({ topics }: Descriptor): string[] =>
  Object.keys(topics).filter((name) => topics[name].producers.length === 0);

export const resultsOf = ({ topics }: Descriptor): string[] =>
  Object.keys(topics).filter((name) => topics[name].consumers.length === 0);

/** Whether a step is the built-in `command`, whose parameters are code. */
export const runsPrograms = ({ steps }: Descriptor): boolean =>
  Object.values(steps).some(({ builtin }) => builtin === 'command');

export const hasSource = ({ steps }: Descriptor): boolean => Object.values(steps).some(({ source }) => source);

/** Checked values by step, then by parameter, defaults included. Durations are milliseconds and sizes bytes. */
export type ParamValues = Record<string, Record<string, ParamValue | undefined>>;

/** Whether a parameter that is given as `name` or as `step.name` is a secret of some step. */
export const isSecretParam = ({ steps }: Descriptor, given: string): boolean =>
  Object.entries(steps).some(([step, { params }]) =>
    Object.entries(params).some(([name, { type }]) => type === 'secret' && [name, `${step}.${name}`].includes(given)),
  );

/** Whether a job puts the step's rows in an order other than by key, where they are a result. */
export function isOrdered(job: { descriptor: Descriptor; params: ParamValues }, step: string): boolean {
  const { ordered, orderParam } = job.descriptor.steps[step];
  return ordered || (orderParam !== undefined && Boolean(job.params[step]?.[orderParam]));
}

export const topicsOf = (descriptor: Descriptor, side: 'producers' | 'consumers', step: string): [string, Topic][] =>
  Object.entries(descriptor.topics).filter(([, topic]) => topic[side].some((port) => port.step === step));

export const topicsInto = (descriptor: Descriptor, step: string): [string, Topic][] =>
  topicsOf(descriptor, 'consumers', step);

export const topicsFrom = (descriptor: Descriptor, { step, port }: Port): [string, Topic][] =>
  topicsOf(descriptor, 'producers', step).filter(([, topic]) =>
    topic.producers.some((producer) => producer.step === step && producer.port === port),
  );

export const firstOutlet = (descriptor: Descriptor, step: string): Port => ({
  step,
  port: Object.keys(descriptor.steps[step].outlets)[0],
});
