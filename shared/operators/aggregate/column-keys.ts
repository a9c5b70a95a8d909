import { ByteWriter } from '../../columns/bytes.ts';
import type { BatchBuilder, ColumnBatch } from '../../columns/column-batch.ts';
import { KeyTag, type StoredKey, writeKey } from '../../columns/key-codec.ts';
import { inNumericOrder, writeNumericPrefix } from '../../columns/key-order.ts';
import { KeyTable } from '../../columns/key-table.ts';
import type { TextSource } from '../../columns/period-column.ts';
import { isPlainAscii, utf8Text } from '../../columns/string-codec.ts';
import { NULL_CELL, TextColumn } from '../../columns/text-column.ts';
import { groupingKeyOf } from '../../formats/bson/keys.ts';
import type { Key } from '../../model/data.ts';
import type { GroupKeys } from './hash-aggregate.ts';
import { KeyCache } from './key-cache.ts';

// These are bytes that UTF-8 never holds.
/** Ends each part of a key but the last. */
const NEXT_PART = 0xff;
const NULL_PART = 0xfe;
/** Starts a part that keeps the type that it has in a collection. Its stored key follows, in hex. */
const TYPED_PART = 0xfd;

/** Groups the rows of column batches by the text of some columns. It makes no string for a key in plain ASCII. */
export class ColumnKeys implements GroupKeys<ColumnBatch> {
  private readonly table = new KeyTable();
  private readonly cache = new KeyCache(this.table);
  /** The keys of a batch, where they have several parts, a `null` or a type. */
  private readonly joined = new TextColumn();
  private readonly joinedBytes = new ByteWriter();
  private readonly typed = new ByteWriter();
  private readonly stored = new ByteWriter();

  /**
   * Each part of a key is a column's name, or a source of text. With `composeAccents`, a name comes out as one key however
   * the system that saved it stores its accents. With `hasNumericOrder`, each part goes through `inNumericOrder`.
   */
  constructor(
    private readonly parts: readonly (string | TextSource)[],
    private readonly options: { composeAccents?: boolean; hasNumericOrder?: boolean } = {},
  ) {}

  get size(): number {
    return this.table.size;
  }

  /** The table grows by doubling, so it may take twice what it uses. */
  get bytesHeld(): number {
    return this.table.bytesHeld * 2;
  }

  assign(batch: ColumnBatch, groups: Int32Array): number {
    const columns = this.parts.map((part) =>
      typeof part === 'string' ? (batch.text(part) as TextColumn) : part(batch as BatchBuilder),
    );
    const isOnePart = columns.length === 1 && !columns[0].hasNulls && !columns[0].values;
    this.cache.addColumn(isOnePart ? columns[0] : this.join(columns, batch.size), batch.size, groups);
    return batch.size;
  }

  /** The key is `null` for no columns, the text of one, or a tuple of several. It is valid until the next call. */
  keyOf(group: number): StoredKey {
    const { stored, table, parts } = this;
    const { bytes } = table.keys;
    const keyEnd = table.starts[group + 1];
    stored.length = 0;
    if (parts.length !== 1) stored.byte(parts.length === 0 ? KeyTag.null : KeyTag.tuple);
    for (let part = 0, start = table.starts[group]; part < parts.length; part++) {
      let end = start;
      if (part === parts.length - 1) end = keyEnd;
      else while (bytes[end] !== NEXT_PART) end++;
      this.writePart(start, end);
      start = end + 1;
    }
    if (parts.length > 1) stored.byte(KeyTag.end);
    return stored;
  }

  clear(): void {
    this.cache.clear();
  }

  release(): void {
    this.table.release();
  }

  private writePart(start: number, end: number): void {
    const { stored } = this;
    const { bytes, view } = this.table.keys;
    const { composeAccents, hasNumericOrder } = this.options;
    const isPlain = isPlainAscii(view, start, end);
    if (isPlain) {
      stored.byte(KeyTag.string);
      if (!hasNumericOrder || writeNumericPrefix(stored, bytes, start, end)) {
        stored.append(view, start, end);
        stored.byte(KeyTag.end);
        return;
      }
      stored.length--;
    }
    if (start < end && bytes[start] === NULL_PART) writeKey(stored, null);
    else if (start < end && bytes[start] === TYPED_PART) {
      const hex = bytes.toString('latin1', start + 1, end);
      stored.length += stored.reserve(hex.length).write(hex, stored.length, 'hex');
    } else {
      const written = utf8Text(bytes, start, end);
      const text = composeAccents && !isPlain ? written.normalize() : written;
      writeKey(stored, hasNumericOrder ? inNumericOrder(text) : text);
    }
  }

  private joinTyped(key: Key): void {
    const { joinedBytes, typed } = this;
    typed.length = 0;
    writeKey(typed, key);
    joinedBytes.byte(TYPED_PART);
    joinedBytes.utf8(typed.bytes.toString('hex', 0, typed.length));
  }

  private join(columns: readonly TextColumn[], rows: number): TextColumn {
    const { joined, joinedBytes: out } = this;
    out.length = 0;
    for (let row = 0; row < rows; row++) {
      joined.starts[row] = out.length;
      for (let part = 0; part < columns.length; part++) {
        const { ends, values } = columns[part];
        const typed = values && groupingKeyOf(values[row]);
        if (part > 0) out.byte(NEXT_PART);
        if (typed !== undefined) this.joinTyped(typed);
        else if (ends[row] === NULL_CELL) out.byte(NULL_PART);
        else columns[part].copyCell(row, out);
      }
      joined.ends[row] = out.length;
    }
    joined.bytes = out.bytes;
    return joined;
  }
}
