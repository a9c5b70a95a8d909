import { writeValue } from '../../columns/value-codec.ts';
import { type Sink, windowIn } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import type { MergeOutput, SpecOf } from '../../model/task.ts';
import { combinerOf } from '../../operators/step.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import { windowsOf } from '../../operators/window/windows.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import { FAN_IN, type Merger } from '../../shuffle/merger.ts';
import { addUntied } from '../../shuffle/ordering-buffer.ts';
import { concatenate, type RunWriter } from '../../shuffle/run.ts';
import { openRange } from '../../shuffle/run-range.ts';
import { joinShapes } from '../../shuffle/shape.ts';
import { planOf } from '../plan.ts';
import { cutOf } from './read-sink.ts';
import { expiringCopier } from './windows.ts';

/** The skipped records are in no plan, and are stored as a result is. */
const sinkOf = ({ job }: TaskContext, name: string): Sink =>
  planOf(job).sinks.get(name) ?? { kind: 'result', topic: name, sorted: false };

/** Copies a range of some neighbouring runs into one, or as much of it as there is time for. */
export function runMerge(taskContext: TaskContext, spec: SpecOf<'merge'>): MergeOutput {
  const { state, io, liveness, shouldStop } = taskContext;
  const { from, to } = spec;
  const sink = sinkOf(taskContext, spec.sink);
  const runs = windowIn(state.stages[spec.stage].lanes[spec.sink], spec).map(({ run }) => run);
  const range = openRange(io, runs, cutOf(sink), spec);
  if (!range) return { kind: 'merge', to };

  const writer = spillSpaceFor(taskContext).newRun();
  const { merger } = range;
  const copy = copier(taskContext, sink, merger, writer);
  const windows = sink.kind === 'shuffle' && windowsOf(taskContext.job, sink.step);
  const copyNext =
    windows && spec.horizon !== undefined
      ? expiringCopier(windows, spec.horizon, { merger, writer, liveness }, copy)
      : copy;
  for (const [index, { position, tied, hasRow }] of range.slices.entries()) {
    // Starting cost a block of each run, so it goes on for as many. Only sorted runs are merged in pieces.
    if (sink.sorted && index >= FAN_IN && shouldStop((position - from) / (to - from))) {
      return { kind: 'merge', to: position, run: writer.finish() };
    }
    liveness.beat();
    if (tied) addUntied(io, writer, tied);
    while (hasRow()) copyNext();
  }
  const run = writer.finish();
  return { kind: 'merge', to, run: run && withShapeOf(sink, runs, run) };
}

/** Lays neighbouring runs, or neighbouring pieces of a merge, end to end. */
export function runConcatenate(taskContext: TaskContext, spec: SpecOf<'concatenate'>): MergeOutput {
  const { state, io, newFolder } = taskContext;
  const { lanes, merges = [] } = state.stages[spec.stage];
  const segments = merges.find(({ first }) => first === spec.merge)?.pieces ?? lanes[spec.sink];
  const runs = windowIn(segments, spec).map(({ run }) => run);
  return { kind: 'merge', run: withShapeOf(sinkOf(taskContext, spec.sink), runs, concatenate(io, newFolder(), runs)) };
}

function withShapeOf(sink: Sink, runs: readonly Run[], joined: Run): Run {
  const shapes = sink.kind === 'result' ? runs.flatMap((run) => run.shape ?? []) : [];
  return shapes.length > 0 ? { ...joined, shape: joinShapes(shapes) } : joined;
}

/** Returns a function that copies the merger's next row, or combines its next key's rows if their step can. */
function copier({ steps, liveness }: TaskContext, sink: Sink, merger: Merger, writer: RunWriter): () => void {
  const combiner = sink.kind === 'shuffle' ? combinerOf(steps[sink.step]) : undefined;
  if (!combiner) {
    return () => {
      const { view, keyStart, valueStart, end } = merger.top;
      writer.add(view, keyStart, valueStart, end);
      merger.advance();
    };
  }
  const groups = new KeyGroups(merger, liveness);
  return () => {
    groups.open();
    const partial = groups.combine(combiner);
    const { key: row } = groups;
    const valueStart = row.length;
    writeValue(row, partial);
    writer.add(row.view, 0, valueStart, row.length);
  };
}
