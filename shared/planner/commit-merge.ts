import assert from 'node:assert';
import { type Merge, type RunWindow, type Segment, type StageState, windowIn } from '../model/planner-state.ts';
import { joined, lengthOf, overlap, type Range } from '../model/ranges.ts';
import type { Run } from '../model/run.ts';
import type { MergeOutput, SpecOf } from '../model/task.ts';
import { begun, type MergeSpec, positionsIn } from './merge-planner.ts';

/** Adds the output of a merge or a concatenation to its stage. A merge's runs are replaced only once it is whole. */
export function commitMerge(stage: StageState, spec: MergeSpec, { run, to }: MergeOutput): void {
  const lane = stage.lanes[spec.sink];
  // Release 0.1.0 named a merge's runs in another way. Such a task's output is dropped, and the merge planned again.
  if (spec.first === undefined) return;
  if (spec.kind === 'concatenate' && !spec.merge) {
    replace(lane, spec, run);
    return;
  }

  // An empty list stays, since `undefined` would be lost in the JSON of a fused task's output.
  stage.merges ??= [];
  let merge = stage.merges.find(({ first }) => first === (spec.kind === 'merge' ? spec.first : spec.merge));
  if (!merge) {
    merge = begun(spec as SpecOf<'merge'>);
    stage.merges.push(merge);
  }
  if (spec.kind === 'concatenate') replace(merge.pieces, spec, run);
  else addPiece(merge, { from: spec.from, to: to ?? spec.to }, run);

  if (merge.pieces.length > 1 || lengthOf(merge.covered) < positionsIn(windowIn(lane, merge))) return;
  // Nothing is left of runs whose windows have all expired.
  if (merge.pieces.length === 0 && merge.horizon !== undefined) lane.splice(0, merge.count);
  else replace(lane, merge, merge.pieces[0]?.run, merge.horizon);
  stage.merges.splice(stage.merges.indexOf(merge), 1);
}

/** A range has no run if it lies within one key's rows, which all go to another range. */
function addPiece(merge: Merge, range: Range, run: Run | undefined): void {
  assert(
    !merge.covered.some((each) => overlap(each, range)),
    `Positions ${range.from} to ${range.to} are merged twice.`,
  );
  merge.covered = joined([...merge.covered, range]);
  if (run) merge.pieces.splice(merge.pieces.findLastIndex(({ from }) => from < range.from) + 1, 0, { ...range, run });
}

function replace(segments: Segment[], window: RunWindow, run: Run | undefined, horizon?: number): void {
  const old = windowIn(segments, window);
  assert(run && old.length === window.count, `The runs from ${window.first} cannot be replaced.`);
  segments.splice(segments.indexOf(old[0]), old.length, {
    from: old[0].from,
    to: old[old.length - 1].to,
    run,
    horizon: horizon ?? old[0].horizon,
  });
}
