import { FileFault } from '../../formats/faults.ts';
import { type Failure, JobFailed } from '../../model/failure.ts';
import type { FlowTask, TaskOutput } from '../../model/task.ts';
import type { Assignment } from '../../operators/assignment.ts';
import { failureOf } from '../../operators/blame.ts';
import { runMerge } from './merge.ts';
import { runPrepare } from './prepare.ts';
import { runRange } from './range.ts';
import { surveyStage } from './survey.ts';

/** Runs any task but a fused one. Whatever goes wrong, it rejects with `JobFailed`. */
export async function runStageTask(assignment: Assignment, { spec, step }: FlowTask): Promise<TaskOutput> {
  try {
    if (spec.kind === 'prepare') return await runPrepare(assignment, spec);
    if (spec.kind === 'range') return await runRange(assignment, spec);
    if (spec.kind === 'merge') return runMerge(assignment, spec);
    throw new TypeError('A fused task cannot hold another.');
  } catch (error) {
    const explain = (cause: unknown): Failure => failureOf(cause, { step, stack: assignment.userStack(cause) });
    if (!(error instanceof FileFault && 'stage' in spec)) throw new JobFailed(explain(error));
    throw new JobFailed({ step, ...(await surveyStage(assignment, spec.stage, error).catch(explain)) });
  }
}
