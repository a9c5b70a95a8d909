import type { Port, StepDescriptor, Topic } from '../model/descriptor.ts';
import type { Problem } from '../platform/validation/problems.ts';

/** A topic's name is at most 64 characters long, with its suffix. */
const LONGEST_PREFIX = 60;

/**
 * The topics of a pipeline that lists none: the input feeds the first step, each step feeds the next, and the last
 * gives the result. A step that failed to load is `undefined`. Steps that cannot stand in a line go to `problems`.
 */
export function straightLine(
  steps: ReadonlyMap<string, StepDescriptor | undefined>,
  problems: Problem[],
): Record<string, Topic> {
  const topics: Record<string, Topic> = {};
  let feeding: { topic: string; producers: Port[] } = { topic: 'input', producers: [] };
  for (const [name, step] of steps) {
    const portsOf = (ports: object): Port[] => Object.keys(ports).map((port) => ({ step: name, port }));
    const [inlets, outlets] = [portsOf(step?.inlets ?? { in: 'any' }), portsOf(step?.outlets ?? { out: 'any' })];
    const isFirst = feeding.producers.length === 0;
    const fault = faultOf(inlets, outlets, isFirst);
    if (fault) problems.push({ path: ['steps', name], message: `The step ${name} ${fault}` });
    // Every port is connected even after a fault, so that it is not reported a second time.
    if (inlets.length > 0 || !isFirst) {
      topics[feeding.topic] = { producers: feeding.producers, consumers: inlets, grouping: 'shuffle' };
    }
    feeding = { topic: `${name.slice(0, LONGEST_PREFIX)}-out`, producers: outlets };
  }
  if (steps.size > 0) topics.result = { producers: feeding.producers, consumers: [], grouping: 'shuffle' };
  return topics;
}

function faultOf(inlets: Port[], outlets: Port[], isFirst: boolean): string | undefined {
  const remedy = 'Say how the steps are joined, under "topics".';
  if (inlets.length === 0 && !isFirst) return `is a source, so it must come first in a straight line. ${remedy}`;
  if (inlets.length <= 1 && outlets.length <= 1) return undefined;
  return `has several ${inlets.length > 1 ? 'inlets' : 'outlets'}, so the pipeline is no straight line. ${remedy}`;
}
