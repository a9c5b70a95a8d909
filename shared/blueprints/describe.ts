import type { Descriptor, Grouping, Param, Port, StepDescriptor, Topic } from '../model/descriptor.ts';
import {
  checkOptions,
  type Expected,
  isObject,
  isText,
  isTextList,
  MAP,
  own,
  TEXT,
} from '../platform/validation/options.ts';
import { type Path, type Problem, quote } from '../platform/validation/problems.ts';
import { suggest } from '../platform/validation/suggest.ts';
import { builtinDescriptor, builtins } from './builtins/index.ts';
import { checkValue, withDefault } from './params.ts';
import type { Blueprint, PipelineDefinition, StepUse, TopicDefinition } from './pipeline.ts';
import { describeAlone, describeStep } from './step.ts';
import { straightLine } from './straight-line.ts';
import { verify } from './verify.ts';

/** A descriptor is sound only if there are no problems. */
export interface Described {
  descriptor: Descriptor;
  problems: Problem[];
}

const PARALLELISM: Param = { type: 'integer', description: 'The most tasks at once', min: 1 };
const GROUPINGS = ['shuffle', 'all', 'global'];
const CHECKED_LATER: Expected = ['', () => true];
const PORTS: Expected = ['a list like [step.port]', isTextList];

const PIPELINE_OPTIONS = { steps: MAP, topics: MAP, description: TEXT, example: TEXT };
const TOPIC_OPTIONS = { producers: PORTS, consumers: PORTS, grouping: CHECKED_LATER };
/** What a pipeline or a file of overrides may set for a step. */
export const STEP_SETTINGS = { params: MAP, parallelism: CHECKED_LATER };
const STEP_OPTIONS = { use: CHECKED_LATER, ...STEP_SETTINGS };

export function isBlueprint(value: unknown): value is Blueprint {
  return isObject(value) && (value.kind === 'step' || value.kind === 'pipeline') && 'definition' in value;
}

/** Turns a blueprint into JSON, and verifies it. */
export function describe(name: string, blueprint: Blueprint): Described {
  if (blueprint.kind === 'pipeline') return describePipeline(name, blueprint.definition, new Map());
  const descriptor = describeAlone(name, blueprint);
  return { descriptor, problems: verify(descriptor) };
}

/**
 * `definition` is as its author wrote it, in TypeScript or YAML, and may have any shape. `fromFiles` has the steps
 * whose `use` is a file, with `undefined` for one that failed to load.
 */
export function describePipeline(
  name: string,
  definition: unknown,
  fromFiles: ReadonlyMap<string, StepDescriptor | undefined>,
): Described {
  const problems = checkOptions('A pipeline', definition, PIPELINE_OPTIONS);
  const given = mapOrEmpty(definition) as Partial<PipelineDefinition>;
  const written = Object.entries(mapOrEmpty(given.steps));
  const used = new Map<string, StepDescriptor | undefined>();
  for (const [step, value] of written) {
    problems.push(...checkOptions(`The step ${quote(step)}`, value, STEP_OPTIONS, ['steps', step]));
    used.set(step, fromFiles.has(step) || !isObject(value) ? fromFiles.get(step) : usedStep(step, value.use, problems));
  }
  const topics =
    given.topics === undefined
      ? straightLine(used, problems)
      : Object.fromEntries(
          Object.entries(mapOrEmpty(given.topics)).map(([topic, value]) => [
            topic,
            describeTopic(topic, value, problems),
          ]),
        );
  const malformedTopics = problems.flatMap(({ path = [] }) => (path[0] === 'topics' ? [path[1]] : []));

  const steps = new Map<string, StepDescriptor>();
  const unloaded: string[] = [];
  for (const [step, value] of written) {
    const loaded = used.get(step);
    if (loaded) steps.set(step, withSettings(step, asFedBy(topics, step, loaded), mapOrEmpty(value), problems));
    else unloaded.push(step);
  }

  const { description, example } = given;
  const descriptor = { name, description, example, steps: Object.fromEntries(steps), topics };
  // A topic that lost its ports to a slip would be reported a second time, as joining nothing.
  const isNew = ({ path = [] }: Problem): boolean =>
    !(path.length === 2 && path[0] === 'topics' && malformedTopics.includes(path[1]));
  return { descriptor, problems: [...problems, ...verify(descriptor, unloaded).filter(isNew)] };
}

/** A step that only other steps feed has no use for the parameters that say how files are read. */
function asFedBy(topics: Descriptor['topics'], name: string, step: StepDescriptor): StepDescriptor {
  const feeding = Object.values(topics).filter(({ consumers }) => consumers.some((port) => port.step === name));
  if (feeding.length === 0 || feeding.some(({ producers }) => producers.length === 0)) return step;
  return { ...step, params: Object.fromEntries(Object.entries(step.params).filter(([, param]) => !param.forFiles)) };
}

/** Sets a step's parameters and parallelism. What is wrong with them goes to `problems`. */
export function withSettings(
  name: string,
  step: StepDescriptor,
  { params: given, parallelism }: Omit<StepUse, 'use'>,
  problems: Problem[],
): StepDescriptor {
  const params = { ...step.params };
  for (const [param, value] of Object.entries(mapOrEmpty(given))) {
    const path = ['steps', name, 'params', param];
    const declared = own(params, param);
    const wrong = declared
      ? checkValue(`${name}.${param}`, declared, value, path)
      : [
          {
            path,
            message: `The step ${name} has no parameter ${quote(param)}. ${suggest(param, Object.keys(params))}`,
          },
        ];
    if (declared && wrong.length === 0) params[param] = withDefault(declared, value);
    problems.push(...wrong);
  }
  if (parallelism === undefined) return { ...step, params };
  const wrong = checkValue(`the parallelism of ${name}`, PARALLELISM, parallelism, ['steps', name, 'parallelism']);
  problems.push(...wrong);
  return wrong.length > 0 ? { ...step, params } : { ...step, params, parallelism: Number(parallelism) };
}

function mapOrEmpty(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

function usedStep(name: string, use: unknown, problems: Problem[]): StepDescriptor | undefined {
  if (isBlueprint(use) && use.kind === 'step') return describeStep(use);
  if (isText(use) && builtins.has(use)) return builtinDescriptor(use)?.steps[use];
  const message = isText(use)
    ? `There is no built-in ${quote(use)}. ${suggest(use, builtins.keys())}`
    : `The step ${quote(name)} needs "use": a built-in's name, or a step made by mapReduce() or source().`;
  problems.push({ path: ['steps', name, 'use'], message });
  return undefined;
}

function describeTopic(name: string, given: unknown, problems: Problem[]): Topic {
  const path = ['topics', name];
  problems.push(...checkOptions(`The topic ${quote(name)}`, given, TOPIC_OPTIONS, path));
  const topic: TopicDefinition = mapOrEmpty(given);
  const portsOf = (side: 'producers' | 'consumers'): Port[] =>
    (isTextList(topic[side]) ? topic[side] : []).map((text) => {
      const [step, ...port] = text.split('.');
      return { step, port: port.join('.') };
    });
  return {
    producers: portsOf('producers'),
    consumers: portsOf('consumers'),
    grouping: groupingOf(topic.grouping ?? 'shuffle', [...path, 'grouping'], problems),
  };
}

function groupingOf(given: unknown, path: Path, problems: Problem[]): Grouping {
  if (isText(given) && GROUPINGS.includes(given)) return given as Grouping;
  if (isObject(given) && Object.keys(given).length === 1 && isTextList(given.fields)) return { fields: given.fields };
  const choices = suggest(isText(given) ? given : '', [...GROUPINGS, '{ fields: [NAME] }']);
  problems.push({ path, message: `There is no grouping ${quote(given)}. ${choices}` });
  return 'shuffle';
}
