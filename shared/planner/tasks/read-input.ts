import type { ConnectorContext } from '../../connectors/connector.ts';
import type { RecordReader } from '../../formats/format.ts';
import { FORMATS, formatOf } from '../../formats/registry.ts';
import { SearchingReader } from '../../formats/text/records.ts';
import type { Port } from '../../model/descriptor.ts';
import { BadRecord, type Place } from '../../model/failure.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import type { Reached, SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { BatchScan } from '../../operators/user-code/batch-scan.ts';
import { NeededFields } from '../../operators/user-code/needed-fields.ts';
import type { Outlet } from '../../operators/user-code/outlet.ts';
import { sinkBefore } from '../plan.ts';
import { type ChunkMapper, InputPass } from './input-pass.ts';
import { inputConnector } from './result-connector.ts';
import type { StageRunner } from './stage-runner.ts';

/** Only a long record makes a chunk as large as this. */
const LONG_CHUNK_BYTES = 4 << 20;

/** Says how one step reads an input topic. Input that is shuffled before the step needs records, so `text` becomes `lines`. */
export function formatFor({ job, steps }: TaskContext, topic: string, port: Port): InputOptions {
  const format = steps[port.step].otherFormats?.get(port.port) ?? steps[port.step].format;
  return format.records === 'text' && sinkBefore(job, topic, port) ? { ...format, records: 'lines' } : format;
}

/** Maps the input in the task's range, or as much of it as there is time for. */
export function readInput(
  stageRunner: StageRunner,
  topic: string,
  port: Port,
  spec: SpecOf<'range'>,
): Promise<Reached> {
  const { taskContext } = stageRunner;
  const { steps } = taskContext.job.descriptor;
  const scans = taskContext.steps[port.step].scan !== undefined;
  const mayBeSlow = scans && stageRunner.stage.steps.some((step) => steps[step].builtin === undefined);
  const mapChunk = finishingChunks(stageRunner, topic, chunkMapper(stageRunner, topic, port));
  const pass = new InputPass(taskContext, spec, mapChunk, mayBeSlow);
  stageRunner.keepCompiled('input', pass);
  const count = (counter: string): unknown => stageRunner.task.count('counter', `${port.step}:${counter}`).value++;
  const reject = (reason: string, place: Place): void => stageRunner.task.reject(port.step, reason, place);
  return readSplits({ ...taskContext, count, reject }, topic, port, spec, pass, mapChunk);
}

/** Follows the records of a range without mapping them, to give the task that maps the next range a mark to start from. */
export function countLines(
  taskContext: TaskContext,
  topic: string,
  port: Port,
  spec: SpecOf<'range'>,
): Promise<Reached> {
  return readSplits(taskContext, topic, port, spec, new InputPass(taskContext, spec));
}

async function readSplits(
  taskContext: TaskContext & ConnectorContext,
  topic: string,
  port: Port,
  { stage, from }: SpecOf<'range'>,
  pass: InputPass,
  mapChunk?: ChunkMapper,
): Promise<Reached> {
  const format = formatFor(taskContext, topic, port);
  const connector = inputConnector(taskContext, topic, format, !taskContext.steps[port.step].scan && !format.schema);
  let splitLists = taskContext.state.stages[stage].spans;
  let position = from;
  while (position < pass.to) {
    if (!splitLists.some(({ to }) => to > position)) splitLists = taskContext.splitListsPast(stage, position);
    const list = splitLists.find(({ to }) => to > position);
    if (!list) break;
    let end = list.from;
    for (const split of connector.readSplitList(list.index, from - list.from)) {
      const start = end;
      end += split.size;
      if (start < pass.to) pass.reach(start, false);
      if (start >= pass.to) break;
      if (split.isDivisible) {
        if (end > from) await pass.through(start, end, async () => connector.enter?.(split, start, pass));
      } else if (start >= from && mapChunk) {
        for await (const chunk of connector.open(split)) await mapChunk(chunk, false);
      }
    }
    position = Math.min(list.to, pass.to);
  }
  return { to: position, ...pass.findings };
}

/** After each chunk, notes how many rows of a table it has given, and frees what a long record has left in memory. */
function finishingChunks({ task, taskContext }: StageRunner, topic: string, mapChunk: ChunkMapper): ChunkMapper {
  const records = task.count('topic', topic);
  return async (chunk, mayStop) => {
    const before = records.value;
    const lastLine = await mapChunk(chunk, mayStop);
    if (chunk.notes) chunk.notes.rows = records.value - before;
    if (!chunk.hasTypedRows && chunk.bytes.length > LONG_CHUNK_BYTES) taskContext.collectGarbage?.();
    return lastLine;
  };
}

/** Returns a function that feeds a chunk to the step: whole to a scanner, and otherwise one record at a time. */
function chunkMapper(stageRunner: StageRunner, topic: string, port: Port): ChunkMapper {
  const { task, taskContext } = stageRunner;
  const { liveness } = taskContext;
  const records = task.count('topic', topic);
  const runner = sinkBefore(taskContext.job, topic, port) ? undefined : stageRunner.runner(port.step);
  const recordsIn = task.count('in', port.step);
  if (runner?.step.scan) {
    runner.context.inlet = port.port;
    return async (chunk) => {
      task.moveTo(chunk.file, chunk.line);
      const before = recordsIn.value;
      runner.scan(chunk);
      records.value += recordsIn.value - before;
      await task.settle();
      return undefined;
    };
  }
  const format = formatFor(taskContext, topic, port);
  const deliver: Outlet = runner ? (_, record) => runner.accept(record, port.port) : stageRunner.inlet(topic, port);
  if (format.schema) {
    const scan = new BatchScan(port.step, format);
    // A scanner counts the missing values itself, once the records have come through the shuffle.
    const uncounted = { findings: () => scan.findings().map((each) => ({ ...each, missing: undefined })) };
    task.batchScans.push(taskContext.steps[port.step].scan ? uncounted : scan);
    return async (chunk, mayStop) => {
      for (const batch of scan.read(chunk, (reason, place) => task.reject(port.step, reason, place))) {
        for (let row = 0; row < batch.size; row++) {
          task.moveTo(chunk.file, batch.rowLines[row]);
          records.value++;
          deliver(undefined, batch.recordAt(row, 'get'));
          if (task.pending.length > 0) await task.settle();
          if (mayStop && liveness.isInterrupted) {
            batch.size = row + 1;
            return batch.rowLines[row];
          }
        }
      }
    };
  }
  const countPassed = (lines: number): void => {
    records.value += lines;
    recordsIn.value += lines;
  };
  const readerOf = (chunk: Chunk): RecordReader => {
    const chunkFormat = formatOf(format, chunk);
    const { sought, takesStoredRecords } = runner?.step ?? {};
    if (sought && chunkFormat === FORMATS.lines) return new SearchingReader(chunk, sought, countPassed);
    return (takesStoredRecords && chunkFormat.readStoredRecords?.(chunk)) || chunkFormat.readRecords(chunk);
  };
  const fields = new NeededFields(port.step, format.columns ?? []);
  task.batchScans.push(fields);
  return async (chunk, mayStop) => {
    const reader = readerOf(chunk);
    // A header has shown that every row has the columns.
    if (chunk.csv) fields.haveAppeared();
    // V8 puts a function that is written straight into a property among its old objects. This one would then keep each
    // chunk's text alive until a full collection.
    const text = (): string => reader.text();
    task.text = text;
    const isStopping = (): boolean => mayStop && liveness.isInterrupted && !reader.isWithinLine;
    /** Returns true if it stopped early, because it was interrupted or a step has returned a promise that must be awaited. */
    const mapRecords = (): boolean => {
      while (reader.next()) {
        task.moveTo(chunk.file, reader.line);
        records.value++;
        if (fields.areAwaited) fields.lookIn(reader.record);
        deliver(undefined, reader.record);
        if (task.pending.length > 0 || isStopping()) return true;
      }
      return false;
    };
    stageRunner.keepCompiled('records', mapRecords);
    for (;;) {
      try {
        if (!mapRecords()) break;
      } catch (error) {
        if (!(error instanceof BadRecord)) throw task.fail(error, port.step);
        task.moveTo(chunk.file, reader.line);
        task.reject(port.step, error.message, task.place());
      }
      await task.settle();
      if (isStopping()) return reader.line;
    }
    chunk.nextLine = reader.nextLine;
    return undefined;
  };
}
