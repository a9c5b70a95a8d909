import { ChunkLoader, readSpan } from '../../connectors/upload/span.ts';
import { formatOf } from '../../formats/registry.ts';
import type { Port } from '../../model/descriptor.ts';
import { BadRecord } from '../../model/failure.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { SpecOf } from '../../model/task.ts';
import type { Assignment } from '../../operators/assignment.ts';
import { BatchScan } from '../../operators/user-code/batch-scan.ts';
import type { Outlet } from '../../operators/user-code/outlet.ts';
import { sinkBefore } from '../plan.ts';
import type { Circuit } from './circuit.ts';

/** The format in which an input topic is read for one consumer. Records that wait in a sink are at least lines. */
export function formatFor({ job, steps }: Assignment, topic: string, { step }: Port): InputOptions {
  const { format } = steps[step];
  return format.records === 'text' && sinkBefore(job.descriptor, topic, step)
    ? { ...format, records: 'lines' }
    : format;
}

/** Maps the chunks that start in the task's range. Returns the position that it reached. */
export async function readInput(circuit: Circuit, topic: string, port: Port, spec: SpecOf<'range'>): Promise<number> {
  const { assignment } = circuit;
  const mapChunk = chunkMapper(circuit, topic, port);
  const loader = new ChunkLoader(assignment.io);
  let { spans } = assignment.state.stages[spec.stage];
  let position = spec.from;
  while (position < spec.to) {
    if (!spans.some(({ to }) => to > position)) spans = assignment.spansPast(spec.stage, position);
    const span = spans.find(({ to }) => to > position);
    if (!span) break;
    let start = span.from;
    for (const ref of readSpan(assignment.io, span.index)) {
      if (start >= spec.to) break;
      if (start >= spec.from) {
        if (start > spec.from && assignment.shouldStop((start - spec.from) / (spec.to - spec.from))) return start;
        await mapChunk(loader.load(ref));
      }
      start += ref.size;
    }
    position = Math.min(span.to, spec.to);
  }
  return position;
}

function chunkMapper(circuit: Circuit, topic: string, port: Port): (chunk: Chunk) => Promise<void> {
  const { scene, assignment } = circuit;
  const records = scene.count('topic', topic);
  const runner = sinkBefore(assignment.job.descriptor, topic, port.step) ? undefined : circuit.runner(port.step);
  if (runner?.step.scan) {
    const recordsIn = scene.count('in', port.step);
    runner.context.inlet = port.port;
    return (chunk) => {
      scene.moveTo(chunk.file, chunk.line);
      const before = recordsIn.value;
      runner.scan(chunk);
      records.value += recordsIn.value - before;
      return scene.settle();
    };
  }
  const format = formatFor(assignment, topic, port);
  const deliver: Outlet = circuit.inlet(topic, port);
  if (format.schema) {
    const scan = new BatchScan(port.step, format);
    scene.batchScans.push(scan);
    return async (chunk) => {
      for (const batch of scan.read(chunk, (reason, place) => scene.reject(port.step, reason, place))) {
        for (let row = 0; row < batch.size; row++) {
          scene.moveTo(chunk.file, batch.lines[row]);
          records.value++;
          deliver(undefined, scan.recordAt(row));
          if (scene.pending.length > 0) await scene.settle();
        }
      }
    };
  }
  return async (chunk) => {
    const reader = formatOf(format, chunk).readRecords(chunk);
    scene.text = () => reader.text();
    /** Returns true when it stops for an async step. */
    const mapRecords = (): boolean => {
      while (reader.next()) {
        scene.moveTo(chunk.file, reader.line);
        records.value++;
        deliver(undefined, reader.record);
        if (scene.pending.length > 0) return true;
      }
      return false;
    };
    for (;;) {
      try {
        if (!mapRecords()) return;
      } catch (error) {
        if (!(error instanceof BadRecord)) throw scene.fail(error, port.step);
        scene.moveTo(chunk.file, reader.line);
        scene.reject(port.step, error.message, scene.place());
      }
      await scene.settle();
    }
  };
}
