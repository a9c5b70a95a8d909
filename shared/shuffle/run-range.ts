// Shares out the rows of some runs among tasks, which need not hear from each other or read all of any index.
//
// The positions of the runs are the bytes of their blocks laid end to end, for sorted runs in the order of the blocks'
// first keys. A tied run (see `OrderingBuffer`) counts as one block of one byte. A range owns the blocks that start in
// it, or for sorted runs the rows from its first block's key to the next range's.
import { positionsOf } from '../model/planner-state.ts';
import type { Range } from '../model/ranges.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, prefetchWhole } from '../store/blob-io.ts';
import { Merger } from './merger.ts';
import { type Block, hasWholeKey, type IndexEntry, indexOf, isPart, type Part, partsOf, readEntries } from './run.ts';
import { Bound, PAST_ALL_KEYS } from './run-cursor.ts';

/**
 * Where ranges may meet. `keys` keeps each key's rows in one range. `rows` is for sorted rows on their way to a result,
 * where millions may tie in the order. `blocks` is for runs that are not sorted.
 */
export type Cut = 'keys' | 'rows' | 'blocks';

/** A block, the number of its run, and its position. */
interface Start {
  block: Block;
  run: number;
  position: number;
}

/** The rows from one start to the next. A task may stop before any slice, and hand in the positions up to it. */
export interface Slice {
  position: number;
  /** A tied run that comes before the slice's other rows. The merger leaves it out. */
  tied?: Run;
  /** Whether the merger's current row is in the slice. */
  hasRow(): boolean;
}

/** Returns a merger that is on the range's first row, and the range's slices. Returns nothing if no block starts in it. `blocks` are those of each run, if they are known. */
export function openRange(
  io: BlobIo,
  runs: readonly Run[],
  cut: Cut,
  { from, to }: Range,
  blocks?: readonly Block[][],
): { merger: Merger; slices: Slice[] } | undefined {
  const roots = partsOf(runs).map((root, run): Part => ({ ...root, entries: blocks?.[run] }));
  if (!blocks && cut !== 'blocks')
    prefetchWhole(
      io,
      runs.flatMap((run) => (!run.tie && indexOf(run)) || []),
    );
  const lists = cut === 'blocks' ? [roots] : roots.map((root) => (root.run.tie ? [asBlock(root.run)] : open(io, root)));
  const starts: Start[] = [];
  for (const start of startsFrom(io, lists, from)) if (starts.push(start) && start.position >= to) break;
  const owned = starts.filter(({ position }) => position < to);
  if (owned.length === 0) return undefined;

  const ahead = owned.flatMap(({ block, run }) => (cut !== 'blocks' && runs[run].tie ? [] : block));
  if (cut === 'blocks') {
    const merger = new Merger(io, [ahead], undefined, ahead);
    const hasRowOf = (block: number) => (): boolean => !merger.top.done && merger.top.block <= block;
    return { merger, slices: owned.map(({ position }, index) => ({ position, hasRow: hasRowOf(index) })) };
  }
  const bounds = starts.map(({ block, run }) =>
    cut === 'rows' && hasWholeKey(block) ? new Bound(block.key, run, block.row) : new Bound(block.key),
  );
  bounds.push(new Bound(PAST_ALL_KEYS));
  const merger = new Merger(
    io,
    lists.map((list, run) => (runs[run].tie ? [] : list)),
    bounds[0],
    ahead,
  );
  const slices = owned.map(({ position, run }, index) => {
    const end = bounds[index + 1];
    return { position, tied: runs[run].tie ? runs[run] : undefined, hasRow: () => merger.isBefore(end) };
  });
  return { merger, slices };
}

const asBlock = (tied: Run): Block => ({ name: tied.name, size: positionsOf([tied]), row: 0, key: tied.tie ?? '' });

/** The part keeps its entries, so that the merger need not read them again. */
function open(io: BlobIo, part: Part): IndexEntry[] {
  part.entries ??= readEntries(io, part);
  return part.entries;
}

/** The blocks that start at `from` or later, in the order of their positions. Equal keys go by the order of `lists`. */
function* startsFrom(io: BlobIo, lists: readonly IndexEntry[][], from: number): Generator<Start> {
  let { position, rest } = skipTo(io, lists, from);
  // Each list is reversed, so that its next entry is its last.
  const stacks = rest.map((list) => list.toReversed());
  for (;;) {
    let run = -1;
    let next: IndexEntry | undefined;
    for (const [index, stack] of stacks.entries()) {
      const entry = stack.at(-1);
      if (entry && (!next || entry.key < next.key)) [run, next] = [index, entry];
    }
    if (!next) return;
    stacks[run].pop();
    if (isPart(next)) stacks[run] = stacks[run].concat(open(io, next).toReversed());
    else {
      yield { block: next, run, position };
      position += next.size;
    }
  }
}

/**
 * Drops the blocks that start before `from`, and returns their bytes as `position`. It opens only parts near that place.
 *
 * With the entries of all lists in key order, the sizes before an entry add up to at least its position. So those whose
 * sum is below `from` surely start before it, and of each list all but the last of these lie wholly before it. That last
 * one is opened if it is a part, which makes the sums more exact, until only blocks are left.
 */
function skipTo(io: BlobIo, given: readonly IndexEntry[][], from: number): { position: number; rest: IndexEntry[][] } {
  const lists = [...given];
  for (let droppedBytes = 0; ; ) {
    const inOrder = lists.flatMap((list, run) => list.map(({ key, size }) => ({ key, size, run })));
    if (lists.length > 1) inOrder.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)));
    const counts = lists.map(() => 0);
    let position = droppedBytes;
    for (const { size, run } of inOrder) {
      if (position >= from) break;
      counts[run]++;
      position += size;
    }
    let isExact = true;
    for (const [run, list] of lists.entries()) {
      const last = list[counts[run] - 1];
      if (!last || !isPart(last)) continue;
      for (const { size } of list.slice(0, counts[run] - 1)) droppedBytes += size;
      lists[run] = [...open(io, last), ...list.slice(counts[run])];
      isExact = false;
    }
    if (isExact) return { position, rest: lists.map((list, run) => list.slice(counts[run])) };
  }
}
