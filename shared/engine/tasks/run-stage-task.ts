import { JobFailed } from '../failure.ts';
import type { FlowTask, TaskOutput } from '../flow/task.ts';
import type { Assignment } from './assignment.ts';
import { failureOf } from './blame.ts';
import { runMerge } from './merge.ts';
import { runPrepare } from './prepare.ts';
import { runRange } from './range.ts';

/** Runs any task but a fused one. Whatever goes wrong, it rejects with `JobFailed`. */
export async function runStageTask(assignment: Assignment, { spec, step }: FlowTask): Promise<TaskOutput> {
  try {
    if (spec.kind === 'prepare') return await runPrepare(assignment, spec);
    if (spec.kind === 'range') return await runRange(assignment, spec);
    if (spec.kind === 'merge') return runMerge(assignment, spec);
    throw new TypeError('A fused task cannot hold another.');
  } catch (error) {
    throw new JobFailed(failureOf(error, { step, stack: assignment.userStack(error) }));
  }
}
