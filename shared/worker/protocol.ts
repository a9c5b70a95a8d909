import type { MessagePort } from 'node:worker_threads';
import type { PlaceAccess } from '../connectors/places/access.ts';
import type { Failure } from '../model/failure.ts';
import type { InputBatch } from '../model/input.ts';
import type { Job } from '../model/job.ts';
import type { Report } from '../model/ledger.ts';
import type { LogLine } from '../model/log.ts';
import type { SmallUpload } from '../model/messages.ts';
import type { PlannerState, SplitList } from '../model/planner-state.ts';
import type { Programs } from '../model/program.ts';
import type { PlannedTask } from '../model/task.ts';
import type { SizedBlob } from '../store/blob-io.ts';
import type { StoreError } from '../store/store.ts';

/** What a compute thread is started with. It has no store of its own, and no credentials. */
export interface ThreadData {
  /** The memory limit of the whole worker, not of this thread. */
  memoryLimitBytes: number;
  /** The time limit of a step that has none of its own. */
  taskTimeoutMs: number;
  liveness: SharedArrayBuffer;
  /**
   * Shared buffers, each as large as a blob may be. The main thread reads blobs into the first. The compute thread fills
   * the others in rotation with the blobs to be written.
   */
  slots: SharedArrayBuffer[];
  /** One number, set to 1 once a reply is on `replies`. */
  replied: SharedArrayBuffer;
  replies: MessagePort;
}

export const SLOTS = 3;

export interface TaskRequest {
  job: Job;
  task: PlannedTask;
  state: PlannerState;
  /** The names of the attempt's folders start with this. */
  folder: string;
  /** Spares the thread from asking for any of the job's input. */
  upload?: SmallUpload;
}

/** `collect` tells an idle thread to free the memory of its last task. */
export type ToThread = TaskRequest | 'collect';

/** The calls that a compute thread can make to the main thread. It blocks until each one is answered. */
export interface Calls {
  /** Returns the blob's length. */
  read(blob: string): number;
  /** Answers once all the blobs in a slot are stored, so that it can be filled again. */
  awaitSlot(slot: number): void;
  batch(number: number): InputBatch;
  splitListsPast(stage: number, position: number): SplitList[];
  place(call: PlaceCall): PlaceReply;
  startProgram: Programs['start'];
  exchange: Programs['exchange'];
}

/** A call of a method of `PlaceAccess[role](index)`. */
export interface PlaceCall {
  role: keyof PlaceAccess;
  index: number;
  method: string;
  args: unknown[];
}

export type PlaceReply = { value: unknown } | { failure: Failure };

/** The only methods that a compute thread may call, since it may be running a user's code. */
export const PLACE_METHODS = {
  collection: ['list', 'followFrom', 'select', 'open', 'next'],
  writer: ['begin', 'write', 'commit', 'discard', 'readWithExisting', 'writeReduced'],
} as const satisfies { [Role in keyof PlaceAccess]: readonly (keyof ReturnType<PlaceAccess[Role]>)[] };

export type Call = { [Name in keyof Calls]: { type: 'call'; name: Name; args: Parameters<Calls[Name]> } }[keyof Calls];

export type Reply = { value: unknown } | { error: Pick<StoreError, 'reason' | 'message'> };

export type FromThread =
  | Call
  /** The blob's bytes lie in a slot. If it cannot be stored, a later call or the report has the error. */
  | { type: 'write'; blob: string; slot: number; start: number; end: number }
  | { type: 'prefetch'; blobs: readonly SizedBlob[] }
  /** The steps' own time limits, by their index in the descriptor. */
  | { type: 'loaded'; timeoutsMs: (number | undefined)[] }
  | { type: 'log'; line: LogLine }
  /** `leftState` says that the job's code may have changed something that another job could see. */
  | { type: 'report'; report: Report; leftState: boolean }
  /** Something was thrown outside any call of a step, as from a timer. The thread is not to be used again. */
  | { type: 'stray'; failure: Failure };
