import type { CsvLayout, Format } from '../model/input-options.ts';
import { firstOpenLine } from './csv/quotes.ts';
import { CsvSplitter, QUOTE } from './csv/splitter.ts';
import { isLineEnd, lineStart, nextLineStart, SPACE, TAB } from './text/lines.ts';

/** Where many rows span lines, searching for each would cost more than it saves. */
const SPLIT_AT_ONCE_BYTES = 1 << 13;

/**
 * Finds the first end of a record at or after byte `least` (1 or more) of bytes that start with a record. If more bytes
 * could change the answer it gives their length, as it must when the bytes are the `last` of their file.
 */
export type Boundary = (bytes: Buffer, least: number, last: boolean) => RecordEnd;

export interface RecordEnd {
  end: number;
  /** Those before `end`, if they were counted on the way. */
  lineEnds?: number;
}

export function boundaryOf(format: Format, csv?: CsvLayout): Boundary {
  if (csv && format.quotes !== false) return (bytes, least, last) => rowEnd(bytes, least, last, csv.delimiter);
  if (format.records === 'text') return breakAfter(format.breakAfter ?? ' \t\n\v\f\r');
  if (format.records === 'file') return (bytes) => ({ end: bytes.length });
  return format.records === 'paragraphs' ? paragraphEnd : lineEnd;
}

/** The end of the last record that no later bytes could change, or 0. The bytes must start with a record. */
export function lastRecordEnd(bytes: Buffer, boundary: Boundary): number {
  // A boundary cannot be sure of an end that is the very last byte. An added LF lets it be, except after a CR.
  const padded = Buffer.concat([bytes, Buffer.from('\n')]);
  let found = 0;
  // A binary search, which starts at the top since a writer mostly stops at the end of a record.
  for (let most = bytes.length, least = most; found < most; least = Math.ceil((found + most) / 2)) {
    const { end } = boundary(padded, least, false);
    if (end <= bytes.length) found = end;
    else most = least - 1;
  }
  return found;
}

const lineEnd = (bytes: Buffer, least: number): RecordEnd => ({ end: nextLineStart(bytes, least - 1) });

function paragraphEnd(bytes: Buffer, least: number): RecordEnd {
  let at = lineStart(bytes, least - 1);
  while (at < bytes.length) {
    while (bytes[at] === SPACE || bytes[at] === TAB) at++;
    const blank = isLineEnd(bytes[at]);
    at = nextLineStart(bytes, at);
    if (blank) break;
  }
  return { end: at };
}

/** Only the lines that may end inside quotes are split. */
function rowEnd(bytes: Buffer, least: number, last: boolean, delimiter: string): RecordEnd {
  const lines = bytes.subarray(0, lineEnd(bytes, least).end);
  if (!lines.includes(QUOTE)) return { end: lines.length };
  const rows = new CsvSplitter(bytes, delimiter, true, 0);
  while (rows.rowEnd < least) {
    const { start, lineEnds } = firstOpenLine(lines, rows.rowEnd, delimiter.charCodeAt(0));
    rows.skipTo(start, rows.nextLine + lineEnds);
    const stop = Math.min(least, rows.rowEnd + SPLIT_AT_ONCE_BYTES);
    while (rows.rowEnd < stop && rows.split());
  }
  const end = rows.ranOut && !last ? bytes.length : rows.rowEnd;
  // The last row of all may have no line end.
  return { end, lineEnds: end < bytes.length ? rows.nextLine : undefined };
}

/** This boundary looks back no further than one character, so its bytes may start anywhere. */
function breakAfter(characters: string): Boundary {
  const byLastByte: Buffer[][] = [];
  for (const character of characters) {
    const encoded = Buffer.from(character);
    const lastByte = encoded[encoded.length - 1];
    byLastByte[lastByte] = [...(byLastByte[lastByte] ?? []), encoded];
  }
  return (bytes, least) => {
    for (let end = least; end < bytes.length; end++) {
      const endsHere = byLastByte[bytes[end - 1]]?.some((encoded) =>
        encoded.every((byte, index) => bytes[end - encoded.length + index] === byte),
      );
      if (endsHere) return { end };
    }
    return { end: bytes.length };
  };
}
