import { type BlobIo, readRange } from '../io.ts';
import { compareBytes } from '../rows/bytes.ts';
import { type Block, BlockCursor } from '../rows/run.ts';

/** Walks the rows of some blocks, holding one block at a time. */
export class RunCursor extends BlockCursor {
  done = false;
  blocksRead = 0;
  private buffer = Buffer.alloc(0);

  constructor(
    private readonly io: BlobIo,
    private readonly blocks: readonly Block[],
  ) {
    super(Buffer.alloc(0));
  }

  /** Moves to the next row, if there is one. */
  advance(): boolean {
    if (this.next()) return true;
    const block = this.blocks[this.blocksRead++];
    this.done = block === undefined;
    if (this.done) return false;
    if (this.buffer.length < block.size) this.buffer = Buffer.allocUnsafeSlow(Math.ceil(block.size * 1.1));
    this.bytes = readRange(this.io, [block], 0, block.size, this.buffer);
    this.end = 0;
    return this.next();
  }

  isBefore(key: Buffer): boolean {
    return compareBytes(this.bytes, this.keyStart, this.valueStart, key, 0, key.length) < 0;
  }
}

/** A stable merge of sorted runs: among equal keys, the earlier run's rows come first. */
export class Merger {
  /** Stands on the current row, or is `done`. */
  top: RunCursor;
  private readonly cursors: RunCursor[];
  /** A tournament: entry `n` is the cursor that lost at node `n`, whose children are `2n` and `2n + 1`. */
  private readonly losers: Int32Array;
  /** Six bytes of each cursor's key as a number, which settles most matches. */
  private readonly heads: Float64Array;
  private winner: number;

  /** Starts at the first key that is not before `from`. Each run is given by its blocks. */
  constructor(io: BlobIo, runs: readonly (readonly Block[])[], from = '') {
    const start = Buffer.from(from, 'hex');
    this.cursors = (runs.length > 0 ? runs : [[]]).map((blocks) => {
      const first = blocks.findLastIndex((block) => block.key < from);
      const cursor = new RunCursor(io, blocks.slice(Math.max(first, 0)));
      while (cursor.advance() && cursor.isBefore(start));
      return cursor;
    });
    this.heads = Float64Array.from(this.cursors, headOf);
    this.losers = new Int32Array(this.cursors.length);
    this.winner = this.play(1);
    this.top = this.cursors[this.winner];
  }

  advance(): void {
    const { losers } = this;
    let { winner } = this;
    this.top.advance();
    if (losers.length === 1) return;
    this.heads[winner] = headOf(this.top);
    for (let node = (winner + losers.length) >> 1; node > 0; node >>= 1) {
      const rival = losers[node];
      if (this.beats(rival, winner)) {
        losers[node] = winner;
        winner = rival;
      }
    }
    this.winner = winner;
    this.top = this.cursors[winner];
  }

  private play(node: number): number {
    if (node >= this.losers.length) return node - this.losers.length;
    const left = this.play(node * 2);
    const right = this.play(node * 2 + 1);
    const leftWins = this.beats(left, right);
    this.losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  private beats(one: number, other: number): boolean {
    const { heads } = this;
    if (heads[one] !== heads[other]) return heads[one] < heads[other];
    const a = this.cursors[one];
    const b = this.cursors[other];
    if (a.done) return one < other;
    const order = compareBytes(
      a.bytes,
      a.keyStart + HEAD_BYTES,
      a.valueStart,
      b.bytes,
      b.keyStart + HEAD_BYTES,
      b.valueStart,
    );
    return order === 0 ? one < other : order < 0;
  }
}

const HEAD_BYTES = 6;

function headOf({ done, bytes, keyStart, valueStart }: RunCursor): number {
  if (done) return Number.POSITIVE_INFINITY;
  let head = 0;
  for (let at = keyStart; at < keyStart + HEAD_BYTES; at++) head = head * 256 + (at < valueStart ? bytes[at] : 0);
  return head;
}
