import { connectorFor } from '../../connectors/connector.ts';
import { formatOf } from '../../formats/registry.ts';
import type { Port } from '../../model/descriptor.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { BatchScan } from '../../operators/user-code/batch-scan.ts';
import type { Outlet } from '../../operators/user-code/outlet.ts';
import { sinkBefore } from '../plan.ts';
import type { StageRunner } from './stage-runner.ts';

/** Says how one step reads an input topic. Input that is shuffled before the step needs records, so `text` becomes `lines`. */
export function formatFor({ job, steps }: TaskContext, topic: string, { step }: Port): InputOptions {
  const { format } = steps[step];
  return format.records === 'text' && sinkBefore(job.descriptor, topic, step)
    ? { ...format, records: 'lines' }
    : format;
}

/** Maps the splits that start in the task's range. Returns the position that it reached. */
export async function readInput(
  stageRunner: StageRunner,
  topic: string,
  port: Port,
  spec: SpecOf<'range'>,
): Promise<number> {
  const { taskContext } = stageRunner;
  const mapChunk = chunkMapper(stageRunner, topic, port);
  const connector = connectorFor(taskContext, topic, formatFor(taskContext, topic, port));
  let splitLists = taskContext.state.stages[spec.stage].spans;
  let position = spec.from;
  while (position < spec.to) {
    if (!splitLists.some(({ to }) => to > position)) splitLists = taskContext.splitListsPast(spec.stage, position);
    const list = splitLists.find(({ to }) => to > position);
    if (!list) break;
    let start = list.from;
    for (const split of connector.readSplitList(list.index)) {
      if (start >= spec.to) break;
      if (start >= spec.from) {
        if (start > spec.from && taskContext.shouldStop((start - spec.from) / (spec.to - spec.from))) return start;
        for await (const chunk of connector.open(split)) await mapChunk(chunk);
      }
      start += split.size;
    }
    position = Math.min(list.to, spec.to);
  }
  return position;
}

/** Returns a function that feeds a chunk to the step: whole to a scanner, and otherwise one record at a time. */
function chunkMapper(stageRunner: StageRunner, topic: string, port: Port): (chunk: Chunk) => Promise<void> {
  const { task, taskContext } = stageRunner;
  const records = task.count('topic', topic);
  const runner = sinkBefore(taskContext.job.descriptor, topic, port.step) ? undefined : stageRunner.runner(port.step);
  if (runner?.step.scan) {
    const recordsIn = task.count('in', port.step);
    runner.context.inlet = port.port;
    return (chunk) => {
      task.moveTo(chunk.file, chunk.line);
      const before = recordsIn.value;
      runner.scan(chunk);
      records.value += recordsIn.value - before;
      return task.settle();
    };
  }
  const format = formatFor(taskContext, topic, port);
  const deliver: Outlet = stageRunner.inlet(topic, port);
  if (format.schema) {
    const scan = new BatchScan(port.step, format);
    task.batchScans.push(scan);
    return async (chunk) => {
      for (const batch of scan.read(chunk, (reason, place) => task.reject(port.step, reason, place))) {
        for (let row = 0; row < batch.size; row++) {
          task.moveTo(chunk.file, batch.lines[row]);
          records.value++;
          deliver(undefined, batch.recordAt(row, 'get'));
          if (task.pending.length > 0) await task.settle();
        }
      }
    };
  }
  return async (chunk) => {
    const reader = formatOf(format, chunk).readRecords(chunk);
    task.text = () => reader.text();
    /** Returns true if it stopped early, because a step has returned a promise that must be awaited. */
    const mapRecords = (): boolean => {
      while (reader.next()) {
        task.moveTo(chunk.file, reader.line);
        records.value++;
        deliver(undefined, reader.record);
        if (task.pending.length > 0) return true;
      }
      return false;
    };
    for (;;) {
      try {
        if (!mapRecords()) return;
      } catch (error) {
        if (!(error instanceof BadRecord)) throw task.fail(error, port.step);
        task.moveTo(chunk.file, reader.line);
        task.reject(port.step, error.message, task.place());
      }
      await task.settle();
    }
  };
}
