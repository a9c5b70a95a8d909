import { ByteWriter } from '../../columns/bytes.ts';
import type { BatchBuilder } from '../../columns/column-batch.ts';
import { KeyTable, widened } from '../../columns/key-table.ts';
import { utf8Text } from '../../columns/string-codec.ts';
import { BATCH_ROWS, TextColumn } from '../../columns/text-column.ts';
import { Decimal } from '../../model/data.ts';
import type { Accumulator } from './hash-aggregate.ts';
import { withRoom } from './summary-accumulator.ts';

/** A column whose values are counted, as text or as numbers. */
export interface TalliedColumn {
  name: string;
  as: 'text' | 'number';
}

export type TalliedValue = string | number | Decimal;

const GROUP_BYTES = 4;
const DOUBLE_BYTES = 8;

/**
 * Counts how often each group has each value of a column, leaving out empty cells. The partial result lists a group's
 * values with their counts.
 */
export class TallyAccumulator implements Accumulator<BatchBuilder, Iterable<[TalliedValue, number]>> {
  /** Each *entry* is a group's number, and then text or a double. A number that no double holds follows a double, as text. */
  private readonly entries = new KeyTable();
  private counts: Float64Array = new Float64Array(BATCH_ROWS);
  /** The entries of a group are a linked list, through their ids plus one. */
  private firsts = new Int32Array(BATCH_ROWS);
  private nexts = new Int32Array(BATCH_ROWS);
  /** The entries for one batch, and then their ids. */
  private readonly cells = new TextColumn();
  private readonly cellBytes = new ByteWriter();
  private readonly ids = new Int32Array(BATCH_ROWS);
  private groupCount = 0;

  constructor(private readonly column: TalliedColumn) {}

  /** All of it grows by doubling, so it may take twice what it uses. */
  get bytesHeld(): number {
    return (this.entries.bytesHeld + this.entries.size * 12 + this.groupCount * 4) * 2;
  }

  update(groups: Int32Array, rows: number, batch: BatchBuilder, groupCount: number): boolean {
    const { entries, cells, cellBytes, ids } = this;
    this.groupCount = groupCount;
    cellBytes.length = 0;
    const count =
      this.column.as === 'text' ? this.writeTexts(groups, rows, batch) : this.writeNumbers(groups, rows, batch);
    cells.bytes = cellBytes.bytes;
    let known = entries.size;
    entries.addColumn(cells, count, ids);
    this.counts = withRoom(this.counts, entries.size);
    if (this.nexts.length < entries.size) this.nexts = widened(this.nexts, entries.size * 2);
    if (this.firsts.length < groupCount) this.firsts = widened(this.firsts, groupCount * 2);
    const { counts, firsts, nexts } = this;
    for (let cell = 0; cell < count; cell++) counts[ids[cell]]++;
    for (; known < entries.size; known++) {
      const group = entries.keys.view.getInt32(entries.starts[known]);
      nexts[known] = firsts[group];
      firsts[group] = known + 1;
    }
    return true;
  }

  *partialOf(group: number): Iterable<[TalliedValue, number]> {
    for (let link = this.firsts[group]; link > 0; link = this.nexts[link - 1]) {
      yield [this.valueOfEntry(link - 1), this.counts[link - 1]];
    }
  }

  clear(): void {
    this.counts.fill(0, 0, this.entries.size);
    this.firsts.fill(0, 0, this.groupCount);
    this.entries.clear();
    this.groupCount = 0;
  }

  release(): void {
    this.counts = new Float64Array(0);
    this.firsts = new Int32Array(0);
    this.nexts = new Int32Array(0);
    this.entries.release();
  }

  private valueOfEntry(id: number): TalliedValue {
    const { keys, starts } = this.entries;
    const [start, end] = [starts[id] + GROUP_BYTES, starts[id + 1]];
    if (this.column.as === 'text') {
      const text = utf8Text(keys.bytes, start, end);
      // A name is one value however its accents are stored. ASCII has none.
      return text.length === end - start ? text : text.normalize();
    }
    if (end - start === DOUBLE_BYTES) return keys.view.getFloat64(start);
    return new Decimal(utf8Text(keys.bytes, start + DOUBLE_BYTES, end));
  }

  private writeTexts(groups: Int32Array, rows: number, batch: BatchBuilder): number {
    const { cells, cellBytes: out } = this;
    const { bytes, starts, ends } = batch.text(this.column.name);
    let count = 0;
    for (let row = 0; row < rows; row++) {
      const end = ends[row];
      if (starts[row] === end) continue;
      const to = out.reserve(GROUP_BYTES + end - starts[row]);
      let length = out.length;
      cells.starts[count] = length;
      out.view.setInt32(length, groups[row]);
      length += GROUP_BYTES;
      for (let at = starts[row]; at < end; at++) to[length++] = bytes[at];
      out.length = length;
      cells.ends[count++] = length;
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
