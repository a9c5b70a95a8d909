import type { ByteReader, ByteWriter } from './bytes.ts';
import { isSpecial, readSpecial } from './string-codec.ts';

const ONES = 0x01010101;

/** Sets the top bit of the lowest byte that is below the byte that `limit` repeats, and of no lower one. */
const below = (word: number, limit: number): number => ((word - limit) | 0) & ~word;

const lowestByte = (bits: number): number => 3 - (Math.clz32(bits & (0 - bits)) >> 3);

/** Turns stored strings into UTF-8, with some characters escaped, and makes no string to do it. */
export class StringCopier {
  /** The printable marks, each in all four bytes of a word. */
  private readonly first: number;
  private readonly second: number;
  private readonly third: number;
  private readonly asciiEscapes: string[];

  /** `escaped` spells the `marks`, control characters and halves of surrogate pairs. Up to three marks may be printable. */
  constructor(
    private readonly marks: string,
    private readonly escaped: (character: string) => string,
  ) {
    const printable = [...Buffer.from(marks)].filter((byte) => byte >= 0x20);
    [this.first, this.second, this.third] = [0, 1, 2].map((index) => (printable[index] ?? 0) * ONES);
    this.asciiEscapes = Array.from({ length: 0x80 }, (_, code) => escaped(String.fromCharCode(code)));
  }

  /** Moves the reader past a string. `view` is its memory, as a `ByteWriter`'s. Returns whether the string has a mark. */
  copy(out: ByteWriter, reader: ByteReader, view: DataView): boolean {
    let hasMark = false;
    for (;;) {
      out.reserve(reader.bytes.length - reader.at);
      const shift = out.length - reader.at;
      reader.at = this.copyPlain(view, reader.at, out.view, shift);
      out.length = reader.at + shift;
      if (reader.bytes[reader.at] === 0) break;
      if (this.copyOther(out, reader)) hasMark = true;
    }
    reader.at++;
    return hasMark;
  }

  /** Copies each byte to its own position plus `shift`, up to one that needs a closer look. Returns where that is. */
  copyPlain(from: DataView, start: number, to: DataView, shift: number): number {
    for (let at = start; ; at += 4) {
      const word = from.getInt32(at, true);
      to.setInt32(at + shift, word, true);
      const stops = this.stopsIn(word);
      if (stops !== 0) return at + lowestByte(stops);
    }
  }

  /** The same without copying. */
  plainEnd(from: DataView, start: number): number {
    for (let at = start; ; at += 4) {
      const stops = this.stopsIn(from.getInt32(at, true));
      if (stops !== 0) return at + lowestByte(stops);
    }
  }

  private stopsIn(word: number): number {
    const marked = below(word ^ this.first, ONES) | below(word ^ this.second, ONES) | below(word ^ this.third, ONES);
    // 0xed leads half a surrogate pair.
    return (marked | below(word, 0x20202020) | below(word ^ 0xedededed, ONES)) & 0x80808080;
  }

  /** Returns whether it was a mark. */
  private copyOther(out: ByteWriter, reader: ByteReader): boolean {
    if (isSpecial(reader.bytes, reader.at)) {
      out.utf8(this.escaped(readSpecial(reader)));
      return false;
    }
    const byte = reader.byte();
    if (byte < 0x80) out.utf8(this.asciiEscapes[byte]);
    else out.byte(byte);
    return byte < 0x80 && (byte >= 0x20 || this.marks.includes(String.fromCharCode(byte)));
  }
}
