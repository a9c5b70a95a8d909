import type { StageState } from '../model/planner-state.ts';
import { common, gaps, lengthOf, type Range } from '../model/ranges.ts';
import type { RangeOutput } from '../model/task.ts';

/** A range task commits after about this long, which bounds what a crash loses and keeps progress moving. */
export const TASK_MS = 3000;

/** A task that took long to get to its first record works for longer, so that starting stays a small share of its time. */
const workMsAfter = (startMs: number): number => Math.max(TASK_MS, 4 * startMs);

/**
 * A task that can end within this many times its allowance runs on, since another task for the rest would flush its tables too.
 * A dead worker's task may wait that long for room, and a job must resume within 10 s.
 */
export const MOST_OVERRUN = 2;

/** Whether a task should commit what it has, given the share of its range that it has `covered`. */
export const hasWorkedEnough = (workedMs: number, startMs: number, covered: number): boolean =>
  workedMs > workMsAfter(startMs) * Math.max(1, MOST_OVERRUN * covered);

/** This keeps a range's lines, which may be counted from `UNKNOWN_LINE`, below 0. */
const LARGEST_RANGE = 1 << 30;
/** A smaller share of the input is not worth a task: this many bytes until the stage's speed is known, and then this long. */
const SMALLEST_INPUT_RANGE = { bytes: 256 << 10, ms: 100 };
/** How far past what has arrived a task reaches when the input's length is unknown. */
const GROWTH_BYTES = 256 << 20;
/**
 * A task that reads a sink fetches a block of every run before it starts, so a range is not worth a task if it is below the
 * least size, or takes less than this long. For a user's code it fetches all of a small sink, so it takes a share of that.
 */
const SMALLEST_SINK_RANGE = { share: 1 / 8, leastBytes: 512 << 10, mostBytes: 4 << 20, ms: 200, chunks: 64 };

/** The time of a task that works for less than this is mostly overhead. */
const MEASURABLE_MS = 200;

/** Notes a stage's speed from the output of a task that started at `from`. */
export function noteSpeed(stage: StageState, from: number, output: RangeOutput): void {
  const { to, flushMs, skipMs: startMs = 0, readMs = 0 } = output;
  const workMs = output.busyMs - startMs;
  if (workMs >= MEASURABLE_MS) {
    Object.assign(stage, { rate: (to - from) / workMs, flushMs, startMs, readShare: readMs / workMs });
  } else if (stage.rate !== undefined) {
    // A brief task shows at least this speed. Otherwise one slow record would leave all later tasks tiny.
    Object.assign(stage, { rate: Math.max(stage.rate, (to - from) / MEASURABLE_MS), startMs });
  }
}

/** The most positions that one task is given. It should end them a little before it would have to stop. */
export const largestRange = ({ rate = Number.POSITIVE_INFINITY, startMs = 0 }: StageState): number =>
  Math.min(LARGEST_RANGE, rate * workMsAfter(startMs) * 0.8);

/** A stage whose positions are to be divided among tasks. */
export interface RangeRequest {
  stage: StageState;
  readsSink: boolean;
  /** See `leadOf`. The first range is longer by this much, and the last shorter. */
  lead?: number;
  /** The positions that there are, and where they are expected to end if that can be told. */
  end: number;
  expectedEnd: number | undefined;
  /** Whether the job's upload is still arriving. */
  arriving: boolean;
  /** See the functions of these names. */
  runsUserCode: boolean;
  mayWait: boolean;
  /** How many tasks are running it, and how many can at once. */
  running: number;
  slots: number;
  /** If all the workers share one machine, its cores. */
  cores: number | undefined;
  /** The user's `--chunk-size`. */
  chunkSize: number | undefined;
}

export interface TaskRange extends Range {
  /** See `Task.isShareable`. */
  isShareable?: boolean;
}

/**
 * Divides the positions that are not `taken` evenly among the workers that are not running the stage. A range may reach
 * past `end`. If `within` is given, each range lies within one of those.
 */
export function* taskRanges(
  request: RangeRequest,
  taken: readonly Range[],
  within?: readonly Range[],
): Generator<TaskRange> {
  const { stage, end, expectedEnd, running, slots, lead = 0 } = request;
  const free = gaps(taken, expectedEnd ?? end + GROWTH_BYTES);
  const open = within ? common(free, within) : free;
  const useful = mostUsefulTasks(request);
  const even = lengthOf(open) / Math.max(1, Math.min(slots, useful) - running);
  const largest = largestRange(stage);
  // The size gives each worker a whole number of equal tasks, so that all of them end together.
  const size = Math.ceil(Math.max(1, smallestRange(request), even / Math.ceil(even / largest) || 0));
  const sequential = stage.spans.flatMap((list) => list.sequential ?? []);
  for (const gap of open) {
    // The parts are equal, since a tiny last one would count as a light task and start ahead of the others.
    const parts = Math.ceil(lengthOf([gap]) / size);
    // While an upload arrives, each task can start sooner than the next, by less the more tasks there are.
    const startsSooner = request.arriving && parts > 1 && gap.from + size > end;
    const part = Math.ceil((lengthOf([gap]) / parts) * (startsSooner ? 1 + 1 / (2 * parts) : 1));
    for (let from = gap.from; from < Math.min(gap.to, end); ) {
      const to = Math.min(cutNear((from || lead) + part, from, sequential, stage.readShare), gap.to);
      const split = sequential.find((each) => each.from < to && to <= each.to);
      const isMostlyReading = split !== undefined && 2 * (stage.readShare ?? 0) * lengthOf([split]) > to - from;
      const isMostlyStarting = 2 * (stage.rate ?? 0) * (stage.startMs ?? 0) > to - from;
      yield {
        from,
        to,
        isShareable: (slots < useful || expectedEnd === undefined) && !isMostlyReading && !isMostlyStarting,
      };
      from = to;
    }
  }
}

/**
 * Moves the end of a range that starts at `from`, if it falls in a split that must be read from its start. Such a split is cut
 * only into as many parts as take longer to map than all of it takes to read.
 */
function cutNear(to: number, from: number, sequential: readonly Range[], readShare = 1): number {
  const split = sequential.find((each) => each.from < to && to < each.to);
  if (!split) return to;
  const step = Math.ceil(lengthOf([split]) / Math.max(1, Math.floor(1 / readShare))) || 1;
  const steps = Math.max(Math.round((to - split.from) / step), Math.floor((from - split.from) / step) + 1);
  return Math.min(split.from + steps * step, split.to);
}

/** Each task fills and flushes its own hash aggregate, so it is wasteful to have more tasks than can compute at once. */
function mostUsefulTasks({ expectedEnd, cores, chunkSize, mayWait, stage }: RangeRequest): number {
  if (expectedEnd === undefined) return 1;
  const isBoundByCores = !mayWait && chunkSize === undefined && stage.rate === undefined;
  return (isBoundByCores ? cores : undefined) ?? Number.POSITIVE_INFINITY;
}

function smallestRange({
  stage: { spans, rate, startMs = 0, flushMs = 0 },
  readsSink,
  end,
  runsUserCode,
  chunkSize,
}: RangeRequest): number {
  // A task should work at least as long as it takes to start and to flush.
  const worthATask = (rate ?? 0) * (startMs + Math.min(flushMs, TASK_MS / 4));
  if (readsSink) {
    const { share, leastBytes, mostBytes, ms, chunks } = SMALLEST_SINK_RANGE;
    const bytes = Math.min(mostBytes, Math.max(leastBytes, runsUserCode ? end * share : 0));
    const limits = [bytes, rate && rate * ms, chunkSize && chunkSize * chunks].filter((limit) => limit !== undefined);
    return Math.max(Math.min(...limits), worthATask);
  }
  if (spans.some((list) => list.isDivisible)) {
    const { bytes, ms } = SMALLEST_INPUT_RANGE;
    return Math.max(
      Math.min(chunkSize ?? Number.POSITIVE_INFINITY, rate === undefined ? bytes : rate * ms),
      worthATask,
    );
  }
  const oneSplit = lengthOf(spans) / spans.reduce((sum, list) => sum + list.chunks, 0) || 0;
  return Math.max(oneSplit, worthATask);
}
