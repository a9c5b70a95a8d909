import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Vitals } from '../model/vitals.ts';
import { CombiningBuffer } from '../operators/aggregate/combining-buffer.ts';
import { TokenCounter } from '../operators/tokenise/token-counter.ts';
import { SHORT_WIDTH, TokenTable } from '../operators/tokenise/token-table.ts';
import { AppendingBuffer } from '../shuffle/appending-buffer.ts';
import { Groups } from '../shuffle/groups.ts';
import { Leaders } from '../shuffle/leaders.ts';
import { Merger } from '../shuffle/merger.ts';
import { OrderingBuffer } from '../shuffle/ordering-buffer.ts';
import { Scratch } from '../shuffle/scratch.ts';
import { ShapeFinder } from '../shuffle/shape.ts';
import { MemoryIo } from '../store/blob-io.ts';

/**
 * One empty object of each class that the hot loops use. V8 forgets the layout of a class that has no objects, and with
 * it all the code compiled for that layout, which would cost every task a fifth of a second to compile again.
 */
const specimens = new Set<unknown>();

function renewSpecimens(): void {
  const nothing = (): string => '';
  const scratch = new Scratch(new MemoryIo(), nothing, 1);
  const combiner = { start: nothing, merge: nothing, finish: nothing };
  specimens.clear();
  specimens.add([
    new TokenCounter(' ', 1, nothing),
    new TokenTable(SHORT_WIDTH),
    new CombiningBuffer(scratch, 1, { combiner, leaders: new Leaders(), mostlyDistinct: false }),
    new AppendingBuffer(scratch, new ShapeFinder()),
    new OrderingBuffer(scratch, 1),
    new Groups(new Merger(scratch.io, []), new Vitals()),
  ]);
}

/** A worker that holds less than this share of its memory has little to free, and would lose a scanner's compiled code. */
const LEAST_SHARE = 0.4;

/** Frees a task's tables. An idle thread collects nothing by itself, and would crowd the worker's other threads. */
export function collectGarbage(memoryLimitBytes: number): void {
  renewSpecimens();
  if (process.memoryUsage.rss() < memoryLimitBytes * LEAST_SHARE) return;
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}
