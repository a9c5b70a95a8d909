import { findColumn } from '../../columns/names.ts';
import { isNumber, styleShown } from '../../columns/number-parse.ts';
import { InputError } from '../../model/failure.ts';
import type { CsvLayout, InputOptions } from '../../model/input-options.ts';
import type { FileTop, Format, TopLayout } from '../format.ts';
import { lastRecordEnd, wholeLines } from '../text/boundaries.ts';
import { isLineEnd } from '../text/lines.ts';
import { SAMPLE_ROWS, takeSample } from './header.ts';
import { continueCsv, type InferredLayout, inferLayout } from './layout.ts';

export function readTop(top: FileTop, options: InputOptions): TopLayout {
  if (top.madeFrom !== 'xlsx') return examineTop(top, options).layout;
  const { csv, headerBytes } = examineTop(top, { ...options, delimiter: '\t', quotes: true }).layout;
  // A sheet's own numbers are written with a point unless the job says otherwise, whatever its text cells have.
  const numbers =
    csv?.numbers.map((style) =>
      options.decimal || style.decimal === 'point' ? style : { ...style, decimal: 'plain' as const },
    ) ?? [];
  return { csv: csv && { ...csv, numbers, isSheet: true }, headerBytes };
}

function examineTop(top: FileTop, options: InputOptions): InferredLayout {
  const { bytes, file, isTruncated, continued, earlierColumns } = top;
  const inferred = continued?.csv
    ? { layout: continueCsv(bytes, continued.csv) }
    : inferLayout(bytes, file, options, earlierColumns);
  const layout = inferred?.layout;
  if (isTruncated && (!layout || (layout.headerBytes === bytes.length && !isLineEnd(bytes[bytes.length - 1])))) {
    throw new InputError(`${file}: no header ends within its first 1 MB. Check that it is CSV.`, { file });
  }
  // A file with no rows is skipped whole.
  return inferred ?? { layout: { headerBytes: bytes.length } };
}

/**
 * The first 100 rows decide a table's layout, but a live pipe may take hours to give that many. So rows are read
 * earlier if later ones cannot change their meaning, and the layout is read again as more arrive, until it is final.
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
    const guess = examineTop({ ...top, bytes: lines }, options);
    if (!guess.layout.csv) return undefined;
    // The last lines may be the start of a row with a quoted line break.
    const rows = top.bytes.subarray(0, lastRecordEnd(top.bytes, boundary(options, guess.layout)));
    const { layout, isCertain } = rows.length === lines.length ? guess : examineTop({ ...top, bytes: rows }, options);
    if (!layout.csv || layout.headerBytes === rows.length) return undefined;
    const isFinal = Boolean(top.continued?.csv) || fillsSample(rows, layout.csv.delimiter);
    const canBeRead =
      isFinal || (isCertain && !hasDoubtfulNumbers(rows.subarray(layout.headerBytes), layout.csv, options));
    return canBeRead ? { layout, isFinal } : undefined;
  } catch (error) {
    // What is missing, such as the header, may yet arrive.
    if (error instanceof InputError && !fillsSample(lines)) return undefined;
    throw error;
  }
}

/** Whether a needed column has a number such as 1.234, and nothing yet that shows its decimal mark. */
function hasDoubtfulNumbers(rows: Buffer, { delimiter, columns, quotes }: CsvLayout, options: InputOptions): boolean {
  const needed = options.columns ?? [];
  if (options.decimal) return false;
  const sample = takeSample(rows, delimiter, quotes, 1).rows;
  return needed.some((name) => {
    const values = sample.map(({ cells }) => cells[findColumn(columns, name)] ?? '');
    return !styleShown(values).decimal && values.some((value) => /[.,]/.test(value) && isNumber(value));
  });
}
