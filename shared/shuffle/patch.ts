import type { BlockCursor } from '../columns/block-cursor.ts';
import type { Run } from '../model/run.ts';
import type { BlobIo } from '../store/blob-io.ts';
import { AppendingBuffer } from './appending-buffer.ts';
import { type Block, partsOf, RunWriter, readBlocks, writeIndex } from './run.ts';
import { cursorOver, RunCursor } from './run-cursor.ts';
import { ShapeFinder } from './shape.ts';
import type { SpillSpace } from './spill-space.ts';

/** Bytes by which a result's rows are in order. The rows of one key that tie in the order have the same sort key. */
export type SortKeyOf = (row: BlockCursor) => Buffer;

export interface Patch {
  /** The sort keys of these rows name the rows to take out. */
  stale: readonly Run[];
  added: readonly Run[];
}

/** A block of a patched result. It keeps the sort key of its first row once a search has needed that. */
type PatchBlock = Omit<Block, 'row'> & { rows: number; start?: string };

const LONGEST_KEPT_SORT_KEY = 256;

/**
 * Takes rows out of a result and puts others in, all of them in the result's order. Only the blocks that change are
 * written again: the new run's index names the others where they are. Also returns the rows that were taken out.
 */
export function patchResult(
  spill: SpillSpace,
  runs: readonly Run[],
  patch: Patch,
  sortKeyOf: SortKeyOf,
): { run?: Run; removed: Run[] } {
  const patcher = new Patcher(spill, patch, sortKeyOf);
  const blocks = patcher.apply(runs.flatMap((run) => patchBlocks(spill.io, run)));
  return { run: runOf(spill, blocks), removed: patcher.removed.finish() };
}

/** Takes `removes` rows out of a result from its row number `at`, and puts `adds` rows there. */
export interface Splice {
  at: number;
  removes: number;
  adds: number;
}

/** Does what `patchResult` does, by row numbers. The splices are in order, and each takes the next rows of `added`. */
export function spliceResult(
  spill: SpillSpace,
  runs: readonly Run[],
  splices: readonly Splice[],
  added: readonly Run[],
): { run?: Run; removed: Run[] } {
  const blocks = runs.flatMap((run) => patchBlocks(spill.io, run));
  const rest = splices.filter(({ removes, adds }) => removes + adds > 0).reverse();
  const removed = new AppendingBuffer(spill, new ShapeFinder());
  const adding = cursorOver(spill.io, added);
  let [end, removesTo] = [0, 0];
  const spliced = (blocks.length > 0 ? blocks : [undefined]).flatMap((block, index) => {
    const start = end;
    end += block?.rows ?? 0;
    // Only the last block takes the rows that go after its own.
    const reach = index < blocks.length - 1 ? end : end + 1;
    if (removesTo <= start && (rest.at(-1)?.at ?? reach) >= reach) return block ?? [];
    return rewriteBlock(spill, block, (cursor, copy) => {
      for (let row = start; row < reach; row++, cursor.next()) {
        while (rest.at(-1)?.at === row) {
          const { removes, adds } = rest.pop() as Splice;
          for (let count = 0; count < adds && adding.advance(); count++) copy(adding);
          removesTo = row + removes;
        }
        if (row < removesTo) removed.add(cursor.bytes, cursor.view, cursor.keyStart, cursor.valueStart, cursor.end);
        else if (row < end) copy(cursor);
      }
    });
  });
  return { run: runOf(spill, spliced), removed: removed.finish() };
}

function openBlock(io: BlobIo, block: PatchBlock | undefined): RunCursor {
  const cursor = new RunCursor(io, block ? [{ ...block, row: 0 }] : []);
  cursor.advance();
  return cursor;
}

/** Gives the blocks that take the place of one. `write` gets a cursor on its first row. An empty result has no block. */
function rewriteBlock(
  spill: SpillSpace,
  block: PatchBlock | undefined,
  write: (cursor: RunCursor, copy: (row: RunCursor) => void) => void,
): PatchBlock[] {
  // A full block is halved, so that the next row that it gains does not need a block of its own.
  const blockBytes = (block?.size ?? 0) < spill.blockBytes ? 2 * spill.blockBytes : 0.6 * spill.blockBytes;
  const writer = new RunWriter(spill.io, spill.newFolder(), blockBytes);
  write(openBlock(spill.io, block), ({ view, keyStart, valueStart, end }) =>
    writer.add(view, keyStart, valueStart, end),
  );
  const run = writer.finish();
  return run ? patchBlocks(spill.io, run) : [];
}

function patchBlocks(io: BlobIo, run: Run): PatchBlock[] {
  return readBlocks(io, run).map(({ row, ...block }, index, all) => ({
    ...block,
    rows: (all[index + 1]?.row ?? run.rows) - row,
  }));
}

function runOf({ io, newFolder }: SpillSpace, blocks: readonly PatchBlock[]): Run | undefined {
  if (blocks.length === 0) return undefined;
  const [first] = blocks;
  if (blocks.length === 1 && !first.firstBlob) return { name: first.name, rows: first.rows, bytes: first.size };
  const run = { name: newFolder(), rows: 0, bytes: 0, folders: [...new Set(blocks.map(({ name }) => name))] };
  const index = blocks.map(({ rows, ...block }) => {
    run.rows += rows;
    run.bytes += block.size;
    return { ...block, row: run.rows - rows };
  });
  return { ...run, indexBytes: writeIndex(io, run.name, index) };
}

/** Walks rows, and knows the sort key of the current one. */
class SortedRows {
  readonly cursor: RunCursor;
  sortKey: Buffer | undefined;

  constructor(
    io: BlobIo,
    runs: readonly Run[],
    private readonly sortKeyOf: SortKeyOf,
  ) {
    this.cursor = new RunCursor(io, partsOf(runs));
    this.advance();
  }

  advance(): void {
    this.sortKey = this.cursor.advance() ? this.sortKeyOf(this.cursor) : undefined;
  }
}

class Patcher {
  readonly removed: AppendingBuffer;
  private readonly stale: SortedRows;
  private readonly added: SortedRows;

  constructor(
    private readonly spill: SpillSpace,
    { stale, added }: Patch,
    private readonly sortKeyOf: SortKeyOf,
  ) {
    this.removed = new AppendingBuffer(spill, new ShapeFinder());
    this.stale = new SortedRows(spill.io, stale, sortKeyOf);
    this.added = new SortedRows(spill.io, added, sortKeyOf);
  }

  apply(blocks: readonly PatchBlock[]): PatchBlock[] {
    const patched: PatchBlock[][] = [];
    let next = 0;
    for (let change = this.nextChange; change; change = this.nextChange) {
      const wanted = change;
      const target = partitionPoint(next + 1, blocks.length, (at) => this.startOf(blocks[at]).compare(wanted) < 0) - 1;
      const limit = blocks[target + 1] && this.startOf(blocks[target + 1]);
      const rewritten = rewriteBlock(this.spill, blocks[target], (cursor, copy) => this.rewrite(cursor, copy, limit));
      patched.push(blocks.slice(next, target), rewritten);
      next = target + 1;
    }
    return [...patched.flat(), ...blocks.slice(next)];
  }

  private get nextChange(): Buffer | undefined {
    const [stale, added] = [this.stale.sortKey, this.added.sortKey];
    return stale && added && added.compare(stale) < 0 ? added : (stale ?? added);
  }

  private startOf(block: PatchBlock): Buffer {
    if (block.start) return Buffer.from(block.start, 'hex');
    const start = this.sortKeyOf(openBlock(this.spill.io, block));
    if (start.length <= LONGEST_KEPT_SORT_KEY) block.start = start.toString('hex');
    return start;
  }

  /** Applies the changes that come before `limit`, which is where the next block starts. */
  private rewrite(cursor: RunCursor, copy: (row: RunCursor) => void, limit: Buffer | undefined): void {
    const { stale, added } = this;
    const offsets = cursor.done ? [] : [0];
    for (let offset = cursor.end; cursor.next(); offset = cursor.end) offsets.push(offset);
    const rowAt = (row: number): RunCursor => {
      cursor.end = offsets[row];
      cursor.next();
      return cursor;
    };

    let row = 0;
    for (let change = this.nextChange; change && !(limit && change.compare(limit) > 0); change = this.nextChange) {
      const wanted = change;
      const first = partitionPoint(row, offsets.length, (at) => this.sortKeyOf(rowAt(at)).compare(wanted) < 0);
      while (row < first) copy(rowAt(row++));
      for (; row < offsets.length && this.sortKeyOf(rowAt(row)).equals(change); row++) {
        this.removed.add(cursor.bytes, cursor.view, cursor.keyStart, cursor.valueStart, cursor.end);
      }
      // The rows with this sort key go on in the next block, which takes the rest of the change.
      if (limit?.equals(change)) break;
      while (stale.sortKey?.equals(change)) stale.advance();
      for (; added.sortKey?.equals(change); added.advance()) copy(added.cursor);
    }
    while (row < offsets.length) copy(rowAt(row++));
  }
}

/** The first index from `from` for which `isBefore` is false, or `to`. It must be true for all before that. */
function partitionPoint(from: number, to: number, isBefore: (index: number) => boolean): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
