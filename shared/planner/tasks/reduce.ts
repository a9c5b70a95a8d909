import { types } from 'node:util';
import { plainKey } from '../../columns/key-codec.ts';
import { firstOutlet } from '../../model/descriptor.ts';
import { combinerOf } from '../../operators/step.ts';
import { isPromise } from '../../operators/user-code/step-runner.ts';
import { Groups } from '../../shuffle/groups.ts';
import type { Merger } from '../../shuffle/merger.ts';
import type { Circuit } from './circuit.ts';

/** Returns a function that reduces the merger's next key and sends its row on. An async `reduce` is left pending. */
export function keyReducer(circuit: Circuit, name: string, merger: Merger): () => void {
  const { job, steps, vitals } = circuit.assignment;
  const reduce = decodingReducer(circuit, name, merger);
  const onlyMerges = typeof steps[name].combine === 'function' && !steps[name].reduce;
  const pass = onlyMerges ? circuit.storedOutlet(firstOutlet(job.descriptor, name)) : undefined;
  if (!pass) return reduce;
  // Each run is combined already, so a key that is in only one has its final row.
  return () => {
    if (merger.isUnrivalled() && pass(merger.top)) {
      vitals.beat();
      merger.advance();
    } else reduce();
  };
}

function decodingReducer(circuit: Circuit, name: string, merger: Merger): () => void {
  const { scene, assignment } = circuit;
  const runner = circuit.runner(name);
  const { step, context } = runner;
  const combiner = combinerOf(step);
  const outlet = circuit.outlet(firstOutlet(assignment.job.descriptor, name));
  const yieldsRows = types.isGeneratorFunction(step.reduce);
  const groups = new Groups(merger, assignment.vitals, step.sortValues !== undefined);
  const fail = (error: unknown): never => {
    throw scene.fail(error, name, { key: plainKey(groups.key) });
  };
  const finish = (value: unknown): void => {
    while (groups.hasValue) groups.skipValue();
    if (value !== undefined) outlet(groups.key, value);
  };
  return () => {
    runner.enter();
    groups.open();
    try {
      const combined = combiner?.finish(groups.combine(combiner));
      if (!step.reduce) return outlet(groups.key, combined);
      const value = step.reduce(plainKey(groups.key), combiner ? [combined] : groups.values(), context);
      if (yieldsRows) {
        for (const yielded of value as Iterable<unknown>) outlet(groups.key, yielded);
        finish(undefined);
      } else if (isPromise(value)) scene.pending.push(() => Promise.resolve(value).then(finish).catch(fail));
      else finish(value);
    } catch (error) {
      fail(error);
    }
  };
}
