import { plainKey, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { writeValue } from '../../columns/value-codec.ts';
import type { Key } from '../../model/data.ts';
import type { Grouping, Port } from '../../model/descriptor.ts';
import type { Place } from '../../model/failure.ts';
import type { Sink } from '../../model/planner-state.ts';
import { bytesOf, runsOf, SKIPPED } from '../../model/planner-state.ts';
import type { Run } from '../../model/run.ts';
import { CombiningBuffer } from '../../operators/aggregate/combining-buffer.ts';
import { tallyWriter } from '../../operators/aggregate/tallies.ts';
import { combinerOf, type Step, sortedCombinerOf } from '../../operators/step.ts';
import type { TaskState } from '../../operators/task-state.ts';
import { type Outlet, recordOf, type StoredOutlet } from '../../operators/user-code/outlet.ts';
import { AppendingBuffer } from '../../shuffle/appending-buffer.ts';
import { OrderingBuffer } from '../../shuffle/ordering-buffer.ts';
import { ShapeFinder } from '../../shuffle/shape.ts';
import { SortingBuffer } from '../../shuffle/sorting-buffer.ts';
import type { Collector, RowBuffer, SpillSpace } from '../../shuffle/spill-space.ts';
import { TopRows } from '../../shuffle/top-rows.ts';
import { nameOf } from '../plan.ts';

/** The value of a row in a `gather` sink. */
export type Gathered = [inlet: string, file: string, line: number, record: unknown];

/** The sinks that one task writes, and how a row is laid out in each kind. */
export class Sinks {
  readonly topRows = new TopRows();
  private readonly collectors = new Map<string, Collector>();
  private skippedBytes: number | undefined;

  /** `memoryBytes` is for each sink. */
  constructor(
    private readonly task: TaskState,
    private readonly spill: SpillSpace,
    private readonly memoryBytes: number,
  ) {}

  /** A shuffled row has the key and any secondary key as its key, and the value or a partial result as its value. */
  shuffle(name: string): Outlet {
    const step = this.task.taskContext.steps[name];
    const sink: Sink = { kind: 'shuffle', step: name, sorted: true };
    const combiner = combinerOf(step);
    if (combiner) {
      const sorted = sortedCombinerOf(step);
      const topRows = step.order === 'highest-first' && !step.reduce && !sorted ? this.topRows : undefined;
      const mostlyDistinct = step.scan !== undefined;
      const buffer = this.open(
        sink,
        () => new CombiningBuffer(this.spill, this.memoryBytes, { combiner, topRows, mostlyDistinct }),
      );
      if (sorted) {
        const write = tallyWriter(sorted, (key, row) => buffer.add(key, row));
        return (key, value) => write(key === undefined ? needKey() : key, value);
      }
      return (key, value) => buffer.add(key === undefined ? needKey() : key, value);
    }
    const rows = this.rows(sink);
    const sortValues = step.sortValues?.bind(step);
    return (key, value) => {
      const out = rows.begin();
      writeKey(out, key === undefined ? needKey() : key);
      if (sortValues) writeKey(out, sortValues(value));
      const valueStart = out.length;
      writeValue(out, value);
      rows.end(valueStart);
    };
  }

  /**
   * Writes the sink that stands before a consumer. A row of a `gather` sink has the grouped fields as its key, and a
   * `Gathered` as its value. A row of a `broadcast` sink has the key `null`, and the record as its value.
   */
  before(sink: Sink, { port }: Port, grouping: Grouping): Outlet {
    const rows = this.rows(sink);
    const { task } = this;
    return (key, value) => {
      const record = recordOf(key, value);
      const line = sink.kind === 'gather' ? task.known(task.line) : 0;
      const out = rows.begin();
      writeKey(out, typeof grouping === 'object' ? grouping.fields.map((field) => fieldOf(record, field)) : null);
      const valueStart = out.length;
      writeValue(out, sink.kind === 'gather' ? ([port, task.file, line, record] satisfies Gathered) : record);
      rows.end(valueStart);
    };
  }

  /** A row of a `result` sink or an `order` sink holds the emitted key and value. */
  result(sink: Sink, step: Step): Outlet {
    if (sink.kind === 'order') {
      const rows = this.orderedRows(sink);
      return (key = null, value) => rows.add(orderOf(step, key, value), key, value);
    }
    const rows = this.resultRows(sink);
    return (key = null, value) => rows.write(key, value);
  }

  /** The same as `result`, for a step whose order needs no decoded key. */
  storedResult(sink: Sink, { order }: Step): StoredOutlet | undefined {
    if (sink.kind === 'result') {
      const rows = this.resultRows(sink);
      return ({ bytes, view, keyStart, valueStart, end }) => {
        rows.add(bytes, view, keyStart, valueStart, end);
        return true;
      };
    }
    if (order !== 'highest-first') return undefined;
    const rows = this.orderedRows(sink);
    return (row) => {
      const value = row.value();
      if (typeof value === 'number') rows.addStored(-value, row);
      return typeof value === 'number';
    };
  }

  /** Keeps a skipped record whole, while there is room. */
  skipped({ file, line, reason, text }: Place & { reason: string }): void {
    this.skippedBytes ??= bytesOf(runsOf(this.task.taskContext.state, SKIPPED.sink));
    this.skippedBytes += Buffer.byteLength(`${file}${reason}${text}`);
    if (this.skippedBytes > SKIPPED.mostBytes) return;
    const rows = this.collectors.get(SKIPPED.sink) ?? new AppendingBuffer(this.spill);
    this.collectors.set(SKIPPED.sink, rows);
    (rows as AppendingBuffer).write(null, { file, line: line ?? null, reason, text: text ?? null });
  }

  resultRows(sink: Sink): AppendingBuffer {
    return this.open(sink, () => new AppendingBuffer(this.spill, new ShapeFinder()));
  }

  finish(): Record<string, Run[]> {
    this.spill.check();
    return Object.fromEntries([...this.collectors].map(([name, collector]) => [name, collector.finish()]));
  }

  private orderedRows(sink: Sink): OrderingBuffer {
    return this.open(sink, () => new OrderingBuffer(this.spill, this.memoryBytes));
  }

  /** For a caller that lays out the sink's rows itself. */
  rows(sink: Sink): RowBuffer {
    return this.open(sink, () =>
      sink.sorted ? new SortingBuffer(this.spill, this.memoryBytes) : new AppendingBuffer(this.spill),
    );
  }

  private open<Kind extends Collector>(sink: Sink, make: () => Kind): Kind {
    const collector = this.collectors.get(nameOf(sink)) ?? make();
    this.collectors.set(nameOf(sink), collector);
    return collector as Kind;
  }
}

function needKey(): never {
  throw new TypeError('A step with combine or reduce needs a key: call emit(key, value).');
}

export function orderOf({ order }: Step, key: Key | StoredKey, value: unknown): Key {
  if (order === 'highest-first') return typeof value === 'number' ? -value : needNumber(value);
  return order ? order(plainKey(key), value) : null;
}

function needNumber(value: unknown): never {
  throw new TypeError(
    `The order "highest-first" needs values that are numbers, and this one is of type ${typeof value}.`,
  );
}

function fieldOf(record: unknown, field: string): Key {
  const value = (record as Record<string, unknown> | null)?.[field];
  if (value === undefined)
    throw new TypeError(`The topic is grouped by the field "${field}", which this record lacks.`);
  return typeof value === 'boolean' || typeof value === 'bigint' ? [typeof value, String(value)] : (value as Key);
}
