import { keyEnd } from '../../columns/key-codec.ts';
import { runsOf, type Sink } from '../../model/planner-state.ts';
import type { Reached, SpecOf } from '../../model/task.ts';
import type { AppendingBuffer } from '../../shuffle/appending-buffer.ts';
import type { Merger } from '../../shuffle/merger.ts';
import { type Cut, openRange, type Slice } from '../../shuffle/run-range.ts';
import { inSmallBlocks } from '../../shuffle/small-blocks.ts';
import { nameOf } from '../plan.ts';
import { smallBlockBytesOf } from '../sink-blocks.ts';
import { Partitioner } from './partitioner.ts';
import { keyReducer } from './reduce.ts';
import type { Gathered } from './sinks.ts';
import type { StageRunner } from './stage-runner.ts';

export const cutOf = ({ kind, sorted }: Sink): Cut => (!sorted ? 'blocks' : kind === 'order' ? 'rows' : 'keys');

/** Sends on the rows of a sink that fall in the task's range. */
export async function readSink(
  stageRunner: StageRunner,
  sink: Sink,
  { stage, from, to }: SpecOf<'range'>,
): Promise<Reached> {
  const { io, job, state, shouldStop } = stageRunner.taskContext;
  const startedAt = performance.now();
  const runs = runsOf(state, nameOf(sink));
  const blockBytes = state.stages[stage].cutsSmallSink && smallBlockBytesOf(job.descriptor, stageRunner.stage, runs);
  const small = blockBytes ? inSmallBlocks(io, runs, blockBytes) : undefined;
  const range = openRange(small?.io ?? io, runs, cutOf(sink), { from, to }, small?.blocks);
  const skipMs = performance.now() - startedAt;
  if (!range) return { to, skipMs };

  const sendNext = sender(stageRunner, sink, range.merger);
  const partitioner = Partitioner.of(stageRunner, stage, range.merger, sendNext);
  const { pending } = stageRunner.task;
  /** Returns true if it stopped early, because a step has returned a promise that must be awaited. */
  const sendRest = ({ hasRow }: Slice): boolean => {
    while (hasRow()) {
      sendNext();
      if (pending.length > 0) return true;
    }
    return false;
  };
  const mayStop = !(sink.kind === 'gather' && sink.whole);
  let reached = to;
  for (const [index, slice] of range.slices.entries()) {
    const { position, tied } = slice;
    if (index > 0 && mayStop && shouldStop((position - from) / (to - from), skipMs)) {
      reached = position;
      break;
    }
    if (tied && sink.kind === 'order') resultOf(stageRunner, sink.topic).adopt({ ...tied, tie: undefined });
    if (partitioner) await partitioner.send(slice.hasRow);
    else while (sendRest(slice)) await stageRunner.task.settle();
  }
  await partitioner?.end();
  range.merger.release();
  small?.io.blobs.clear();
  stageRunner.keepCompiled('sink', [range, sendRest]);
  return { to: reached, skipMs };
}

const resultOf = ({ sinks }: StageRunner, topic: string): AppendingBuffer =>
  sinks.resultRows({ kind: 'result', topic, sorted: false });

/** Returns a function that sends on the merger's next row, or its next key's rows. */
export function sender(stageRunner: StageRunner, sink: Sink, merger: Merger): () => void {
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
