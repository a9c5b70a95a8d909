import { isUtf8 } from 'node:buffer';
import type { InputOptions } from '../model/input-options.ts';
import type { Archive } from './archives/archive.ts';
import { ARCHIVES } from './archives/registry.ts';
import { type Convertible, isWanted } from './converter.ts';
import { CONVERTERS } from './converters.ts';
import { AS_CSV, noData, type Unreadable, unreadable } from './faults.ts';
import { markedEncoding, withByteOrder, withoutLastCharacter } from './text/encoding.ts';

/** How much of a file's start decides what it is. */
export const HEAD_BYTES = 1024;

export type FileKind =
  | { kind: 'text'; encoding: string; skipBytes: number }
  | { kind: 'archive'; archive: Archive }
  | Convertible
  | Unreadable;

const packed = (format: string, command: string): Unreadable =>
  unreadable(`packed with ${format}`, `Unpack it with ${command}, or pack it with gzip or zip`);

/** What to say of a kind of file, by the extension that the package file-type gives it. */
const KNOWN_TYPES: Record<string, Unreadable | undefined> = {
  // Office keeps a newer file that has a password in this older container too.
  cfb: unreadable(
    'a Word, Excel or PowerPoint file that has a password, or is in the format from before 2007',
    'Save it with no password as .docx, .xlsx or .pptx, or as plain text or CSV',
  ),
  sqlite: unreadable('an SQLite database', 'Export its table as CSV (.csv)'),
  parquet: unreadable('a Parquet file', AS_CSV),
  lz4: packed('lz4', 'unlz4'),
  '7z': packed('7-Zip', '7z x'),
  rar: packed('RAR', 'unrar x'),
  png: noData('a picture, not text'),
  jpg: noData('a picture, not text'),
};

const MEDIA_TYPE = /^(image|audio|video|font|model)\/|^application\/(ogg|mxf|eps|.*(font|flash|iccprofile))/;
const PROGRAMS = ['elf', 'exe', 'macho', 'class', 'wasm', 'lnk', 'alias'];
/** Some forms of data have no signature, or none that file-type knows. Then only the name shows what a file holds. */
const DATA_NAME =
  /\.(txt|[ct]sv|jsonl?|ndjson|log|xml|br|lzma|lzo|snappy|sz|orc|feather|h5|hdf5|np[yz]|pkl|pickle|rds|rdata|dta|sav|sas7bdat|dbf|mdb|accdb|db|duckdb|bson|msgpack|evtx)([.-][^/]*)?$/i;

const CLUTTER = /(^|\/)((__MACOSX|\.git|\.hg|\.svn)\/|(\.[^/]*|~\$[^/]*|Thumbs\.db|desktop\.ini)$)/i;

/** Whether a path is one that systems and tools leave beside people's own files. */
export const isClutter = (path: string): boolean => CLUTTER.test(path);

/** Tells what a file is from its first `HEAD_BYTES`. `encoding` is the one that the job gives it. */
export async function sniff(head: Buffer, file: string, encoding: string, options: InputOptions): Promise<FileKind> {
  // Text in UTF-8 is the kind that is passed on unchanged.
  if (options.records === 'bytes') return { kind: 'text', encoding: 'utf-8', skipBytes: 0 };
  const start = head.toString('latin1');
  // Archives come first, since file-type would try to look inside them, and that takes more than a file's head.
  const archive = ARCHIVES.find(({ signatures, offset }) => signatures.some((each) => start.startsWith(each, offset)));
  if (archive) return { kind: 'archive', archive };

  const marked = markedEncoding(start);
  // Without its mark and its zero bytes, the ASCII of any Unicode text reads alike.
  const unmarked = marked ? start.replaceAll('\0', '').replace(/^[\xbb\xbf\xef\xfe\xff]+/, '') : start;
  const converter = CONVERTERS.find(
    (each) =>
      (!each.isMarkup || ((marked || !isBinary(head)) && isWanted(each, options))) && each.recognises?.(unmarked, file),
  );
  if (converter) return { kind: 'convertible', converter };
  if (marked) return { kind: 'text', encoding: marked, skipBytes: marked === 'utf-8' ? 3 : 0 };
  const text: FileKind = { kind: 'text', encoding: withByteOrder(encoding, head), skipBytes: 0 };
  const binary = isBinary(head);
  // Many signatures are a few letters that a text may start with too, such as BM or PAR1. So file-type is asked only
  // about bytes that do not read as text.
  const readsAsText = !binary && (startsAsUtf8(head) || /^[ -~]{4}/.test(start));
  if (readsAsText) return text;
  const { fileTypeFromBuffer } = await import('file-type/core');
  const type = await fileTypeFromBuffer(head).catch(() => undefined);
  const known = type && KNOWN_TYPES[type.ext];
  if (known) return known;
  if (!binary || /^(utf-?(16|32)|ucs)/i.test(encoding)) return text;

  const wide = /^(?:[\t-\r -\xff]\0){3}/.test(start) ? 'le' : /^(?:\0[\t-\r -\xff]){3}/.test(start) ? 'be' : '';
  if (wide && !start.includes('\0\0')) {
    const what = 'not UTF-8, and looks like UTF-16 with no byte-order mark';
    return { ...unreadable(what, 'Name its encoding'), likelyEncoding: `utf-16${wide}` };
  }
  if (type && !MEDIA_TYPE.test(type.mime) && !PROGRAMS.includes(type.ext)) {
    return unreadable(
      `a binary file of the kind .${type.ext}`,
      'Unpack it, or save it as plain text (.txt) or CSV (.csv)',
    );
  }
  const remedy = 'Save it as plain text or, if it is UTF-16 or UTF-32 text, name its encoding';
  return { ...unreadable('a binary file, not text', remedy), holdsNoData: !DATA_NAME.test(file) };
}

const startsAsUtf8 = (head: Buffer): boolean => isUtf8(head.length < HEAD_BYTES ? head : withoutLastCharacter(head));

/** Text has few control characters. If the bytes are not UTF-8 either, a smaller share of them makes a file binary. */
function isBinary(head: Buffer): boolean {
  let controls = 0;
  for (let at = 0; at < head.length; at++) {
    const byte = head[at];
    // Bell, backspace, tab, line ends and escape are common in logs, and bytes 28 to 31 can separate fields.
    if (byte < 7 || (byte > 13 && byte < 27)) controls++;
  }
  if (controls === 0) return false;
  if (controls > 1 && controls * 10 > head.length) return true;
  return !startsAsUtf8(head) && (head.includes(0) || controls * 50 > head.length);
}
