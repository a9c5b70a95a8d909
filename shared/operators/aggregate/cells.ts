// An accumulator keeps its numbers in *cells*: an array with the same count of numbers for each group.

/** Gives an array with room for `length` numbers, which starts with those of `array`. */
export function withRoom(array: Float64Array, length: number): Float64Array {
  if (length <= array.length) return array;
  const larger = new Float64Array(length * 2);
  larger.set(array);
  return larger;
}

/** Keeps the compiler from dropping reads whose only purpose is to prefetch memory. */
const prefetched = new Float64Array(1);

/** Reads the first cell of each row's group in a loop with no branch, so that the processor waits for many at once. */
export function prefetchCells(cells: Float64Array, stride: number, groups: Int32Array, rows: number): void {
  let sum = 0;
  for (let row = 0; row < rows; row++) sum += cells[Math.imul(groups[row], stride)];
  prefetched[0] = sum;
}
