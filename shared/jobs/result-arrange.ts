import { BlockCursor, rowAt } from '../columns/block-cursor.ts';
import { keyEnd, writeKey } from '../columns/key-codec.ts';
import { writeValue } from '../columns/value-codec.ts';
import type { ResultTable } from '../model/run.ts';
import { type Arrangement, Arranger } from '../operators/arrange/arranger.ts';
import { BLOCK_BYTES } from '../operators/task-context.ts';
import { tableBlocks } from '../shuffle/result-table.ts';
import { partsOf, RunWriter } from '../shuffle/run.ts';
import { RunCursor } from '../shuffle/run-cursor.ts';
import { SortingBuffer } from '../shuffle/sorting-buffer.ts';
import { SpillSpace } from '../shuffle/spill-space.ts';
import { MemoryIo } from '../store/blob-io.ts';
import type { Blobs } from '../store/store.ts';

/** The rows of an arranged table. It has the columns of the table that it was made from. */
export type ArrangedRows = Pick<ResultTable, 'runs' | 'rows' | 'bytes'>;

/** Room for the rows of a small table with their sort keys, so that they make one run. It is never all resident. */
const SORT_BYTES = 1 << 28;

/** Arranges a small table in memory, as the step `arrange-rows` does a large one. The same request gives the same bytes. */
export async function arrangeInMemory(
  blobs: Blobs,
  table: ResultTable,
  arrangement: Arrangement,
): Promise<ArrangedRows & { io: MemoryIo }> {
  const arranger = new Arranger(table, arrangement);
  const [scratch, io] = [new MemoryIo(), new MemoryIo()];
  const sorter = new SortingBuffer(new SpillSpace(scratch, () => 'sorted', BLOCK_BYTES), SORT_BYTES);
  for await (const { bytes, row: first } of tableBlocks(blobs, table)) {
    for (let cursor = new BlockCursor(bytes), number = first; cursor.next(); number++) {
      const row = rowAt(cursor);
      if (!arranger.keeps(row)) continue;
      const value = arranger.valueOf(row, number);
      const out = sorter.begin();
      writeKey(out, arranger.orderOf(row.key, value));
      const rowStart = out.length;
      writeKey(out, row.key);
      writeValue(out, value);
      sorter.end(rowStart);
    }
  }
  const writer = new RunWriter(io, 'arranged', BLOCK_BYTES);
  for (const sorted = new RunCursor(scratch, partsOf(sorter.finish())); sorted.advance(); ) {
    writer.add(sorted.view, sorted.valueStart, keyEnd(sorted.bytes, sorted.valueStart), sorted.end);
  }
  const run = writer.finish();
  return { io, runs: run ? [run] : [], rows: run?.rows ?? 0, bytes: run?.bytes ?? 0 };
}
