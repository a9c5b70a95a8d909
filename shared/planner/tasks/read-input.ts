import { ChunkLoader, readSpan } from '../../connectors/upload/span.ts';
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

/** The format in which an input topic is read for one consumer. Records that wait in a sink are at least lines. */
export function formatFor({ job, steps }: TaskContext, topic: string, { step }: Port): InputOptions {
  const { format } = steps[step];
  return format.records === 'text' && sinkBefore(job.descriptor, topic, step)
    ? { ...format, records: 'lines' }
    : format;
}

/** Maps the chunks that start in the task's range. Returns the position that it reached. */
export async function readInput(
  stageRunner: StageRunner,
  topic: string,
  port: Port,
  spec: SpecOf<'range'>,
): Promise<number> {
  const { taskContext } = stageRunner;
  const mapChunk = chunkMapper(stageRunner, topic, port);
  const loader = new ChunkLoader(taskContext.io);
  let { spans } = taskContext.state.stages[spec.stage];
  let position = spec.from;
  while (position < spec.to) {
    if (!spans.some(({ to }) => to > position)) spans = taskContext.spansPast(spec.stage, position);
    const span = spans.find(({ to }) => to > position);
    if (!span) break;
    let start = span.from;
    for (const ref of readSpan(taskContext.io, span.index)) {
      if (start >= spec.to) break;
      if (start >= spec.from) {
        if (start > spec.from && taskContext.shouldStop((start - spec.from) / (spec.to - spec.from))) return start;
        await mapChunk(loader.load(ref));
      }
      start += ref.size;
    }
    position = Math.min(span.to, spec.to);
  }
  return position;
}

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
          deliver(undefined, scan.recordAt(row));
          if (task.pending.length > 0) await task.settle();
        }
      }
    };
  }
  return async (chunk) => {
    const reader = formatOf(format, chunk).readRecords(chunk);
    task.text = () => reader.text();
    /** Returns true when it stops for an async step. */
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
