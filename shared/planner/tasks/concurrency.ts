import { type Descriptor, topicsOf } from '../../model/descriptor.ts';

/**
 * Whether a step's rows can be held back while later records pass through the other steps of its stage. They cannot if
 * they meet rows that came by another way, since the order of the two would then depend on timing. `steps` are all
 * those that run in the stage.
 */
export function mayLagBehind(descriptor: Descriptor, steps: readonly string[], step: string): boolean {
  // A topic's name is marked, since a step may have the same one.
  const targetsOf = (producer: string): string[] =>
    topicsOf(descriptor, 'producers', producer).flatMap(([topic, { consumers }]) =>
      consumers.length > 0 ? consumers.map((consumer) => consumer.step) : [`topic ${topic}`],
    );
  // A set's iterator also visits what is added meanwhile.
  const reached = new Set([step]);
  for (const each of reached) if (steps.includes(each)) for (const target of targetsOf(each)) reached.add(target);
  const others = steps.filter((each) => !reached.has(each));
  return others.flatMap(targetsOf).every((target) => target === step || !reached.has(target));
}
