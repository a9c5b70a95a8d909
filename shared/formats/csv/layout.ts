import { findColumn, missingColumn, nameColumns } from '../../columns/names.ts';
import { styleShown } from '../../columns/number-parse.ts';
import { dateOrderShown } from '../../columns/time.ts';
import { AdjustableInputError } from '../../model/failure.ts';
import type { CsvLayout, InputOptions, NumberStyle } from '../../model/input-options.ts';
import type { TopLayout } from '../format.ts';
import { checkUtf8 } from '../text/encoding.ts';
import { countLineEnds, nextLineStart } from '../text/lines.ts';
import {
  HEADER_REMEDY,
  headerByShape,
  headerWith,
  likeliestSample,
  type Sample,
  type SampleRow,
  takeSample,
} from './header.ts';
import { shapeOf } from './shape.ts';
import { CsvSplitter, QUOTE } from './splitter.ts';

const DAY_OR_MONTH_FIRST = /^\s*\d\d?[-/.]\s?\d\d?[-/.]/;
const DELIMITERS = [',', '\t', ';', '|'];

export interface InferredLayout {
  layout: TopLayout;
  /** True if no further rows could change the header or the delimiter. */
  isCertain?: boolean;
}

/** Works out a file's layout, unless it has no rows. `earlier` are the columns of the file before it. */
export function inferLayout(
  head: Buffer,
  file: string,
  format: InputOptions,
  earlier: readonly string[],
): InferredLayout | undefined {
  const hint = /^"?sep=([^\r\n"])"?[,;\t ]*(?:[\r\n]|$)/i.exec(head.toString('latin1', 0, 200));
  const stated = format.delimiter ?? hint?.[1];
  const delimiters = stated ? [stated] : DELIMITERS.filter((each) => each === ',' || head.includes(each));
  const fromLine = format.headerRow ?? (hint ? 2 : 1);
  const samples = delimiters.map((each) => takeSample(head, each, format.quotes, fromLine, format.lastRow));
  if (samples.some(({ rows }) => rows.length === 0)) {
    if (format.headerRow === undefined || head.length === 0) return undefined;
    throw new AdjustableInputError(`${file}: there is no row at line ${format.headerRow}. ${HEADER_REMEDY}`, { file });
  }

  const { sample, header, doubt, isCertain } = findHeader(samples, file, format);
  const headerBytes = header?.end ?? (hint ? nextLineStart(head, 0) : 0);
  checkUtf8(head.subarray(0, headerBytes), file);
  const line = header?.line ?? 1;
  const needed = format.columns ?? [];
  const rows = sample.rows.filter((row) => row.end > headerBytes);
  const names =
    format.header ?? (header && hasRowNames(head, sample, header, rows) ? ['', ...header.cells] : header?.cells);
  const columns = nameColumns(names ?? [], needed, earlier, { file, line });
  const missing = needed.find((name) => findColumn(columns, name) < 0);
  if (missing !== undefined) throw missingColumn(file, line, missing, columns, ` Not its header? ${HEADER_REMEDY}`);
  if (doubt) {
    throw new AdjustableInputError(`${file}:${line}: ${doubt}`, { file, line });
  }
  const { delimiter } = sample;
  const { totals, quotes, lastRow } = format;
  const numbers = numberStyles(rows, columns, delimiter, format);
  for (const [name, type] of Object.entries(format.dateOrder ? {} : (format.schema ?? {}))) {
    const column = findColumn(columns, name);
    if (!type.endsWith('date') || !rows.some(({ cells }) => DAY_OR_MONTH_FIRST.test(cells[column]))) continue;
    const splitter = new CsvSplitter(head.subarray(headerBytes), delimiter, quotes);
    numbers[column].dateOrder = dateOrderShown(cellsOf(splitter, column));
  }
  const shape = shapeOf(rows, columns, format);
  const lines = { headerLine: header?.line, firstLine: 1 + countLineEnds(head.subarray(0, headerBytes)) };
  const csv = { delimiter, columns, needed, numbers, shape, ...lines, totals, quotes, lastRow };
  return {
    layout: { csv, headerBytes },
    isCertain: isCertain && columns.length === (format.header ?? header?.cells)?.length,
  };
}

/**
 * R writes a name before each row, and leaves that column out of the header. A value with a stray delimiter makes a row
 * one too long as well, so the names must be distinct, and either quoted or followed by a tab.
 */
function hasRowNames(head: Buffer, { delimiter }: Sample, header: SampleRow, rows: SampleRow[]): boolean {
  const width = header.cells.length + 1;
  const isSetOff = delimiter === '\t' || head[header.end] === QUOTE;
  return (
    isSetOff &&
    rows.every(({ cells }) => cells.length === width) &&
    rows.some(({ cells }) => cells[width - 1] !== '') &&
    new Set(rows.map(({ cells }) => cells[0])).size === rows.length
  );
}

/** Rows in the order of time may take long to pass the twelfth of a month, so dates are looked at beyond the sample. */
function* cellsOf(splitter: CsvSplitter, column: number): Generator<string> {
  while (splitter.split()) if (column < splitter.count) yield splitter.field(column);
}

/** A stream's next batch keeps the layout, but may start with the header again, even in another order. */
export function continueCsv(head: Buffer, csv: CsvLayout): TopLayout {
  const first = new CsvSplitter(head, csv.delimiter, csv.quotes);
  if (first.split() && first.count === csv.columns.length && findColumn(csv.columns, first.field(0)) >= 0) {
    const order = first.fields().map((name) => findColumn(csv.columns, name));
    if (!order.includes(-1) && new Set(order).size === order.length) {
      const columns = order.map((index) => csv.columns[index]);
      const numbers = order.map((index) => csv.numbers[index]);
      const shape = csv.shape && {
        ...csv.shape,
        kinds: order.map((index) => csv.shape?.kinds[index] ?? 'none'),
        watched: csv.shape.watched.map((index) => order.indexOf(index)),
      };
      return { csv: { ...csv, columns, numbers, shape }, headerBytes: first.rowEnd };
    }
  }
  return { csv, headerBytes: 0 };
}

interface FoundHeader {
  sample: Sample;
  header?: SampleRow;
  doubt?: string;
  isCertain?: boolean;
}

function findHeader(samples: Sample[], file: string, { header, headerRow, columns = [] }: InputOptions): FoundHeader {
  if (!header && columns.length > 0) {
    const isTitle = (row: SampleRow): number => Number(row.filled === 1);
    const [first] = samples
      .flatMap((sample) => {
        const found = headerWith(headerRow === undefined ? sample : { ...sample, rows: [sample.rows[0]] }, columns);
        return found ? [{ sample, header: found }] : [];
      })
      .sort(
        ({ header: a }, { header: b }) => isTitle(a) - isTitle(b) || a.line - b.line || b.cells.length - a.cells.length,
      );
    if (first) return { ...first, isCertain: headerRow !== undefined || !isTitle(first.header) };
  }
  if (header || headerRow !== undefined) {
    // The first row belongs to the table, so a delimiter must give it the table's width.
    const fits = ({ rows: [{ cells }] }: Sample): boolean =>
      header ? cells.length === header.length : cells.length > 1;
    const fitting = samples.filter(fits);
    const hasOneColumn = header ? header.length === 1 : fitting.length === 0;
    const sample = hasOneColumn ? samples[0] : likeliestSample(fitting.length ? fitting : samples, file);
    const isCertain = hasOneColumn || fitting.length === 1;
    return { sample, header: headerRow === undefined ? undefined : sample.rows[0], isCertain };
  }
  const sample = likeliestSample(samples, file);
  // Without a delimiter that most rows share, a stray one must not make its row look like the header.
  const isTable = sample.agreeing > 1 || sample.rows.at(-1)?.cells.length === sample.width;
  return { sample, ...headerByShape(isTable ? sample : { ...sample, width: sample.rows[0].cells.length }) };
}

/** A column that does not show its decimal mark follows the others, as far as the delimiter makes that safe. */
function numberStyles(rows: SampleRow[], columns: string[], delimiter: string, format: InputOptions): NumberStyle[] {
  const shown = columns.map((_, index) => styleShown(rows.map(({ cells }) => cells[index] ?? '')));
  const hasPoint = shown.some(({ decimal }) => decimal === 'point');
  const hasComma = shown.some(({ decimal }) => decimal === 'comma');
  let usual: NumberStyle['decimal'] = hasComma ? 'unknown' : hasPoint ? 'point' : 'plain';
  // Spreadsheets use semicolons where the decimal mark is a comma. There a point elsewhere may be a date's.
  if (delimiter === ';' && hasComma && !hasPoint) usual = 'comma';
  else if (delimiter === ';') usual = 'unknown';
  return shown.map(({ decimal, currency }) => ({ decimal: format.decimal ?? decimal ?? usual, currency }));
}
