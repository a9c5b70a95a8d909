import type { StageState } from '../model/planner-state.ts';
import { gaps, lengthOf, type Range } from '../model/ranges.ts';
import { LIGHT_BYTES } from './weights.ts';

/** A range task hands in after about this long, which bounds what a crash loses and keeps progress moving. */
export const TASK_MS = 3000;

/** Before a stage's speed is known. */
const FIRST_TASK_BYTES = 512 << 20;
/** How far past what has arrived a task reaches when the input's length is unknown. */
const GROWTH_BYTES = 256 << 20;
/**
 * A scanner gets through this much text in the time that it takes to flush its tables, which each task must do. So
 * until the stage proves slower than that, its tasks are as many as the square root of the flushes that it is worth.
 */
const FLUSH_BYTES = 96 << 20;
/** A stage this large is taken to be busy rather than waiting, until it has shown its speed. */
const BUSY_BYTES = { input: 32 << 20, sink: 4 << 20 };
/** A task that follows its input starts before those after it can, so it takes this much more than its share. */
const HEAD_START = { longText: 1.32, shortText: 1.04, records: 1.2 };
/** A shorter one arrives in too little time to matter. */
const LONG_TEXT_BYTES = 256 << 20;
/** A task that reads a sink fetches a block of every run before it starts, so it is not worth less than this. */
const SMALLEST_SINK_SHARE = { bytes: 4 << 20, ms: 200, chunks: 64 };

/** A stage whose positions are to be shared out. */
export interface RangeRequest {
  stage: StageState;
  readsSink: boolean;
  /** The positions that there are, and where they are expected to end if that can be told. */
  end: number;
  expectedEnd: number | undefined;
  /** Whether the job's input is still on its way. */
  arriving: boolean;
  live: readonly Range[];
  /** How many tasks can run it at once. */
  slots: number;
  /** If all the workers share one machine, its cores. */
  cores: number | undefined;
  /** The user's `--chunk-size`. */
  chunkSize: number | undefined;
}

/** Shares what is left of a stage evenly among the workers that have none of it. A range may reach past `end`. */
export function* taskRanges(sharing: RangeRequest): Generator<Range> {
  const { stage, end, expectedEnd, live, slots } = sharing;
  const open = gaps([...stage.covered, ...live], expectedEnd ?? end + GROWTH_BYTES);
  const even = lengthOf(open) / Math.max(1, Math.min(slots, mostSharers(sharing)) - live.length);
  const largest = stage.rate === undefined ? FIRST_TASK_BYTES : stage.rate * TASK_MS * 0.8;
  // Whole waves of equal tasks end together.
  const size = Math.ceil(Math.max(1, smallestShare(sharing), even / Math.ceil(even / largest) || 0));
  const headStart = headStartOf(sharing, lengthOf(open));
  for (const gap of open) {
    // Equal parts leave no sliver, which would be light enough to start out of turn and make way for the next sliver.
    const parts = Math.ceil(lengthOf([gap]) / size);
    const part = Math.ceil((lengthOf([gap]) / parts) * (parts > 1 && gap.from + size > end ? headStart : 1));
    for (let from = gap.from; from < Math.min(gap.to, end); from += part)
      yield { from, to: Math.min(from + part, gap.to) };
  }
}

function headStartOf(sharing: RangeRequest, openBytes: number): number {
  if (!scansText(sharing)) return HEAD_START.records;
  // Text that has arrived is prepared in no time, as only the ends of its chunks are read.
  if (!sharing.arriving) return 1;
  return openBytes > LONG_TEXT_BYTES ? HEAD_START.longText : HEAD_START.shortText;
}

/** Only text for a scanner is cut into chunks this large unasked. */
const scansText = ({ stage, chunkSize }: RangeRequest): boolean =>
  chunkSize === undefined && stage.spans.some((span) => lengthOf([span]) > span.chunks * LIGHT_BYTES);

/** Each task fills and flushes tables of its own, so more than can make progress at once are a loss. */
function mostSharers(sharing: RangeRequest): number {
  const { stage, readsSink, expectedEnd, cores, chunkSize } = sharing;
  const any = Number.POSITIVE_INFINITY;
  if (expectedEnd === undefined) return 1;
  if (stage.rate !== undefined || chunkSize !== undefined) return any;
  if (scansText(sharing)) return cores ?? Math.max(2, Math.floor(Math.sqrt(expectedEnd / FLUSH_BYTES)));
  return expectedEnd >= (readsSink ? BUSY_BYTES.sink : BUSY_BYTES.input) ? (cores ?? any) : any;
}

function smallestShare({ stage: { spans, rate, flushMs = 0 }, readsSink, chunkSize }: RangeRequest): number {
  const { bytes, ms, chunks } = SMALLEST_SINK_SHARE;
  const sinkLimits = [bytes, rate && rate * ms, chunkSize && chunkSize * chunks].filter((limit) => limit !== undefined);
  const oneChunk = lengthOf(spans) / spans.reduce((sum, span) => sum + span.chunks, 0) || 0;
  // A task should work at least as long as it then takes to flush.
  const worthAFlush = (rate ?? 0) * Math.min(flushMs, TASK_MS / 4);
  return Math.max(readsSink ? Math.min(...sinkLimits) : oneChunk, worthAFlush);
}
