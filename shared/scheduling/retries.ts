import type { Failure } from '../model/failure.ts';
import type { FailureCounts } from '../model/ledger.ts';
import type { Task } from '../model/work.ts';

const MAX_HANGS = 2;
const LOSSES_FOR_EACH_ATTEMPT = 4;
const MAX_BLAMELESS = 20;
/** With their pauses, these outlast the sweeping of another job or upload that filled the store and failed. */
const MAX_FULL = 6;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/** The failure that ends the job, if the task has used up its attempts. `failures` includes `failure`. */
export function fatalFailure(
  task: Task,
  failure: Failure,
  failures: FailureCounts,
  maxAttempts: number,
): Failure | undefined {
  const { code = 0, hang = 0, memory = 0, lost = 0, full = 0 } = failures;
  switch (failure.kind) {
    case 'input':
    case 'changed':
      return failure;
    case 'full':
      return full >= MAX_FULL ? failure : undefined;
    case 'code':
    case 'hang':
    case 'memory':
      return code + hang + memory >= maxAttempts || hang >= MAX_HANGS ? failure : undefined;
    case 'crowded':
    case 'store':
      return (failures[failure.kind] ?? 0) >= MAX_BLAMELESS ? failure : undefined;
    case 'lost': {
      if (lost < LOSSES_FOR_EACH_ATTEMPT * maxAttempts) return undefined;
      const message =
        `The task "${task.label}" lost its worker ${lost} times, so it may be what ends them. ` +
        "Look in the workers' logs for the cause, such as an instance that passed its memory, then run the job again.";
      return { ...failure, message };
    }
  }
}

/** How long the job starts nothing after this failure. Only trouble with the store is worth waiting out. */
export function pauseMs({ kind }: Failure, failures: FailureCounts): number {
  if (kind !== 'store' && kind !== 'full') return 0;
  return Math.min(FIRST_PAUSE_MS * 2 ** ((failures[kind] ?? 1) - 1), LONGEST_PAUSE_MS);
}
