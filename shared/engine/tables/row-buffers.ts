import { ByteWriter } from '../rows/bytes.ts';
import type { Run, RunWriter } from '../rows/run.ts';
import type { ShapeFinder } from '../rows/shape.ts';
import { widened } from './key-table.ts';
import type { Collector, Scratch } from './scratch.ts';
import { SORT_BYTES_PER_KEY } from './sort.ts';

/** To add a row: `begin`, write its key, note the writer's length, write its value, and `end` with that length. */
export interface RowBuffer extends Collector {
  /** Also drops a row that was begun and never ended. */
  begin(): ByteWriter;
  end(valueStart: number): void;
}

/** Keeps rows in the order they came. */
export class AppendingBuffer implements RowBuffer {
  private readonly row = new ByteWriter();
  private readonly run: RunWriter;

  constructor(
    scratch: Scratch,
    private readonly shape?: ShapeFinder,
  ) {
    this.run = scratch.newRun();
  }

  begin(): ByteWriter {
    this.row.length = 0;
    return this.row;
  }

  end(valueStart: number): void {
    this.add(this.row.bytes, 0, valueStart, this.row.length);
  }

  /** Adds a row that is already in its stored form. */
  add(bytes: Buffer, start: number, valueStart: number, end: number): void {
    this.shape?.see(bytes, start, valueStart);
    this.run.add(bytes, start, valueStart, end);
  }

  finish(): Run[] {
    const run = this.run.finish();
    return run ? [{ ...run, shape: this.shape?.shape() }] : [];
  }
}

const BYTES_PER_ROW = 8 + SORT_BYTES_PER_KEY;

/** Sorts rows by key, and spills a run whenever it is full. Equal keys keep their order. */
export class SortingBuffer implements RowBuffer {
  /** Row `n` is `starts[n]` to `starts[n + 1]` of `rows`, and its value starts at `valueStarts[n]`. */
  private readonly rows = new ByteWriter(4096);
  private starts = new Int32Array(257);
  private valueStarts = new Int32Array(256);
  private count = 0;
  private readonly runs: Run[] = [];

  constructor(
    private readonly scratch: Scratch,
    private readonly memoryBytes: number,
  ) {}

  begin(): ByteWriter {
    this.rows.length = this.starts[this.count];
    return this.rows;
  }

  end(valueStart: number): void {
    this.valueStarts[this.count++] = valueStart;
    this.starts[this.count] = this.rows.length;
    if (this.rows.length + this.count * BYTES_PER_ROW >= this.memoryBytes) {
      this.scratch.spills++;
      this.spill();
    } else if (this.count === this.valueStarts.length) {
      this.starts = widened(this.starts, this.count * 4 + 1);
      this.valueStarts = widened(this.valueStarts, this.count * 4);
    }
  }

  finish(): Run[] {
    if (this.count > 0) this.spill();
    return this.runs;
  }

  private spill(): void {
    const { starts, valueStarts } = this;
    const { bytes } = this.rows;
    const run = this.scratch.newRun();
    const order = this.scratch.sorter.sort(bytes, starts, valueStarts, this.count);
    for (let i = 0; i < order.length; i++)
      run.add(bytes, starts[order[i]], valueStarts[order[i]], starts[order[i] + 1]);
    this.runs.push(run.finish() as Run);
    this.count = 0;
  }
}
