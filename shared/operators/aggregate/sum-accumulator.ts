import { CACHED_KEYS } from '../../columns/key-table.ts';
import { addExactly, type ExactSum, roundingError } from '../../platform/exact-sum.ts';
import { prefetchCells, withRoom } from './cells.ts';
import type { Accumulator } from './hash-aggregate.ts';

const REST_BYTES = 160;

/**
 * Holds the partial results of a combiner that merges by `addExactly`. Most sums fit in two doubles: the rounded sum, and
 * the sum of what the rounding lost. Only what does not fit there makes an object.
 */
export class SumAccumulator implements Accumulator<ArrayLike<unknown>, ExactSum> {
  private cells: Float64Array = new Float64Array(0);
  private groupCount = 0;
  private readonly rests = new Map<number, ExactSum>();

  /** The cells grow by doubling, so they may take twice what they use. */
  get bytesHeld(): number {
    return this.groupCount * 2 * 8 * 2 + this.rests.size * REST_BYTES;
  }

  update(groups: Int32Array, rows: number, values: ArrayLike<unknown>, groupCount: number): boolean {
    let mayHaveGrown = groupCount > this.groupCount;
    if (mayHaveGrown) this.cells = withRoom(this.cells, groupCount * 2);
    this.groupCount = groupCount;
    if (groupCount > CACHED_KEYS) prefetchCells(this.cells, 2, groups, rows);
    for (let row = 0; row < rows; row++) {
      const value = values[row] as ExactSum;
      if (typeof value === 'number' && this.addToCells(groups[row] * 2, value)) continue;
      this.rests.set(groups[row], addExactly(this.rests.get(groups[row]) ?? 0, value));
      mayHaveGrown = true;
    }
    return mayHaveGrown;
  }

  partialOf(group: number): ExactSum {
    const sum = addExactly(this.cells[group * 2], this.cells[group * 2 + 1]);
    const rest = this.rests.size === 0 ? undefined : this.rests.get(group);
    return rest === undefined ? sum : addExactly(sum, rest);
  }

  clear(): void {
    this.cells.fill(0, 0, this.groupCount * 2);
    this.rests.clear();
    this.groupCount = 0;
  }

  release(): void {
    this.cells = new Float64Array(0);
  }

  /** Returns false, and changes nothing, if the two cells could not hold the sum exactly. */
  private addToCells(at: number, value: number): boolean {
    const { cells } = this;
    const rounded = cells[at] + value;
    const lost = roundingError(rounded, cells[at], value);
    const allLost = cells[at + 1] + lost;
    if (roundingError(allLost, cells[at + 1], lost) !== 0) return false;
    cells[at] = rounded;
    cells[at + 1] = allLost;
    return true;
  }
}
