// Joins the parts of tables that chunks and tasks have read, and judges a file once it is whole.
import type { Failure } from '../model/failure.ts';
import {
  type Candidate,
  FIRST_CANDIDATES,
  type Figures,
  LAST_CANDIDATES,
  leaveOut,
  type TablePart,
  type TableReport,
  type TableTally,
} from '../model/table-findings.ts';
import { addedSums, firstTotalLine } from './csv/totals.ts';

const MOST_LISTED = 20;
/** More parts than this wait only in a stream with that many files that go on. The oldest are then no longer judged. */
const MOST_WAITING = 300;

export const noTables = (): TableTally => ({ parts: [], unlisted: { files: 0, leftOut: 0 } });

/** Gives one part for two, of which `b` starts where `a` ends. */
export function joinedParts(a: TablePart, b: TablePart): TablePart {
  const leftOut = { count: a.leftOut.count, shown: a.leftOut.shown.map((run) => ({ ...run })) };
  for (const { first, last, reason } of b.leftOut.shown) leaveOut(leftOut, first, last, reason);
  leftOut.count = a.leftOut.count + b.leftOut.count;
  const figures =
    a.figures && b.figures ? joinedFigures(a.figures, b.figures) : a.ends ? undefined : (a.figures ?? b.figures);
  return { ...a, to: b.to, ends: a.ends || b.ends, rows: a.rows + b.rows, leftOut, figures };
}

function joinedFigures(a: Figures, b: Figures): Figures {
  const placed = (row: Candidate): Candidate => ({ ...row, above: addedSums(row.above, a) });
  return {
    ...addedSums(a, b),
    isLimited: a.isLimited,
    first: [...a.first, ...b.first.map(placed)].slice(0, FIRST_CANDIDATES),
    last: [...a.last, ...b.last.map(placed)].slice(-LAST_CANDIDATES),
  };
}

/** Adds a part to those that are known, and joins it with its neighbours. */
export function addPart(tally: TableTally, given: TablePart): void {
  const follows = (a: TablePart, b: TablePart): boolean =>
    a.file === b.file && a.to === b.from && !b.top && (!a.ends || b.continues === true);
  const take = (matches: (other: TablePart) => boolean): TablePart | undefined => {
    const index = tally.parts.findLastIndex(matches);
    return index < 0 ? undefined : tally.parts.splice(index, 1)[0];
  };
  const before = take((other) => follows(other, given));
  const upper = before ? joinedParts(before, given) : given;
  const after = take((other) => follows(upper, other));
  const part = { ...(after ? joinedParts(upper, after) : upper) };
  if (isWhole(part) && part.figures) {
    const line = firstTotalLine(part.figures, part.rows);
    if (line !== undefined) tally.total ??= { file: part.file, line };
    part.figures = undefined;
  }
  tally.parts.push(part);
  // A file that has left lines out is the first to be listed, since its user may want to check them.
  tally.parts.sort((a, b) => Math.sign(b.leftOut.count) - Math.sign(a.leftOut.count) || a.position - b.position);
  const waiting = tally.parts.filter((each) => !isWhole(each));
  const dropped = [...tally.parts.filter(isWhole).slice(MOST_LISTED), ...waiting.slice(0, -MOST_WAITING)];
  for (const each of dropped) {
    take((other) => other === each);
    tally.unlisted.files += Number(each.top !== undefined);
    tally.unlisted.leftOut += each.leftOut.count;
  }
}

const isWhole = ({ top, ends }: TablePart): boolean => top !== undefined && ends === true;

/** Adds what a task has found. `lineOf` gives the true number of a line that the task may have counted from a guess. */
export function addTables(tally: TableTally, found: TableTally, lineOf: (line: number) => number): void {
  const placed = (row: Candidate): Candidate => ({ ...row, line: lineOf(row.line) });
  for (const { from, to, leftOut, figures, ...rest } of found.parts) {
    const shown = leftOut.shown.map((run) => ({ ...run, first: lineOf(run.first), last: lineOf(run.last) }));
    addPart(tally, {
      ...rest,
      from: lineOf(from),
      to: lineOf(to),
      leftOut: { ...leftOut, shown },
      figures: figures && { ...figures, first: figures.first.map(placed), last: figures.last.map(placed) },
    });
  }
  tally.unlisted.files += found.unlisted.files;
  tally.unlisted.leftOut += found.unlisted.leftOut;
  tally.total ??= found.total;
}

export function totalFailure({ total }: TableTally): Failure | undefined {
  if (!total) return undefined;
  const cause = 'this row looks like a total of rows above it';
  const remedy = 'Set the parameter totals to skip to leave such rows out, or to keep to count them';
  return {
    kind: 'input',
    message: `${total.file}:${total.line}: ${cause}. ${remedy}.`,
    place: total,
    adjustable: true,
  };
}

/** How the tables have been read so far. `more` is about those that are not listed. */
export function reportOn(tallies: readonly TableTally[]): { shown: TableReport[]; more: TableTally['unlisted'] } {
  const parts = tallies.flatMap((tally) => tally.parts);
  const reports = parts.flatMap(({ file, top, rows, leftOut }) => (top ? { file, ...top, rows, leftOut } : []));
  const shown = reports.slice(0, MOST_LISTED);
  const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
  const files = reports.length - shown.length + sum(tallies.map(({ unlisted }) => unlisted.files));
  const allLeftOut = sum([
    ...parts.map(({ leftOut }) => leftOut.count),
    ...tallies.map(({ unlisted }) => unlisted.leftOut),
  ]);
  return { shown, more: { files, leftOut: allLeftOut - sum(shown.map(({ leftOut }) => leftOut.count)) } };
}
