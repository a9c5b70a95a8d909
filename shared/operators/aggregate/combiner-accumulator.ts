import { ByteWriter } from '../../columns/bytes.ts';
import { valueAt, writeValue } from '../../columns/value-codec.ts';
import type { Combiner } from '../../model/combiner.ts';
import type { Accumulator } from './hash-aggregate.ts';
import { HeapGauge } from './heap-gauge.ts';

const PARTIAL_BYTES = 12;
const OBJECT_BYTES = 128;

/** Holds the partial results of a step's `combine`. Each value that it takes is a partial result already. */
export class CombinerAccumulator implements Accumulator<ArrayLike<unknown>, unknown> {
  private readonly partials: unknown[] = [];
  /** How many groups have a partial result. */
  private size = 0;
  private readonly heap = new HeapGauge();
  private readonly writer = new ByteWriter();

  constructor(private readonly combiner: Combiner) {}

  /** The heap needs about as much again to collect garbage in. */
  get bytesHeld(): number {
    return this.size * PARTIAL_BYTES + this.heap.grownBytes * 2;
  }

  update(groups: Int32Array, rows: number, values: ArrayLike<unknown>): boolean {
    const { partials } = this;
    let mayHaveGrown = false;
    for (let row = 0; row < rows; row++) {
      const group = groups[row];
      const later = values[row];
      const isNew = group === this.size;
      if (isNew) this.size++;
      const partial = isNew ? later : this.combiner.merge(partials[group], later);
      partials[group] = typeof partial === 'number' ? partial : this.kept(partial, later);
      if (isNew || typeof partial !== 'number') mayHaveGrown = true;
    }
    return mayHaveGrown;
  }

  partialOf(group: number): unknown {
    return this.partials[group];
  }

  clear(): void {
    // Emptying the array would give its room to the garbage collector, only to ask for it again.
    this.partials.fill(0);
    this.size = 0;
    this.heap.reset();
  }

  release(): void {
    this.partials.length = 0;
  }

  /** Returns what to hold for a partial result that is not a number, and notes the memory that it may take. */
  private kept(partial: unknown, later: unknown): unknown {
    if (partial === undefined) throw new TypeError('combine gave undefined. It must return the combined value.');
    if (partial === later) return this.copy(partial);
    this.heap.note(typeof later === 'string' ? later.length + OBJECT_BYTES : OBJECT_BYTES);
    return partial;
  }

  /** Checks and measures a value. It also frees a slice from its whole string, which the slice would keep alive. */
  private copy(value: unknown): unknown {
    this.writer.length = 0;
    writeValue(this.writer, value);
    this.heap.note(this.writer.length + OBJECT_BYTES);
    return valueAt(this.writer.bytes, 0);
  }
}
