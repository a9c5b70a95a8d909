import { type ByteWriter, wordAt } from './bytes.ts';
import { KeyTag } from './key-codec.ts';
import type { BlockCursor } from './run.ts';
import { ValueTag, valueAt } from './value-codec.ts';

const ZERO = 0x30;
/** No line is more than this many times as long as its row, which has at least five bytes. */
const MOST_GROWTH = 5;

/** Up to twelve bytes, as three big-endian words. */
interface Text {
  length: number;
  first: number;
  second: number;
  third: number;
}

function textOf(text: string): Text {
  const bytes = Buffer.from(text.padEnd(12));
  return {
    length: text.length,
    first: bytes.readInt32BE(0),
    second: bytes.readInt32BE(4),
    third: bytes.readInt32BE(8),
  };
}

function put(to: DataView, at: number, text: Text): number {
  if (text.length > 0) to.setInt32(at, text.first);
  if (text.length > 4) {
    to.setInt32(at + 4, text.second);
    to.setInt32(at + 8, text.third);
  }
  return at + text.length;
}

function putDigits(to: DataView, at: number, digits: string): number {
  for (let i = 0; i < digits.length; i++) to.setUint8(at + i, digits.charCodeAt(i));
  return at + digits.length;
}

/** No stored string holds a zero, which pads a word. 0xed leads the stored form of half a surrogate pair. */
const flagsOf = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) =>
    Number((byte > 0 && byte < 0x20) || byte === 0xed || characters.includes(String.fromCharCode(byte))),
  );

/** Writes the commonest rows, a plain string and a count, from their stored bytes. */
export class CountLines {
  private readonly before: Text;
  private readonly between: Text;
  private readonly after: Text;
  private readonly special: Uint8Array;
  private readonly specialFirst: Uint8Array;

  /** Takes the text around a key and its count, and what a key can hold, or start with, only if it is escaped. */
  constructor(before: string, between: string, after: string, special: string, specialFirst = '') {
    this.before = textOf(before);
    this.between = textOf(between);
    this.after = textOf(after);
    this.special = flagsOf(special);
    this.specialFirst = flagsOf(specialFirst);
  }

  /**
   * Writes up to `most` of the rows after the cursor, for as long as they are of that kind, and moves it past them.
   * `from` is the cursor's memory, as a `ByteWriter`'s view. Returns how many it wrote.
   */
  write(out: ByteWriter, cursor: BlockCursor, from: DataView, most: number): number {
    const { before, between, after, special, specialFirst } = this;
    const { bytes } = cursor;
    out.reserve((bytes.length - cursor.end) * MOST_GROWTH);
    const to = out.view;
    let rows = 0;
    let written = cursor.end;
    for (; rows < most && cursor.next(); rows++) {
      const { keyStart, valueStart } = cursor;
      const head = from.getUint16(keyStart);
      if (head >>> 8 !== KeyTag.string) break;
      const start = keyStart + 1;
      const length = valueStart - 1 - start;
      let at = put(to, out.length, before);
      let escapes = specialFirst[head & 0xff];
      for (let i = 0; i < length; i += 4) {
        const word = wordAt(from, start + i, start + length);
        to.setInt32(at + i, word);
        escapes |=
          special[word >>> 24] | special[(word >>> 16) & 0xff] | special[(word >>> 8) & 0xff] | special[word & 0xff];
      }
      const tag = bytes[valueStart];
      if (escapes !== 0 || tag > ValueTag.whole) break;
      at = put(to, at + length, between);
      if (tag < 10) to.setUint8(at++, ZERO + tag);
      else at = putDigits(to, at, String(valueAt(bytes, valueStart)));
      out.length = put(to, at, after);
      written = cursor.end;
    }
    cursor.end = written;
    return rows;
  }
}
