import { type ByteReader, type ByteWriter, Literal } from './bytes.ts';
import { isSpecial, readSpecial } from './string-codec.ts';

/** Turns stored strings into UTF-8, with some characters escaped, and makes no string to do it. */
export class StringCopier {
  /** The printable marks, each in all four bytes of a word. */
  private readonly first: number;
  private readonly second: number;
  private readonly third: number;
  private readonly asciiEscapes: Literal[];
  /** 1 for each byte that is a mark. */
  private readonly isMark = new Uint8Array(0x100);

  /** `escaped` spells the `marks`, control characters and halves of surrogate pairs. Up to three marks may be printable. */
  constructor(
    marks: string,
    private readonly escaped: (character: string) => string,
  ) {
    const printable = [...Buffer.from(marks)].filter((byte) => byte >= 0x20);
    [this.first, this.second, this.third] = [0, 1, 2].map((index) => (printable[index] ?? 0) * 0x01010101);
    this.asciiEscapes = Array.from({ length: 0x80 }, (_, code) => new Literal(escaped(String.fromCharCode(code))));
    for (const byte of Buffer.from(marks)) this.isMark[byte] = 1;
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
    for (let at = start | 0; ; at = (at + 4) | 0) {
      const word = from.getInt32(at, true);
      to.setInt32((at + shift) | 0, word, true);
      const stops = this.stopsIn(word);
      if (stops !== 0) return (at + this.lowestByte(stops)) | 0;
    }
  }

  /** The same without copying. */
  plainEnd(from: DataView, start: number): number {
    for (let at = start; ; at += 4) {
      const stops = this.stopsIn(from.getInt32(at, true));
      if (stops !== 0) return (at + this.lowestByte(stops)) | 0;
    }
  }

  /**
   * The lowest bit that this sets is the top one of the first byte that needs a closer look. It uses no name from outside the
   * class, since web runs it in a module, where V8 would look each one up for every word.
   */
  private stopsIn(word: number): number {
    // A subtraction sets the top bit of an ASCII byte that it takes below zero.
    const marked =
      ((word ^ this.first) - 0x01010101) | ((word ^ this.second) - 0x01010101) | ((word ^ this.third) - 0x01010101);
    // 0xed leads half a surrogate pair.
    return (((marked | (word - 0x20202020)) & ~word) | (((word ^ 0xedededed) - 0x01010101) & word)) & 0x80808080;
  }

  private lowestByte(bits: number): number {
    return 3 - (Math.clz32(bits & (0 - bits)) >> 3);
  }

  /** Returns whether it was a mark. */
  private copyOther(out: ByteWriter, reader: ByteReader): boolean {
    if (isSpecial(reader.bytes, reader.at)) {
      out.utf8(this.escaped(readSpecial(reader)));
      return false;
    }
    const byte = reader.byte();
    if (byte < 0x80) this.asciiEscapes[byte].writeTo(out);
    else out.byte(byte);
    return this.isMark[byte] === 1;
  }
}
