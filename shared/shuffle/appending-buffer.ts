import type { ByteWriter } from '../columns/bytes.ts';
import { type StoredKey, writeKey } from '../columns/key-codec.ts';
import { StoredValue, writeValue } from '../columns/value-codec.ts';
import type { Key } from '../model/data.ts';
import type { Run } from '../model/run.ts';
import type { RunWriter } from './run.ts';
import type { ShapeFinder } from './shape.ts';
import type { RowBuffer, SpillSpace } from './spill-space.ts';

/** Keeps rows in the order they came. */
export class AppendingBuffer implements RowBuffer {
  private writer: RunWriter;
  private readonly runs: Run[] = [];

  constructor(
    private readonly spill: SpillSpace,
    private readonly shape?: ShapeFinder,
  ) {
    this.writer = spill.newRun();
  }

  begin(): ByteWriter {
    return this.writer.begin();
  }

  /** `names` are the value's, if they are known. */
  end(valueStart: number, names?: readonly string[]): void {
    const { writer } = this;
    this.shape?.see(writer.block.bytes, writer.block.view, writer.keyStart, valueStart, names);
    writer.end(valueStart);
  }

  write(key: Key | StoredKey, value: unknown): void {
    const out = this.begin();
    writeKey(out, key);
    const valueStart = out.length;
    writeValue(out, value);
    this.end(valueStart, value instanceof StoredValue ? value.names : undefined);
  }

  /** Adds a row that is already in its stored form. `bytes` and `view` are the same memory. */
  add(bytes: Buffer, view: DataView, start: number, valueStart: number, end: number): void {
    this.shape?.see(bytes, view, start, valueStart);
    this.writer.add(view, start, valueStart, end);
  }

  /** Adds the rows of a stored run, without copying them. */
  adopt(run: Run): void {
    this.finish().push(run);
    this.writer = this.spill.newRun();
  }

  finish(): Run[] {
    const run = this.writer.finish();
    if (run) this.runs.push({ ...run, shape: this.shape?.take() });
    return this.runs;
  }
}
