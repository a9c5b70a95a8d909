import { isUtf8 } from 'node:buffer';
import { WrongEncoding } from '../faults.ts';
import { fileMatcher } from '../file-patterns.ts';
import { countLineEnds, lineStart, nextLineStart } from './lines.ts';

/** UTF-32 comes first, since its little-endian mark starts as UTF-16's does. */
const BYTE_ORDER_MARKS = Object.entries({
  'utf-32le': '\xff\xfe\0\0',
  'utf-32be': '\0\0\xfe\xff',
  'utf-8': '\xef\xbb\xbf',
  'utf-16le': '\xff\xfe',
  'utf-16be': '\xfe\xff',
});

/** The encoding that a byte-order mark states. `head` is the start of a file, a character for each byte. */
export function markedEncoding(head: string): string | undefined {
  return BYTE_ORDER_MARKS.find(([, mark]) => head.startsWith(mark))?.[0];
}

/** Adds the byte order to a name that leaves it open, such as `utf-16`. Zero bytes are mostly the high ones. */
export function withByteOrder(encoding: string, head: Buffer): string {
  const width = /^utf-?16$/i.test(encoding) ? 2 : /^(utf-?32|ucs-?4)$/i.test(encoding) ? 4 : 0;
  if (width === 0) return encoding;
  const zerosAt = (place: number): number => head.filter((byte, at) => byte === 0 && at % width === place).length;
  return `utf-${width * 8}${zerosAt(0) > zerosAt(width - 1) ? 'be' : 'le'}`;
}

/**
 * Parses the `encoding` parameter. A file takes the first entry that matches its name, or else the general one, or
 * else the encoding that the file itself declares.
 */
export function encodingsByFile(parameter = ''): (file: string, declared?: string) => string {
  let general: string | undefined;
  const particular: { matches(file: string): boolean; encoding: string }[] = [];
  for (const entry of parameter.split(',')) {
    const colon = entry.lastIndexOf(':');
    const encoding = entry
      .slice(colon + 1)
      .trim()
      .replace(/^utf-?8$/i, 'utf-8');
    if (colon < 0) general = encoding || general;
    else particular.push({ matches: fileMatcher(entry.slice(0, colon)), encoding });
  }
  return (file, declared = 'utf-8') => particular.find(({ matches }) => matches(file))?.encoding ?? general ?? declared;
}

/** Most text that is not UTF-8 comes from Windows. */
export const LIKELY_IF_NOT_UTF8 = 'windows-1252';

/** Throws if the bytes are not UTF-8. `firstLine` is called only then, to learn the line on which they start, or 0 if that is unknown. */
export function checkUtf8(bytes: Buffer, file: string, firstLine = (): number => 1): void {
  if (isUtf8(bytes)) return;
  const repaired = Buffer.from(bytes.toString());
  let bad = 0;
  while (bad < bytes.length - 1 && bytes[bad] === repaired[bad]) bad++;
  // The start of a broken character can equal the start of the replacement character, so `bad` may be just past it.
  if (bytes[bad] < 0x80) bad--;
  const start = lineStart(bytes, bad);
  const text = bytes.toString('utf8', Math.max(start, bad - 60), Math.min(nextLineStart(bytes, bad), bad + 60)).trim();
  const first = firstLine();
  const line = first && first + countLineEnds(bytes.subarray(0, start));
  throw new WrongEncoding(`${file}:${line}: this line is not valid UTF-8.`, { file, line, text }, LIKELY_IF_NOT_UTF8);
}

/** The bytes without their last character, which the end of a piece of a file may have cut short. */
export function withoutLastCharacter(bytes: Buffer): Buffer {
  let end = bytes.length - 1;
  while (end > 0 && end > bytes.length - 4 && bytes[end] >> 6 === 0b10) end--;
  return bytes.subarray(0, Math.max(0, end));
}
