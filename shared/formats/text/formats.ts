import type { Format } from '../format.ts';
import { breakAfter, lineEnd, paragraphEnd } from './boundaries.ts';
import { FileReader, LineReader, ParagraphReader } from './records.ts';

export const lines: Format = {
  longRecord: { what: 'this line', remedy: 'Break it into shorter lines' },
  boundary: () => lineEnd,
  readRecords: (chunk) => new LineReader(chunk),
};

export const paragraphs: Format = {
  longRecord: { what: 'this paragraph', remedy: 'Break it up with blank lines' },
  boundary: () => paragraphEnd,
  readRecords: (chunk) => new ParagraphReader(chunk),
};

export const wholeFile: Format = {
  longRecord: { what: 'the file', remedy: 'Split it into smaller files' },
  readsEmptyFiles: true,
  boundary: () => (bytes) => ({ end: bytes.length }),
  readRecords: ({ bytes, line }) => new FileReader(bytes.toString(), line),
};

/** Any file, with nothing unpacked, converted or decoded. */
export const wholeBytes: Format = {
  ...wholeFile,
  isBinary: true,
  readRecords: ({ bytes, line }) => new FileReader(new Uint8Array(bytes), line),
};

/** Text for a scanner. It may be cut between any two words, so it needs no line ends. */
export const text: Format = {
  ...lines,
  longRecord: { what: 'the unbroken run of characters', remedy: 'Break it up with spaces' },
  hasNoRecords: true,
  boundary: (options) => breakAfter(options.breakAfter ?? ' \t\n\v\f\r'),
};
