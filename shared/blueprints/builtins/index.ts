import type { Descriptor, ParamValues } from '../../model/descriptor.ts';
import type { StepBlueprint } from '../definition.ts';
import { describeAlone, runnableStep } from '../step.ts';
import accessLog from './access-log.ts';
import collocates from './collocates.ts';
import command from './command.ts';
import concordance from './concordance.ts';
import grep from './grep.ts';
import group from './group.ts';
import join from './join.ts';
import keywords from './keywords.ts';
import phrases from './phrases.ts';
import sort from './sort.ts';
import trend from './trend.ts';
import vocabulary from './vocabulary.ts';
import index from './word-index.ts';
import words from './words.ts';

/** In the order in which people see them. Web and the CLI load these too, so they do no work until a task starts. */
export const builtins: ReadonlyMap<string, StepBlueprint> = new Map(
  Object.entries<StepBlueprint>({
    words,
    phrases,
    group,
    join,
    grep,
    index,
    sort,
    'access-log': accessLog,
    concordance,
    collocates,
    trend,
    keywords,
    vocabulary,
    command,
  }),
);

const described = new Map<string, Descriptor>();

/** Describing a built-in checks all of it, so that is done once. Callers share the answer, and must not change it. */
export function builtinDescriptor(name: string): Descriptor | undefined {
  const blueprint = builtins.get(name);
  if (blueprint && !described.has(name)) {
    const descriptor = describeAlone(name, blueprint);
    descriptor.steps[name].builtin = name;
    described.set(name, descriptor);
  }
  return described.get(name);
}

export function builtinDescriptors(): Descriptor[] {
  return [...builtins.keys()].flatMap((name) => builtinDescriptor(name) ?? []);
}

/** Throws a `ParamError` if a built-in step cannot make sense of its parameters, as of a condition that does not parse. */
export function checkBuiltinParams({ steps }: Descriptor, params: ParamValues): void {
  for (const [name, { builtin = '' }] of Object.entries(steps)) {
    const blueprint = builtins.get(builtin);
    if (blueprint) runnableStep(blueprint, params[name]);
  }
}
