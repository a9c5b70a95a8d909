import { getHeapSpaceStatistics } from 'node:v8';

/** Reading the heap's size costs microseconds, so it is read once for about this many bytes of change. */
const BYTES_BETWEEN_READINGS = 128 * 1024;

const longLivedBytes = (): number =>
  getHeapSpaceStatistics()
    .filter((space) => space.space_name === 'old_space' || space.space_name === 'large_object_space')
    .reduce((sum, space) => sum + space.space_used_size, 0);

/**
 * Tells how much a table of a user's objects holds, by how far the heap has grown. Nothing else can: `combine` may
 * keep whatever it likes. Garbage makes the figure too high, which only brings a spill forward.
 */
export class HeapGauge {
  grownBytes = 0;
  private lowest = Number.POSITIVE_INFINITY;
  private changedBytes = BYTES_BETWEEN_READINGS;

  /** `bytes` is a guess at how much the table has just taken in. */
  note(bytes: number): void {
    this.changedBytes += bytes;
    if (this.changedBytes < BYTES_BETWEEN_READINGS) return;
    this.changedBytes = 0;
    const used = longLivedBytes();
    this.lowest = Math.min(this.lowest, used);
    this.grownBytes = used - this.lowest;
  }

  reset(): void {
    this.lowest = Number.POSITIVE_INFINITY;
    this.grownBytes = 0;
  }
}
