import { FileFault } from '../../formats/faults.ts';
import { resultsOf } from '../../model/descriptor.ts';
import { type Failure, JobFailed } from '../../model/failure.ts';
import type { ColumnNames } from '../../model/run.ts';
import type { PlannedTask, TaskOutput } from '../../model/task.ts';
import { failureOf } from '../../operators/failure-report.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { planOf } from '../plan.ts';
import { updateOf } from '../updates.ts';
import { runFused } from './fused.ts';
import { runConcatenate, runMerge } from './merge.ts';
import { runOutput } from './output.ts';
import { runPrepare, surveyStage } from './prepare.ts';
import { runRange } from './range.ts';
import { runUpdate } from './update.ts';

/** A function from blobs to blobs. It may change `taskContext.state`, and rejects with `JobFailed`. */
export async function runTask(taskContext: TaskContext, task: PlannedTask): Promise<TaskOutput> {
  const columns = taskContext.state.columns ? undefined : columnsOf(taskContext);
  if (task.spec.kind !== 'fused') return { ...(await runStageTask(taskContext, task)), columns };
  taskContext.state.columns ??= columns;
  return runFused(taskContext, runStageTask);
}

/** A result with several producers takes the headings of the first that has some. */
function columnsOf({ job: { descriptor }, steps }: TaskContext): Record<string, ColumnNames> {
  return Object.fromEntries(
    resultsOf(descriptor).map((result) => [
      result,
      descriptor.topics[result].producers.map(({ step }) => steps[step].columns).find(Boolean) ?? {},
    ]),
  );
}

/** Runs any task but a fused one. Whatever goes wrong, it rejects with `JobFailed`. */
async function runStageTask(taskContext: TaskContext, { spec, step }: PlannedTask): Promise<TaskOutput> {
  try {
    if (spec.kind === 'prepare') return await runPrepare(taskContext, spec);
    if (spec.kind === 'range') {
      const { before, updates } = taskContext.state.round ?? {};
      const update = updates?.includes(spec.stage) && updateOf(planOf(taskContext.job), spec.stage);
      return await (before && update ? runUpdate(taskContext, update, before) : runRange(taskContext, spec));
    }
    if (spec.kind === 'merge') return runMerge(taskContext, spec);
    if (spec.kind === 'concatenate') return runConcatenate(taskContext, spec);
    if (spec.kind === 'output') return await runOutput(taskContext, spec, step);
    throw new TypeError('A fused task cannot hold another.');
  } catch (error) {
    const explain = (cause: unknown): Failure => failureOf(cause, { step, stack: taskContext.userStack(cause) });
    const isSureFault = error instanceof FileFault && !taskContext.liveness.hasGuessed;
    if (!(isSureFault && 'stage' in spec)) throw new JobFailed(explain(error));
    throw new JobFailed({ step, ...(await surveyStage(taskContext, spec.stage, error).catch(explain)) });
  }
}
