import { ByteReader, ByteWriter, compareBytes } from '../rows/bytes.ts';
import type { Run, RunWriter } from '../rows/run.ts';
import { readValue, writeValue } from '../rows/value-codec.ts';
import type { Combiner } from '../step.ts';
import { widened } from './key-table.ts';
import type { Leaders } from './leaders.ts';
import type { RowBuffer, Scratch } from './scratch.ts';
import { KeySorter, keyEndAt, SORT_BYTES_PER_KEY } from './sort.ts';

/** Before each row's key: where its value ends, and then where its key ends. */
const HEADER_BYTES = 8;
const rowEndAt = (view: DataView, keyStart: number): number => view.getInt32(keyStart - HEADER_BYTES, true);

/** Rows are fetched this many at a time, ahead of being written. */
const FETCHED_ROWS = 64;

export interface Combining {
  combiner: Combiner;
  leaders?: Leaders;
}

/** Sorts rows by key, and spills a run whenever it is full. Equal keys keep their order, or are combined. */
export class SortingBuffer implements RowBuffer {
  /** How many rows made one row of the latest spill, on average. */
  rowsPerKey = 1;
  private rows = new ByteWriter(4096);
  private used = 0;
  /** Where each row's key starts in `rows`. */
  private keys = new Int32Array(256);
  private count = 0;
  private sorter = new KeySorter();
  private readonly runs: Run[] = [];
  private readonly combined = new ByteWriter();
  private readonly reader = new ByteReader();
  /** Keeps the compiler from dropping reads whose only purpose is to fetch memory. */
  protected fetched = 0;

  constructor(
    private readonly scratch: Scratch,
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
    this.used = length;
    if (length + this.count * (4 + SORT_BYTES_PER_KEY) >= this.memoryBytes) {
      this.scratch.spills++;
      this.spill();
    } else if (this.count === this.keys.length) this.keys = widened(this.keys, this.count * 8);
  }

  finish(): Run[] {
    if (this.count > 0) this.spill();
    return this.runs;
  }

  /** Lowers its share of memory. If it is empty, it also lets go of the room that it had. */
  shrinkTo(memoryBytes: number): void {
    if (memoryBytes >= this.memoryBytes) return;
    this.memoryBytes = memoryBytes;
    if (this.count > 0) return;
    this.rows = new ByteWriter(4096);
    this.keys = new Int32Array(256);
    this.sorter = new KeySorter();
  }

  private spill(): void {
    const writer = this.scratch.newRun();
    this.sorter.sort(this.rows.view, this.keys, this.count);
    for (let row = 0; row < this.count; ) row = this.writeSome(writer, row, Math.min(row + FETCHED_ROWS, this.count));
    const run = writer.finish() as Run;
    this.runs.push(run);
    this.rowsPerKey = this.count / run.rows;
    this.count = 0;
    this.used = 0;
  }

  /** Writes the keys that start in a range of rows. Returns the first row that it left. */
  private writeSome(writer: RunWriter, from: number, to: number): number {
    const { keys, combining } = this;
    const { bytes, view } = this.rows;
    // Nearly every row is a cache miss. In a loop with no branches, the processor waits for many at once.
    let fetched = 0;
    for (let row = from; row < to; row++) fetched |= bytes[keys[row] - HEADER_BYTES] | bytes[keys[row] + 4];
    this.fetched = fetched;

    let row = from;
    while (row < to) {
      const start = keys[row];
      if (combining && this.repeats(row)) row = this.writeCombined(writer, row, combining);
      else {
        writer.add(view, start, keyEndAt(view, start), rowEndAt(view, start));
        combining?.leaders?.see(bytes, start, keyEndAt(view, start));
        row++;
      }
    }
    return row;
  }

  /** Whether the next row has the same key. */
  private repeats(row: number): boolean {
    if (row + 1 === this.count) return false;
    const { view } = this.rows;
    const start = this.keys[row];
    const next = this.keys[row + 1];
    return compareBytes(view, start, keyEndAt(view, start), view, next, keyEndAt(view, next)) === 0;
  }

  private writeCombined(writer: RunWriter, first: number, { combiner, leaders }: Combining): number {
    const { keys, combined, reader } = this;
    const { bytes, view } = this.rows;
    let row = first;
    let partial: unknown = readValue(reader.seek(bytes, keyEndAt(view, keys[row])));
    while (this.repeats(row++))
      partial = combiner.merge(partial, readValue(reader.seek(bytes, keyEndAt(view, keys[row]))));
    combined.length = 0;
    combined.append(view, keys[first], keyEndAt(view, keys[first]));
    const valueStart = combined.length;
    writeValue(combined, partial);
    writer.add(combined.view, 0, valueStart, combined.length);
    leaders?.see(combined.bytes, 0, valueStart);
    return row;
  }
}
