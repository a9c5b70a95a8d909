import type { Segment } from '../model/planner-state.ts';
import { covers, type Range } from '../model/ranges.ts';

const SMALL_MERGE_RUNS = 8;
const SMALL_MERGE_BYTES = 16 << 20;

export interface MergeCandidates {
  segments: readonly Segment[];
  covered: readonly Range[];
  /** The runs that live merges are reading. */
  busy: ReadonlySet<string>;
}

const bytesIn = (window: readonly Segment[]): number => window.reduce((sum, { run }) => sum + run.bytes, 0);

/** Lists each `width` neighbouring runs that may be joined: no run can still come between them, and none is being merged. */
function windows({ segments, covered, busy }: MergeCandidates, width: number): Segment[][] {
  return Array.from({ length: Math.max(0, segments.length - width + 1) }, (_, start) =>
    segments.slice(start, start + width),
  )
    .filter((window) => covers(covered, { from: window[0].from, to: window[width - 1].to }))
    .filter((window) => window.every(({ run }) => !busy.has(run.name)));
}

/** Finds small runs of similar size, which are cheap to join. That keeps a stream's state from growing with its batches. */
export function smallMerge(candidates: MergeCandidates): Segment[] | undefined {
  return windows(candidates, SMALL_MERGE_RUNS).find((window) => {
    const bytes = bytesIn(window);
    return bytes <= SMALL_MERGE_BYTES && window.every(({ run }) => run.bytes <= bytes / 2);
  });
}

/** Finds the `width` neighbours that are cheapest to join. */
export function cheapestMerge(candidates: MergeCandidates, width: number): Segment[] | undefined {
  if (width < 2) return undefined;
  return windows(candidates, width).sort((a, b) => bytesIn(a) - bytesIn(b))[0];
}
