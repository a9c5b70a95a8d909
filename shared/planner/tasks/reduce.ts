import { types } from 'node:util';
import { plainKey } from '../../columns/key-codec.ts';
import { firstOutlet } from '../../model/descriptor.ts';
import { readTallies } from '../../operators/aggregate/tallies.ts';
import { combinerOf, sortedCombinerOf } from '../../operators/step.ts';
import { KeyedValue } from '../../operators/user-code/outlet.ts';
import { isPromise } from '../../operators/user-code/step-runner.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { joinReducer } from './join.ts';
import type { StageRunner } from './stage-runner.ts';

/** Returns a function that reduces the merger's next key and sends its row on. An async `reduce` is left pending. */
export function keyReducer(stageRunner: StageRunner, name: string, merger: Merger): () => void {
  const { job, steps, liveness } = stageRunner.taskContext;
  const { join } = steps[name];
  if (join) return joinReducer(stageRunner, name, join, merger);
  const reduce = decodingReducer(stageRunner, name, merger);
  const onlyMerges = typeof steps[name].combine === 'function' && !steps[name].reduce && !steps[name].forward;
  const passStored = onlyMerges ? stageRunner.storedOutlet(firstOutlet(job.descriptor, name)) : undefined;
  if (!passStored) return reduce;
  // Each run is combined already, so a key that is in only one has its final row.
  return () => {
    if (merger.isOnlyRowOfKey() && passStored(merger.top)) {
      liveness.beat();
      merger.advance();
    } else reduce();
  };
}

function decodingReducer(stageRunner: StageRunner, name: string, merger: Merger): () => void {
  const { task, taskContext } = stageRunner;
  const runner = stageRunner.runner(name);
  const { step, context } = runner;
  const combiner = combinerOf(step);
  const sorted = sortedCombinerOf(step);
  const outlet = stageRunner.keyedOutlet(name);
  context.sendReduced = outlet;
  const yieldsRows = types.isGeneratorFunction(step.reduce);
  const groups = new KeyGroups(merger, taskContext.liveness, Boolean(step.sortValues ?? sorted));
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
    groups.open();
    try {
      const combined = sorted ? readTallies(groups, sorted) : combiner?.finish(groups.combine(combiner));
      if (!step.reduce) return outlet(groups.key, combined);
      const value = step.reduce(plainKey(groups.key), combiner ? [combined] : groups.values(), context);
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
