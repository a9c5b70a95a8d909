import { types } from 'node:util';
import { plainKey } from '../../columns/key-codec.ts';
import { readTallies } from '../../operators/aggregate/tallies.ts';
import { combinerOf, sortedCombinerOf } from '../../operators/step.ts';
import { KeyedValue, type Outlet } from '../../operators/user-code/outlet.ts';
import { isPromise } from '../../operators/user-code/step-runner.ts';
import type { KeyGroups } from '../../shuffle/key-groups.ts';
import type { StageRunner } from './stage-runner.ts';

/** Returns a function that calls a step's combiner and `reduce` on the group that is open. An async `reduce` is left pending. */
export function groupReducer(
  stageRunner: StageRunner,
  name: string,
  groups: KeyGroups,
  outlet: Outlet,
  readSorted = readTallies,
): () => void {
  const { task } = stageRunner;
  const runner = stageRunner.runner(name);
  const { step, context } = runner;
  const combiner = combinerOf(step);
  const sorted = sortedCombinerOf(step);
  context.sendReduced = outlet;
  const reduce = step.reduce?.bind(step);
  const yieldsRows = types.isGeneratorFunction(step.reduce);
  const fail = (error: unknown): never => {
    throw task.fail(error, name, { key: plainKey(groups.key) });
  };
  const finish = (value: unknown): void => {
    while (groups.hasValue) groups.skipValue();
    if (value instanceof KeyedValue) outlet(value.key, value.value);
    else if (value !== undefined) outlet(groups.key, value);
  };
  return () => {
    runner.enter();
    try {
      const combined = sorted ? readSorted(groups, sorted) : combiner?.finish(groups.combine(combiner));
      if (!reduce) return outlet(groups.key, combined);
      const value = reduce(plainKey(groups.key), combiner ? [combined] : groups.values(), context);
      if (yieldsRows) {
        for (const yielded of value as Iterable<unknown>) outlet(groups.key, yielded);
        finish(undefined);
      } else if (isPromise(value)) task.pending.push(() => Promise.resolve(value).then(finish).catch(fail));
      else finish(value);
    } catch (error) {
      fail(error);
    }
  };
}
