import { isUtf8 } from 'node:buffer';
import { markedEncoding, withoutLastCharacter } from './text/encoding.ts';

/** How much of a file's start decides what it is. */
export const HEAD_BYTES = 1024;

/** Why a file cannot be read, as in "it is a PDF file", and what to do about it. */
export interface Unreadable {
  kind: 'unreadable';
  what: string;
  remedy: string;
  /** Clutter, media or a program. Its absence cannot change a result, so in a folder or an archive it is skipped. */
  holdsNoData?: boolean;
  /** It looks like text in this encoding. */
  likelyEncoding?: string;
}

export type FileKind =
  { kind: 'text'; encoding: string; skipBytes: number } | { kind: 'gzip' | 'zip' | 'tar' } | Unreadable;

export const unreadable = (what: string, remedy: string): Unreadable => ({ kind: 'unreadable', what, remedy });

const AS_TEXT = 'Save it as plain text (.txt)';
const AS_CSV = 'Save it as CSV (.csv)';
const EITHER = 'Save it as plain text (.txt) or CSV (.csv)';
const packed = (format: string, command: string): Unreadable =>
  unreadable(`packed with ${format}`, `Unpack it with ${command}, or pack it with gzip or zip`);
export const noData = (what: string): Unreadable => ({ ...unreadable(what, 'Leave it out'), holdsNoData: true });

/** What to say of a kind of file, by the extension that the package file-type gives it. */
const KNOWN_TYPES: Record<string, Unreadable | undefined> = {
  pdf: unreadable('a PDF file', AS_TEXT),
  rtf: unreadable('a rich text (RTF) document', AS_TEXT),
  cfb: unreadable('a Word, Excel or PowerPoint file', EITHER),
  sqlite: unreadable('an SQLite database', 'Export its table as CSV (.csv)'),
  parquet: unreadable('a Parquet file', AS_CSV),
  bz2: packed('bzip2', 'bunzip2'),
  xz: packed('xz', 'unxz'),
  zst: packed('zstd', 'unzstd'),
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

/** Documents that are zip files inside, by an entry that gives each away. */
const DOCUMENT_ENTRIES: [entry: RegExp, kind: Unreadable][] = [
  [/^word\/document\d*\.xml$/, unreadable('a Word document', AS_TEXT)],
  [/^xl\/workbook\.(xml|bin)$/, unreadable('an Excel workbook', AS_CSV)],
  [/^ppt\/presentation\.xml$/, unreadable('a PowerPoint presentation', AS_TEXT)],
  [/^META-INF\/container\.xml$/, unreadable('an EPUB book', AS_TEXT)],
  [/^META-INF\/manifest\.xml$/, unreadable('an OpenDocument file', EITHER)],
  [/^Index\/Document\.iwa$/, unreadable('a Pages, Numbers or Keynote file', EITHER)],
];

export function documentWith(entry: string): Unreadable | undefined {
  return DOCUMENT_ENTRIES.find(([pattern]) => pattern.test(entry))?.[1];
}

/** For a zip file that has only the entry which all documents of its family share. */
export function documentFamilyWith(entry: string): Unreadable | undefined {
  if (entry === '[Content_Types].xml') return unreadable('a Word, Excel or other Office file', EITHER);
  return entry === 'mimetype' ? unreadable('an EPUB or OpenDocument file', EITHER) : undefined;
}

const CLUTTER = /(^|\/)((__MACOSX|\.git|\.hg|\.svn)\/|(\.[^/]*|~\$[^/]*|Thumbs\.db|desktop\.ini)$)/i;

/** Whether a path is one that systems and tools leave beside people's own files. */
export const isClutter = (path: string): boolean => CLUTTER.test(path);

/** Tells what a file is from its first `HEAD_BYTES`. `encoding` is the one that the job gives it. */
export async function sniff(head: Buffer, file: string, encoding: string): Promise<FileKind> {
  const start = head.toString('latin1');
  // file-type would try to look inside these three, which takes more than a file's head.
  if (start.startsWith('\x1f\x8b')) return { kind: 'gzip' };
  if (start.startsWith('PK\x03\x04') || start.startsWith('PK\x05\x06')) return { kind: 'zip' };
  if (start.startsWith('ustar\0', 257) || start.startsWith('ustar  \0', 257)) return { kind: 'tar' };

  const marked = markedEncoding(start);
  if (marked) return { kind: 'text', encoding: marked, skipBytes: marked === 'utf-8' ? 3 : 0 };
  const text: FileKind = { kind: 'text', encoding, skipBytes: 0 };
  const binary = isBinary(head);
  // Many signatures are a few letters that a text may start with too, such as BM or PAR1. So file-type is asked only
  // about bytes that do not read as text, and about the two kinds of document that do.
  const readsAsText = !binary && (startsAsUtf8(head) || /^[ -~]{4}/.test(start));
  if (readsAsText && !/^(%PDF-|\{\\rtf)/.test(start)) return text;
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

/** Text has a stray control character at most. Where it is not UTF-8 either, fewer are enough to tell. */
function isBinary(head: Buffer): boolean {
  let controls = 0;
  for (let at = 0; at < head.length; at++) {
    const byte = head[at];
    // Bell, backspace, tab, line ends and escape are at home in logs; the last four separate fields.
    if (byte < 7 || (byte > 13 && byte < 27)) controls++;
  }
  if (controls === 0) return false;
  if (controls > 1 && controls * 10 > head.length) return true;
  return !startsAsUtf8(head) && (head.includes(0) || controls * 50 > head.length);
}
