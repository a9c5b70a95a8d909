// Chooses which neighbouring runs to join. A *window* is some neighbouring runs of one list.
import type { Segment } from '../model/planner-state.ts';
import type { Range } from '../model/ranges.ts';
import { FAN_IN } from '../shuffle/merger.ts';

const SMALL_MERGE = { runs: 8, leastBytes: 1 << 20, mostBytes: 16 << 20 };

export const bytesIn = (window: readonly Segment[]): number => window.reduce((sum, { run }) => sum + run.bytes, 0);

/**
 * Divides the runs that are not `busy` into the longest windows between whose runs no other can still come. No window has
 * runs from both sides of the position `boundary`.
 */
export function freeWindows(
  segments: readonly Segment[],
  covered: readonly Range[],
  busy: ReadonlySet<Segment>,
  boundary = 0,
): Segment[][] {
  const windows: Segment[][] = [[]];
  let range = 0;
  for (const segment of segments) {
    const before = range;
    while (range < covered.length && covered[range].to < segment.to) range++;
    const isFree = range < covered.length && covered[range].from <= segment.from && !busy.has(segment);
    const crosses = segment.from >= boundary && (windows[windows.length - 1][0]?.from ?? boundary) < boundary;
    if (range > before || !isFree || crosses) windows.push([]);
    if (isFree) windows[windows.length - 1].push(segment);
  }
  return windows.filter((window) => window.length > 1);
}

/** Returns a function that gives the bytes of the runs from `start` up to `end`, in constant time. */
function byteCounter(free: readonly Segment[]): (start: number, end: number) => number {
  const sums = [0];
  for (const { run } of free) sums.push(sums[sums.length - 1] + run.bytes);
  return (start, end) => sums[end] - sums[start];
}

/** Finds the first `width` neighbours whose bytes suit, and of which no run has more than `mostShare` of them. */
function firstWindow(
  windows: readonly Segment[][],
  width: number,
  mostShare: number,
  suits: (bytes: number, firstHalfBytes: number) => boolean,
): Segment[] | undefined {
  for (const free of windows.filter(({ length }) => length >= width)) {
    const bytesOf = byteCounter(free);
    for (let start = 0; start + width <= free.length; start++) {
      const bytes = bytesOf(start, start + width);
      if (!suits(bytes, bytesOf(start, start + (width >> 1)))) continue;
      const window = free.slice(start, start + width);
      if (window.every(({ run }) => run.bytes <= bytes * mostShare)) return window;
    }
  }
  return undefined;
}

/**
 * Finds small runs of similar size, which are cheap to join. That keeps a stream's state from growing with its batches. In
 * any other job, tiny runs are not worth a task until there are twice as many.
 */
export function smallWindow(windows: readonly Segment[][], isStream: boolean): Segment[] | undefined {
  const { runs, leastBytes, mostBytes } = SMALL_MERGE;
  const few = firstWindow(windows, runs, 1 / 2, (bytes) => bytes <= mostBytes && (isStream || bytes >= leastBytes));
  return few ?? (isStream ? undefined : firstWindow(windows, 2 * runs, 1 / 2, (bytes) => bytes <= mostBytes));
}

/**
 * Finds a full fan-in of runs whose two halves are of similar size. Joining only such runs rewrites each byte a number
 * of times that is logarithmic in the input, since new runs are never added to a large one a few at a time.
 */
export const balancedWindow = (windows: readonly Segment[][], fanIn = FAN_IN): Segment[] | undefined =>
  firstWindow(
    windows,
    fanIn,
    Math.max(1 / 4, 2 / fanIn),
    (bytes, firstHalf) => Math.min(firstHalf, bytes - firstHalf) >= bytes / 5,
  );

/** Finds the `most` neighbours that are cheapest to join, or as many as the longest window has. */
export function cheapestWindow(windows: readonly Segment[][], most: number): Segment[] | undefined {
  const width = windows.reduce((widest, { length }) => Math.max(widest, Math.min(length, most)), 0);
  let best: { free: Segment[]; start: number; bytes: number } | undefined;
  for (const free of windows) {
    const bytesOf = byteCounter(free);
    for (let start = 0; start + width <= free.length; start++) {
      const bytes = bytesOf(start, start + width);
      if (!best || bytes < best.bytes) best = { free, start, bytes };
    }
  }
  return best?.free.slice(best.start, best.start + width);
}
