import { BlockCursor, rowAt } from '../../columns/block-cursor.ts';
import { toJson } from '../../columns/text.ts';
import { isPlainObject, type Value } from '../../model/data.ts';
import type { Chunk } from '../../model/input-options.ts';
import type { Format, RecordReader } from '../format.ts';
import { jsonLines } from './format.ts';
import { parseJson } from './parse.ts';

/**
 * A block of another job's result. It gives the records that the result would give as JSON Lines, without writing and
 * parsing those. No file is in this format.
 */
export const storedRows: Format = {
  ...jsonLines,
  readRecords: (chunk) => new StoredRowReader(chunk),
  batchReader: undefined,
};

/** Whether a value would come back from JSON as it is. */
function isJson(value: Value | undefined): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint';
  if (!Array.isArray(value)) return isPlainObject(value) && isJson(Object.values(value) as Value[]);
  for (let at = 0; at < value.length; at++) if (typeof value[at] !== 'string' && !isJson(value[at])) return false;
  return true;
}

class StoredRowReader implements RecordReader {
  record: unknown;
  line: number;
  private readonly cursor: BlockCursor;

  constructor({ bytes, line }: Chunk) {
    this.cursor = new BlockCursor(bytes);
    this.line = line - 1;
  }

  next(): boolean {
    if (!this.cursor.next()) return false;
    this.line++;
    const row = rowAt(this.cursor);
    this.record = isJson(row.key) && isJson(row.value) ? row : parseJson(this.text());
    return true;
  }

  /** It is decoded again, since a step may have changed the record. */
  text(): string {
    return toJson({ ...rowAt(this.cursor) });
  }
}
