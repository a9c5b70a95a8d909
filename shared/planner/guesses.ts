import { type Guess, UNKNOWN_LINE } from '../model/marks.ts';
import type { StageState } from '../model/planner-state.ts';
import { covers } from '../model/ranges.ts';

/** A guess waits in the ledger with its whole output. Most of that is its top rows, which the preview can do without. */
const MOST_PREVIEWS = 64;
/** No task starts past the last guess, and then none between guesses, if the guesses could outgrow these sizes. */
const MOST_WAITING_BYTES = { past: 2 << 20, between: 5 << 20 };

const sizes = new WeakMap<Guess, number>();

function ledgerBytesOf(guess: Guess): number {
  if (!sizes.has(guess)) sizes.set(guess, JSON.stringify(guess).length);
  return sizes.get(guess) as number;
}

/**
 * Guesses pile up behind a slow task, and the ledger must hold them. Returns a function that says whether one more task may
 * start at a position, given that `running` ones have yet to hand theirs in. One before all the guesses always may.
 * Each call counts its task as started.
 */
export function roomForGuesses({ guesses = [], needsLines }: StageState, running: number): (from: number) => boolean {
  const last = guesses.at(-1);
  if (!last || needsLines) return () => true;
  let bytes = guesses.reduce((sum, guess) => sum + ledgerBytesOf(guess), running * ledgerBytesOf(last));
  return (from) => {
    bytes += ledgerBytesOf(last);
    return from < guesses[0].from || bytes <= MOST_WAITING_BYTES[from < last.from ? 'between' : 'past'];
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
