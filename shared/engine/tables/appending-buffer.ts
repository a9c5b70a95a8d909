import { ByteWriter } from '../rows/bytes.ts';
import type { Run, RunWriter } from '../rows/run.ts';
import type { ShapeFinder } from '../rows/shape.ts';
import type { RowBuffer, Scratch } from './scratch.ts';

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
    this.add(this.row.bytes, this.row.view, 0, valueStart, this.row.length);
  }

  /** Adds a row that is already in its stored form. `bytes` and `view` are the same memory. */
  add(bytes: Buffer, view: DataView, start: number, valueStart: number, end: number): void {
    this.shape?.see(bytes, start, valueStart);
    this.run.add(view, start, valueStart, end);
  }

  finish(): Run[] {
    const run = this.run.finish();
    return run ? [{ ...run, shape: this.shape?.shape() }] : [];
  }
}
