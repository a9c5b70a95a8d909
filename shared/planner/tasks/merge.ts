import { writeValue } from '../../columns/value-codec.ts';
import type { Run } from '../../model/run.ts';
import type { SpecOf, TaskOutput } from '../../model/task.ts';
import { combinerOf } from '../../operators/step.ts';
import { spillSpaceFor, type TaskContext } from '../../operators/task-context.ts';
import { KeyGroups } from '../../shuffle/key-groups.ts';
import { Merger } from '../../shuffle/merger.ts';
import { untied } from '../../shuffle/ordering-buffer.ts';
import { readBlocks } from '../../shuffle/run.ts';
import { joinShapes } from '../../shuffle/shape.ts';
import { planOf } from '../plan.ts';

/** Joins neighbouring runs into one, combining equal keys if their step can. */
export function runMerge(taskContext: TaskContext, spec: SpecOf<'merge'>): TaskOutput {
  const { job, steps, state, io, liveness } = taskContext;
  const sink = planOf(job.descriptor).sinks.get(spec.sink);
  const runs = state.stages[spec.stage].lanes[spec.sink]
    .map(({ run }) => run)
    .filter(({ name }) => spec.runs.includes(name));
  const spill = spillSpaceFor(taskContext);
  const blocks = runs.map((run) => readBlocks(io, run.tie ? untied(spill, run, run.tie) : run));
  const merger = new Merger(io, sink?.sorted ? blocks : [blocks.flat()]);
  const writer = spill.newRun();
  const combiner = sink?.kind === 'shuffle' ? combinerOf(steps[sink.step]) : undefined;
  const groups = new KeyGroups(merger, liveness);
  while (!merger.top.done) {
    if (combiner) {
      groups.open();
      const partial = groups.combine(combiner);
      const { key: row } = groups;
      const valueStart = row.length;
      writeValue(row, partial);
      writer.add(row.view, 0, valueStart, row.length);
    } else {
      const { view, keyStart, valueStart, end } = merger.top;
      writer.add(view, keyStart, valueStart, end);
      merger.advance();
    }
  }
  const shapes = sink?.kind === 'result' ? runs.flatMap((run) => run.shape ?? []) : [];
  return {
    kind: 'merge',
    run: { ...(writer.finish() as Run), shape: shapes.length > 0 ? joinShapes(shapes) : undefined },
  };
}
