export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;

const LOW_BITS = 0x7f7f7f7f;

/** Gives 1 in each byte of the result where `word` has the byte that `pattern` repeats. */
function matches(word: number, pattern: number): number {
  const difference = word ^ pattern;
  return (~(((difference & LOW_BITS) + LOW_BITS) | 0 | difference) >>> 7) & 0x01010101;
}

const lfsAt = (view: DataView, at: number): number => matches(view.getInt32(at, true), 0x0a0a0a0a);
const loneCrsAt = (view: DataView, at: number): number =>
  matches(view.getInt32(at, true), 0x0d0d0d0d) & ~lfsAt(view, at + 1);

/** Counts line ends: LF, CRLF and CR. It takes 16 bytes at a time, since every byte of most inputs passes here. */
export function countLineEnds(bytes: Buffer): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const stop = bytes.length - 16;
  let count = 0;
  let at = 0;
  // The multiplication adds up the four bytes of a word in its top byte.
  for (; at < stop; at += 16) {
    const lfs = lfsAt(view, at) + lfsAt(view, at + 4) + lfsAt(view, at + 8) + lfsAt(view, at + 12);
    count += Math.imul(lfs, 0x01010101) >>> 24;
  }
  for (let word = bytes.includes(CR) ? 0 : at; word < at; word += 8) {
    count += Math.imul(loneCrsAt(view, word) + loneCrsAt(view, word + 4), 0x01010101) >>> 24;
  }
  for (; at < bytes.length; at++) {
    if (bytes[at] === LF || (bytes[at] === CR && (at + 1 === bytes.length || bytes[at + 1] !== LF))) count++;
  }
  return count;
}

export const isLineEnd = (byte: number): boolean => byte === LF || byte === CR;

/** Where the line that holds byte `at` starts. */
export function lineStart(bytes: Buffer, at: number): number {
  let start = bytes[at] === LF && bytes[at - 1] === CR ? at - 1 : at;
  while (start > 0 && !isLineEnd(bytes[start - 1])) start--;
  return start;
}

/** Where the line after the one that holds byte `at` starts, or the end of the bytes. */
export function nextLineStart(bytes: Buffer, at: number): number {
  let end = at;
  while (end < bytes.length && !isLineEnd(bytes[end])) end++;
  if (end + 1 >= bytes.length) return bytes.length;
  return bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1;
}

/** Walks the lines of a text. */
export class Lines {
  /** The line in hand, without its ending. */
  text = '';
  private at = 0;
  /** The next LF and CR, or the length. Remembered, so that a text without one is not searched again for each line. */
  private lf = -1;
  private cr = -1;

  constructor(private readonly source: string) {}

  next(): boolean {
    const { source, at } = this;
    if (at >= source.length) return false;
    if (this.lf < at) this.lf = this.find('\n');
    if (this.cr < at) this.cr = this.find('\r');
    const end = Math.min(this.lf, this.cr);
    this.text = source.slice(at, end);
    this.at = this.lf === end + 1 ? end + 2 : end + 1;
    return true;
  }

  private find(character: string): number {
    const found = this.source.indexOf(character, this.at);
    return found < 0 ? this.source.length : found;
  }
}

export const isBlank = (line: string): boolean => /^[ \t]*$/.test(line);
