import { InputError } from '../../model/failure.ts';
import type { CsvLayout } from '../../model/input-options.ts';
import type { Format, RecordEnd } from '../format.ts';
import { lineEnd } from '../text/boundaries.ts';
import { isLineEnd } from '../text/lines.ts';
import { CsvBatchReader } from './batches.ts';
import { continueCsv, readCsvTop } from './layout.ts';
import { firstOpenLine } from './quotes.ts';
import { CsvReader } from './records.ts';
import { CsvSplitter, QUOTE } from './splitter.ts';

/** Where many rows span lines, searching for each would cost more than it saves. */
const SPLIT_AT_ONCE_BYTES = 1 << 13;

export const csv: Format = {
  longRecord: { what: 'this row', remedy: 'Look for a quote that is never closed' },
  readTop({ bytes, file, isWholeFile, continued, earlierColumns }, options) {
    const top = continued?.csv ? continueCsv(bytes, continued.csv) : readCsvTop(bytes, file, options, earlierColumns);
    if (!isWholeFile && (!top || (top.headerBytes === bytes.length && !isLineEnd(bytes[bytes.length - 1])))) {
      throw new InputError(`${file}: no header ends within its first 1 MB. Check that it is CSV.`, { file });
    }
    // A file with no rows is passed over whole.
    return top ?? { headerBytes: bytes.length };
  },
  boundary: ({ quotes }, { csv: layout }) =>
    layout && quotes !== false ? (bytes, least, last) => rowEnd(bytes, least, last, layout.delimiter) : lineEnd,
  readRecords: (chunk) => new CsvReader(chunk, chunk.csv as CsvLayout),
  batchReader: (batch) => new CsvBatchReader(batch),
};

/** Only the lines that may end inside quotes are split. */
function rowEnd(bytes: Buffer, least: number, last: boolean, delimiter: string): RecordEnd {
  const lines = bytes.subarray(0, lineEnd(bytes, least).end);
  if (!lines.includes(QUOTE)) return { end: lines.length };
  const rows = new CsvSplitter(bytes, delimiter, true, 0);
  while (rows.rowEnd < least) {
    const { start, lineEnds } = firstOpenLine(lines, rows.rowEnd, delimiter.charCodeAt(0));
    rows.skipTo(start, rows.nextLine + lineEnds);
    const stop = Math.min(least, rows.rowEnd + SPLIT_AT_ONCE_BYTES);
    while (rows.rowEnd < stop && rows.split());
  }
  const end = rows.ranOut && !last ? bytes.length : rows.rowEnd;
  // The last row of all may have no line end.
  return { end, lineEnds: end < bytes.length ? rows.nextLine : undefined };
}
