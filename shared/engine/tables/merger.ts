import type { BlobIo } from '../io.ts';
import { compareBytes, wordAt } from '../rows/bytes.ts';
import type { Block } from '../rows/run.ts';
import { Bound, RunCursor } from './run-cursor.ts';

const HEAD_BYTES = 8;
/** Flips the top bit, so that words compare as signed integers. */
const SIGN = -0x80000000;
/** No key starts with 0xff. */
const PAST_ALL_KEYS = 0x7fffffff;

/** A stable merge of sorted runs: among equal keys, the earlier run's rows come first. */
export class Merger {
  /** Stands on the current row, or is `done`. */
  top: RunCursor;
  private readonly cursors: RunCursor[];
  /** A tournament: entry `n` is the cursor that lost at node `n`, whose children are `2n` and `2n + 1`. */
  private readonly losers: Int32Array;
  /** The first two words of each cursor's key, which settle most matches. */
  private readonly firstWords: Int32Array;
  private readonly secondWords: Int32Array;
  private winner: number;

  /** Each run is given by its blocks. */
  constructor(io: BlobIo, runs: readonly (readonly Block[])[], from = new Bound('')) {
    this.cursors = (runs.length > 0 ? runs : [[]]).map((blocks, run) => {
      const cursor = new RunCursor(io, blocks, run);
      cursor.seek(from);
      return cursor;
    });
    this.losers = new Int32Array(this.cursors.length);
    this.firstWords = new Int32Array(this.cursors.length);
    this.secondWords = new Int32Array(this.cursors.length);
    for (let index = 0; index < this.cursors.length; index++) this.readHead(index);
    this.winner = this.play(1);
    this.top = this.cursors[this.winner];
  }

  advance(): void {
    const { losers } = this;
    let { winner } = this;
    this.top.advance();
    if (losers.length === 1 || !this.readHead(winner)) return;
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

  /** Returns false if the cursor's key is surely the one that it had, in which case it wins again. */
  private readHead(index: number): boolean {
    const { done, view, keyStart, valueStart } = this.cursors[index];
    const first = done ? PAST_ALL_KEYS : wordAt(view, keyStart, valueStart) ^ SIGN;
    const second = done ? 0 : wordAt(view, keyStart + 4, valueStart) ^ SIGN;
    const changed = first !== this.firstWords[index] || second !== this.secondWords[index];
    this.firstWords[index] = first;
    this.secondWords[index] = second;
    return changed || valueStart - keyStart > HEAD_BYTES;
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
    const { firstWords, secondWords } = this;
    if (firstWords[one] !== firstWords[other]) return firstWords[one] < firstWords[other];
    if (secondWords[one] !== secondWords[other]) return secondWords[one] < secondWords[other];
    const a = this.cursors[one];
    const b = this.cursors[other];
    if (a.done) return one < other;
    const order = compareBytes(
      a.view,
      a.keyStart + HEAD_BYTES,
      a.valueStart,
      b.view,
      b.keyStart + HEAD_BYTES,
      b.valueStart,
    );
    return order === 0 ? one < other : order < 0;
  }
}
