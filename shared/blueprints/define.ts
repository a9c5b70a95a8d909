import type { Key } from '../model/data.ts';
import type { Schema } from '../model/input-options.ts';
import { checkDefinition } from './check-definition.ts';
import type {
  Definition,
  EngineOptions,
  FormatName,
  MapReduceDefinition,
  Params,
  Ports,
  RecordOf,
  SourceDefinition,
  StepBlueprint,
} from './definition.ts';

type NoParams = Record<never, never>;

/** Defines a step that maps records and, with `combine` or `reduce`, groups what it emits by key. */
export function mapReduce<
  const P extends Params = NoParams,
  F extends FormatName = 'lines',
  const C extends readonly string[] | Schema = readonly string[],
  In = RecordOf<F, C>,
  K = Key,
  V = unknown,
  Combined = V,
  Reduced = Combined,
  State = undefined,
  Inlet extends string = 'in',
  Outlet extends string = 'out',
>(
  definition: MapReduceDefinition<P, F, In, K, V, Combined, Reduced, State, Inlet, Outlet, C>,
): StepBlueprint<NoInfer<Inlet>, NoInfer<Outlet>> {
  checkDefinition('mapReduce', definition);
  return {
    kind: 'step',
    inlets: typed(definition.inlets ?? ['in']),
    outlets: typed(definition.outlets ?? ['out']),
    definition: definition as Definition,
  };
}

/** Defines a step that generates records, one tick after another. */
export function source<
  const P extends Params = NoParams,
  K = Key,
  V = unknown,
  State = undefined,
  Outlet extends string = 'out',
>(definition: SourceDefinition<P, K, V, State, Outlet>): StepBlueprint<never, NoInfer<Outlet>> {
  checkDefinition('source', definition);
  return {
    kind: 'step',
    inlets: {},
    outlets: typed(definition.outlets ?? ['out']),
    definition: definition as Definition,
  };
}

export function withEngineOptions<Inlet extends string, Outlet extends string>(
  step: StepBlueprint<Inlet, Outlet>,
  options: EngineOptions,
): StepBlueprint<Inlet, Outlet> {
  return { ...step, definition: { ...step.definition, ...options } };
}

function typed<Name extends string>(ports: Ports<string>): Record<Name, string> {
  const types = Array.isArray(ports) ? Object.fromEntries(ports.map((name) => [name, 'any'])) : ports;
  return types as Record<Name, string>;
}
