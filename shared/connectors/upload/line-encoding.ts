// Finds line ends in text that is not decoded yet.
import type { StoredContent } from '../../formats/content.ts';
import { codecFor } from '../../formats/text/encoding.ts';

/** A multiple of the size of every encoding's code unit. */
const SEARCHED_BYTES = 1 << 16;

/** The encoding in which any line of a file can be decoded alone: a name that leaves the byte order open gets one. */
export async function lineEncoding(encoding: string, head: Buffer, file: string): Promise<string> {
  if (encoding === 'utf-8') return encoding;
  const iconv = await codecFor(encoding, file);
  const bits = /^utf-?(16|32)$/i.exec(encoding)?.[1] ?? (/^ucs-?4$/i.test(encoding) ? '32' : undefined);
  if (!bits) return encoding;
  const littleEndian = `utf-${bits}le`;
  return iconv.decode(head, encoding) === iconv.decode(head, littleEndian) ? littleEndian : `utf-${bits}be`;
}

/** The bytes of the last LF or CR that ends after position `from`. */
export async function lastLineEnd(
  content: StoredContent,
  encoding: string,
  from: number,
): Promise<{ start: number; end: number } | undefined> {
  const iconv = await codecFor(encoding, '');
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
