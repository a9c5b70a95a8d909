import type { Prepared } from './input-cursor.ts';
import type { PlannerState } from './planner-state.ts';
import type { Range } from './ranges.ts';
import type { Run } from './run.ts';
import type { TaskStats } from './task-stats.ts';
import type { Task } from './work.ts';

/** What to do. A task finds the rest, such as its split lists or runs, in the `PlannerState` beside it in the ledger. */
export type TaskSpec =
  /** Lists the splits of more input. `inputBytes` is how much had arrived when the task was planned. */
  | { kind: 'prepare'; stage: number; inputBytes: number }
  /** Runs a stage over a range of its positions, which may reach past those there are so far. */
  | ({ kind: 'range'; stage: number } & Range)
  /** Merges neighbouring runs that a stage wrote to one sink. */
  | { kind: 'merge'; stage: number; sink: string; runs: string[] }
  /** Does a whole round. */
  | { kind: 'fused' };

export interface PlannedTask extends Task {
  step: string;
  spec: TaskSpec;
}

export type SpecOf<Kind extends TaskSpec['kind']> = Extract<TaskSpec, { kind: Kind }>;

export interface PrepareOutput extends Prepared {
  kind: 'prepare';
  chunks: number;
}

export interface RangeOutput {
  kind: 'range';
  /** It covered its range up to here. */
  to: number;
  /** The runs that it wrote, by sink. */
  runs: Record<string, Run[]>;
  tally: TaskStats;
  spills: number;
  /** The time it worked, not counting waits for input, and then the time it took to flush its buffers. */
  busyMs: number;
  flushMs: number;
}

export type TaskOutput = Pick<PlannerState, 'columns'> &
  (PrepareOutput | RangeOutput | { kind: 'merge'; run: Run } | { kind: 'fused'; state: PlannerState });
