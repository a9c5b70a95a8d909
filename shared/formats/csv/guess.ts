import type { CsvLayout } from '../../model/input-options.ts';
import type { RecordEnd } from '../format.ts';
import { lineEnd } from '../text/boundaries.ts';
import { isLineEnd } from '../text/lines.ts';
import { CsvSplitter, QUOTE } from './splitter.ts';

/**
 * Guesses where the first row ends at or after byte `least`, in bytes that may start anywhere. That is the next line end,
 * unless it lies inside a quoted field. Two signs together suggest so: the next quote can close a field, and the lines up
 * to it do not read as whole rows.
 */
export function likelyRowEnd(bytes: Buffer, least: number, { delimiter, columns }: CsvLayout): RecordEnd {
  const { end: start } = lineEnd(bytes, least);
  const rest = bytes.subarray(start);
  const quote = nextLoneQuote(rest);
  const endsField = (byte: number): boolean => byte === delimiter.charCodeAt(0) || isLineEnd(byte);
  if (quote < 0 || !endsField(rest[quote + 1])) return { end: start };

  const rows = new CsvSplitter(rest, delimiter);
  let areRows = true;
  while (areRows && rows.rowEnd <= quote && rows.split()) areRows = rows.count === columns.length && !rows.unclosed;
  if (areRows) return { end: start };
  // What follows the closing quote reads as a row whose first field is empty.
  rows.skipTo(quote + 1, 0);
  rows.split();
  return { end: start + rows.rowEnd };
}

/** Finds the next quote that is not one of a pair, or gives -1. */
function nextLoneQuote(bytes: Buffer): number {
  let at = bytes.indexOf(QUOTE);
  while (at >= 0 && bytes[at + 1] === QUOTE) at = bytes.indexOf(QUOTE, at + 2);
  return at;
}
