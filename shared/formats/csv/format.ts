import { BadRecord } from '../../model/failure.ts';
import type { CsvLayout } from '../../model/input-options.ts';
import type { Format, RecordEnd } from '../format.ts';
import { lineEnd } from '../text/boundaries.ts';
import { CsvBatchReader } from './batches.ts';
import { likelyRowEnd } from './guess.ts';
import { firstOpenLine } from './quotes.ts';
import { CsvReader } from './records.ts';
import { CsvRows } from './rows.ts';
import { CsvSplitter, QUOTE } from './splitter.ts';
import { StoredCsvReader } from './stored-records.ts';
import { readPartialTop, readTop } from './top.ts';
import { CsvWriter } from './writer.ts';

/** After a row that spans lines, this many bytes are parsed in full, since more such rows are likely to follow. */
const SPLIT_AT_ONCE_BYTES = 1 << 13;

export const csv: Format = {
  longRecord: { what: 'this row', remedy: 'Look for a quote that is never closed' },
  readTop,
  readPartialTop: (top, options) => readPartialTop(top, options, csv.boundary),
  boundary: ({ quotes }, { csv: layout }) =>
    layout && quotes !== false ? (bytes, least, last) => rowEnd(bytes, least, last, layout.delimiter) : lineEnd,
  guessBoundary: ({ quotes }, { csv: layout }) =>
    layout && quotes !== false ? (bytes, least) => likelyRowEnd(bytes, least, layout) : lineEnd,
  readsInOrder: (layout) => layout.csv?.totals === 'skip' || layout.csv?.lastRow !== undefined,
  skim(chunk) {
    const rows = new CsvRows(chunk, chunk.csv as CsvLayout);
    for (let hasMore = true; hasMore; ) {
      try {
        hasMore = rows.next();
      } catch (error) {
        // The step's own reader reports a bad row.
        if (!(error instanceof BadRecord)) throw error;
      }
    }
  },
  readRecords: (chunk) => new CsvReader(chunk, chunk.csv as CsvLayout),
  readStoredRecords: (chunk) => new StoredCsvReader(chunk, chunk.csv as CsvLayout),
  batchReader: (batch) => new CsvBatchReader(batch),
  writer: (out, layout) => new CsvWriter(out, layout),
};

/** The `Boundary` of CSV. It skips the lines that are surely whole rows, and parses only the others. */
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

/** As input this is the same as `csv`, which finds each file's delimiter. */
export const tsv: Format = { ...csv, writer: (out, layout) => new CsvWriter(out, layout, '\t') };
