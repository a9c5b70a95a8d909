import { BlockCursor } from '../columns/block-cursor.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, MemoryIo, prefetchWhole, readWhole } from '../store/blob-io.ts';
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
  return {
    io,
    blocks: stored.map((blocks) => blocks.flatMap((block) => cut(block, readWhole(store, block), blockBytes, io))),
  };
}

/** The small blocks share the memory of `bytes`, which is the content of `block`. */
function cut(block: Block, bytes: Buffer, blockBytes: number, io: MemoryIo): Block[] {
  const blocks: Block[] = [];
  const cursor = new BlockCursor(bytes);
  for (let row = block.row; cursor.end < block.size; ) {
    const [start, first] = [cursor.end, row];
    row += cursor.passRowsBefore(start + blockBytes);
    const rows = bytes.subarray(start, cursor.end);
    // A spread would give the blocks a hidden class that dies with them, and with it the compiled code of their readers.
    const { name, size } = io.hold(String(io.blobs.size), rows);
    blocks.push({ name, size, row: first, key: firstKeyOf(rows) });
  }
  return blocks;
}
