import { type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { CACHED_KEYS, QUEUE_KEYS } from '../../columns/key-table.ts';
import { detached, writeValue } from '../../columns/value-codec.ts';
import type { Combiner } from '../../model/combiner.ts';
import type { Key } from '../../model/data.ts';
import type { Run } from '../../model/run.ts';
import { addExactly } from '../../platform/exact-sum.ts';
import { type Combining, SortingBuffer } from '../../shuffle/sorting-buffer.ts';
import type { Collector, SpillSpace } from '../../shuffle/spill-space.ts';
import { CombinerAccumulator } from './combiner-accumulator.ts';
import { EmittedKeys, QUEUED } from './emitted-keys.ts';
import { HashAggregate } from './hash-aggregate.ts';
import { SumAccumulator } from './sum-accumulator.ts';

/** The aggregate's share of the memory. The sorting buffer has whatever the aggregate has not used. */
const AGGREGATE_SHARE = 0.6;
/** With fewer rows than this for each key, looking keys up costs more than sorting the repeats does. */
const ROWS_WORTH_A_LOOKUP = 1.5;
/** The aggregate would hold two more copies of a key, so text longer than this always bypasses it. */
const LONG_KEY_LENGTH = 1 << 20;

const isLong = (key: Key | StoredKey): boolean =>
  typeof key === 'string' ? key.length > LONG_KEY_LENGTH : Array.isArray(key) && key.some(isLong);

/**
 * Takes what a step with `combine` emits. A hash aggregate stands in front of a sorting buffer, which combines the repeats
 * that are left. While keys seldom repeat, rows bypass the aggregate.
 */
export class CombiningBuffer implements Collector {
  private readonly combiner: Combiner;
  private readonly buffer: SortingBuffer;
  private readonly keys = new EmittedKeys();
  private readonly aggregate: HashAggregate<Key | StoredKey | typeof QUEUED, ArrayLike<unknown>, unknown>;
  private bypassed: boolean;
  /** The rows that the aggregate has taken since it was last flushed. */
  private rows = 0;
  /** The partial results of the queued keys, and that of a row which is folded alone. */
  private readonly queuedPartials = new Float64Array(QUEUE_KEYS);
  private readonly lonePartial: unknown[] = [null];

  /** `mostlyDistinct` is a first guess, as for a scanner that has already added up its rows. */
  constructor(
    private readonly spill: SpillSpace,
    private readonly memoryBytes: number,
    options: Combining & { mostlyDistinct: boolean },
  ) {
    this.combiner = options.combiner;
    this.buffer = new SortingBuffer(spill, memoryBytes, options);
    this.bypassed = options.mostlyDistinct;
    const accumulator =
      options.combiner.merge === addExactly ? new SumAccumulator() : new CombinerAccumulator(options.combiner);
    this.aggregate = new HashAggregate(this.keys, accumulator, memoryBytes * AGGREGATE_SHARE, (group, partial) =>
      this.moveToBuffer(group, partial),
    );
  }

  add(key: Key | StoredKey, value: unknown): void {
    if (this.bypassed || isLong(key)) this.bypass(key, this.combiner.start(value));
    // A partial result may keep parts of the value, which the emitter may change or emit under another key.
    else this.take(key, this.combiner.start(typeof value === 'object' ? detached(value) : value));
  }

  finish(): Run[] {
    if (this.keys.queued > 0) this.fold(QUEUED);
    this.aggregate.finish();
    return this.buffer.finish();
  }

  private bypass(key: Key | StoredKey, partial: unknown): void {
    const { buffer } = this;
    const out = buffer.begin();
    writeKey(out, key);
    const valueStart = out.length;
    writeValue(out, partial);
    buffer.end(valueStart);
    if (buffer.rowsPerKey >= ROWS_WORTH_A_LOOKUP) {
      this.bypassed = false;
      buffer.shrinkTo(this.memoryBytes * (1 - AGGREGATE_SHARE));
    }
  }

  private take(key: Key | StoredKey, partial: unknown): void {
    const { keys } = this;
    this.rows++;
    // In a large table, rows wait to be prefetched together. Only numbers wait, since any other value may be large, or keep
    // something large alive.
    if (typeof partial === 'number' && keys.size > CACHED_KEYS) {
      this.queuedPartials[keys.queued] = partial;
      keys.enqueue(key);
      if (keys.isQueueFull) this.fold(QUEUED);
      return;
    }
    if (keys.queued > 0) this.fold(QUEUED);
    // That may have flushed the aggregate and turned the bypass on. Later rows of this key must not overtake this one.
    this.lonePartial[0] = partial;
    if (this.bypassed) this.bypass(key, partial);
    else this.fold(key);
  }

  private fold(keys: Key | StoredKey | typeof QUEUED): void {
    try {
      this.aggregate.add(keys, keys === QUEUED ? this.queuedPartials : this.lonePartial);
    } catch (error) {
      throw this.spill.failed(error);
    }
  }

  private moveToBuffer(group: number, partial: unknown): void {
    const { keys, buffer, memoryBytes } = this;
    if (group === 0) buffer.shrinkTo(memoryBytes - Math.min(this.aggregate.bytesHeld, memoryBytes * AGGREGATE_SHARE));
    const out = buffer.begin();
    out.append(keys.keys.view, keys.starts[group], keys.starts[group + 1]);
    const valueStart = out.length;
    writeValue(out, partial);
    buffer.end(valueStart);
    if (group < keys.size - 1) return;
    this.bypassed = this.rows < keys.size * ROWS_WORTH_A_LOOKUP;
    this.rows = 0;
    buffer.rowsPerKey = 1;
  }
}
