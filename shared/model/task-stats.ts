import { addExactly, type ExactSum, roundSum } from '../platform/exact-sum.ts';
import { type ColumnFindings, mergeFindings } from './column-findings.ts';
import type { Key, Row } from './data.ts';
import { atPlace, type Failure, type Place } from './failure.ts';

export const MAX_SHOWN = 100;
/** The `skipBad` that stands for `all`. */
export const SKIP_ALL = Number.MAX_SAFE_INTEGER;

/** Reads a whole number, or `all`. */
export const parseSkipBad = (text: string): number | undefined =>
  text === 'all' ? SKIP_ALL : /^\d+$/.test(text) ? Math.min(SKIP_ALL, Number(text)) : undefined;

export interface SkippedRecord extends Place {
  reason: string;
  /** Where its task's range starts, which puts the records of different tasks in input order. */
  position: number;
}

/** The figures of committed tasks. They commit with the tasks' outputs, which is what keeps them exact. */
export interface TaskStats {
  /**
   * Counts keyed by `kind:owner` or `counter:step:name`. They are pairs, not an object, because users choose the names.
   * A counter whose exact sum does not fit one double has several pairs, which add up to it.
   */
  counts: [string, number][];
  skipped: SkippedRecord[];
  leaders: Row<Key, number>[];
  findings?: ColumnFindings[];
  /** For each step with windows, the two latest times of its records in this round. */
  times?: Record<string, number[]>;
}

export type Counts = TaskStats['counts'];

/** `lookups` counts the tasks that made all of a join's rows from their records, so that its shuffle need not be read. */
export type CountKind = 'in' | 'out' | 'tasks' | 'topic' | 'counter' | 'skipped' | 'late' | 'written' | 'lookups';

export const countName = (kind: CountKind, owner = ''): string => `${kind}:${owner}`;

export const emptyStats = (): TaskStats => ({ counts: [], skipped: [], leaders: [] });

export const countOf = (tally: Pick<TaskStats, 'counts'>, kind: CountKind, owner?: string): number =>
  tally.counts.find(([name]) => name === countName(kind, owner))?.[1] ?? 0;

function sumsOf(tallies: readonly Pick<TaskStats, 'counts'>[]): Map<string, ExactSum> {
  const sums = new Map<string, ExactSum>();
  for (const { counts } of tallies)
    for (const [name, count] of counts) sums.set(name, addExactly(sums.get(name) ?? 0, count));
  return sums;
}

/** Writes sums as the pairs of `TaskStats.counts`. */
export const countPairs = (sums: Iterable<[string, ExactSum]>): TaskStats['counts'] =>
  [...sums].flatMap(([name, sum]) => [sum].flat().map((part): [string, number] => [name, Number(part)]));

/** Takes some counts away from others, exactly. Those that this brings to nothing are left out. */
export function countsLess(counts: Counts, taken: Counts): Counts {
  const names = new Set(taken.map(([name]) => name));
  const sums = sumsOf([{ counts }, { counts: taken.map(([name, count]) => [name, -count]) }]);
  return countPairs([...sums].filter(([name, sum]) => !names.has(name) || roundSum(sum) !== 0));
}

/** The counters of a step by name, each rounded once. */
export function countersIn(tally: TaskStats, step: string): Record<string, number> {
  const prefix = countName('counter', `${step}:`);
  const own = [...sumsOf([tally])].filter(([name]) => name.startsWith(prefix));
  return Object.fromEntries(own.map(([name, sum]) => [name.slice(prefix.length), roundSum(sum)]));
}

export const latestTimes = (times: readonly number[]): number[] => times.toSorted((a, b) => b - a).slice(0, 2);

export function mergeStats(tallies: readonly TaskStats[]): TaskStats {
  const leaders = new Map<string, Row<Key, number>>();
  for (const { key, value } of tallies.flatMap((tally) => tally.leaders)) {
    const id = JSON.stringify(key);
    leaders.set(id, { key, value: (leaders.get(id)?.value ?? 0) + value });
  }
  const times = new Map<string, number[]>();
  for (const [step, latest] of tallies.flatMap((tally) => Object.entries(tally.times ?? {})))
    times.set(step, latestTimes([...(times.get(step) ?? []), ...latest]));
  return {
    counts: countPairs(sumsOf(tallies)),
    times: times.size > 0 ? Object.fromEntries(times) : undefined,
    findings: mergeFindings(tallies.flatMap((tally) => tally.findings ?? [])),
    skipped: tallies
      .flatMap((tally) => tally.skipped)
      .sort((a, b) => a.position - b.position)
      .slice(0, MAX_SHOWN),
    leaders: [...leaders.values()].sort((a, b) => b.value - a.value).slice(0, TOP_ROWS),
  };
}

/** Matches a reason that ends with a remedy of its own, which keeps the record's good cells as `--skip-bad` would not. */
const HAS_REMEDY = /\bthe parameter [a-z-]+\b|(a column of its own|--skip-bad)\.$/;

/** The failure for a bad record that `--skip-bad` does not allow. */
export function tooManyBad(reason: string, place: Place, skipBad: number): Failure {
  const lines = [atPlace(place, reason)];
  if (skipBad > 0) lines.push(`There are more bad records than the ${skipBad} that --skip-bad allows.`);
  else if (!HAS_REMEDY.test(reason)) lines.push('Mend it, or pass over bad records with --skip-bad N.');
  return { kind: 'input', message: lines.join('\n'), place, adjustable: true };
}

export const TOP_ROWS = 30;
