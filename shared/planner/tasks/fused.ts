import type { InputBatch } from '../../model/input.ts';
import { bytesOf, folderOf, type Round } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import type { PlannedTask, TaskOutput } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { remember } from '../../platform/remember.ts';
import { blobName } from '../../store/extent.ts';
import { HeldIo } from '../../store/held-io.ts';
import { JobPlanner } from '../job-planner.ts';
import { keptFolders } from '../kept-folders.ts';
import { HEAVY_WEIGHT } from '../weights.ts';

/** A round that takes longer than this was not small after all, and the cluster runs the rest. */
const FUSED_MS = 300;
/** Built-ins get through this much input at once, unless the machine is busy. Sharing it out would make that worse. */
const TINY_BYTES = 64 << 10;
/** Final results no larger than this go in the ledger, which spares the job a write and a flush, and each reader a read. */
const INLINE_BYTES = 16 << 10;

/**
 * Does a round in one task: it plans and runs the round's tasks itself, and stores only what outlives the round. Where each
 * round takes one batch, it does as many as there is time for.
 */
export async function runFused(
  taskContext: TaskContext,
  runStageTask: (context: TaskContext, task: PlannedTask) => Promise<TaskOutput>,
): Promise<TaskOutput> {
  const { job, state } = taskContext;
  const { round } = state;
  const planner = new JobPlanner(job, state);
  const io = new HeldIo(taskContext.io);
  const isTiny =
    !round?.reach &&
    (round?.bytes ?? 0) <= TINY_BYTES &&
    Object.values(job.descriptor.steps).every(({ builtin }) => builtin);
  const deadline = isTiny ? Number.POSITIVE_INFINITY : performance.now() + FUSED_MS;
  const shouldStop = (): boolean => performance.now() > deadline || taskContext.shouldStop();
  const cluster = { now: 0, capacities: { mapper: [HEAVY_WEIGHT], reducer: [] } };
  const batches = new Map<number, InputBatch>();
  const batch = (number: number): InputBatch => remember(batches, number, () => taskContext.batch(number));
  const context = { ...taskContext, io, batch, shouldStop, splitListsPast: () => [] };
  const runRound = async (current: Round): Promise<void> => {
    if (current.reach) {
      const { size } = batch(current.through);
      Object.assign(current, { reach: undefined, bytes: state.throughBytes + size });
      planner.rounds.measure(current, size);
      if (!current.fused) return;
    }
    current.fused = false;
    do {
      const [task] = planner.ready(cluster);
      if (!task) break;
      planner.start(task);
      planner.commit(task, await runStageTask(context, task));
    } while (state.round === current && !planner.failure && !shouldStop());
  };
  const reach = round?.reach ?? 0;
  if (round) await runRound(round);
  while (state.round?.reach && state.round.through <= reach && !shouldStop()) await runRound(state.round);
  const runs = Object.values(state.results).flatMap((table) => table.runs);
  if (planner.done && bytesOf(runs) <= INLINE_BYTES) for (const run of runs) inline(io, run);
  const kept = keptFolders(io, state);
  io.keep((blob) => kept.has(folderOf(blob)));
  return { kind: 'fused', state };
}

/** Moves a run's block into the run itself, if it is held and has no others. */
function inline(io: HeldIo, run: Run): void {
  if (run.indexBytes === undefined) run.inline = io.take(blobName(run.name, 0))?.toString('base64');
}
