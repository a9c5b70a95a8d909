import { findColumn } from '../../columns/names.ts';
import { isNumber, styleShown } from '../../columns/number-parse.ts';
import { InputError } from '../../model/failure.ts';
import type { CsvLayout, InputOptions } from '../../model/input-options.ts';
import type { FileTop, Format, TopLayout } from '../format.ts';
import { lastRecordEnd, wholeLines } from '../text/boundaries.ts';
import { isLineEnd } from '../text/lines.ts';
import { SAMPLE_ROWS, takeSample } from './header.ts';
import { continueCsv, inferLayout } from './layout.ts';

export function readTop(top: FileTop, options: InputOptions): TopLayout {
  const { bytes, file, isTruncated, continued, earlierColumns } = top;
  const layout = continued?.csv ? continueCsv(bytes, continued.csv) : inferLayout(bytes, file, options, earlierColumns);
  if (isTruncated && (!layout || (layout.headerBytes === bytes.length && !isLineEnd(bytes[bytes.length - 1])))) {
    throw new InputError(`${file}: no header ends within its first 1 MB. Check that it is CSV.`, { file });
  }
  // A file with no rows is skipped whole.
  return layout ?? { headerBytes: bytes.length };
}

/**
 * The first 100 rows decide a table's layout, but a live pipe may take hours to give that many. So the layout is read
 * from the rows that have arrived, and read again as more do, until it is final.
 */
export function readPartialTop(
  top: FileTop,
  options: InputOptions,
  boundary: Format['boundary'],
): { layout: TopLayout; isFinal: boolean } | undefined {
  const lines = wholeLines(top.bytes);
  const fillsSample = (bytes: Buffer, delimiter = options.delimiter ?? ','): boolean =>
    takeSample(bytes, delimiter, options.quotes, options.headerRow ?? 1).rows.length >= SAMPLE_ROWS;
  try {
    const guess = readTop({ ...top, bytes: lines }, options);
    if (!guess.csv) return undefined;
    // The last lines may be the start of a row with a quoted line break.
    const rows = top.bytes.subarray(0, lastRecordEnd(top.bytes, boundary(options, guess)));
    const layout = rows.length === lines.length ? guess : readTop({ ...top, bytes: rows }, options);
    if (!layout.csv || layout.headerBytes === rows.length) return undefined;
    const isFinal = Boolean(top.continued?.csv) || fillsSample(rows, layout.csv.delimiter);
    return isFinal || !isInDoubt(rows.subarray(layout.headerBytes), layout.csv, options)
      ? { layout, isFinal }
      : undefined;
  } catch (error) {
    // What is missing, such as the header, may yet arrive.
    if (error instanceof InputError && !fillsSample(lines)) return undefined;
    throw error;
  }
}

/** Whether these first rows of data give reason to think that later rows could change their meaning. */
function isInDoubt(rows: Buffer, { delimiter, columns, quotes }: CsvLayout, options: InputOptions): boolean {
  const needed = options.columns ?? [];
  // Lines of one field each may be the title of a wider table.
  if (columns.length === 1 && needed.length === 0 && !options.header && !options.headerRow) return true;
  if (options.decimal) return false;
  const sample = takeSample(rows, delimiter, quotes, 1).rows;
  return needed.some((name) => {
    const values = sample.map(({ cells }) => cells[findColumn(columns, name)] ?? '');
    return !styleShown(values).decimal && values.some((value) => /[.,]/.test(value) && isNumber(value));
  });
}
