import type { Boundary, RecordEnd } from '../format.ts';
import { isLineEnd, lineStart, nextLineStart, SPACE, TAB } from './lines.ts';

export const lineEnd = (bytes: Buffer, least: number): RecordEnd => ({ end: nextLineStart(bytes, least - 1) });

export function paragraphEnd(bytes: Buffer, least: number): RecordEnd {
  let at = lineStart(bytes, least - 1);
  while (at < bytes.length) {
    while (bytes[at] === SPACE || bytes[at] === TAB) at++;
    const blank = isLineEnd(bytes[at]);
    at = nextLineStart(bytes, at);
    if (blank) break;
  }
  return { end: at };
}

/** Ends a chunk after any of the characters. It looks back only one character, so its bytes may start anywhere. */
export function breakAfter(characters: string): Boundary {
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

/** The end of the last record that no later bytes could change, or 0. The bytes must start with a record. */
export function lastRecordEnd(bytes: Buffer, boundary: Boundary): number {
  // A boundary cannot confirm a record that ends with the very last byte, so an LF is added. A final CR joins that LF
  // and stays unconfirmed, which is right, since the real next byte may be an LF too.
  const padded = Buffer.concat([bytes, Buffer.from('\n')]);
  let found = 0;
  // This binary search tries the last byte first, since a writer usually stops at the end of a record.
  for (let most = bytes.length, least = most; found < most; least = Math.ceil((found + most) / 2)) {
    const { end } = boundary(padded, least, false);
    if (end <= bytes.length) found = end;
    else most = least - 1;
  }
  return found;
}

/** The start of a growing file, without a last line that may be unfinished. */
export const wholeLines = (bytes: Buffer): Buffer => bytes.subarray(0, lastRecordEnd(bytes, lineEnd));
