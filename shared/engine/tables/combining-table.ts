import { ByteReader, ByteWriter } from '../rows/bytes.ts';
import type { Key } from '../rows/data.ts';
import { type StoredKey, writeKey } from '../rows/key-codec.ts';
import type { Run } from '../rows/run.ts';
import { detached, readValue, writeValue } from '../rows/value-codec.ts';
import type { Combiner } from '../step.ts';
import { HeapGauge } from './heap-gauge.ts';
import { KeyTable } from './key-table.ts';
import type { Collector, Scratch } from './scratch.ts';
import { type Combining, SortingBuffer } from './sorting-buffer.ts';

const PARTIAL_BYTES = 12;
const OBJECT_BYTES = 128;
/** The table's share of the memory. The sorting buffer has whatever the table has not used. */
const TABLE_SHARE = 0.6;
/** With fewer rows than this for each key, looking keys up costs more than sorting the repeats does. */
const ROWS_WORTH_A_LOOKUP = 1.5;

/**
 * Combines the values of each key. A hash table of partial results stands in front of a sorting buffer, which combines
 * what repeats are left. While keys seldom repeat, rows go straight to the buffer.
 */
export class CombiningTable implements Collector {
  private readonly combiner: Combiner;
  private readonly buffer: SortingBuffer;
  private bypassed: boolean;
  private readonly keys = new KeyTable();
  private readonly partials: unknown[] = [];
  private rows = 0;
  private readonly heap = new HeapGauge();
  private readonly writer = new ByteWriter();
  private readonly reader = new ByteReader();

  /** `mostlyDistinct` is a first guess, as for a scanner that has already added up its rows. */
  constructor(
    scratch: Scratch,
    private readonly memoryBytes: number,
    options: Combining & { mostlyDistinct: boolean },
  ) {
    this.combiner = options.combiner;
    this.buffer = new SortingBuffer(scratch, memoryBytes, options);
    this.bypassed = options.mostlyDistinct;
  }

  add(key: Key | StoredKey, value: unknown): void {
    if (this.bypassed) this.pass(key, this.combiner.start(value));
    // A partial result may keep parts of the value, which the emitter may change or emit under another key.
    else this.fold(key, this.combiner.start(typeof value === 'object' ? detached(value) : value));
  }

  finish(): Run[] {
    this.empty();
    return this.buffer.finish();
  }

  private pass(key: Key | StoredKey, partial: unknown): void {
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

  private fold(key: Key | StoredKey, later: unknown): void {
    const { keys, partials } = this;
    writeKey(keys.begin(), key);
    const known = keys.size;
    const id = keys.end();
    const partial = id < known ? this.combiner.merge(partials[id], later) : later;
    this.rows++;
    if (typeof partial === 'number') {
      partials[id] = partial;
      if (id < known) return;
    } else if (partial === undefined) throw new TypeError('combine gave undefined. It must return the combined value.');
    else if (partial === later) partials[id] = this.copy(partial);
    else {
      partials[id] = partial;
      this.heap.note(typeof later === 'string' ? later.length + OBJECT_BYTES : OBJECT_BYTES);
    }
    if (this.bytesHeld >= this.memoryBytes * TABLE_SHARE) this.empty();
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
    return readValue(this.reader.seek(this.writer.bytes, 0));
  }

  /** Moves the table's rows to the buffer. */
  private empty(): void {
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
    this.rows = 0;
    this.heap.reset();
  }
}
