import type { Failure } from '../failure.ts';
import { planOf } from '../flow/plan.ts';
import { failureFor } from '../input/advice.ts';
import type { Batch } from '../input/batch.ts';
import type { FileFault } from '../input/faults.ts';
import { survey } from '../input/survey.ts';
import type { Assignment } from './assignment.ts';
import { formatFor } from './read-input.ts';

/** The failure of a task that met a faulty file. It covers all the faulty files in the stage's input for this round. */
export async function surveyStage(assignment: Assignment, stage: number, fault: FileFault): Promise<Failure> {
  const { job, state, io, vitals, batch, newFolder } = assignment;
  const { source } = planOf(job.descriptor).stages[stage];
  if (source.kind !== 'input') throw fault;
  function* batches(): Generator<Batch> {
    for (let number = state.through + 1; number <= (state.round?.through ?? 0); number++) yield batch(number);
  }
  const shouldStop = (): boolean => {
    vitals.beat();
    return false;
  };
  const format = formatFor(assignment, source.topic, source.port);
  const settings = { format, limits: job.limits, name: newFolder(), io, shouldStop };
  return failureFor(await survey(settings, source.topic, batches(), fault), format);
}
