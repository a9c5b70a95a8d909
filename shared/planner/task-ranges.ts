import type { StageState } from '../model/planner-state.ts';
import { gaps, lengthOf, type Range } from '../model/ranges.ts';

/** A range task commits after about this long, which bounds what a crash loses and keeps progress moving. */
export const TASK_MS = 3000;

/** The largest range that a task gets before the stage's speed is known. */
const FIRST_TASK_BYTES = 512 << 20;
/** How far past what has arrived a task reaches when the input's length is unknown. */
const GROWTH_BYTES = 256 << 20;
/** Until its speed is known, a stage this large is assumed to be limited by CPU, and not by waiting. */
const BUSY_BYTES = { input: 32 << 20, sink: 4 << 20 };
/** While an upload arrives, each task can start sooner than the one after it, so it takes this much more than its share. */
const ARRIVING_SHARE = 1.25;
/** A task that reads a sink fetches a block of every run before it starts, so a smaller range is not worth a task. */
const SMALLEST_SINK_RANGE = { bytes: 4 << 20, ms: 200, chunks: 64 };

/** A stage whose positions are to be divided among tasks. */
export interface RangeRequest {
  stage: StageState;
  readsSink: boolean;
  /** The positions that there are, and where they are expected to end if that can be told. */
  end: number;
  expectedEnd: number | undefined;
  /** Whether the job's upload is still arriving. */
  arriving: boolean;
  /** Whether the stage runs a user's code, which may spend its time waiting. Built-ins only compute. */
  mayWait: boolean;
  live: readonly Range[];
  /** How many tasks can run it at once. */
  slots: number;
  /** If all the workers share one machine, its cores. */
  cores: number | undefined;
  /** The user's `--chunk-size`. */
  chunkSize: number | undefined;
}

/** Divides what is left of a stage evenly among the workers that are not running it. A range may reach past `end`. */
export function* taskRanges(request: RangeRequest): Generator<Range> {
  const { stage, end, expectedEnd, live, slots } = request;
  const open = gaps([...stage.covered, ...live], expectedEnd ?? end + GROWTH_BYTES);
  const even = lengthOf(open) / Math.max(1, Math.min(slots, mostUsefulTasks(request)) - live.length);
  const largest = stage.rate === undefined ? FIRST_TASK_BYTES : stage.rate * TASK_MS * 0.8;
  // The size gives each worker a whole number of equal tasks, so that all of them end together.
  const size = Math.ceil(Math.max(1, smallestRange(request), even / Math.ceil(even / largest) || 0));
  for (const gap of open) {
    // The parts are equal, since a tiny last one would count as a light task and start ahead of the others.
    const parts = Math.ceil(lengthOf([gap]) / size);
    const startsSooner = request.arriving && parts > 1 && gap.from + size > end;
    const part = Math.ceil((lengthOf([gap]) / parts) * (startsSooner ? ARRIVING_SHARE : 1));
    for (let from = gap.from; from < Math.min(gap.to, end); from += part)
      yield { from, to: Math.min(from + part, gap.to) };
  }
}

/** Each task fills and flushes its own hash aggregate, so it is wasteful to have more tasks than can run at once. */
function mostUsefulTasks(request: RangeRequest): number {
  const { stage, readsSink, expectedEnd, cores, chunkSize, mayWait } = request;
  const any = Number.POSITIVE_INFINITY;
  if (expectedEnd === undefined) return 1;
  if (stage.rate !== undefined || chunkSize !== undefined) return any;
  const isBusy = !mayWait || expectedEnd >= (readsSink ? BUSY_BYTES.sink : BUSY_BYTES.input);
  return isBusy ? (cores ?? any) : any;
}

function smallestRange({
  stage: { spans: splitLists, rate, flushMs = 0 },
  readsSink,
  chunkSize,
}: RangeRequest): number {
  const { bytes, ms, chunks } = SMALLEST_SINK_RANGE;
  const sinkLimits = [bytes, rate && rate * ms, chunkSize && chunkSize * chunks].filter((limit) => limit !== undefined);
  const oneChunk = lengthOf(splitLists) / splitLists.reduce((sum, list) => sum + list.chunks, 0) || 0;
  // A task should work at least as long as it then takes to flush.
  const worthAFlush = (rate ?? 0) * Math.min(flushMs, TASK_MS / 4);
  return Math.max(readsSink ? Math.min(...sinkLimits) : oneChunk, worthAFlush);
}
