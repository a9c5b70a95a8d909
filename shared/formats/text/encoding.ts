import { isUtf8 } from 'node:buffer';
import type Iconv from 'iconv-lite';
import { AdjustableInputError } from '../../model/failure.ts';
import type { Content } from '../content.ts';
import { WrongEncoding } from '../faults.ts';
import { fileMatcher } from '../file-patterns.ts';
import { CR, countLineEnds, LF, lineStart, nextLineStart } from './lines.ts';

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

/** Reads the `encoding` parameter. Of its entries for files, the first that matches holds. */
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

function invalidText(file: string, line: number, encoding: string, text?: string): WrongEncoding {
  // Most text that is not UTF-8 comes from Windows. Nothing is likely for a file that fails in any other encoding.
  const likely = encoding === 'UTF-8' ? 'windows-1252' : undefined;
  return new WrongEncoding(`${file}:${line}: this line is not valid ${encoding}.`, { file, line, text }, likely);
}

/** The error for bytes that are not UTF-8, and that start on `firstLine`. */
export function notUtf8(bytes: Buffer, file: string, firstLine: number): WrongEncoding {
  const repaired = Buffer.from(bytes.toString());
  let bad = 0;
  while (bad < bytes.length - 1 && bytes[bad] === repaired[bad]) bad++;
  // The start of a broken character can equal the start of the replacement character, so `bad` may be just past it.
  if (bytes[bad] < 0x80) bad--;
  const start = lineStart(bytes, bad);
  const text = bytes.toString('utf8', Math.max(start, bad - 60), Math.min(nextLineStart(bytes, bad), bad + 60));
  return invalidText(file, firstLine + countLineEnds(bytes.subarray(0, start)), 'UTF-8', text.trim());
}

/** The bytes without their last character, which the end of a piece of a file may have cut short. */
export function withoutLastCharacter(bytes: Buffer): Buffer {
  let end = bytes.length - 1;
  while (end > 0 && end > bytes.length - 4 && bytes[end] >> 6 === 0b10) end--;
  return bytes.subarray(0, Math.max(0, end));
}

const CHECKED_BYTES = 1 << 18;

/** Gives all of a whole file in pieces, each valid until the next, and throws at the first byte that is not UTF-8. */
export async function* checkUtf8(content: Content, file: string): AsyncGenerator<Buffer> {
  for (let at = 0, line = 1, endedInCr = false; ; ) {
    const read = content.read(at, await content.reach(at + CHECKED_BYTES));
    if (read.length === 0) return;
    const piece = read.length < CHECKED_BYTES ? read : withoutLastCharacter(read);
    if (endedInCr && piece[0] === LF) line--;
    if (!isUtf8(piece)) throw notUtf8(piece, file, line);
    line += countLineEnds(piece);
    endedInCr = piece[piece.length - 1] === CR;
    at += piece.length;
    yield piece;
    content.release(at);
  }
}

/** Loads iconv-lite, and refuses an encoding that it does not know. */
export async function codecFor(encoding: string, file: string): Promise<typeof Iconv> {
  const { default: iconv } = await import('iconv-lite');
  if (!iconv.encodingExists(encoding)) {
    const examples = 'utf-8, utf-16le, windows-1252, iso-8859-2, macintosh, koi8-r, shift_jis, gbk, big5 or euc-kr';
    throw new AdjustableInputError(`${file}: the encoding "${encoding}" is not known. Name one such as ${examples}.`, {
      file,
    });
  }
  return iconv;
}

/** Turns text into UTF-8, without its byte-order mark. */
export async function* decode(
  pieces: AsyncIterable<Buffer>,
  encoding: string,
  file: string,
  firstLine = 1,
): AsyncGenerator<Buffer> {
  const iconv = await codecFor(encoding, file);
  const decoder = iconv.getDecoder(encoding, { fatal: true });
  let line = firstLine;
  let endedInCr = false;
  const pass = (text: string): Buffer => {
    const bytes = Buffer.from(text);
    line += countLineEnds(bytes) - Number(endedInCr && text.startsWith('\n'));
    endedInCr = text.endsWith('\r');
    return bytes;
  };
  const convert = (piece?: Buffer): Buffer => {
    try {
      return pass((piece ? decoder.write(piece) : decoder.end()) ?? '');
    } catch {
      // The decoder does not say where it stopped, but a lenient one leaves a mark there. One in the very first place
      // may be only the end of a character from the piece before.
      const marked = piece ? iconv.decode(piece, encoding) : '';
      pass(marked.slice(0, Math.max(0, marked.indexOf('\ufffd', 1))));
      throw invalidText(file, line, encoding);
    }
  };
  for await (const piece of pieces) yield convert(piece);
  yield convert();
}
