import { ByteWriter } from '../../columns/bytes.ts';
import type { BatchBuilder } from '../../columns/column-batch.ts';
import { KeyTag, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { isPlainAscii, utf8Text } from '../../columns/string-codec.ts';
import { BATCH_ROWS, TextColumn } from '../../columns/text-column.ts';
import { Decimal } from '../../model/data.ts';
import { withRoom } from './cells.ts';
import type { Accumulator } from './hash-aggregate.ts';

/** A column whose values are counted, as text or as numbers. */
export interface TalliedColumn {
  name: string;
  as: 'text' | 'number';
}

const GROUP_BYTES = 4;
const DOUBLE_BYTES = 8;

/** Counts how often each group has each value of a column, leaving out empty cells. */
export class TallyAccumulator implements Omit<Accumulator<BatchBuilder, never>, 'partialOf'> {
  /** Each *entry* is a group's number, and then text or a double. A number that no double holds follows a double, as text. */
  private readonly entries = new KeyTable();
  private counts: Float64Array = new Float64Array(BATCH_ROWS);
  /** The entries for one batch, and then their ids. */
  private readonly cells = new TextColumn();
  private readonly cellBytes = new ByteWriter();
  private readonly ids = new Int32Array(BATCH_ROWS);
  private readonly stored = new ByteWriter();

  constructor(private readonly column: TalliedColumn) {}

  /** All of it grows by doubling, so it may take twice what it uses. */
  get bytesHeld(): number {
    return (this.entries.bytesHeld + this.entries.size * 8) * 2;
  }

  update(groups: Int32Array, rows: number, batch: BatchBuilder): boolean {
    const { entries, cells, cellBytes, ids } = this;
    cellBytes.length = 0;
    const count =
      this.column.as === 'text' ? this.writeTexts(groups, rows, batch) : this.writeNumbers(groups, rows, batch);
    cells.bytes = cellBytes.bytes;
    entries.addColumn(cells, count, ids);
    this.counts = withRoom(this.counts, entries.size);
    const { counts } = this;
    for (let cell = 0; cell < count; cell++) counts[ids[cell]]++;
    return true;
  }

  /**
   * Visits each value of each group, in the order in which they lie in memory. The value comes as the key `[label, value]`,
   * which is valid only during the call.
   */
  visitAll(label: number, visit: (group: number, value: StoredKey, count: number) => void): void {
    const { entries, counts, stored } = this;
    stored.length = 0;
    stored.byte(KeyTag.tuple);
    writeKey(stored, label);
    const valueStart = stored.length;
    for (let id = 0; id < entries.size; id++) {
      stored.length = valueStart;
      this.writeValue(entries.starts[id] + GROUP_BYTES, entries.starts[id + 1]);
      stored.byte(KeyTag.end);
      visit(entries.keys.view.getInt32(entries.starts[id]), stored, counts[id]);
    }
  }

  clear(): void {
    this.counts.fill(0, 0, this.entries.size);
    this.entries.clear();
  }

  release(): void {
    this.counts = new Float64Array(0);
    this.entries.release();
  }

  private writeValue(start: number, end: number): void {
    const { stored } = this;
    const { bytes, view } = this.entries.keys;
    if (this.column.as === 'number') {
      const isDouble = end - start === DOUBLE_BYTES;
      writeKey(stored, isDouble ? view.getFloat64(start) : new Decimal(utf8Text(bytes, start + DOUBLE_BYTES, end)));
    } else if (isPlainAscii(view, start, end)) {
      stored.byte(KeyTag.string);
      stored.append(view, start, end);
      stored.byte(KeyTag.end);
    } else {
      // A name is one value however its accents are stored.
      writeKey(stored, utf8Text(bytes, start, end).normalize());
    }
  }

  private writeTexts(groups: Int32Array, rows: number, batch: BatchBuilder): number {
    const { cells, cellBytes: out } = this;
    const text = batch.text(this.column.name);
    const { starts, ends } = text;
    let count = 0;
    for (let row = 0; row < rows; row++) {
      if (starts[row] === ends[row]) continue;
      out.reserve(GROUP_BYTES);
      cells.starts[count] = out.length;
      out.view.setInt32(out.length, groups[row]);
      out.length += GROUP_BYTES;
      text.copyCell(row, out);
      cells.ends[count++] = out.length;
    }
    return count;
  }

  private writeNumbers(groups: Int32Array, rows: number, batch: BatchBuilder): number {
    const { cells, cellBytes: out } = this;
    const numbers = batch.number(this.column.name);
    let count = 0;
    for (let row = 0; row < rows; row++) {
      const number = numbers.exact(row);
      if (number === null) continue;
      out.reserve(GROUP_BYTES + DOUBLE_BYTES);
      cells.starts[count] = out.length;
      out.view.setInt32(out.length, groups[row]);
      out.view.setFloat64(out.length + GROUP_BYTES, typeof number === 'number' ? number : 0);
      out.length += GROUP_BYTES + DOUBLE_BYTES;
      if (typeof number !== 'number') out.utf8(number.text);
      cells.ends[count++] = out.length;
    }
    return count;
  }
}
