// A range of a sink is made of whole blocks. This says which blocks those are, for the planner and for the tasks alike.
import type { Descriptor } from '../model/descriptor.ts';
import { type PlannerState, positionsOf, runsOf } from '../model/planner-state.ts';
import type { Run } from '../model/run.ts';
import { BLOCK_BYTES } from '../operators/task-context.ts';
import { blockCountOf } from '../shuffle/spill-space.ts';
import { nameOf, runsUserCode, type Stage } from './plan.ts';

/** A user's code may be slow for each row, so a sink of up to this size is cut into about this many blocks for it. */
const SMALL_SINK = { bytes: 16 << 20, blocks: 512 };

/** The size of the blocks into which a stage's tasks cut its runs. Returns nothing if they keep the stored blocks. */
export function smallBlockBytesOf(descriptor: Descriptor, stage: Stage, runs: readonly Run[]): number | undefined {
  const bytes = positionsOf(runs);
  const isCut = runsUserCode(descriptor, stage) && bytes > 1 && bytes <= SMALL_SINK.bytes;
  return isCut ? Math.max(1, bytes / SMALL_SINK.blocks) : undefined;
}

/**
 * How far the positions of a stage's sink run ahead of its rows. The position of a key counts every block that starts
 * before it, and on average half of the last such block of each other run comes after the key.
 */
export function leadOf(descriptor: Descriptor, stage: Stage, state: PlannerState, readers: number): number {
  const runs = stage.sink?.sorted ? runsOf(state, nameOf(stage.sink)) : [];
  if (smallBlockBytesOf(descriptor, stage, runs)) return 0;
  const blocks = runs.flatMap(({ tie, bytes }) => (tie ? [] : bytes / blockCountOf(bytes, readers, BLOCK_BYTES)));
  return Math.floor(blocks.slice(1).reduce((sum, bytes) => sum + bytes, 0) / 2);
}
