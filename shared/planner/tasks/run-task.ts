import { resultsOf } from '../../model/descriptor.ts';
import type { ColumnNames } from '../../model/run.ts';
import type { FlowTask, TaskOutput } from '../../model/task.ts';
import type { Assignment } from '../../operators/assignment.ts';
import { runFused } from './fused.ts';
import { runStageTask } from './run-stage-task.ts';

/** A function from blobs to blobs. It may change `assignment.state`, and rejects with `JobFailed`. */
export async function runTask(assignment: Assignment, task: FlowTask): Promise<TaskOutput> {
  const columns = assignment.state.columns ? undefined : columnsOf(assignment);
  if (task.spec.kind !== 'fused') return { ...(await runStageTask(assignment, task)), columns };
  assignment.state.columns ??= columns;
  return runFused(assignment);
}

/** A result with several producers takes the headings of the first that has some. */
function columnsOf({ job: { descriptor }, steps }: Assignment): Record<string, ColumnNames> {
  return Object.fromEntries(
    resultsOf(descriptor).map((result) => [
      result,
      descriptor.topics[result].producers.map(({ step }) => steps[step].columns).find(Boolean) ?? {},
    ]),
  );
}
