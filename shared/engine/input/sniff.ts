import { isUtf8 } from 'node:buffer';
import { encodingRemedy, markedEncoding } from './encoding.ts';

/** How much of a file's start decides what it is. */
export const HEAD_BYTES = 1024;

/** Why a file cannot be read, as in "it is a PDF file", and what to do about it. */
export interface Unreadable {
  kind: 'unreadable';
  what: string;
  remedy: string;
  /** It holds text that the job would miss, so it is refused even in a folder or an archive. */
  holdsText?: boolean;
}

export type FileKind =
  { kind: 'text'; encoding: string; skipBytes: number } | { kind: 'gzip' | 'zip' | 'tar' } | Unreadable;

export const unreadable = (what: string, remedy: string): Unreadable => ({ kind: 'unreadable', what, remedy });

const AS_TEXT = 'Save it as plain text (.txt)';
const AS_CSV = 'Save it as CSV (.csv)';
const EITHER = 'Save it as plain text (.txt) or CSV (.csv)';
const packed = (format: string, command: string): Unreadable =>
  unreadable(`packed with ${format}`, `Unpack it with ${command}, or pack it with gzip or zip`);
const media = (what: string): Unreadable => unreadable(`${what}, not text`, 'Leave it out');

const SIGNATURES: [start: string, kind: FileKind][] = [
  ['\x1f\x8b', { kind: 'gzip' }],
  ['PK\x03\x04', { kind: 'zip' }],
  ['PK\x05\x06', { kind: 'zip' }],
  ['%PDF-', unreadable('a PDF file', AS_TEXT)],
  ['{\\rtf', unreadable('a rich text (RTF) document', AS_TEXT)],
  ['\xd0\xcf\x11\xe0', unreadable('a Word, Excel or PowerPoint file', EITHER)],
  ['SQLite format 3\0', unreadable('an SQLite database', 'Export its table as CSV (.csv)')],
  ['PAR1\x15', unreadable('a Parquet file', AS_CSV)],
  ['\xfd7zXZ\0', packed('xz', 'unxz')],
  ['\x28\xb5\x2f\xfd', packed('zstd', 'unzstd')],
  ['\x04\x22\x4d\x18', packed('lz4', 'unlz4')],
  ['7z\xbc\xaf\x27\x1c', packed('7-Zip', '7z x')],
  ['Rar!\x1a\x07', packed('RAR', 'unrar x')],
  ['\x89PNG', media('a picture')],
  ['\xff\xd8\xff', media('a picture')],
];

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

/** Tells what a file is from its first `HEAD_BYTES`, never its name. `encoding` is the one that the job gives it. */
export function sniff(head: Buffer, file: string, encoding: string): FileKind {
  const start = head.toString('latin1');
  const signed = SIGNATURES.find(([signature]) => start.startsWith(signature));
  if (signed) return signed[1];
  if (/^BZh[1-9]1AY&SY/.test(start)) return packed('bzip2', 'bunzip2');
  if (start.startsWith('ustar\0', 257) || start.startsWith('ustar  \0', 257)) return { kind: 'tar' };

  const marked = markedEncoding(start);
  if (marked) return { kind: 'text', encoding: marked, skipBytes: marked === 'utf-8' ? 3 : 0 };
  if (/^(utf-?(16|32)|ucs)/i.test(encoding) || !isBinary(head)) return { kind: 'text', encoding, skipBytes: 0 };

  const wide = /^(?:[\t-\r -\xff]\0){3}/.test(start) ? 'le' : /^(?:\0[\t-\r -\xff]){3}/.test(start) ? 'be' : '';
  if (wide && !start.includes('\0\0')) {
    const remedy = encodingRemedy(file, `utf-16${wide}`).slice(0, -1);
    return { ...unreadable('not UTF-8, and looks like UTF-16 with no byte-order mark', remedy), holdsText: true };
  }
  return unreadable('a binary file, not text', 'Leave it out or, if it is UTF-16 or UTF-32 text, name its encoding');
}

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
  let end = head.length;
  if (end === HEAD_BYTES) while (end > HEAD_BYTES - 4 && head[--end] >> 6 === 0b10);
  return !isUtf8(head.subarray(0, end)) && (head.includes(0) || controls * 50 > head.length);
}
