import { ByteWriter } from '../columns/bytes.ts';
import { type StoredKey, writeKey } from '../columns/key-codec.ts';
import { writeValue } from '../columns/value-codec.ts';
import type { Key } from '../model/data.ts';
import type { Run } from '../model/run.ts';
import type { BlobIo } from '../store/blob-io.ts';
import { AppendingBuffer } from './appending-buffer.ts';
import { partsOf, type RunWriter } from './run.ts';
import { RunCursor } from './run-cursor.ts';
import { ShapeFinder } from './shape.ts';
import { SortingBuffer } from './sorting-buffer.ts';
import type { Collector, SpillSpace } from './spill-space.ts';

/** Ties are looked for among whole numbers this near to zero. Most of what is counted is counted only a few times. */
const TIE_REACH = 16;
/** A tie gets a run of its own once it has filled about a block with rows of this size. */
const ROW_BYTES = 8;

/**
 * Sorts a result's rows by their order key. Rows that tie stay in the order in which they came.
 *
 * Most rows are sorted, with the order key as their key, and their own key and value as their value. But rows that tie
 * are in order already. So those of a large tie go to a *tied run*, which is laid out as a result and joins it unread.
 * That takes a tenth off the CPU time of `phrases` with n=3 on a dictionary.
 */
export class OrderingBuffer implements Collector {
  private readonly sorted: SortingBuffer;
  /** These two are indexed by the order key plus `TIE_REACH`. */
  private readonly tieRows = new Int32Array(TIE_REACH * 2);
  private readonly ties = new Array<AppendingBuffer | undefined>(TIE_REACH * 2).fill(undefined);

  constructor(
    private readonly spill: SpillSpace,
    memoryBytes: number,
  ) {
    this.sorted = new SortingBuffer(spill, memoryBytes);
  }

  add(order: Key, key: Key | StoredKey, value: unknown): void {
    const tie = typeof order === 'number' ? this.tieAt(order) : undefined;
    if (tie) {
      tie.write(key, value);
      return;
    }
    const out = this.sorted.begin();
    writeKey(out, order);
    const valueStart = out.length;
    writeKey(out, key);
    writeValue(out, value);
    this.sorted.end(valueStart);
  }

  addStored(order: number, { bytes, view, keyStart, valueStart, end }: RunCursor): void {
    const tie = this.tieAt(order);
    if (tie) {
      tie.add(bytes, view, keyStart, valueStart, end);
      return;
    }
    const out = this.sorted.begin();
    writeKey(out, order);
    const rowStart = out.length;
    out.append(view, keyStart, end);
    this.sorted.end(rowStart);
  }

  /** A tie's first rows were sorted, so its own run comes after. */
  finish(): Run[] {
    const tied = this.ties.flatMap((rows, index) =>
      (rows?.finish() ?? []).map((run) => ({ ...run, tie: hexOf(index - TIE_REACH) })),
    );
    return [...this.sorted.finish(), ...tied];
  }

  private tieAt(order: number): AppendingBuffer | undefined {
    if ((order | 0) !== order || Math.abs(order) >= TIE_REACH) return undefined;
    const { ties, spill } = this;
    const index = (order + TIE_REACH) | 0;
    if (!ties[index] && ++this.tieRows[index] * ROW_BYTES > spill.blockBytes)
      ties[index] = new AppendingBuffer(spill, new ShapeFinder());
    return ties[index];
  }
}

function hexOf(order: number): string {
  const key = new ByteWriter();
  writeKey(key, order);
  return key.written().toString('hex');
}

/** Adds the rows of a tied run to a sorted one, each under the order key that they all have. */
export function addUntied(io: BlobIo, writer: RunWriter, run: Run): void {
  const { tie = '' } = run;
  const row = new ByteWriter(tie.length);
  const valueStart = row.bytes.write(tie, 'hex');
  for (const cursor = new RunCursor(io, partsOf([run])); cursor.advance(); ) {
    row.length = valueStart;
    row.append(cursor.view, cursor.keyStart, cursor.end);
    writer.add(row.view, 0, valueStart, row.length);
  }
}
