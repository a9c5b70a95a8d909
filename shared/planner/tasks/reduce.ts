import { firstOutlet } from '../../model/descriptor.ts';
import { sortedCombinerOf } from '../../operators/step.ts';
import { windowsOf } from '../../operators/window/windows.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { joinReducer } from './join.ts';
import { groupReducer } from './reduce-group.ts';
import type { StageRunner } from './stage-runner.ts';
import { windowReducer } from './windows.ts';

/** Returns a function that reduces the merger's next key and sends its row on. An async `reduce` is left pending. */
export function keyReducer(stageRunner: StageRunner, name: string, merger: Merger): () => void {
  const { job, steps, liveness } = stageRunner.taskContext;
  const { join } = steps[name];
  if (join) return joinReducer(stageRunner, name, join, merger);
  const windows = windowsOf(job, name);
  if (windows) return windowReducer(stageRunner, name, windows, merger);
  const groups = new KeyGroups(merger, liveness, Boolean(steps[name].sortValues ?? sortedCombinerOf(steps[name])));
  const reduceGroup = groupReducer(stageRunner, name, groups, stageRunner.keyedOutlet(name));
  const reduce = (): void => {
    groups.open();
    reduceGroup();
  };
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
