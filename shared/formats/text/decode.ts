// Decodes text in other encodings. It is apart from encoding.ts so that only the workers' bundles hold the decoders.
import type Iconv from 'iconv-lite';
import { AdjustableInputError } from '../../model/failure.ts';
import type { StoredContent } from '../content.ts';
import { WrongEncoding } from '../faults.ts';
import { LIKELY_IF_NOT_UTF8 } from './encoding.ts';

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

/** Decodes text, without its byte-order mark. The decoder does not say where it fails, so errors have no line. */
export async function* decodeText(
  pieces: AsyncIterable<Buffer> | Iterable<Buffer>,
  encoding: string,
  file: string,
  invalid = (): Error =>
    new WrongEncoding(
      `${file} is not valid ${encoding}.`,
      { file },
      encoding === 'utf-8' ? LIKELY_IF_NOT_UTF8 : undefined,
    ),
): AsyncGenerator<string> {
  const decoder = (await codecFor(encoding, file)).getDecoder(encoding, { fatal: true });
  const convert = (piece?: Buffer): string => {
    try {
      return (piece ? decoder.write(piece) : decoder.end()) ?? '';
    } catch {
      throw invalid();
    }
  };
  for await (const piece of pieces) yield convert(piece);
  yield convert();
}

/** Turns text into UTF-8. */
export async function* decode(pieces: AsyncIterable<Buffer>, encoding: string, file: string): AsyncGenerator<Buffer> {
  for await (const text of decodeText(pieces, encoding, file)) yield Buffer.from(text);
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
