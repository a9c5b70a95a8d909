import type { PlaceAccess } from '../connectors/places/access.ts';
import type { InputBatch } from '../model/input.ts';
import type { JobSpec } from '../model/job.ts';
import type { Liveness } from '../model/liveness.ts';
import type { PlannerState, SplitList } from '../model/planner-state.ts';
import type { Programs } from '../model/program.ts';
import { FAN_IN } from '../shuffle/merger.ts';
import { SpillSpace } from '../shuffle/spill-space.ts';
import type { BlobIo } from '../store/blob-io.ts';
import type { Step } from './step.ts';
import type { PendingWork } from './user-code/pending-work.ts';

/** Everything that a task is given. */
export interface TaskContext {
  job: JobSpec;
  steps: Record<string, Step>;
  /** The job's state when the task started. */
  state: PlannerState;
  io: BlobIo;
  liveness: Liveness;
  /** The most that its tables and buffers may hold. */
  memoryBytes: number;
  blockBytes: number;
  /** See `PlannedTask.readers`. */
  readers?: number;
  /** See `Pass.lookBackBytes`. */
  lookBackBytes: number;
  /** Returns a blob folder that has never been used. */
  newFolder(): string;
  batch(number: number): InputBatch;
  places: PlaceAccess;
  /** Waits a little for the stage's split lists to reach past `position`. Returns none if they do not. */
  splitListsPast(stage: number, position: number): SplitList[];
  /**
   * Whether to stop and commit at the next place possible. `covered` is the share of its range that the task has done, and
   * `startMs` the time that it took to get to its first record.
   */
  shouldStop(covered?: number, startMs?: number): boolean;
  /** Frees unused memory now. V8 would let the text of several long records pile up first. */
  collectGarbage?(): void;
  /** Keeps a value past the task's end, in place of the last of that name, so that its code stays compiled. It should hold little. */
  keepCompiled?(name: string, value: unknown): void;
  /** What the steps have started and not awaited. A job of built-ins needs none. */
  pendingWork?: PendingWork;
  /** Runs the child processes of the built-in `command`. */
  programs?: Programs;
  /** The frames of an error's stack that are in the user's own files. */
  userStack(error: unknown): string | undefined;
}

export const BLOCK_BYTES = 512 * 1024;
/** Reading this much again costs about as little as the round trip that a guess may need. */
export const LOOK_BACK_BYTES = 1 << 20;

/** Large blocks save store operations. But a merge holds one of each run, so a task with little memory writes them smaller. */
export function spillSpaceFor({ io, newFolder, blockBytes, memoryBytes, readers }: TaskContext): SpillSpace {
  const affordable = Math.max(blockBytes / 2, memoryBytes / 2 / FAN_IN);
  return new SpillSpace(io, newFolder, Math.ceil(Math.min(blockBytes, affordable)), readers);
}
