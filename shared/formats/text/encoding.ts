import { isUtf8 } from 'node:buffer';
import type Iconv from 'iconv-lite';
import { AdjustableInputError } from '../../model/failure.ts';
import type { StoredContent } from '../content.ts';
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

/** Parses the `encoding` parameter. A file takes the first entry that matches its name, or else the general one. */
export function encodingsByFile(parameter = ''): (file: string) => string {
  let general = 'utf-8';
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
  return (file) => particular.find(({ matches }) => matches(file))?.encoding ?? general;
}

/** Throws if the bytes are not UTF-8. `firstLine` is called only then, to learn the line on which they start. */
export function checkUtf8(bytes: Buffer, file: string, firstLine = (): number => 1): void {
  if (isUtf8(bytes)) return;
  const repaired = Buffer.from(bytes.toString());
  let bad = 0;
  while (bad < bytes.length - 1 && bytes[bad] === repaired[bad]) bad++;
  // The start of a broken character can equal the start of the replacement character, so `bad` may be just past it.
  if (bytes[bad] < 0x80) bad--;
  const start = lineStart(bytes, bad);
  const text = bytes.toString('utf8', Math.max(start, bad - 60), Math.min(nextLineStart(bytes, bad), bad + 60)).trim();
  const line = firstLine() + countLineEnds(bytes.subarray(0, start));
  // Most text that is not UTF-8 comes from Windows.
  throw new WrongEncoding(`${file}:${line}: this line is not valid UTF-8.`, { file, line, text }, 'windows-1252');
}

/** The bytes without their last character, which the end of a piece of a file may have cut short. */
export function withoutLastCharacter(bytes: Buffer): Buffer {
  let end = bytes.length - 1;
  while (end > 0 && end > bytes.length - 4 && bytes[end] >> 6 === 0b10) end--;
  return bytes.subarray(0, Math.max(0, end));
}

/** Loads iconv-lite, and refuses an encoding that it does not know. */
async function codecFor(encoding: string, file: string): Promise<typeof Iconv> {
  const { default: iconv } = await import('iconv-lite');
  if (!iconv.encodingExists(encoding)) {
    const examples = 'utf-8, utf-16le, windows-1252, iso-8859-2, macintosh, koi8-r, shift_jis, gbk, big5 or euc-kr';
    throw new AdjustableInputError(`${file}: the encoding "${encoding}" is not known. Name one such as ${examples}.`, {
      file,
    });
  }
  return iconv;
}

/** Turns text into UTF-8, without its byte-order mark. The decoder does not say where it fails, so errors have no line. */
export async function* decode(pieces: AsyncIterable<Buffer>, encoding: string, file: string): AsyncGenerator<Buffer> {
  const decoder = (await codecFor(encoding, file)).getDecoder(encoding, { fatal: true });
  const convert = (piece?: Buffer): Buffer => {
    try {
      return Buffer.from((piece ? decoder.write(piece) : decoder.end()) ?? '');
    } catch {
      throw new WrongEncoding(`${file} is not valid ${encoding}.`, { file });
    }
  };
  for await (const piece of pieces) yield convert(piece);
  yield convert();
}

/** This is a multiple of the size of every encoding's code unit. */
const SEARCHED_BYTES = 1 << 16;

/** Finds the last LF or CR that ends after position `from`, in text that has not been decoded. */
export async function lastLineEnd(
  content: StoredContent,
  { file, encoding = 'utf-8' }: { file: string; encoding?: string },
  from: number,
): Promise<{ start: number; end: number } | undefined> {
  const iconv = await codecFor(encoding, file);
  const marks = ['\n', '\r'].map((character) => iconv.encode(character, encoding));
  const width = marks[0].length;
  for (let to = content.size - (content.size % width); to > from; to -= SEARCHED_BYTES) {
    const base = Math.max(0, to - SEARCHED_BYTES);
    const bytes = content.read(base, to);
    for (let end = bytes.length; end >= width && base + end > from; end -= width) {
      const isMark = marks.some((mark) => mark.every((byte, index) => bytes[end - width + index] === byte));
      if (isMark) return { start: base + end - width, end: base + end };
    }
  }
  return undefined;
}
