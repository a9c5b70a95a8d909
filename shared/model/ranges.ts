/** From `from` up to, but not including, `to`. */
export interface Range {
  from: number;
  to: number;
}

/** Sorted, with ranges that touch joined. */
export function joined(ranges: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && last.to >= from) last.to = Math.max(last.to, to);
    else if (from < to) result.push({ from, to });
  }
  return result;
}

/** The parts of 0 to `end` that are in none of the ranges. */
export function gaps(ranges: readonly Range[], end: number): Range[] {
  const result: Range[] = [];
  let from = 0;
  for (const range of [...joined(ranges), { from: end, to: end }]) {
    const to = Math.min(range.from, end);
    if (from < to) result.push({ from, to });
    from = Math.max(from, range.to);
  }
  return result;
}

/** The overlap of each of one list's ranges with each of the other's, sorted. Those that touch are not joined. */
export const common = (some: readonly Range[], others: readonly Range[]): Range[] =>
  some
    .flatMap((one) => others.map(({ from, to }) => ({ from: Math.max(one.from, from), to: Math.min(one.to, to) })))
    .filter(({ from, to }) => from < to)
    .sort((a, b) => a.from - b.from);

export const lengthOf = (ranges: readonly Range[]): number => ranges.reduce((sum, { from, to }) => sum + to - from, 0);

export const covers = (ranges: readonly Range[], { from, to }: Range): boolean =>
  ranges.some((range) => range.from <= from && to <= range.to);

export const overlap = (a: Range, b: Range): boolean => a.from < b.to && b.from < a.to;
