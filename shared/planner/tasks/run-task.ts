import { resultsOf } from '../../model/descriptor.ts';
import type { ColumnNames } from '../../model/run.ts';
import type { PlannedTask, TaskOutput } from '../../model/task.ts';
import type { TaskContext } from '../../operators/task-context.ts';
import { runFused } from './fused.ts';
import { runStageTask } from './run-stage-task.ts';

/** A function from blobs to blobs. It may change `taskContext.state`, and rejects with `JobFailed`. */
export async function runTask(taskContext: TaskContext, task: PlannedTask): Promise<TaskOutput> {
  const columns = taskContext.state.columns ? undefined : columnsOf(taskContext);
  if (task.spec.kind !== 'fused') return { ...(await runStageTask(taskContext, task)), columns };
  taskContext.state.columns ??= columns;
  return runFused(taskContext);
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
