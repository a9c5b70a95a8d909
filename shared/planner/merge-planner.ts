import { type Merge, type PlannerState, positionsOf, runsOf, type Segment, windowIn } from '../model/planner-state.ts';
import { gaps, lengthOf, type Range } from '../model/ranges.ts';
import type { SpecOf, TaskSpec } from '../model/task.ts';
import { FAN_IN, fanInOf } from '../shuffle/merger.ts';
import { balancedWindow, bytesIn, cheapestWindow, freeWindows, smallWindow } from './merges.ts';

/** The tasks that make several runs into one. */
export type MergeSpec = SpecOf<'merge' | 'concatenate'>;

export const isMergeSpec = (spec: TaskSpec): spec is MergeSpec => spec.kind === 'merge' || spec.kind === 'concatenate';

export const positionsIn = (window: readonly Segment[]): number => positionsOf(window.map(({ run }) => run));

export const begun = ({ sink, first, count, horizon }: SpecOf<'merge'>): Merge => ({
  sink,
  first,
  count,
  horizon,
  covered: [],
  pieces: [],
});

/** Tied runs are not read, so they need no merging until they would make the ledger large. */
const MOST_RUNS = 16 * FAN_IN;
/** Merges of a filled sink start beside others only while each takes less than this share of its bytes. */
const CHEAP_SHARE = 1 / 8;

/** The runs that one stage has written to one sink, and what is needed of them. */
export interface Lane {
  stage: number;
  sink: string;
  sorted: boolean;
  /** No more runs will come in this round. */
  filled: boolean;
  /** About how many more runs the stage will write in this round. It is infinite if that cannot be told. */
  runsToCome: number;
  /** Later rounds will add to it. */
  outlivesRound: boolean;
  /** Runs from before this position must stay apart from those after it. */
  boundary?: number;
  /** For a step whose windows expire: all the runs before position `to` may be rid of those that end by `horizon`. */
  expiry?: { to: number; horizon: number; retention: number };
  /** How many positions one task should merge, if the merge has this many, and each task should read at least `leastBlocks`. */
  taskSize(positions: number, leastBlocks: number): number;
}

/**
 * Plans the tasks that keep the runs of one lane few. Runs that are not sorted are concatenated. Sorted ones are merged,
 * by tasks that each take a range of keys and write a *piece*, and the pieces are concatenated. It changes no state.
 */
export class MergePlanner {
  private readonly segments: Segment[];
  private readonly fanIn: number;
  private readonly busy = new Set<Segment>();
  /** How many windows the busy runs are in. */
  private windows = 0;

  /** `live` has the lane's own tasks. */
  constructor(
    private readonly state: PlannerState,
    private readonly lane: Lane,
    private readonly live: readonly MergeSpec[],
  ) {
    this.segments = state.stages[lane.stage].lanes[lane.sink] ?? [];
    this.fanIn = lane.sorted ? fanInOf(runsOf(state, lane.sink).filter(({ tie }) => !tie)) : FAN_IN;
  }

  *specs(): Generator<MergeSpec> {
    for (const merge of this.begunMerges()) {
      const window = this.claim(windowIn(this.segments, merge));
      const running = this.live.flatMap((spec) => (spec.kind === 'merge' && spec.first === merge.first ? spec : []));
      yield* this.concatenatePieces(merge, window);
      yield* this.ranges(window, [...merge.covered, ...running], merge.horizon);
    }
    for (const spec of this.live)
      if (spec.kind === 'concatenate' && !spec.merge) this.claim(windowIn(this.segments, spec));
    const stale = this.staleRuns();
    if (stale.length > 0) yield* this.ranges(this.claim(stale), [], this.lane.expiry?.horizon);
    for (let next = this.choose(); next; next = this.choose()) {
      const window = this.claim(next.window);
      yield* next.copies ? this.ranges(window, []) : [this.concatenation(window)];
    }
  }

  /** The state has a merge only once one of its tasks has committed. */
  private begunMerges(): Iterable<Merge> {
    const { stage, sink } = this.lane;
    const merges = new Map<string, Merge>();
    for (const merge of this.state.stages[stage].merges ?? []) if (merge.sink === sink) merges.set(merge.first, merge);
    for (const spec of this.live)
      if (spec.kind === 'merge' && !merges.has(spec.first)) merges.set(spec.first, begun(spec));
    return merges.values();
  }

  /** All earlier runs are merged, without their expired windows, each time the horizon has moved on by the retention. */
  private staleRuns(): Segment[] {
    const { expiry } = this.lane;
    const moved = expiry ? expiry.horizon - (this.segments[0]?.horizon ?? Number.NEGATIVE_INFINITY) : 0;
    if (!expiry || !(moved > 0 && moved >= expiry.retention)) return [];
    const earlier = this.segments.filter(({ to }) => to <= expiry.to);
    return earlier.length <= this.fanIn && !earlier.some((segment) => this.busy.has(segment)) ? earlier : [];
  }

  private claim(window: Segment[]): Segment[] {
    for (const segment of window) this.busy.add(segment);
    this.windows++;
    return window;
  }

  /** Finds more runs to join, and says whether their rows are to be copied. */
  private choose(): { window: Segment[]; copies: boolean } | undefined {
    const { stage, sink, sorted, filled, runsToCome, outlivesRound, boundary } = this.lane;
    const free = freeWindows(this.segments, this.state.stages[stage].covered, this.busy, boundary);
    const runs = runsOf(this.state, sink);
    const untied = runs.filter(({ tie }) => !tie).length - [...this.busy].filter(({ run }) => !run.tie).length;
    const excess = this.windows + Math.max(untied - this.fanIn, runs.length - this.busy.size - MOST_RUNS);
    // A merge that is not needed is one more pass over the rows. One that is needed starts early, so that the sink's readers
    // do not have to wait for it.
    const small =
      outlivesRound || (sorted && !filled && excess + runsToCome > 0) ? smallWindow(free, outlivesRound) : undefined;
    if (small) return { window: small, copies: true };

    if (excess <= 0) return undefined;
    if (!sorted || !filled) {
      const window = !filled || outlivesRound ? balancedWindow(free, this.fanIn) : undefined;
      return window && { window, copies: sorted };
    }
    // The sink's readers are waiting. A stream joins more than it must, so that its next rounds need not.
    const window = cheapestWindow(free, Math.min(this.fanIn, outlivesRound ? FAN_IN / 2 : excess + 1));
    const mayStart = window && (this.windows === 0 || bytesIn(window) < bytesIn(this.segments) * CHEAP_SHARE);
    return mayStart ? { window, copies: true } : undefined;
  }

  /** The tasks that merge what is not `taken` of a window's positions. Only sorted runs are shared among several. */
  private *ranges(window: Segment[], taken: readonly Range[], horizon?: number): Generator<MergeSpec> {
    const { stage, sink, sorted, filled, taskSize } = this.lane;
    const end = positionsIn(window);
    // A task starts by reading a block of every run, so it should read two. Until readers wait, fewer and larger tasks will do.
    const size = sorted ? taskSize(end, 2 * (filled ? window.length : FAN_IN)) : end;
    for (const gap of gaps(taken, end)) {
      const part = Math.ceil(lengthOf([gap]) / Math.ceil(lengthOf([gap]) / size));
      for (let from = gap.from; from < gap.to; from += part) {
        yield {
          kind: 'merge',
          stage,
          sink,
          first: window[0].run.name,
          count: window.length,
          horizon,
          from,
          to: Math.min(from + part, gap.to),
        };
      }
    }
  }

  /** Pieces are concatenated a fan-in at a time as they come, and in the end until one is left. */
  private *concatenatePieces({ first, pieces, covered }: Merge, window: Segment[]): Generator<MergeSpec> {
    const running = this.live.filter((spec) => spec.kind === 'concatenate' && spec.merge === first);
    const busy = new Set(running.flatMap((spec) => windowIn(pieces, spec)));
    const isMerged = lengthOf(covered) >= positionsIn(window);
    for (;;) {
      const free = freeWindows(pieces, covered, busy);
      const next = balancedWindow(free) ?? (isMerged && busy.size === 0 ? cheapestWindow(free, FAN_IN) : undefined);
      if (!next) return;
      for (const piece of next) busy.add(piece);
      yield { ...this.concatenation(next), merge: first };
    }
  }

  private concatenation(window: Segment[]): SpecOf<'concatenate'> {
    const { stage, sink } = this.lane;
    return { kind: 'concatenate', stage, sink, first: window[0].run.name, count: window.length };
  }
}
