import type { Descriptor, Port, Topic } from '../model/descriptor.ts';
import { own } from '../platform/validation/options.ts';
import { type Path, type Problem, quote } from '../platform/validation/problems.ts';
import { suggest } from '../platform/validation/suggest.ts';

const SIDES = {
  producers: { role: 'producer', kind: 'outlet', ports: 'outlets', others: 'inlets' },
  consumers: { role: 'consumer', kind: 'inlet', ports: 'inlets', others: 'outlets' },
} as const;

type Side = keyof typeof SIDES;

/** A port that exists, at its place on a topic. */
interface Link extends Port {
  side: Side;
  topic: string;
  /** `step.port` */
  label: string;
  type: string;
  path: Path;
}

/** What is wrong with the way in which topics join steps. */
export function checkTopics(descriptor: Descriptor, unloaded: readonly string[]): Problem[] {
  const problems: Problem[] = [];
  const links: Link[] = [];
  for (const [name, topic] of Object.entries(descriptor.topics)) {
    const found = (['producers', 'consumers'] as const).flatMap((side) =>
      topic[side].flatMap((port, i) =>
        unloaded.includes(port.step) ? [] : link(descriptor, unloaded, port, side, ['topics', name, side, i]),
      ),
    );
    const ofTopic = found.filter((item) => 'side' in item);
    links.push(...ofTopic);
    problems.push(
      ...found.filter((item) => 'message' in item),
      ...checkTypes(ofTopic),
      ...checkGrouping(descriptor, name, topic),
    );
  }
  return [...problems, ...checkRepeats(links), ...checkUnconnected(descriptor, links), ...checkCycles(links)];
}

function link(descriptor: Descriptor, unloaded: readonly string[], at: Port, side: Side, path: Path): Link | Problem {
  const step = own(descriptor.steps, at.step);
  if (!step) {
    const steps = [...Object.keys(descriptor.steps), ...unloaded];
    return { path, message: `There is no step ${quote(at.step)}. ${suggest(at.step, steps)}` };
  }
  const { role, kind, ports, others } = SIDES[side];
  const label = `${at.step}.${at.port}`;
  const type = own(step[ports], at.port);
  if (type !== undefined) return { ...at, side, topic: String(path[1]), label, type, path };
  if (at.port === '') {
    const choices = Object.keys(step[ports]).map((port) => `${at.step}.${port}`);
    return { path, message: `A ${role} is written as step.${kind}. ${suggest('', choices)}` };
  }
  const fault = Object.hasOwn(step[others], at.port)
    ? `${label} is not an ${kind}, so it cannot be a ${role}.`
    : `The step ${at.step} has no ${kind} ${quote(at.port)}.`;
  return { path, message: `${fault} ${suggest(at.port, Object.keys(step[ports]))}` };
}

function checkTypes(links: Link[]): Problem[] {
  const [first, ...rest] = links.filter(({ type }) => type !== 'any');
  const carries = ({ label, side, type }: Link): string =>
    `${label} ${side === 'producers' ? 'gives' : 'takes'} ${quote(type)}`;
  return rest
    .filter(({ type }) => type !== first.type)
    .map((other) => ({
      path: other.path,
      message: `The record types on the topic ${other.topic} do not match: ${carries(first)}, but ${carries(other)}.`,
    }));
}

function* checkGrouping({ steps }: Descriptor, name: string, topic: Topic): Generator<Problem> {
  const { producers, consumers, grouping } = topic;
  const path = ['topics', name, 'grouping'];
  if (producers.length + consumers.length === 0) {
    yield { path: ['topics', name], message: `The topic ${name} joins nothing. Give it producers or consumers.` };
  } else if (consumers.length === 0 && grouping !== 'shuffle') {
    yield { path, message: `The topic ${name} has no consumers to group records for. Remove its grouping.` };
  } else if (grouping !== 'shuffle' && consumers.some(({ step }) => own(steps, step)?.joins)) {
    yield { path, message: `The topic ${name} feeds a join, which groups its own records. Remove its grouping.` };
  }
  if (typeof grouping === 'string') return;
  if (grouping.fields.length === 0) yield { path, message: 'Name a field to group by, or use the grouping "global".' };
  const rowsFrom = producers.find(({ step, port }) => {
    const producer = own(steps, step);
    return producer?.keyed && Object.keys(producer.outlets)[0] === port;
  });
  for (const field of grouping.fields) {
    if (!rowsFrom || field === 'key' || field === 'value') continue;
    const rows = `The rows of ${rowsFrom.step} have no field ${quote(field)}.`;
    yield { path, message: `${rows} ${suggest(field, ['key', 'value'])}` };
  }
}

function* checkRepeats(links: Link[]): Generator<Problem> {
  const firsts = new Map<string, Link>();
  for (const each of links) {
    const { side, label, topic, path } = each;
    const id = side === 'consumers' ? label : `${label} ${topic}`;
    const first = firsts.get(id);
    if (!first) firsts.set(id, each);
    else if (first.topic === topic) yield { path, message: `The topic ${topic} lists ${label} twice. Remove one.` };
    else {
      const remedy = 'Put the producers of both on one topic.';
      yield { path, message: `The inlet ${label} is fed by two topics, ${first.topic} and ${topic}. ${remedy}` };
    }
  }
}

function* checkUnconnected({ steps, topics }: Descriptor, links: Link[]): Generator<Problem> {
  const topicOf = new Map(links.map(({ side, label, topic }) => [`${side} ${label}`, topics[topic]]));
  for (const [name, step] of Object.entries(steps)) {
    const path = ['steps', name];
    for (const [side, { kind, ports }] of Object.entries(SIDES)) {
      for (const port of Object.keys(step[ports])) {
        if (topicOf.has(`${side} ${name}.${port}`)) continue;
        yield { path, message: `The ${kind} ${name}.${port} is not connected. Add it to the ${side} of a topic.` };
      }
    }
    const inlets = Object.keys(step.inlets);
    if (inlets.length > 0 && inlets.every((port) => topicOf.get(`consumers ${name}.${port}`)?.grouping === 'all')) {
      const why = 'Such records are read with context.all(inlet), not mapped, so the step needs another inlet.';
      yield { path, message: `Every inlet of ${name} is on a topic grouped "all". ${why}` };
    }
  }
}

/** Walks depth first. A link back to a step that is still on the trail closes a cycle. */
function checkCycles(links: Link[]): Problem[] {
  const problems: Problem[] = [];
  const visited = new Set<string>();
  const visit = (trail: string[], step: string): void => {
    if (visited.has(step)) return;
    visited.add(step);
    const here = [...trail, step];
    const fed = new Set(links.filter((to) => to.side === 'producers' && to.step === step).map(({ topic }) => topic));
    for (const next of links.filter(({ side, topic }) => side === 'consumers' && fed.has(topic))) {
      if (here.includes(next.step)) {
        const cycle = [...here.slice(here.indexOf(next.step)), next.step].join(' → ');
        problems.push({
          path: next.path,
          message: `These steps form a cycle: ${cycle}. Records can only flow forward.`,
        });
      }
      visit(here, next.step);
    }
  };
  for (const { step } of links) visit([], step);
  return problems;
}
