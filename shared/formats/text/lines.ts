export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;

/** Gives 1 in each byte of the result where `word` has the byte that `pattern` repeats. */
function matches(word: number, pattern: number): number {
  const difference = word ^ pattern;
  return (~(((difference & 0x7f7f7f7f) + 0x7f7f7f7f) | 0 | difference) >>> 7) & 0x01010101;
}

const matchesInFour = (a: number, b: number, c: number, d: number, pattern: number): number =>
  matches(a, pattern) | (matches(b, pattern) << 1) | (matches(c, pattern) << 2) | (matches(d, pattern) << 3);

/** Counts line ends: LF, CRLF and CR. It takes 16 bytes at a time, since every byte of most inputs passes here. */
export function countLineEnds(bytes: Buffer): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const stop = bytes.length - 16;
  const hasCr = bytes.includes(CR);
  let count = 0;
  let at = 0;
  for (; at < stop; at = (at + 16) | 0) {
    const a = view.getInt32(at, true);
    const b = view.getInt32(at | 4, true);
    const c = view.getInt32(at | 8, true);
    const d = view.getInt32(at | 12, true);
    // Each byte of these has a bit for each of the four words.
    const lfs = matchesInFour(a, b, c, d, 0x0a0a0a0a);
    let ends = lfs;
    if (hasCr) {
      const nextIsLf = view.getUint8((at + 16) | 0) === 0x0a ? 1 << 27 : 0;
      const beforeLfs = (lfs >>> 8) | ((lfs & 0x0e) << 23) | nextIsLf;
      ends |= matchesInFour(a, b, c, d, 0x0d0d0d0d) & ~beforeLfs;
    }
    const pairs = ends - ((ends >>> 1) & 0x05050505);
    // The multiplication adds up the four bytes of a word in its top byte.
    count = (count + (Math.imul((pairs & 0x03030303) + ((pairs >>> 2) & 0x03030303), 0x01010101) >>> 24)) | 0;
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

/** Where the first line end from `start` on is. There must be one, and `view` must be a `ByteWriter`'s. */
export function lineEndFrom(view: DataView, start: number): number {
  for (let at = start | 0; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    const ends = matches(word, 0x0a0a0a0a) | matches(word, 0x0d0d0d0d);
    if (ends !== 0) return (at + 3 - (Math.clz32(ends & (0 - ends)) >> 3)) | 0;
  }
}

/** Walks the lines of a text. */
export class Lines {
  /** Where the current line starts, and where its ending does. */
  start = 0;
  end = 0;
  private at = 0;
  /** The positions of the next LF and CR. They are kept so that a text without one is not searched again for each line. */
  private lf = -1;
  private cr = -1;

  constructor(readonly source: string) {}

  /** The current line, without its ending. */
  get text(): string {
    return this.source.slice(this.start, this.end);
  }

  next(): boolean {
    const { source, at } = this;
    if (at >= source.length) return false;
    if (this.lf < at) this.lf = this.find('\n');
    if (this.cr < at) this.cr = this.find('\r');
    const end = Math.min(this.lf, this.cr);
    this.start = at;
    this.end = end;
    this.at = this.lf === end + 1 ? end + 2 : end + 1;
    return true;
  }

  private find(character: string): number {
    const found = this.source.indexOf(character, this.at);
    return found < 0 ? this.source.length : found;
  }
}

export const isBlank = (line: string): boolean => /^[ \t]*$/.test(line);
