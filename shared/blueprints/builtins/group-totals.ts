import type { Exact } from '../index.ts';
import { mergeStats, type Stats } from './group-stats.ts';

/**
 * A group's rows, and then the `Stats` of each measured column, or zeros if it has no number. One flat array is much
 * quicker to store and read back than several.
 */
export type Totals = Exact['units'][];

const STATS_LENGTH = 5;

export const emptyTotals = (columns: number): Totals => new Array(1 + columns * STATS_LENGTH).fill(0);

export function statsIn(totals: Totals, column: number): Stats | null {
  const at = 1 + column * STATS_LENGTH;
  if (totals[at] === 0) return null;
  return [totals[at] as number, totals[at + 1] as number, totals[at + 2], totals[at + 3], totals[at + 4]];
}

export function setStats(totals: Totals, column: number, stats: Stats | null): void {
  for (let part = 0; part < STATS_LENGTH; part++) totals[1 + column * STATS_LENGTH + part] = stats ? stats[part] : 0;
}

/** With no measured column, a group's totals are only its count. */
export function mergeTotals(earlier: Totals | number, later: Totals | number): Totals | number {
  if (typeof earlier === 'number' || typeof later === 'number') return Number(earlier) + Number(later);
  earlier[0] = Number(earlier[0]) + Number(later[0]);
  for (let column = 0; column < (earlier.length - 1) / STATS_LENGTH; column++) {
    setStats(earlier, column, mergeStats(statsIn(earlier, column), statsIn(later, column)));
  }
  return earlier;
}
