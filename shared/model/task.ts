import type { Prepared, Unpacked } from './input-cursor.ts';
import type { Mark } from './marks.ts';
import type { OutputReport, OutputStep } from './output-state.ts';
import type { FileTally, PlannerState, RunWindow } from './planner-state.ts';
import type { Range } from './ranges.ts';
import type { Run } from './run.ts';
import type { TableTally } from './table-findings.ts';
import type { TaskStats } from './task-stats.ts';
import type { Task } from './work.ts';

/** What to do. A task finds the rest, such as its split lists or runs, in the `PlannerState` beside it in the ledger. */
export type TaskSpec =
  /** Lists the splits of more input. `inputBytes` is how much had arrived when the task was planned. */
  | { kind: 'prepare'; stage: number; inputBytes: number }
  /** Runs a stage over a range of its positions, which may reach past those there are so far. One that `counts` only counts lines. */
  | ({ kind: 'range'; stage: number; counts?: boolean } & Range)
  /** Merges a range of the positions of neighbouring runs that a stage wrote to one sink. See `Merge` for `horizon`. */
  | ({ kind: 'merge'; stage: number; sink: string; horizon?: number } & RunWindow & Range)
  /** Lays such runs end to end, or pieces of the `merge` that starts at the run of that name. */
  | ({ kind: 'concatenate'; stage: number; sink: string; merge?: string } & RunWindow)
  /** Takes one step in writing a result to one of the job's output places. `part` is 0 unless it writes one. */
  | { kind: 'output'; output: number; action: OutputStep; part: number }
  /** Does a whole round. */
  | { kind: 'fused' };

export interface PlannedTask extends Task {
  step: string;
  spec: TaskSpec;
  /** How many tasks are expected to share out the sorted runs that it writes. */
  readers?: number;
}

export type SpecOf<Kind extends TaskSpec['kind']> = Extract<TaskSpec, { kind: Kind }>;

export interface PrepareOutput extends Prepared {
  kind: 'prepare';
  chunks: number;
}

/** What a task has found out about the input that it read. */
export interface InputFindings {
  /** The position of its first record, if it guessed that. */
  guess?: number;
  /** Set if its range ends inside a file that the next task would have to guess its way into. */
  mark?: Mark;
  files: FileTally;
  unpacked: Unpacked[];
  tables?: TableTally;
  /** The bytes of text that it mapped, less the positions that they stand for. */
  extraBytes: number;
  /** The time that it took to get to its first record, with the `setup` of its steps, and then to read its own. */
  skipMs: number;
  readMs: number;
}

export interface Reached extends Partial<InputFindings> {
  /** The task covered its range up to here. */
  to: number;
}

export interface RangeOutput extends Reached {
  kind: 'range';
  /** The runs that it wrote, by sink. */
  runs: Record<string, Run[]>;
  tally: TaskStats;
  spills: number;
  /** An update has found that it cannot patch its result. */
  needsFullRound?: boolean;
  /** The time it worked, not counting waits for input, and then the time it took to flush its buffers. */
  busyMs: number;
  flushMs: number;
}

/** Of a merge or a concatenation. A merge covered its range up to `to`. */
export interface MergeOutput {
  kind: 'merge';
  to?: number;
  run?: Run;
}

export type TaskOutput = Pick<PlannerState, 'columns'> &
  (PrepareOutput | RangeOutput | OutputReport | MergeOutput | { kind: 'fused'; state: PlannerState });
