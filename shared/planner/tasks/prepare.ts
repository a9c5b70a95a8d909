import assert from 'node:assert';
import { type Connector, connectorFor, type ListRequest } from '../../connectors/connector.ts';
import type { FileFault } from '../../formats/faults.ts';
import type { Failure } from '../../model/failure.ts';
import type { PrepareOutput, SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf } from '../plan.ts';
import { formatFor } from './read-input.ts';

/** A small input for a user's `map` is cut into about this many chunks, of no fewer bytes than this. */
const SMALL_INPUT = { chunks: 128, leastChunkBytes: 32, bytes: 8 << 20 };

/** Lists the next splits of a stage's input, which range tasks then map. */
export async function runPrepare(taskContext: TaskContext, { stage }: SpecOf<'prepare'>): Promise<PrepareOutput> {
  const [connector, request] = inputOf(taskContext, stage);
  return { kind: 'prepare', ...(await connector.listSplits(request)) };
}

/** The failure of a task that met a faulty file. It names all the faulty files in the stage's input for this round. */
export async function surveyStage(taskContext: TaskContext, stage: number, fault: FileFault): Promise<Failure> {
  const [connector, request] = inputOf(taskContext, stage);
  return connector.explain(fault, { ...request, from: taskContext.state.through + 1 });
}

function inputOf(taskContext: TaskContext, stage: number): [Connector, ListRequest] {
  const { job, state, liveness } = taskContext;
  const { input } = planOf(job.descriptor).stages[stage];
  assert(input && state.round, 'Only a stage that reads input has files, and only in a round.');
  const { through, closes } = state.round;
  const shouldStop = (): boolean => {
    liveness.beat();
    return taskContext.shouldStop();
  };
  return [
    connectorFor(
      { ...taskContext, job: { ...job, chunkSize: job.chunkSize ?? smallChunkSize(taskContext, stage) } },
      input.topic,
      formatFor(taskContext, input.topic, input.port),
    ),
    { cursor: state.stages[stage].cursor, through, closes, folder: taskContext.newFolder(), shouldStop },
  ];
}

/**
 * A task can stop only between chunks. A user's `map` may be slow however small its input is, so such input gets small
 * chunks. The first task then stops early, and the rest is shared among all the workers.
 */
function smallChunkSize({ job, state, steps }: TaskContext, stage: number): number | undefined {
  const hasOwnMap = (step: string): boolean => job.descriptor.steps[step].builtin === undefined && 'map' in steps[step];
  const total = state.round?.bytes ?? state.input.arriving?.expectedBytes ?? Number.POSITIVE_INFINITY;
  const bytes = total - state.throughBytes;
  if (bytes >= SMALL_INPUT.bytes || !planOf(job.descriptor).stages[stage].steps.some(hasOwnMap)) return undefined;
  return Math.max(SMALL_INPUT.leastChunkBytes, Math.ceil(bytes / SMALL_INPUT.chunks));
}
