import { FileFault } from '../../formats/faults.ts';
import { type Failure, JobFailed } from '../../model/failure.ts';
import type { PlannedTask, TaskOutput } from '../../model/task.ts';
import { failureOf } from '../../operators/failure-report.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { runMerge } from './merge.ts';
import { runPrepare, surveyStage } from './prepare.ts';
import { runRange } from './range.ts';

/** Runs any task but a fused one. Whatever goes wrong, it rejects with `JobFailed`. */
export async function runStageTask(taskContext: TaskContext, { spec, step }: PlannedTask): Promise<TaskOutput> {
  try {
    if (spec.kind === 'prepare') return await runPrepare(taskContext, spec);
    if (spec.kind === 'range') return await runRange(taskContext, spec);
    if (spec.kind === 'merge') return runMerge(taskContext, spec);
    throw new TypeError('A fused task cannot hold another.');
  } catch (error) {
    const explain = (cause: unknown): Failure => failureOf(cause, { step, stack: taskContext.userStack(cause) });
    if (!(error instanceof FileFault && 'stage' in spec)) throw new JobFailed(explain(error));
    throw new JobFailed({ step, ...(await surveyStage(taskContext, spec.stage, error).catch(explain)) });
  }
}
