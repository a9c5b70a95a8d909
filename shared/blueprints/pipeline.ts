import type { Grouping, ParamValue } from '../model/descriptor.ts';
import type { StepBlueprint } from './definition.ts';

export interface StepUse {
  /** A step, or the name of a built-in. */
  use: StepBlueprint<never, never> | string;
  /** New defaults for the step's parameters. */
  params?: Record<string, ParamValue>;
  /** The most tasks that may run the step at once. */
  parallelism?: number;
}

type Steps = Record<string, StepUse>;

/** Every `step.port` of one side. A built-in has the ports `in` and `out`. */
type PortPath<S extends Steps, Side extends 'inlets' | 'outlets', OfBuiltin extends string> = {
  [Name in keyof S & string]: S[Name]['use'] extends Record<Side, infer Ports>
    ? `${Name}.${keyof Ports & string}`
    : `${Name}.${OfBuiltin}`;
}[keyof S & string];

export interface TopicDefinition<Outlet = string, Inlet = string> {
  /** With none, the topic is an input of the job. */
  producers?: readonly Outlet[];
  /** With none, the topic is a result. */
  consumers?: readonly Inlet[];
  grouping?: Grouping;
}

/** The same shape as a pipeline in YAML. */
export interface PipelineDefinition<S extends Steps = Steps, Topic = TopicDefinition> {
  description?: string;
  example?: string;
  steps: S;
  /** Without topics, each step feeds the next. */
  topics?: Record<string, Topic>;
}

export interface PipelineBlueprint {
  readonly kind: 'pipeline';
  readonly definition: PipelineDefinition;
}

export type Blueprint = StepBlueprint<never, never> | PipelineBlueprint;

/** Joins steps by topics. The compiler checks each `step.port`, and `smelt verify` the rest. */
export function pipeline<S extends Steps>(
  definition: PipelineDefinition<
    S,
    NoInfer<TopicDefinition<PortPath<S, 'outlets', 'out'>, PortPath<S, 'inlets', 'in'>>>
  >,
): PipelineBlueprint {
  return { kind: 'pipeline', definition };
}
