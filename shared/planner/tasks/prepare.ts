import assert from 'node:assert';
import type { Connector, ListRequest } from '../../connectors/connector.ts';
import type { FileFault } from '../../formats/faults.ts';
import type { Failure } from '../../model/failure.ts';
import type { InputBatch } from '../../model/input.ts';
import { followStartOf } from '../../model/planner-state.ts';
import type { PrepareOutput, SpecOf } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf } from '../plan.ts';
import { formatFor } from './read-input.ts';
import { inputConnector } from './result-connector.ts';

const EMPTY_BATCH: InputBatch = { extents: [], size: 0, files: [], accepted: true };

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
  const { input } = planOf(job).stages[stage];
  assert(input && state.round, 'Only a stage that reads input has files, and only in a round.');
  const { through, closes, drops } = state.round;
  const batch = drops && !state.dropping?.isListed ? (): InputBatch => EMPTY_BATCH : taskContext.batch;
  const shouldStop = (): boolean => {
    liveness.beat();
    return taskContext.shouldStop();
  };
  return [
    inputConnector({ ...taskContext, batch }, input.topic, formatFor(taskContext, input.topic, input.port)),
    {
      cursor: state.stages[stage].cursor,
      through,
      closes,
      folder: taskContext.newFolder(),
      shouldStop,
      followStartOf: (place) => followStartOf(state, place),
    },
  ];
}
