// An upload decides a table's layout from its first 100 rows. A live pipe may take hours to give that many, so its
// layout is read from the rows that have arrived, and read again as more do, until the top is complete.

import { findColumn } from '../../columns/names.ts';
import { isNumber, styleShown } from '../../columns/number-parse.ts';
import { contentOf } from '../../formats/content.ts';
import { SAMPLE_ROWS, takeSample } from '../../formats/csv/header.ts';
import { holdsJson } from '../../formats/json/parse.ts';
import { formatOf } from '../../formats/registry.ts';
import { lastRecordEnd, lineEnd } from '../../formats/text/boundaries.ts';
import { AdjustableInputError, InputError } from '../../model/failure.ts';
import type { Continuation, SplitPoint } from '../../model/input-cursor.ts';
import type { CsvLayout, InputOptions } from '../../model/input-options.ts';
import type { ChunkSettings } from './chunker.ts';
import { FileSplitter, TOP_BYTES } from './file-splitter.ts';

export interface TopRequest {
  file: string;
  /** The first `TOP_BYTES` of the file's text, or as many as have arrived. */
  head: Buffer;
  ended: boolean;
  earlierColumns: readonly string[];
  carried?: Continuation;
}

export interface Top {
  /** Where the first record starts. */
  first: SplitPoint;
  /** True once no later text can change `first`. */
  complete: boolean;
}

/** Reads the top of a file that may still grow. Gives nothing while it is too early to read any of its records. */
export async function readPartialTop(request: TopRequest, { format, limits }: ChunkSettings): Promise<Top | undefined> {
  const { file, head, earlierColumns, carried } = request;
  const begin = async (bytes: Buffer): Promise<SplitPoint> =>
    (await new FileSplitter(contentOf(bytes), file, format, limits, TOP_BYTES).begin(
      0,
      earlierColumns,
      carried,
    )) as SplitPoint;
  const isTable = ['csv', 'jsonl', 'table'].includes(format.records);
  if (!isTable || request.ended || head.length >= TOP_BYTES) return { first: await begin(head), complete: true };

  const lines = head.subarray(0, lastRecordEnd(head, lineEnd));
  if (lines.toString().trim() === '') return undefined;
  const fillsSample = (bytes: Buffer, delimiter = format.delimiter ?? ','): boolean =>
    takeSample(bytes, delimiter, format.quotes, format.headerRow ?? 1).rows.length >= SAMPLE_ROWS;
  try {
    const guess = await begin(lines);
    if (!guess.csv) return guess.isJson ? { first: guess, complete: true } : undefined;
    // The last lines may be the start of a row with a quoted line break.
    const rows = head.subarray(0, lastRecordEnd(head, formatOf(format, guess).boundary(format, guess)));
    const first = rows.length === lines.length ? guess : await begin(rows);
    if (!first.csv || first.position === rows.length) return undefined;
    if (carried?.csv || fillsSample(rows, first.csv.delimiter)) return { first, complete: true };
    return isInDoubt(rows.subarray(first.position), first.csv, format) ? undefined : { first, complete: false };
  } catch (error) {
    // What is missing, such as the header or a JSON field, may yet arrive.
    const isJson = format.records === 'jsonl' || holdsJson(lines, file);
    if (error instanceof InputError && (isJson || !fillsSample(lines))) return undefined;
    throw error;
  }
}

/** Whether these first rows of data give reason to think that later rows could change their meaning. */
function isInDoubt(rows: Buffer, { delimiter, columns, quotes }: CsvLayout, format: InputOptions): boolean {
  const needed = format.columns ?? [];
  // Lines of one field each may be the title of a wider table.
  if (columns.length === 1 && needed.length === 0 && !format.header && !format.headerRow) return true;
  if (format.decimal) return false;
  const sample = takeSample(rows, delimiter, quotes, 1).rows;
  return needed.some((name) => {
    const values = sample.map(({ cells }) => cells[findColumn(columns, name)] ?? '');
    return !styleShown(values).decimal && values.some((value) => /[.,]/.test(value) && isNumber(value));
  });
}

/** Refuses a file whose first records were read under a header that later rows show to be the wrong one. */
export function checkSameHeader(file: string, used: SplitPoint, found: SplitPoint): void {
  const headerOf = ({ position, csv }: SplitPoint): string => JSON.stringify([position, csv?.delimiter, csv?.columns]);
  if (headerOf(used) === headerOf(found)) return;
  const cause = 'its first rows were read as they came, but later rows show another header or delimiter';
  throw new AdjustableInputError(`${file}: ${cause}. Set the parameters header-row and delimiter, and send it again.`, {
    file,
  });
}
