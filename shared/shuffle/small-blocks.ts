import { BlockCursor } from '../columns/block-cursor.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, MemoryIo, prefetchWhole, readWhole, writeWhole } from '../store/blob-io.ts';
import { type Block, firstKeyOf, indexOf, readBlocks } from './run.ts';

/**
 * Copies runs into memory, cut into blocks of about `blockBytes`. Returns the blocks of each run, and where to read them. A
 * tied run is left out.
 *
 * A range of a sink is made of whole blocks, and a small sink has too few to share out or to stop between. Every task would
 * fetch most of them anyway.
 */
export function inSmallBlocks(
  store: BlobIo,
  runs: readonly Run[],
  blockBytes: number,
): { io: MemoryIo; blocks: Block[][] } {
  const io = new MemoryIo();
  prefetchWhole(
    store,
    runs.flatMap((run) => (!run.tie && indexOf(run)) || []),
  );
  const stored = runs.map((run) => (run.tie ? [] : readBlocks(store, run)));
  prefetchWhole(store, stored.flat());

  function* cut(block: Block): Generator<Block> {
    const cursor = new BlockCursor(readWhole(store, block));
    for (let start = 0, first = block.row, row = first; cursor.next(); ) {
      row++;
      if (cursor.end - start < blockBytes && cursor.end < block.size) continue;
      const bytes = cursor.bytes.subarray(start, cursor.end);
      yield { ...writeWhole(io, String(io.blobs.size), bytes), row: first, key: firstKeyOf(bytes) };
      [start, first] = [cursor.end, row];
    }
  }
  return { io, blocks: stored.map((blocks) => blocks.flatMap((block) => [...cut(block)])) };
}
