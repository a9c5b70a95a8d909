import assert from 'node:assert';
import type { PlaceAccess } from '../connectors/places/access.ts';
import type { Row } from '../model/data.ts';
import { type Descriptor, hasSource, type ParamValues } from '../model/descriptor.ts';
import { JobFailed } from '../model/failure.ts';
import type { InputBatch, InputFile, InputLimits } from '../model/input.ts';
import type { JobSpec } from '../model/job.ts';
import { Liveness } from '../model/liveness.ts';
import type { InputPlace } from '../model/place.ts';
import { folderOf } from '../model/planner-state.ts';
import type { ResultTable, Run } from '../model/run.ts';
import type { PlannedTask } from '../model/task.ts';
import type { Step } from '../operators/step.ts';
import { BLOCK_BYTES, LOOK_BACK_BYTES, type TaskContext } from '../operators/task-context.ts';
import { seededRandom } from '../platform/random.ts';
import { readSettings } from '../platform/settings.ts';
import { rowsOf } from '../shuffle/result-table.ts';
import { readBlocks } from '../shuffle/run.ts';
import { MemoryIo, readWhole, writeWhole } from '../store/blob-io.ts';
import { JobPlanner } from './job-planner.ts';
import { keptFolders } from './kept-folders.ts';
import { type Progress, progressOf } from './progress.ts';
import { runTask } from './tasks/run-task.ts';
import { HEAVY_WEIGHT } from './weights.ts';

const ONE_IN_16 = [...Array<boolean>(15).fill(false), true];

export interface MemoryFile extends Omit<InputFile, 'offset'> {
  bytes: Uint8Array;
}

export interface InProcessJob {
  descriptor: Descriptor;
  params: ParamValues;
  steps: Record<string, Step>;
  /** With several batches the job is a stream, and each batch's round ends before the next batch comes. */
  batches: readonly (readonly MemoryFile[])[];
  /** Leaves the stream open after its last batch, and gives its results so far. */
  open?: boolean;
  chunkSize?: number;
  skipBad?: number;
  sideFiles?: Record<string, Uint8Array>;
  limits?: InputLimits;
  /** Collections to read before the files, and a function that gives a new reader for one. */
  collections?: { places: InputPlace[]; open: PlaceAccess['collection'] };
  /** Varies all that the answer must not depend on: workers, the order of tasks, early commits, guesses, spills and blocks. */
  seed?: number;
  pendingWork?: TaskContext['pendingWork'];
  programs?: TaskContext['programs'];
  userStack?: TaskContext['userStack'];
}

export interface InProcessRun {
  results: Record<string, Row[]>;
  tables: Record<string, ResultTable>;
  progress: Progress;
  io: MemoryIo;
}

/** Runs a job with the cluster's own planner and tasks, on blobs in memory. Rejects with `JobFailed`. */
export async function runInProcess(request: InProcessJob): Promise<InProcessRun> {
  const io = new MemoryIo();
  const batches = request.batches.map((files, index) => storeBatch(io, files, index));
  const job = specOf(request, io);
  const planner = new JobPlanner(job);
  const choose = chooser(request.seed);
  const workers = Array.from({ length: choose([3, 1, 2, 5, 12]) }, () => HEAVY_WEIGHT);
  const live: PlannedTask[] = [];
  let folders = 0;
  let now = 0;

  const assign = (): TaskContext => ({
    job,
    steps: request.steps,
    state: structuredClone(planner.state),
    io,
    liveness: new VariedLiveness(choose),
    memoryBytes: choose([32 << 20, 100, 2000]),
    blockBytes: choose([BLOCK_BYTES, 1, 100]),
    readers: workers.length,
    lookBackBytes: choose([LOOK_BACK_BYTES, 0, 0]),
    newFolder: () => `jobs/memory/attempt_${folders++}`,
    batch: (number) => batches[number - 1],
    places: { collection: request.collections?.open ?? noPlace, writer: noPlace },
    splitListsPast: () => [],
    shouldStop: () => choose([false, false, false, true]),
    pendingWork: request.pendingWork,
    programs: request.programs,
    userStack: request.userStack ?? ((error) => (error instanceof Error ? error.stack : undefined)),
  });

  const drain = async (): Promise<void> => {
    while (!planner.done) {
      for (const task of planner.ready({ now, capacities: { mapper: workers, reducer: [] } })) {
        if (live.length === workers.length) break;
        planner.start(task);
        live.push(task);
      }
      if (live.length === 0) {
        const wakeAt = planner.state.input.closed ? planner.wakeAt() : undefined;
        if (wakeAt === undefined) return;
        now = wakeAt;
        continue;
      }
      const [task] = live.splice(live.indexOf(choose(live)), 1);
      const taskContext = assign();
      try {
        // Outputs go through JSON, as they do on their way to the leader.
        planner.commit(task, JSON.parse(JSON.stringify(await runTask(taskContext, task))));
      } catch (error) {
        const failure = error instanceof JobFailed ? taskContext.liveness.qualify(error.failure) : undefined;
        if (!failure?.retryWhen) throw error;
        planner.abandon(task, failure);
      }
      if (planner.failure) throw new JobFailed(planner.failure);
    }
  };

  let bytes = 0;
  for (let taken = Math.min(1, batches.length); taken <= batches.length; taken++) {
    bytes += batches[taken - 1]?.size ?? 0;
    planner.feed({ batches: taken, bytes, closed: taken === batches.length && !request.open });
    await drain();
    const kept = keptFolders(io, planner.state);
    for (const blob of io.blobs.keys())
      if (blob.startsWith('jobs/') && !kept.has(folderOf(blob))) io.blobs.delete(blob);
  }
  assert(planner.done || request.open, 'The planner has no task to run, and is not done.');
  const tables = planner.state.results;
  const blocksIn = (run: Run): Buffer[] =>
    run.inline ? [Buffer.from(run.inline, 'base64')] : readBlocks(io, run).map((block) => readWhole(io, block));
  const read = (table: ResultTable): Row[] => table.runs.flatMap(blocksIn).flatMap(rowsOf);
  const results = Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, read(table)]));
  return { results, tables, progress: progressOf(job, planner.state), io };
}

const noPlace = (): never => assert.fail('A job in memory has no such place.');

function specOf(
  { descriptor, params, batches, open, chunkSize, skipBad = 0, sideFiles = {}, limits, collections }: InProcessJob,
  io: MemoryIo,
): JobSpec {
  const { maxRecord, maxExpanded, maxEntries } = readSettings({});
  return {
    createdAt: 0,
    places: collections && { inputs: collections.places, outputs: [] },
    descriptor,
    params,
    chunkSize,
    skipBad,
    stream: open || batches.length > 1 || hasSource(descriptor),
    limits: limits ?? { recordBytes: maxRecord, expandedBytes: maxExpanded, archiveEntries: maxEntries },
    sideFiles: Object.fromEntries(
      Object.entries(sideFiles).map(([name, bytes], index) => [name, writeWhole(io, `side/${index}`, bytes)]),
    ),
  };
}

function storeBatch(io: MemoryIo, files: readonly MemoryFile[], index: number): InputBatch {
  let size = 0;
  const listed = files.map(({ bytes, ...file }) => {
    size += bytes.length;
    return { ...file, offset: size - bytes.length };
  });
  const extent = writeWhole(io, `input/${index}`, Buffer.concat(files.map(({ bytes }) => bytes)));
  return { extents: [extent], files: listed, size, accepted: true, acceptedAt: Date.now() };
}

/** No other thread interrupts a task here, so the seed does. */
class VariedLiveness extends Liveness {
  constructor(private readonly choose: ReturnType<typeof chooser>) {
    super();
  }

  override get isInterrupted(): boolean {
    return this.choose(ONE_IN_16);
  }
}

/** With a seed it picks at random. With none it always picks the first. */
function chooser(seed: number | undefined): <T>(choices: readonly T[]) => T {
  if (seed === undefined) return (choices) => choices[0];
  const random = seededRandom(seed);
  return (choices) => choices[Math.floor(random() * choices.length)];
}
