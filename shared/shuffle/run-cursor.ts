import { BlockCursor } from '../columns/block-cursor.ts';
import { ByteWriter, compareBytes } from '../columns/bytes.ts';
import { type BlobIo, readRange } from '../store/blob-io.ts';
import type { Block } from './run.ts';

/**
 * A place among merged rows: just before a key from a run's index. With `run` and `block` it is among the rows of that
 * very key, after those of earlier runs and of that run's earlier blocks.
 */
export class Bound {
  readonly key: ByteWriter;

  constructor(
    readonly hex: string,
    private readonly run = -1,
    private readonly block = 0,
  ) {
    this.key = new ByteWriter(hex.length / 2);
    this.key.length = this.key.bytes.write(hex, 'hex');
  }

  /** Whether this block's rows of the bound's own key come before it. */
  follows(run: number, block: number): boolean {
    return run < this.run || (run === this.run && block < this.block);
  }
}

/** Walks the rows of some blocks, holding one block at a time. */
export class RunCursor extends BlockCursor {
  done = false;
  /** The index of the block in hand. */
  block = -1;
  /** A view of the same memory as `bytes`. */
  view: DataView;
  private readonly room: ByteWriter;

  constructor(
    private readonly io: BlobIo,
    private readonly blocks: readonly Block[],
    private readonly run = 0,
  ) {
    super(Buffer.alloc(0));
    this.room = new ByteWriter(Math.ceil((blocks[0]?.size ?? 0) * 1.1));
    this.view = this.room.view;
  }

  /** Moves to the next row, if there is one. */
  advance(): boolean {
    return this.next() || this.readBlock();
  }

  /** Call this in place of the first `advance`. It moves to the first row that is not before the bound. */
  seek(bound: Bound): void {
    const startsBefore = ({ key }: Block, block: number): boolean =>
      key < bound.hex || (key === bound.hex && bound.follows(this.run, block));
    this.block = Math.max(this.blocks.findLastIndex(startsBefore), 0) - 1;
    while (this.advance() && this.isBefore(bound));
  }

  isBefore(bound: Bound): boolean {
    const order = compareBytes(this.view, this.keyStart, this.valueStart, bound.key.view, 0, bound.key.length);
    return order < 0 || (order === 0 && bound.follows(this.run, this.block));
  }

  private readBlock(): boolean {
    this.done = this.block + 1 >= this.blocks.length;
    if (this.done) return false;
    const block = this.blocks[++this.block];
    this.bytes = readRange(this.io, [block], 0, block.size, this.room.reserve(block.size));
    this.view = this.room.view;
    this.end = 0;
    return this.next();
  }
}
