import type { BlockCursor } from '../columns/block-cursor.ts';
import { type ByteWriter, Literal } from '../columns/bytes.ts';
import { KeyTag } from '../columns/key-codec.ts';
import type { StringCopier } from '../columns/string-copier.ts';

/** Such a row has a key of under 128 bytes, and its line has little else. */
const MOST_LINE_BYTES = 256;

/**
 * Writes rows that are a plain string and a count of one digit, which most rows of a count are. It halves the time to
 * export a count of 1.5 million random ids.
 */
export class CountLines {
  private readonly before: Literal;
  /** For each count, the rest of the line after the key. */
  private readonly ends: Literal[];

  /** Takes the text around a key and its count, and flags for the bytes that a plain key cannot start with. */
  constructor(
    private readonly strings: StringCopier,
    [before, between, after]: [string, string, string],
    private readonly barredFirst = new Uint8Array(256),
  ) {
    this.before = new Literal(before);
    this.ends = Array.from({ length: 10 }, (_, count) => new Literal(between + count + after));
  }

  /**
   * Writes up to `most` of the rows after the cursor, for as long as they are of that kind and `out` has room, and moves it
   * past them. `from` is the cursor's memory, as a `ByteWriter`'s view. Returns how many it wrote.
   */
  write(out: ByteWriter, cursor: BlockCursor, from: DataView, most: number): number {
    const { strings, before, ends, barredFirst } = this;
    const { length } = cursor.bytes;
    const lastStart = out.reserve(MOST_LINE_BYTES).length - MOST_LINE_BYTES;
    const to = out.view;
    let row = cursor.end;
    let written = out.length;
    let rows = 0;
    for (; rows < most && row < length && written < lastStart; rows++) {
      // The lengths of the key and of the value, the key's tag, and its first byte.
      const head = from.getInt32(row);
      if ((head & 0x80ffff00) !== ((1 << 16) | (KeyTag.string << 8)) || barredFirst[head & 0xff] === 1) break;
      const valueStart = row + 2 + (head >> 24);
      const count = from.getUint8(valueStart);
      if (count >= ends.length) break;
      const shift = before.put(to, written) - (row + 3);
      const stop = strings.copyPlain(from, row + 3, to, shift);
      if (stop !== valueStart - 1) break;
      written = ends[count].put(to, stop + shift);
      row = valueStart + 1;
    }
    cursor.end = row;
    out.length = written;
    return rows;
  }
}
