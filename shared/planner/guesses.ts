import { type Guess, UNKNOWN_LINE } from '../model/marks.ts';
import type { StageState } from '../model/planner-state.ts';
import { covers } from '../model/ranges.ts';

/** A guess waits in the ledger with its whole output. Most of that is its top rows, which the preview can do without. */
const MOST_PREVIEWS = 64;
const MOST_WAITING_BYTES = 3 << 20;

/**
 * Guesses pile up behind a slow task. So only `count` more tasks may start past the position `from`, given that `running`
 * ones have yet to hand theirs in. Those before it fill the gaps that the guesses wait for.
 */
export function roomForGuesses(
  { guesses = [], needsLines }: StageState,
  running: number,
): { from: number; count: number } {
  const last = guesses.at(-1);
  if (!last || needsLines) return { from: 0, count: Number.POSITIVE_INFINITY };
  return {
    from: last.from,
    count: Math.floor(MOST_WAITING_BYTES / JSON.stringify(last).length) - guesses.length - running,
  };
}

/**
 * Checks each guess of a stage for which the range before it has left a mark, and calls `accept` for those that were right,
 * with a function that gives the true number of a line that the task counted.
 * The output of a wrong guess is dropped. Its range then runs again, from the mark.
 */
export function checkGuesses(
  stage: StageState,
  accept: (guess: Guess, lineOf: (line: number) => number) => void,
): void {
  const isCovered = (position: number): boolean => covers(stage.covered, { from: position, to: position + 1 });
  const marks = new Map(stage.marks?.map((mark) => [mark.position, mark]));
  const waiting: Guess[] = [];
  // A guess depends only on those that start before it, so one sweep settles all that can be settled.
  for (const guess of stage.guesses?.toSorted((a, b) => a.from - b.from) ?? []) {
    const { from, to, record, mark: end, output } = guess;
    const start = marks.get(from);
    // A task that maps may have overtaken one that counts, which then never gets its mark.
    if (!start && !isCovered(from)) {
      if (output && waiting.length >= MOST_PREVIEWS) output.tally.leaders = [];
      waiting.push(guess);
      continue;
    }
    if (!output) stage.counted = [...(stage.counted ?? []), { from, to }];
    if (start?.record !== record) continue;
    const lineOf = (line: number): number => (line < 0 ? start.line + line - UNKNOWN_LINE : line);
    if (end) marks.set(end.position, { ...end, line: lineOf(end.line) });
    accept(guess, lineOf);
  }
  stage.guesses = waiting;
  stage.marks = [...marks.values()].filter(({ position }) => !isCovered(position));
  stage.counted &&= stage.counted.filter((range) => !covers(stage.covered, range));
}
