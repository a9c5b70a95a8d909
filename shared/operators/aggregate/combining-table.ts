import { ByteWriter } from '../../columns/bytes.ts';
import { writeKey } from '../../columns/key-codec.ts';
import { detached, valueAt, writeValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';
import type { Run } from '../../shuffle/run.ts';
import type { Collector, Scratch } from '../../shuffle/scratch.ts';
import { type Combining, SortingBuffer } from '../../shuffle/sorting-buffer.ts';
import type { Combiner } from '../step.ts';
import { HeapGauge } from './heap-gauge.ts';
import { KeyIds } from './key-ids.ts';

const PARTIAL_BYTES = 12;
const OBJECT_BYTES = 128;
/** The table's share of the memory. The sorting buffer has whatever the table has not used. */
const TABLE_SHARE = 0.6;
/** With fewer rows than this for each key, looking keys up costs more than sorting the repeats does. */
const ROWS_WORTH_A_LOOKUP = 1.5;
/** A table of more keys than this is far from the processor, so rows wait to be looked up together. */
const KEYS_WORTH_A_QUEUE = 1 << 17;

/**
 * Combines the values of each key. A hash table of partial results stands in front of a sorting buffer, which combines
 * what repeats are left. While keys seldom repeat, rows go straight to the buffer.
 */
export class CombiningTable implements Collector {
  private readonly combiner: Combiner;
  private readonly buffer: SortingBuffer;
  private bypassed: boolean;
  private readonly keys = new KeyIds();
  private readonly partials: unknown[] = [];
  /** How many keys have a partial result. */
  private folded = 0;
  private rows = 0;
  /** The partial results of the queued keys. */
  private readonly waiting: number[] = [];
  private readonly heap = new HeapGauge();
  private readonly writer = new ByteWriter();

  /** `mostlyDistinct` is a first guess, as for a scanner that has already added up its rows. */
  constructor(
    private readonly scratch: Scratch,
    private readonly memoryBytes: number,
    options: Combining & { mostlyDistinct: boolean },
  ) {
    this.combiner = options.combiner;
    this.buffer = new SortingBuffer(scratch, memoryBytes, options);
    this.bypassed = options.mostlyDistinct;
  }

  add(key: Key, value: unknown): void {
    if (this.bypassed) this.pass(key, this.combiner.start(value));
    // A partial result may keep parts of the value, which the emitter may change or emit under another key.
    else this.take(key, this.combiner.start(typeof value === 'object' ? detached(value) : value));
  }

  finish(): Run[] {
    this.empty();
    return this.buffer.finish();
  }

  private pass(key: Key, partial: unknown): void {
    const { buffer } = this;
    const out = buffer.begin();
    writeKey(out, key);
    const valueStart = out.length;
    writeValue(out, partial);
    buffer.end(valueStart);
    if (buffer.rowsPerKey >= ROWS_WORTH_A_LOOKUP) {
      this.bypassed = false;
      buffer.shrinkTo(this.memoryBytes * (1 - TABLE_SHARE));
    }
  }

  private take(key: Key, partial: unknown): void {
    const { keys } = this;
    this.rows++;
    // Only numbers wait, since any other value may be large, or keep something large alive.
    if (typeof partial === 'number' && keys.size > KEYS_WORTH_A_QUEUE) {
      this.waiting[keys.queued] = partial;
      keys.enqueue(key);
      if (!keys.isQueueFull) return;
      this.foldQueue();
    } else {
      if (keys.queued > 0) this.foldQueue();
      if (!this.fold(keys.addKey(key), partial)) return;
    }
    if (this.bytesHeld >= this.memoryBytes * TABLE_SHARE) this.empty();
  }

  private foldQueue(): void {
    const { keys, waiting } = this;
    const { queued, queuedIds } = keys;
    keys.addQueued();
    for (let row = 0; row < queued; row++) this.fold(queuedIds[row], waiting[row]);
  }

  /** Returns whether the table may now hold more. */
  private fold(id: number, later: unknown): boolean {
    const { partials } = this;
    const isNew = id === this.folded;
    if (isNew) this.folded++;
    try {
      const partial = isNew ? later : this.combiner.merge(partials[id], later);
      partials[id] = typeof partial === 'number' ? partial : this.kept(partial, later);
      return isNew || typeof partial !== 'number';
    } catch (error) {
      throw this.scratch.failed(error);
    }
  }

  private kept(partial: unknown, later: unknown): unknown {
    if (partial === undefined) throw new TypeError('combine gave undefined. It must return the combined value.');
    if (partial === later) return this.copy(partial);
    this.heap.note(typeof later === 'string' ? later.length + OBJECT_BYTES : OBJECT_BYTES);
    return partial;
  }

  /** The heap needs about as much again to collect garbage in. */
  private get bytesHeld(): number {
    return this.keys.bytesHeld + this.keys.size * PARTIAL_BYTES + this.heap.grownBytes * 2;
  }

  /** Checks and weighs a value. It also frees a slice from its whole string, which the slice would keep alive. */
  private copy(value: unknown): unknown {
    this.writer.length = 0;
    writeValue(this.writer, value);
    this.heap.note(this.writer.length + OBJECT_BYTES);
    return valueAt(this.writer.bytes, 0);
  }

  /** Moves the table's rows to the buffer. */
  private empty(): void {
    this.foldQueue();
    const { keys, partials, buffer } = this;
    buffer.shrinkTo(this.memoryBytes - Math.min(this.bytesHeld, this.memoryBytes * TABLE_SHARE));
    for (let id = 0; id < keys.size; id++) {
      const out = buffer.begin();
      out.append(keys.keys.view, keys.starts[id], keys.starts[id + 1]);
      const valueStart = out.length;
      writeValue(out, partials[id]);
      buffer.end(valueStart);
    }
    this.bypassed = this.rows < keys.size * ROWS_WORTH_A_LOOKUP;
    buffer.rowsPerKey = 1;
    // Emptying the array would give its room to the garbage collector, only to ask for it again.
    partials.fill(0);
    keys.clear();
    this.folded = 0;
    this.rows = 0;
    this.heap.reset();
  }
}
