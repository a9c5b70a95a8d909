import type { Row, Value } from '../model/data.ts';
import { ByteReader } from './bytes.ts';
import { readKey } from './key-codec.ts';
import { valueAt } from './value-codec.ts';

/** Walks the rows of one block. */
export class BlockCursor {
  keyStart = 0;
  valueStart = 0;
  end = 0;
  private readonly reader = new ByteReader();

  constructor(public bytes: Buffer) {}

  next(): boolean {
    const { bytes, end } = this;
    if (end >= bytes.length) return false;
    let keyBytes = bytes[end];
    let valueBytes = bytes[end + 1];
    let keyStart = end + 2;
    if ((keyBytes | valueBytes) >= 0x80) {
      const reader = this.reader.seek(bytes, end);
      keyBytes = reader.varint();
      valueBytes = reader.varint();
      keyStart = reader.at;
    }
    this.keyStart = keyStart;
    this.valueStart = keyStart + keyBytes;
    this.end = keyStart + keyBytes + valueBytes;
    return true;
  }

  /** Passes the rows that start before `position`, and returns how many they were. */
  passRowsBefore(position: number): number {
    let rows = 0;
    while (this.end < position && this.next()) rows++;
    return rows;
  }

  atKey(): ByteReader {
    return this.reader.seek(this.bytes, this.keyStart);
  }

  value(): Value {
    return valueAt(this.bytes, this.valueStart);
  }
}

export const rowAt = (cursor: BlockCursor): Row => ({ key: readKey(cursor.atKey()), value: cursor.value() });
