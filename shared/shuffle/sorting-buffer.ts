import { ByteWriter } from '../columns/bytes.ts';
import { widened } from '../columns/key-table.ts';
import { valueAt, writeValue } from '../columns/value-codec.ts';
import type { Combiner } from '../model/combiner.ts';
import type { Run } from '../model/run.ts';
import type { RunWriter } from './run.ts';
import { HEADER_BYTES, KeySorter, keyEndAt, rowEndAt, SORT_BYTES_PER_KEY } from './sort.ts';
import { blockCountOf, type RowBuffer, type SpillSpace } from './spill-space.ts';
import type { TopRows } from './top-rows.ts';

/** Past this, it takes all its room at once. That sets off a full collection, which would be a large part of a short task. */
const LARGE_BYTES = 4 << 20;

export interface Combining {
  combiner: Combiner;
  topRows?: TopRows;
}

/** Sorts rows by key, and spills a run whenever it is full. Equal keys keep their order, or are combined. */
export class SortingBuffer implements RowBuffer {
  /** How many rows made one row of the latest spill, on average. */
  rowsPerKey = 1;
  private readonly rows = new ByteWriter(4096);
  private used = 0;
  /** Where each row's key starts in `rows`. */
  private keys = new Int32Array(256);
  private count = 0;
  private sorter = new KeySorter();
  private readonly runs: Run[] = [];
  private readonly combined = new ByteWriter();

  constructor(
    private readonly spillSpace: SpillSpace,
    private memoryBytes: number,
    private readonly combining?: Combining,
  ) {}

  begin(): ByteWriter {
    const { rows } = this;
    rows.length = this.used;
    rows.reserve(HEADER_BYTES);
    rows.length += HEADER_BYTES;
    return rows;
  }

  end(valueStart: number): void {
    const { view, length } = this.rows;
    view.setInt32(this.used, length, true);
    view.setInt32(this.used + 4, valueStart, true);
    this.keys[this.count++] = this.used + HEADER_BYTES;
    // Room that is never written is never resident, but a large buffer that is outgrown stays so until it is collected.
    if (length > LARGE_BYTES && this.used <= LARGE_BYTES) this.rows.reserve(Math.ceil(this.memoryBytes) - length);
    this.used = length;
    if (length + this.count * (4 + SORT_BYTES_PER_KEY) >= this.memoryBytes) {
      this.spillSpace.spills++;
      this.spill();
    } else if (this.count === this.keys.length) this.keys = widened(this.keys, this.count * 8);
  }

  finish(): Run[] {
    if (this.count > 0) this.spill();
    this.release();
    return this.runs;
  }

  /** Lowers its share of memory. If it is empty, it also lets go of the room that it had. */
  shrinkTo(memoryBytes: number): void {
    if (memoryBytes >= this.memoryBytes) return;
    this.memoryBytes = memoryBytes;
    if (this.count === 0) this.release();
  }

  private release(): void {
    this.rows.release();
    this.keys = new Int32Array(256);
    this.sorter = new KeySorter();
  }

  private spill(): void {
    const { count, used, spillSpace } = this;
    const { readers, blockBytes } = spillSpace;
    this.count = 0;
    this.used = 0;
    const writer = spillSpace.newRun();
    // The headers take more than a run's row lengths do, so a block of this many rows seldom fills.
    const blockRows = count / blockCountOf(used, readers, blockBytes);
    let blockEnd = blockRows;
    const run = spillSpace.guarded(() => {
      this.sorter.sort(this.rows.view, this.keys, count, (from, to) => {
        this.writeRows(writer, from, to);
        if (to < blockEnd) return;
        writer.cut();
        blockEnd = (Math.floor(to / blockRows) + 1) * blockRows;
      });
      return writer.finish() as Run;
    });
    this.runs.push(run);
    this.rowsPerKey = count / run.rows;
  }

  private writeRows(writer: RunWriter, from: number, to: number): void {
    const { keys, combining } = this;
    const { bytes, view } = this.rows;
    for (let row = from; row < to; ) {
      const start = Math.abs(keys[row]);
      if (combining && row + 1 < to && keys[row + 1] < 0) row = this.writeCombined(writer, row, to, combining);
      else {
        const valueStart = keyEndAt(view, start);
        writer.add(view, start, valueStart, rowEndAt(view, start));
        combining?.topRows?.see(bytes, start, valueStart);
        row++;
      }
    }
  }

  /** Writes one row for a key that repeats. Returns the first row of the next key. */
  private writeCombined(writer: RunWriter, first: number, to: number, { combiner, topRows }: Combining): number {
    const { keys, combined } = this;
    const { bytes, view } = this.rows;
    let partial: unknown = valueAt(bytes, keyEndAt(view, keys[first]));
    let row = first + 1;
    for (; row < to && keys[row] < 0; row++)
      partial = combiner.merge(partial, valueAt(bytes, keyEndAt(view, -keys[row])));
    combined.length = 0;
    combined.append(view, keys[first], keyEndAt(view, keys[first]));
    const valueStart = combined.length;
    writeValue(combined, partial);
    writer.add(combined.view, 0, valueStart, combined.length);
    topRows?.see(combined.bytes, 0, valueStart);
    return row;
  }
}
