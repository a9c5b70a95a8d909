import { ByteWriter, wordAt } from '../columns/bytes.ts';
import type { Run } from '../model/run.ts';
import { type BlobIo, prefetchWhole } from '../store/blob-io.ts';
import { type Block, type IndexEntry, partsOf } from './run.ts';
import { Bound, RunCursor } from './run-cursor.ts';

// Keys that meet in a merge are neighbours, and mostly start alike. So they are compared by *offset-value codes*
// (Conner, 1977). A key is read in columns of three bytes, and its code against a key that is not after it says in
// which column they first differ, and what it holds there. Of two codes against one key, the lower belongs to the lower
// key, and the higher is also the code of its key against that lower one. Only equal codes need a look at the keys.

const COLUMN_BYTES = 3;
/** The code of a key against itself. */
const SAME = 0;
const PAST_ALL_KEYS = 0x7fffffff;
/** Keys that first differ in this column or a later one all have one code, so that codes fit in 31 bits. */
const FAR_COLUMN = 126;
const FAR = 1;

const columnAt = (view: DataView, at: number, end: number): number => wordAt(view, at, end) >>> 8;

/** The later the column, the lower the code. */
const codeOf = (column: number, held: number): number =>
  column < FAR_COLUMN ? ((FAR_COLUMN - column) << 24) | held : FAR;
const columnOf = (code: number): number => FAR_COLUMN - (code >> 24);

/** A stable merge of sorted runs: among equal keys, the earlier run's rows come first. */
export class Merger {
  /** The cursor that is on the current row. It is `done` when no row is left. */
  top: RunCursor;
  /** How many rows it has moved past. */
  passed = 0;
  /** The code of the current row's key against the key before it. */
  private code = PAST_ALL_KEYS;
  /** While rows have codes below this, they are before `bound`, as the last that was compared with it was. */
  private codeBeforeBound = SAME;
  private bound: Bound;
  private readonly cursors: RunCursor[];
  /**
   * A tournament: entry `n` is the cursor that lost at node `n`, whose children are `2n` and `2n + 1`, and its code
   * against the one that won there. Entry 0 is the overall winner.
   */
  private readonly losers: Int32Array;
  private readonly codes: Int32Array;
  /** The last key of a block, while the next block takes its place. */
  private readonly lastKey = new ByteWriter();

  /** Each run is given by the entries of its index. `ahead` are blocks among those that it will need, in that order. */
  constructor(io: BlobIo, runs: readonly (readonly IndexEntry[])[], from = new Bound(''), ahead: Block[] = []) {
    const cursors = runs.flatMap((blocks, run) => (blocks.length > 0 ? new RunCursor(io, blocks, run) : []));
    this.cursors = cursors.length > 0 ? cursors : [new RunCursor(io, [])];
    prefetchWhole(io, [...new Set([...this.cursors.flatMap((cursor) => cursor.skipTo(from) ?? []), ...ahead])]);
    for (const cursor of this.cursors) cursor.seek(from);
    this.bound = from;
    this.losers = new Int32Array(this.cursors.length);
    this.codes = new Int32Array(this.cursors.length);
    this.losers[0] = this.play(1);
    this.top = this.cursors[this.losers[0]];
  }

  /** Whether the current row has the key of the row before. */
  get repeats(): boolean {
    return this.code === SAME;
  }

  /** Whether the current row's key is in no other run. Another run with that key would have lost to it in the tournament. */
  isOnlyRowOfKey(): boolean {
    const { losers, codes } = this;
    for (let node = (losers[0] + losers.length) >> 1; node > 0; node >>= 1) if (codes[node] === SAME) return false;
    return true;
  }

  /** Whether there is a current row before the bound. It must be asked at least once for each key. */
  isBefore(bound: Bound): boolean {
    if (this.code < this.codeBeforeBound && bound === this.bound) return true;
    const { top } = this;
    if (top.done || !top.isBefore(bound)) return false;
    // Later keys differ from the bound as this one does, until one changes in that column or an earlier one.
    const code = codeAgainst(top, bound.key.view, 0, bound.key.length);
    this.codeBeforeBound = code === SAME ? SAME : codeOf(columnOf(code), 0);
    this.bound = bound;
    return true;
  }

  advance(): void {
    const { losers, codes } = this;
    let winner = losers[0];
    let code = this.nextCode(this.top);
    for (let node = (winner + losers.length) >> 1; node > 0; node >>= 1) {
      const rival = losers[node];
      const rivalCode = codes[node];
      if (rivalCode === code) {
        winner = this.breakTie(node, winner, rival, code);
        continue;
      }
      // No branch, as who wins is too random to be predicted.
      const ifRivalWins = (rivalCode - code) >> 31;
      const swap = (winner ^ rival) & ifRivalWins;
      const codeSwap = (code ^ rivalCode) & ifRivalWins;
      losers[node] = rival ^ swap;
      winner ^= swap;
      codes[node] = rivalCode ^ codeSwap;
      code ^= codeSwap;
    }
    losers[0] = winner;
    this.top = this.cursors[winner];
    this.code = code;
    this.passed++;
  }

  /** Gives up its blocks, and ends. */
  release(): void {
    for (const cursor of this.cursors) cursor.release();
  }

  /** Moves a cursor on, and returns the code of its key against the one that it had. */
  private nextCode(cursor: RunCursor): number {
    const { view, keyStart, valueStart } = cursor;
    if (cursor.next()) return codeAgainst(cursor, view, keyStart, valueStart);
    const { lastKey } = this;
    lastKey.length = 0;
    lastKey.append(view, keyStart, valueStart);
    return cursor.advance() ? codeAgainst(cursor, lastKey.view, 0, lastKey.length) : PAST_ALL_KEYS;
  }

  /** Plays the first matches below a node, and returns their winner. */
  private play(node: number): number {
    if (node >= this.losers.length) return node - this.losers.length;
    const left = this.play(node * 2);
    const right = this.play(node * 2 + 1);
    if (!this.cursors[left].done && !this.cursors[right].done) return this.compare(node, left, right, 0);
    return this.cursors[left].done
      ? this.settle(node, right, left, PAST_ALL_KEYS)
      : this.settle(node, left, right, PAST_ALL_KEYS);
  }

  private breakTie(node: number, one: number, other: number, code: number): number {
    return code === SAME || code === PAST_ALL_KEYS
      ? this.settle(node, Math.min(one, other), Math.max(one, other), code)
      : this.compare(node, one, other, code === FAR ? FAR_COLUMN : columnOf(code) + 1);
  }

  /** Plays a match between keys that are alike before the column `from`. Returns the winner. */
  private compare(node: number, one: number, other: number, from: number): number {
    const a = this.cursors[one];
    const b = this.cursors[other];
    // No key is the start of another, so if one ends with no difference, they are equal.
    for (let column = from, offset = from * COLUMN_BYTES; a.keyStart + offset < a.valueStart; column++) {
      const first = columnAt(a.view, a.keyStart + offset, a.valueStart);
      const second = columnAt(b.view, b.keyStart + offset, b.valueStart);
      if (first < second) return this.settle(node, one, other, codeOf(column, second));
      if (first > second) return this.settle(node, other, one, codeOf(column, first));
      offset += COLUMN_BYTES;
    }
    return this.settle(node, Math.min(one, other), Math.max(one, other), SAME);
  }

  private settle(node: number, winner: number, loser: number, loserCode: number): number {
    this.losers[node] = loser;
    this.codes[node] = loserCode;
    return winner;
  }
}

/** Merges whole runs. */
export const mergerOf = (io: BlobIo, runs: readonly Run[]): Merger =>
  new Merger(
    io,
    runs.map((run) => partsOf([run])),
  );

function codeAgainst({ view, keyStart, valueStart }: RunCursor, base: DataView, start: number, end: number): number {
  for (let column = 0, offset = 0; keyStart + offset < valueStart; column++, offset += COLUMN_BYTES) {
    const held = columnAt(view, keyStart + offset, valueStart);
    if (held !== columnAt(base, start + offset, end)) return codeOf(column, held);
  }
  return SAME;
}

/** The most runs that one task reads at once. */
export const FAN_IN = 64;
/** The most memory that the blocks of one merge may take. */
const MERGE_BLOCKS_BYTES = 32 << 20;

/** How many of these runs one task may read at once. It holds a block of each, so long rows allow fewer than `FAN_IN`. */
export function fanInOf(runs: readonly Run[]): number {
  const longest = runs.flatMap(({ longBlock }) => longBlock ?? []).sort((a, b) => b - a);
  let bytes = 0;
  for (const [fitting, size] of longest.slice(0, FAN_IN).entries()) {
    bytes += size;
    if (bytes > MERGE_BLOCKS_BYTES) return Math.max(2, fitting);
  }
  return FAN_IN;
}
