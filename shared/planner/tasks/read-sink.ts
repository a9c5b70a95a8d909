import { keyEnd } from '../../columns/key-codec.ts';
import { positionsOf, runsOf, type Sink } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import type { SpecOf } from '../../model/task.ts';
import type { AppendingBuffer } from '../../shuffle/appending-buffer.ts';
import { Merger } from '../../shuffle/merger.ts';
import { type Block, hasWholeKey, readBlocks } from '../../shuffle/run.ts';
import { Bound } from '../../shuffle/run-cursor.ts';
import { nameOf } from '../plan.ts';
import { keyReducer } from './reduce.ts';
import type { Gathered } from './sinks.ts';
import type { StageRunner } from './stage-runner.ts';

/** The place of a block, or of a whole tied run, among a sink's positions and among its merged rows. */
interface Start {
  block: Block;
  tied?: Run;
  position: number;
  bound(): Bound;
}

/**
 * Sends on the rows of a sink that fall in the task's range. Returns the position that it reached.
 *
 * A sink's positions are the bytes of its blocks laid end to end, for a sorted sink in the order of their first keys.
 * A tied run (see `OrderingBuffer`) counts as one block of one byte.
 *
 * A range owns the blocks that start in it, or for a sorted sink the rows from its first block's key to the next
 * range's. Every task works that out alike from the runs' indexes, so ranges share out the rows evenly.
 */
export async function readSink(stageRunner: StageRunner, sink: Sink, { from, to }: SpecOf<'range'>): Promise<number> {
  const { io, state, shouldStop } = stageRunner.taskContext;
  const runs = runsOf(state, nameOf(sink));
  const blocks = runs.map((run) => (run.tie ? [] : readBlocks(io, run)));
  const starts = startsOf(sink, runs, blocks).filter(({ position }) => position >= from);
  const owned = starts.filter(({ position }) => position < to);
  if (owned.length === 0) return to;

  const merger = sink.sorted
    ? new Merger(io, blocks, owned[0].bound())
    : new Merger(io, [owned.map(({ block }) => block)]);
  const sendNext = sender(stageRunner, sink, merger);
  const { pending } = stageRunner.task;
  /** Returns true if it stopped early, because a step has returned a promise that must be awaited. */
  const sendUntil = (bound: Bound, block: number): boolean => {
    while (sink.sorted ? merger.isBefore(bound) : !merger.top.done && merger.top.block < block) {
      sendNext();
      if (pending.length > 0) return true;
    }
    return false;
  };
  const mayStop = !(sink.kind === 'gather' && sink.whole);
  for (const [index, { position, tied }] of owned.entries()) {
    if (index > 0 && mayStop && shouldStop((position - from) / (to - from))) return position;
    if (tied && sink.kind === 'order') resultOf(stageRunner, sink.topic).adopt({ ...tied, tie: undefined });
    const bound = starts[index + 1]?.bound() ?? new Bound(PAST_ALL_KEYS);
    while (sendUntil(bound, index + 1)) await stageRunner.task.settle();
  }
  return to;
}

const resultOf = ({ sinks }: StageRunner, topic: string): AppendingBuffer =>
  sinks.resultRows({ kind: 'result', topic, sorted: false });

const PAST_ALL_KEYS = 'ff';

/** A key's rows stay in one task, except on their way to a result, where millions may tie in the order. */
function startsOf(sink: Sink, runs: readonly Run[], blocks: readonly Block[][]): Start[] {
  const starts = runs.flatMap((run, number) =>
    (run.tie ? [{ name: run.name, size: positionsOf([run]), row: 0, key: run.tie }] : blocks[number]).map(
      (block, index) => ({
        block,
        tied: run.tie ? run : undefined,
        bound: () =>
          sink.kind === 'order' && hasWholeKey(block) ? new Bound(block.key, number, index) : new Bound(block.key),
      }),
    ),
  );
  if (sink.sorted) starts.sort(({ block: a }, { block: b }) => (a.key < b.key ? -1 : Number(a.key > b.key)));
  let end = 0;
  return starts.map((start) => {
    end += start.block.size;
    return { ...start, position: end - start.block.size };
  });
}

/** Returns a function that sends on the merger's next row, or its next key's rows. */
function sender(stageRunner: StageRunner, sink: Sink, merger: Merger): () => void {
  if (sink.kind === 'shuffle') return keyReducer(stageRunner, sink.step, merger);
  if (sink.kind === 'gather') {
    const runner = stageRunner.runner(sink.step);
    return () => {
      const [inlet, file, line, record] = merger.top.value() as Gathered;
      merger.advance();
      stageRunner.task.moveTo(file, line);
      runner.accept(record, inlet);
    };
  }
  const rows = resultOf(stageRunner, sink.topic);
  return () => {
    const { bytes, view, valueStart, end } = merger.top;
    rows.add(bytes, view, valueStart, keyEnd(bytes, valueStart), end);
    merger.advance();
  };
}
