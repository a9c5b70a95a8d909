import { ByteReader } from '../columns/bytes.ts';
import { readKey } from '../columns/key-codec.ts';
import { toText } from '../columns/text.ts';
import { valueAt } from '../columns/value-codec.ts';
import type { Key, Row } from '../model/data.ts';
import { TOP_ROWS } from '../model/task-stats.ts';

/** The preview travels in reports and ledgers, so it leaves out longer keys. */
const LONGEST_KEY_BYTES = 200;

/** Reports and ledgers are JSON, so a key of a kind that JSON lacks is shown as its text. */
function shown(key: Key): Key {
  if (Array.isArray(key)) return key.map(shown);
  return key === null || typeof key === 'number' ? key : toText(key);
}

/** The rows with the highest numbers that a task has spilled, for a job's preview. A key may be there twice. */
export class TopRows {
  readonly rows: Row<Key, number>[] = [];
  private floor = 0;

  see(bytes: Buffer, keyStart: number, valueStart: number): void {
    const value = valueAt(bytes, valueStart);
    if (typeof value === 'number' && value > this.floor && valueStart - keyStart <= LONGEST_KEY_BYTES)
      this.admit(bytes, keyStart, value);
  }

  private admit(bytes: Buffer, keyStart: number, value: number): void {
    const { rows } = this;
    const key = shown(readKey(new ByteReader(bytes, keyStart)));
    rows.splice(rows.findLastIndex((row) => row.value >= value) + 1, 0, { key, value });
    if (rows.length > TOP_ROWS) this.floor = rows.splice(TOP_ROWS)[0].value;
  }
}
