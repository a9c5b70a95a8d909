import type { RangeOutput, Reached, SpecOf } from '../../model/task.ts';
import { emptyStats } from '../../model/task-stats.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf, type StageInput } from '../plan.ts';
import { countLines, readInput } from './read-input.ts';
import { readSink } from './read-sink.ts';
import { StageRunner } from './stage-runner.ts';

/** Runs a stage over a range of its positions, or as much of it as there is time for. */
export async function runRange(taskContext: TaskContext, spec: SpecOf<'range'>): Promise<RangeOutput> {
  const stage = planOf(taskContext.job).stages[spec.stage];
  const { input } = stage;
  if (input && spec.counts) {
    const counted = await countLines(taskContext, input.topic, input.port, spec);
    return { kind: 'range', ...counted, runs: {}, tally: emptyStats(), spills: 0, busyMs: 0, flushMs: 0 };
  }
  let startedAt = performance.now();
  const splitListsPast: TaskContext['splitListsPast'] = (...where) => {
    const waitedFrom = performance.now();
    const splitLists = taskContext.splitListsPast(...where);
    startedAt += performance.now() - waitedFrom;
    return splitLists;
  };
  let setupMs = 0;
  const shouldStop: TaskContext['shouldStop'] = (covered, startMs = 0) =>
    taskContext.shouldStop(covered, setupMs + startMs);
  const stageRunner = new StageRunner({ ...taskContext, splitListsPast, shouldStop }, stage, spec.from);
  await stageRunner.start();
  setupMs = performance.now() - startedAt;
  const { skipMs = 0, ...reached } = await read(stageRunner, stage, spec);
  const busyMs = performance.now() - startedAt;
  const written = await stageRunner.finish();
  const times = { skipMs: setupMs + skipMs, busyMs, flushMs: performance.now() - startedAt - busyMs };
  return { kind: 'range', ...reached, ...written, ...times };
}

async function read(
  stageRunner: StageRunner,
  { input, sink, ticksOf = '' }: StageInput,
  spec: SpecOf<'range'>,
): Promise<Reached> {
  if (input) return readInput(stageRunner, input.topic, input.port, spec);
  return sink ? readSink(stageRunner, sink, spec) : { to: await readTicks(stageRunner, ticksOf, spec) };
}

async function readTicks(stageRunner: StageRunner, step: string, { from, to }: SpecOf<'range'>): Promise<number> {
  for (let tick = from; tick < to; tick++) {
    if (tick > from && stageRunner.taskContext.shouldStop()) return tick;
    stageRunner.runner(step).accept(tick, '');
    await stageRunner.task.settle();
  }
  return to;
}
