import { ByteReader, ByteWriter } from '../rows/bytes.ts';
import type { Key, Row } from '../rows/data.ts';
import { readKey, type StoredKey, writeKey } from '../rows/key-codec.ts';
import type { Run } from '../rows/run.ts';
import { readValue, writeValue } from '../rows/value-codec.ts';
import type { Combiner, Step } from '../step.ts';
import { HeapGauge } from './heap-gauge.ts';
import { KeyTable } from './key-table.ts';
import type { Collector, Scratch } from './scratch.ts';
import { SORT_BYTES_PER_KEY } from './sort.ts';

export const LEADING_ROWS = 30;
const BYTES_PER_KEY = 12 + SORT_BYTES_PER_KEY;
const OBJECT_BYTES = 128;

const same = (value: unknown): unknown => value;

export function combinerOf(step: Step): Combiner | undefined {
  return typeof step.combine === 'function' ? { start: same, merge: step.combine, finish: same } : step.combine;
}

/** Keeps one partial result for each key, and spills a sorted run whenever it is full. */
export class CombiningTable implements Collector {
  /** With `findsLeaders`, the rows with the highest numbers in each run written. */
  readonly leaders: Row<Key, number>[] = [];
  private readonly keys = new KeyTable();
  private readonly partials: unknown[] = [];
  private readonly heap = new HeapGauge();
  private readonly writer = new ByteWriter();
  private readonly reader = new ByteReader();
  private readonly runs: Run[] = [];

  constructor(
    private readonly scratch: Scratch,
    private readonly memoryBytes: number,
    private readonly combiner: Combiner,
    private readonly findsLeaders: boolean,
  ) {}

  add(key: Key | StoredKey, value: unknown): void {
    const { keys, partials, writer, combiner } = this;
    const later = combiner.start(value);
    writer.length = 0;
    writeKey(writer, key);
    const known = keys.size;
    const id = keys.add(writer.bytes, 0, writer.length);
    const partial = id < known ? combiner.merge(partials[id], later) : later;
    if (typeof partial === 'number') {
      partials[id] = partial;
      if (id < known) return;
    } else if (partial === undefined) throw new TypeError('combine gave undefined. It must return the combined value.');
    else if (partial === later) partials[id] = this.copy(partial);
    else {
      partials[id] = partial;
      this.heap.note(typeof value === 'string' ? value.length + OBJECT_BYTES : OBJECT_BYTES);
    }
    // The heap needs about as much again to collect garbage in.
    if (keys.bytesHeld + keys.size * BYTES_PER_KEY + this.heap.grownBytes * 2 >= this.memoryBytes) {
      this.scratch.spills++;
      this.spill();
    }
  }

  finish(): Run[] {
    if (this.keys.size > 0) this.spill();
    return this.runs;
  }

  /** The emitter may change its object later or emit it under another key, and a slice keeps its whole string alive. */
  private copy(value: unknown): unknown {
    this.writer.length = 0;
    writeValue(this.writer, value);
    this.heap.note(this.writer.length + OBJECT_BYTES);
    return readValue(this.reader.seek(this.writer.bytes, 0));
  }

  private spill(): void {
    const { keys, partials, writer } = this;
    const { starts } = keys;
    const { bytes } = keys.keys;
    const run = this.scratch.newRun();
    const order = this.scratch.sorter.sort(bytes, starts, starts.subarray(1), keys.size);
    for (let i = 0; i < order.length; i++) {
      const id = order[i];
      writer.length = 0;
      writer.append(bytes, starts[id], starts[id + 1]);
      const valueStart = writer.length;
      writeValue(writer, partials[id]);
      run.add(writer.bytes, 0, valueStart, writer.length);
    }
    this.runs.push(run.finish() as Run);
    if (this.findsLeaders) this.findLeaders();
    // Emptying the array would give its room to the garbage collector, only to ask for it again.
    partials.fill(0);
    keys.clear();
    this.heap.reset();
  }

  private findLeaders(): void {
    const best: { id: number; value: number }[] = [];
    for (let id = 0, floor = 0; id < this.keys.size; id++) {
      const value = this.partials[id];
      if (typeof value !== 'number' || value <= floor) continue;
      best.splice(best.findLastIndex((row) => row.value >= value) + 1, 0, { id, value });
      if (best.length > LEADING_ROWS) floor = best.splice(LEADING_ROWS)[0].value;
    }
    for (const { id, value } of best) {
      this.leaders.push({ key: readKey(this.reader.seek(this.keys.keys.bytes, this.keys.starts[id])), value });
    }
  }
}
