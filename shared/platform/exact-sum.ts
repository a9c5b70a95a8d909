/**
 * A sum with nothing rounded away. It is one double for as long as that is exact. Beyond that it is an *expansion*:
 * several doubles that do not overlap, smallest first, as Shewchuk describes. A sum of whole numbers may also be a bigint.
 */
export type ExactSum = number | number[] | bigint;

/** May change and return `earlier`. If either is a bigint, both must be whole. */
export function addExactly(earlier: ExactSum, later: ExactSum): ExactSum {
  if (typeof earlier === 'number' && typeof later === 'number') {
    const rounded = earlier + later;
    const lost = roundingError(rounded, earlier, later);
    if (lost === 0) return rounded;
    // An array that is grown to this length would take several times the memory.
    if (Number.isFinite(lost)) return [lost, rounded];
  }
  if (typeof earlier === 'bigint' || typeof later === 'bigint') return toBigInt(earlier) + toBigInt(later);
  const parts = typeof earlier === 'number' ? [earlier] : earlier;
  if (typeof later === 'number') growExpansion(parts, later);
  else for (const part of later) growExpansion(parts, part);
  return parts;
}

/** The sum must be whole. */
export const toBigInt = (sum: ExactSum): bigint =>
  Array.isArray(sum) ? sum.reduce((total, part) => total + BigInt(part), 0n) : BigInt(sum);

/** The double nearest to the sum. */
export function roundSum(parts: ExactSum): number {
  if (!Array.isArray(parts)) return Number(parts);
  let next = parts.length - 1;
  let total = parts[next--];
  let lost = 0;
  while (next >= 0 && lost === 0) {
    const rounded = total + parts[next];
    lost = roundingError(rounded, total, parts[next--]);
    total = rounded;
  }
  // What looked like a tie between two doubles is not one if the smaller parts have the same sign as the error.
  const breaksTie = next >= 0 && Math.sign(parts[next]) === Math.sign(lost);
  return breaksTie && total + 2 * lost - total === 2 * lost ? total + 2 * lost : total;
}

/** What was lost in `rounded = a + b`. It is always a double itself (Knuth's two-sum). */
export function roundingError(rounded: number, a: number, b: number): number {
  const fromB = rounded - a;
  return a - (rounded - fromB) + (b - fromB);
}

function growExpansion(parts: number[], addend: number): void {
  let carried = addend;
  let kept = 0;
  for (let at = 0; at < parts.length; at++) {
    const part = parts[at];
    const rounded = carried + part;
    const lost = roundingError(rounded, carried, part);
    if (lost !== 0) parts[kept++] = lost;
    carried = rounded;
  }
  if (!Number.isFinite(carried)) throw new RangeError('A sum is too large for a number. Add bigints instead.');
  parts[kept] = carried;
  if (parts.length > kept + 1) parts.length = kept + 1;
}
