import { ByteWriter } from '../../columns/bytes.ts';
import type { ColumnBatch } from '../../columns/column-batch.ts';
import { KeyTag, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { KeyTable } from '../../columns/key-table.ts';
import { utf8Text } from '../../columns/string-codec.ts';
import { NULL_CELL, TextColumn } from '../../columns/text-column.ts';
import type { GroupKeys } from './hash-aggregate.ts';
import { KeyCache } from './key-cache.ts';

/** Bytes that UTF-8 never holds. One ends each part of a key but the last, and the other is a part that is `null`. */
const NEXT_PART = 0xff;
const NULL_PART = 0xfe;

/** Groups the rows of column batches by the text of some columns. It makes no string for a key in plain ASCII. */
export class ColumnKeys implements GroupKeys<ColumnBatch> {
  private readonly table = new KeyTable();
  private readonly cache = new KeyCache(this.table);
  /** The keys of a batch, where they have several parts or a `null`. */
  private readonly joined = new TextColumn();
  private readonly joinedBytes = new ByteWriter();
  private readonly stored = new ByteWriter();

  /** With `composeAccents`, a name comes out as one key however the system that saved it stores its accents. */
  constructor(
    private readonly names: readonly string[],
    private readonly options: { composeAccents?: boolean } = {},
  ) {}

  get size(): number {
    return this.table.size;
  }

  /** The table grows by doubling, so it may take twice what it uses. */
  get bytesHeld(): number {
    return this.table.bytesHeld * 2;
  }

  assign(batch: ColumnBatch, groups: Int32Array): number {
    const columns = this.names.map((name) => batch.text(name) as TextColumn);
    const isOnePart = columns.length === 1 && !columns[0].hasNulls;
    this.cache.addColumn(isOnePart ? columns[0] : this.join(columns, batch.size), batch.size, groups);
    return batch.size;
  }

  /** The key is `null` for no columns, the text of one, or a tuple of several. It is valid until the next call. */
  keyOf(group: number): StoredKey {
    const { stored, table, names } = this;
    const { bytes } = table.keys;
    const keyEnd = table.starts[group + 1];
    stored.length = 0;
    if (names.length !== 1) stored.byte(names.length === 0 ? KeyTag.null : KeyTag.tuple);
    for (let part = 0, start = table.starts[group]; part < names.length; part++) {
      let end = start;
      let isPlain = true;
      for (; end < keyEnd && bytes[end] !== NEXT_PART; end++)
        if (bytes[end] < 0x20 || bytes[end] > 0x7f) isPlain = false;
      this.writePart(start, end, isPlain);
      start = end + 1;
    }
    if (names.length > 1) stored.byte(KeyTag.end);
    return stored;
  }

  clear(): void {
    this.cache.clear();
  }

  private writePart(start: number, end: number, isPlain: boolean): void {
    const { stored } = this;
    const { bytes, view } = this.table.keys;
    if (isPlain) {
      stored.byte(KeyTag.string);
      stored.append(view, start, end);
      stored.byte(KeyTag.end);
    } else if (bytes[start] === NULL_PART) writeKey(stored, null);
    else {
      const text = utf8Text(bytes, start, end);
      writeKey(stored, this.options.composeAccents ? text.normalize() : text);
    }
  }

  private join(columns: readonly TextColumn[], rows: number): TextColumn {
    const { joined, joinedBytes: out } = this;
    out.length = 0;
    for (let row = 0; row < rows; row++) {
      joined.starts[row] = out.length;
      for (let part = 0; part < columns.length; part++) {
        const { bytes, starts, ends } = columns[part];
        const end = ends[row];
        const to = out.reserve(end - starts[row] + 2);
        let { length } = out;
        if (part > 0) to[length++] = NEXT_PART;
        if (end === NULL_CELL) to[length++] = NULL_PART;
        for (let at = starts[row]; at < end; at++) to[length++] = bytes[at];
        out.length = length;
      }
      joined.ends[row] = out.length;
    }
    joined.bytes = out.bytes;
    return joined;
  }
}
