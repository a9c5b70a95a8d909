import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter, compareBytes } from '../columns/bytes.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, readRange } from '../store/blob-io.ts';
import { type Block, type IndexEntry, isPart, partsOf, readEntries } from './run.ts';

/** No key starts with this byte. Put after a key, it is also past all the secondary keys of that key. */
export const PAST_ALL_KEYS = 'ff';

/**
 * A place among merged rows: just before a key from a run's index. With `run` and `row` it is among the rows of that
 * very key, after those of earlier runs and before the block of that run that starts at `row`.
 */
export class Bound {
  readonly key: ByteWriter;

  constructor(
    readonly hex: string,
    private readonly run = -1,
    private readonly row = 0,
  ) {
    this.key = new ByteWriter(hex.length / 2);
    this.key.length = this.key.bytes.write(hex, 'hex');
  }

  /** Whether the rows of the bound's own key come before it, in the block of `run` that starts at `row`. */
  follows(run: number, row: number): boolean {
    return run < this.run || (run === this.run && row < this.row);
  }
}

/** Walks the rows of some blocks, holding one block at a time. */
export class RunCursor extends BlockCursor {
  done = false;
  /** The number of the block in hand, among those that it has read. */
  block = -1;
  /** A view of the same memory as `bytes`. */
  view: DataView;
  private readonly room = new ByteWriter();
  private blockRow = 0;
  /** What is still to be read, with the next entry last. */
  private rest: IndexEntry[];

  constructor(
    private readonly io: BlobIo,
    entries: readonly IndexEntry[],
    private readonly run = 0,
  ) {
    super(Buffer.alloc(0));
    this.rest = entries.toReversed();
    this.view = this.room.view;
  }

  /** Moves to the next row, if there is one. */
  advance(): boolean {
    return this.next() || this.readBlock();
  }

  /** Passes over the blocks that lie wholly before the bound, without reading any. Returns the block that it will read first. */
  skipTo(bound: Bound): Block | undefined {
    const startsBefore = (entry: IndexEntry | undefined): boolean =>
      !!entry && (entry.key < bound.hex || (entry.key === bound.hex && bound.follows(this.run, entry.row)));
    do while (startsBefore(this.rest.at(-2))) this.rest.pop();
    while (this.openPart());
    return this.rest.at(-1) as Block | undefined;
  }

  /** Call this in place of the first `advance`. It moves to the first row that is not before the bound. */
  seek(bound: Bound): void {
    this.skipTo(bound);
    while (this.advance() && this.isBefore(bound));
  }

  /** Seeks a key from an index, if that lies beyond the block in hand. It never moves back. */
  leapTo(hex: string): void {
    const next = this.rest.at(-1);
    if (this.block >= 0 && !(next && next.key < hex)) return;
    this.end = this.bytes.length;
    this.seek(new Bound(hex));
  }

  isBefore(bound: Bound): boolean {
    const order = compareBytes(this.view, this.keyStart, this.valueStart, bound.key.view, 0, bound.key.length);
    return order < 0 || (order === 0 && bound.follows(this.run, this.blockRow));
  }

  /** Gives up its block, and ends. */
  release(): void {
    this.room.release();
    this.bytes = this.room.written();
    this.view = this.room.view;
    this.end = 0;
    this.rest = [];
    this.done = true;
  }

  /** Replaces the next entry by its own entries, if it is a part. */
  private openPart(): boolean {
    const next = this.rest.at(-1);
    if (!next || !isPart(next)) return false;
    this.rest = this.rest.slice(0, -1).concat(readEntries(this.io, next).toReversed());
    return true;
  }

  private readBlock(): boolean {
    while (this.openPart());
    const block = this.rest.pop() as Block | undefined;
    this.done = !block;
    if (!block) return false;
    // Blocks differ a little in size, and growing for a larger one would double the room.
    if (this.block++ < 0) this.room.reserve(Math.ceil(block.size * 1.1));
    this.blockRow = block.row;
    this.bytes = readRange(this.io, [block], 0, block.size, this.room.reserve(block.size));
    this.view = this.room.view;
    this.end = 0;
    return this.next();
  }
}

/** Walks the rows of some runs, laid end to end. */
export const cursorOver = (io: BlobIo, runs: readonly Run[]): RunCursor => new RunCursor(io, partsOf(runs));
