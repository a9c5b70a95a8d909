import type { FlowTask, TaskOutput } from '../flow/task.ts';
import type { Assignment } from './assignment.ts';
import { runFused } from './fused.ts';
import { runStageTask } from './run-stage-task.ts';

/** A function from blobs to blobs. It may change `assignment.state`, and rejects with `JobFailed`. */
export const runTask = (assignment: Assignment, task: FlowTask): Promise<TaskOutput> =>
  task.spec.kind === 'fused' ? runFused(assignment) : runStageTask(assignment, task);
