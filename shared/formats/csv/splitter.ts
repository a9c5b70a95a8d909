import { utf8Text } from '../../columns/string-codec.ts';
import { CR, countLineEnds, isLineEnd, LF, nextLineStart, SPACE } from '../text/lines.ts';

export const QUOTE = 0x22;
/** A sheet's text has this in place of a line break within a cell, so that each row is on the line of its number. */
export const SHEET_LINE_BREAK = '\v';
const BACKSLASH = 0x5c;
const MOST_FIELDS = 1 << 17;

/**
 * The one CSV parser. It finds the fields of each row as byte ranges, and makes no strings unless asked.
 *
 * Spaces around a field are not part of it. A quote is special only at the start of a field. A field that goes on after
 * its closing quote, as in `"Big" Jim`, is taken as written. But if such a field spans lines, or never closes, it would
 * swallow the rows below it: then the row is `unclosed`, and ends with the line on which the quote opened.
 *
 * Spark and MySQL write a quote within a field as `\"`. A field is read in that way if only that closes it on its line.
 */
export class CsvSplitter {
  /** The fields of the current row, without their quotes. */
  starts = new Int32Array(16);
  ends = new Int32Array(16);
  count = 0;
  /** The current row, with its line ending. The next one is split from `rowEnd`. */
  rowStart = 0;
  rowEnd = 0;
  line = 0;
  nextLine: number;
  unclosed = false;
  /** Some quote was still open at the end of the bytes, so more bytes might close it. */
  ranOut = false;
  /** A field of the row holds an escape, so its bytes are not its text. */
  escaped = false;
  /** Where the row's fields start that escape with backslashes. */
  private backslashed: Set<number> | undefined;

  private readonly delimiter: number;
  private readonly quote: number;

  constructor(
    readonly bytes: Buffer,
    delimiter: string,
    quotes = true,
    firstLine = 1,
  ) {
    this.delimiter = delimiter.charCodeAt(0);
    this.quote = quotes ? QUOTE : -1;
    this.nextLine = firstLine;
  }

  /** Moves to the next row, even if it is blank. Returns false at the end. */
  split(): boolean {
    const { bytes, delimiter, quote } = this;
    const length = bytes.length;
    let at = this.rowEnd;
    if (at >= length) return false;
    this.rowStart = at;
    this.line = this.nextLine++;
    this.unclosed = false;
    this.escaped = false;
    this.backslashed = undefined;
    // Files that were joined with `cat` keep their byte-order marks.
    if (bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf) at += 3;

    let count = 0;
    let byte = 0;
    do {
      if (count === this.starts.length) this.grow();
      while (at < length && bytes[at] === SPACE) at++;
      const afterQuoted = at < length && bytes[at] === quote ? this.splitQuoted(at, count) : -1;
      if (afterQuoted >= 0) {
        at = afterQuoted;
        byte = at < length ? bytes[at] : LF;
      } else {
        const start = at;
        for (; at < length; at++) {
          byte = bytes[at];
          if (byte === delimiter || (byte <= CR && isLineEnd(byte))) break;
        }
        let end = at;
        while (end > start && bytes[end - 1] === SPACE) end--;
        this.starts[count] = start;
        this.ends[count] = end;
      }
      count++;
    } while (at++ < length && byte === delimiter);

    this.count = count;
    this.rowEnd = at >= length ? length : byte === CR && bytes[at] === LF ? at + 1 : at;
    return true;
  }

  /** The text of a field; empty if the row stops short of it. */
  field(index: number): string {
    if (index >= this.count) return '';
    const text = utf8Text(this.bytes, this.starts[index], this.ends[index]);
    if (!this.escaped || this.bytes[this.starts[index] - 1] !== QUOTE) return text;
    return this.backslashed?.has(this.starts[index]) ? text.replace(/\\(["\\])/g, '$1') : text.replaceAll('""', '"');
  }

  fields(): string[] {
    return Array.from({ length: Math.min(this.count, MOST_FIELDS) }, (_, index) => this.field(index));
  }

  /** Whether the fields from `first` on are all empty. */
  emptyFrom(first: number): boolean {
    for (let index = first; index < this.count; index++) {
      if (this.ends[index] !== this.starts[index]) return false;
    }
    return true;
  }

  /** The row as written, for messages. */
  text(): string {
    return this.bytes.toString('utf8', this.rowStart, this.rowEnd).replace(/\r?\n$|\r$/, '');
  }

  /** Makes the next row start at this position and line. */
  skipTo(rowEnd: number, nextLine: number): void {
    this.rowEnd = rowEnd;
    this.nextLine = nextLine;
  }

  /** Reads the field whose opening quote is at `open`. Returns where it stops, or -1 if it is not a quoted field after all. */
  private splitQuoted(open: number, index: number): number {
    const { bytes } = this;
    const length = bytes.length;
    let spansLines = false;
    let close = open + 1;
    for (; close < length; close++) {
      const byte = bytes[close];
      if (byte > QUOTE) continue;
      if (byte === QUOTE) {
        if (close + 1 === length || bytes[close + 1] !== QUOTE) break;
        this.escaped = true;
        close++;
      } else if (isLineEnd(byte)) spansLines = true;
    }
    const stop = close === length ? -1 : this.fieldEnd(close);
    const backslashedEnd = stop < 0 || spansLines ? this.splitBackslashed(open, index) : -1;
    if (backslashedEnd >= 0) return backslashedEnd;
    if (close === length) this.ranOut = true;
    if (stop < 0) return spansLines || close === length ? this.endUnclosed(open, index) : -1;
    if (spansLines) this.nextLine += countLineEnds(bytes.subarray(open, close));
    this.starts[index] = open + 1;
    this.ends[index] = close;
    return stop;
  }

  /** Where a field stops whose closing quote is at `close`, or -1 if it goes on after that quote. */
  private fieldEnd(close: number): number {
    const { bytes, delimiter } = this;
    let stop = close + 1;
    while (stop < bytes.length && bytes[stop] === SPACE && delimiter !== SPACE) stop++;
    return stop < bytes.length && bytes[stop] !== delimiter && !isLineEnd(bytes[stop]) ? -1 : stop;
  }

  /** Like `splitQuoted`, for a field of one line in which a backslash escapes a quote. */
  private splitBackslashed(open: number, index: number): number {
    const { bytes } = this;
    let close = open + 1;
    let hasEscapedQuote = false;
    for (; close < bytes.length && bytes[close] !== QUOTE && !isLineEnd(bytes[close]); close++) {
      if (bytes[close] !== BACKSLASH) continue;
      hasEscapedQuote ||= bytes[close + 1] === QUOTE;
      if (bytes[close + 1] === QUOTE || bytes[close + 1] === BACKSLASH) close++;
    }
    const stop = hasEscapedQuote && bytes[close] === QUOTE ? this.fieldEnd(close) : -1;
    if (stop < 0) return -1;
    this.escaped = true;
    this.backslashed = (this.backslashed ?? new Set<number>()).add(open + 1);
    this.starts[index] = open + 1;
    this.ends[index] = close;
    return stop;
  }

  /** Ends a field whose quote is never closed with the line on which it opened. */
  private endUnclosed(open: number, index: number): number {
    let stop = nextLineStart(this.bytes, open);
    while (isLineEnd(this.bytes[stop - 1])) stop--;
    this.unclosed = true;
    this.starts[index] = open;
    this.ends[index] = stop;
    return stop;
  }

  /** Past `MOST_FIELDS`, fields are counted but not kept, so that a row of nothing but commas cannot fill memory. */
  private grow(): void {
    if (this.starts.length >= MOST_FIELDS) return;
    const { starts, ends } = this;
    this.starts = new Int32Array(starts.length * 2);
    this.ends = new Int32Array(ends.length * 2);
    this.starts.set(starts);
    this.ends.set(ends);
  }
}
