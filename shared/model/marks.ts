// A task may enter a file at any position. Unless an earlier task has left a mark there, it guesses where the first record
// starts, and counts lines from `UNKNOWN_LINE`. The planner checks the guess once the task before it has committed.
import type { Range } from './ranges.ts';
import type { FoundTotals } from './table-findings.ts';
import type { RangeOutput } from './task.ts';

/** So far below 0 that every line counted from it is negative too. Such a number must never reach a user. */
export const UNKNOWN_LINE = -(2 ** 31);

/** Where a range ended inside a file. `record` is the position of the first record at or after `position`, and is on `line`. */
export interface Mark {
  position: number;
  record: number;
  line: number;
  /** As in `SplitPoint`. */
  totals?: FoundTotals;
}

/** A task that guessed the position of its first `record`, and has yet to be checked. */
export interface Guess extends Range {
  record: number;
  mark?: Mark;
  /** Left out if the task only counted lines. */
  output?: RangeOutput;
}
