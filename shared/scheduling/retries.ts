import type { Failure } from '../engine/failure.ts';
import type { Task } from './work.ts';

/** How often a task has failed, by kind of failure. */
export type Strikes = Partial<Record<Failure['kind'], number>>;

const MAX_HANGS = 2;
const LOSSES_FOR_EACH_ATTEMPT = 4;
const MAX_BLAMELESS = 20;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/** The failure that ends the job, if the task has used up its attempts. `strikes` includes `failure`. */
export function verdict(task: Task, failure: Failure, strikes: Strikes, maxAttempts: number): Failure | undefined {
  const { code = 0, hang = 0, memory = 0, lost = 0 } = strikes;
  switch (failure.kind) {
    case 'input':
    case 'full':
      return failure;
    case 'code':
    case 'hang':
    case 'memory':
      return code + hang + memory >= maxAttempts || hang >= MAX_HANGS ? failure : undefined;
    case 'crowded':
    case 'store':
      return (strikes[failure.kind] ?? 0) >= MAX_BLAMELESS ? failure : undefined;
    case 'lost': {
      if (lost < LOSSES_FOR_EACH_ATTEMPT * maxAttempts) return undefined;
      const message =
        `The task "${task.label}" lost its worker ${lost} times, so it may be what ends them. ` +
        "Look in the workers' logs for the cause, such as an instance that passed its memory, then run the job again.";
      return { ...failure, message };
    }
  }
}

/** How long the job starts nothing after this failure. Only an outage is worth waiting out. */
export function pauseMs(failure: Failure, { store = 1 }: Strikes): number {
  return failure.kind === 'store' ? Math.min(FIRST_PAUSE_MS * 2 ** (store - 1), LONGEST_PAUSE_MS) : 0;
}
