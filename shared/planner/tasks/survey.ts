import { failureFor } from '../../connectors/upload/advice.ts';
import { survey } from '../../connectors/upload/survey.ts';
import type { FileFault } from '../../formats/faults.ts';
import type { Failure } from '../../model/failure.ts';
import type { InputBatch } from '../../model/input.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf } from '../plan.ts';
import { formatFor } from './read-input.ts';

/** The failure of a task that met a faulty file. It covers all the faulty files in the stage's input for this round. */
export async function surveyStage(taskContext: TaskContext, stage: number, fault: FileFault): Promise<Failure> {
  const { job, state, io, liveness, batch, newFolder } = taskContext;
  const { source } = planOf(job.descriptor).stages[stage];
  if (source.kind !== 'input') throw fault;
  function* batches(): Generator<InputBatch> {
    for (let number = state.through + 1; number <= (state.round?.through ?? 0); number++) yield batch(number);
  }
  const shouldStop = (): boolean => {
    liveness.beat();
    return false;
  };
  const format = formatFor(taskContext, source.topic, source.port);
  const settings = { format, limits: job.limits, name: newFolder(), io, shouldStop };
  return failureFor(await survey(settings, source.topic, batches(), fault), format);
}
