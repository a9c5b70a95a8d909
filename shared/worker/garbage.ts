import { Liveness } from '../model/liveness.ts';
import { CombiningBuffer } from '../operators/aggregate/combining-buffer.ts';
import { TokenCounter } from '../operators/tokenise/token-counter.ts';
import { SHORT_WIDTH, TokenTable } from '../operators/tokenise/token-table.ts';
import { collect } from '../platform/gc.ts';
import { AppendingBuffer } from '../shuffle/appending-buffer.ts';
import { KeyGroups } from '../shuffle/key-groups.ts';
import { Merger } from '../shuffle/merger.ts';
import { OrderingBuffer } from '../shuffle/ordering-buffer.ts';
import { ShapeFinder } from '../shuffle/shape.ts';
import { SpillSpace } from '../shuffle/spill-space.ts';
import { TopRows } from '../shuffle/top-rows.ts';
import { MemoryIo } from '../store/blob-io.ts';

/**
 * One empty object of each class that the hot loops use. V8 forgets the layout of a class that has no objects, and with
 * it all the code compiled for that layout, which would cost every task a fifth of a second to compile again.
 */
const keptInstances = new Set<unknown>();

function renewKeptInstances(): void {
  const nothing = (): string => '';
  const spill = new SpillSpace(new MemoryIo(), nothing, 1);
  const combiner = { start: nothing, merge: nothing, finish: nothing };
  keptInstances.clear();
  keptInstances.add([
    new TokenCounter(' ', 1, nothing),
    new TokenTable(SHORT_WIDTH),
    new CombiningBuffer(spill, 1, { combiner, topRows: new TopRows(), mostlyDistinct: false }),
    new AppendingBuffer(spill, new ShapeFinder()),
    new OrderingBuffer(spill, 1),
    new KeyGroups(new Merger(spill.io, []), new Liveness()),
  ]);
}

/** A worker that holds less than this share of its memory has little to free, and would lose a scanner's compiled code. */
const LEAST_SHARE = 0.4;

/**
 * Frees the memory of a finished task or of a long record. V8 does not collect garbage in an idle thread, so that memory would otherwise be
 * unavailable to the worker's other threads.
 */
export function collectGarbage(memoryLimitBytes: number): void {
  renewKeptInstances();
  if (process.memoryUsage.rss() >= memoryLimitBytes * LEAST_SHARE) collect('all');
}
