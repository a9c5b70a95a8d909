import { findColumn, plainName } from '../../columns/names.ts';
import { isNumber } from '../../columns/number-parse.ts';
import { AdjustableInputError } from '../../model/failure.ts';
import { CsvSplitter } from './splitter.ts';

export const SAMPLE_ROWS = 100;
export const HEADER_REMEDY =
  'Set the parameter header-row to the line with the column names or, if there is none, set header to the names, as in header=city,sales.';
/** Notes above a table often have the form "name, value". From this many such lines on, they may be a table themselves. */
const FEWEST_TABLE_ROWS = 3;

export interface SampleRow {
  cells: string[];
  /** How many cells hold something. An empty first cell counts too, since the column of row labels often has no name. */
  filled: number;
  /** True if a blank row comes just before it. */
  afterGap: boolean;
  line: number;
  /** Where the next row starts. */
  end: number;
}

/** The first rows that are not blank, as one delimiter splits them. */
export interface Sample {
  delimiter: string;
  rows: SampleRow[];
  /** The commonest number of fields above 1, and how many rows have it. */
  width: number;
  agreeing: number;
}

export function takeSample(
  head: Buffer,
  delimiter: string,
  quotes: boolean | undefined,
  fromLine: number,
  toLine = Number.POSITIVE_INFINITY,
): Sample {
  const splitter = new CsvSplitter(head, delimiter, quotes);
  const sample: Sample = { delimiter, rows: [], width: 1, agreeing: 0 };
  const tally = new Map<number, number>();
  let afterGap = false;
  while (sample.rows.length < SAMPLE_ROWS && splitter.nextLine <= toLine && splitter.split()) {
    const { line, rowEnd: end, count } = splitter;
    if (line < fromLine) continue;
    const cells = splitter.fields();
    const filled = cells.filter((cell) => cell.trim() !== '').length;
    if (filled > 0) sample.rows.push({ cells, filled: filled + Number(cells[0] === ''), afterGap, line, end });
    afterGap = filled === 0;
    if (filled === 0 || count === 1) continue;
    const agreeing = (tally.get(count) ?? 0) + 1;
    tally.set(count, agreeing);
    if (agreeing >= sample.agreeing) Object.assign(sample, { width: count, agreeing });
  }
  return sample;
}

/** A year does not count as a figure, since years are often the names of columns. */
const isFigure = (cell: string): boolean => isNumber(cell) && !/^(1[89]|20)\d\d$/.test(cell);
const hasFigures = (row: SampleRow): boolean => row.cells.some(isFigure);
const isComment = (row: SampleRow): boolean =>
  /^#.*:/.test(row.cells[0]) || (/^# /.test(row.cells.join('')) && row.filled === 1);

/** Picks the delimiter that gives the most rows the same width. If none does, the file has one column and any will do. */
export function likeliestSample(samples: Sample[], file: string): Sample {
  const [best, second] = samples
    .filter(({ rows, width, agreeing }) => {
      const first = rows.findIndex((row) => row.cells.length === width);
      return rows[0]?.cells.length > 1 || (agreeing > 1 && agreeing * 2 > rows.length - first);
    })
    .sort(
      (a, b) =>
        b.agreeing - a.agreeing || Number(b.delimiter === '\t') - Number(a.delimiter === '\t') || b.width - a.width,
    );
  if (second?.agreeing === best?.agreeing && second && second.width === best.width && best.delimiter !== '\t') {
    const cause = `its fields could be separated by "${best.delimiter}" or by "${second.delimiter}"`;
    throw new AdjustableInputError(`${file}: ${cause}. Set the parameter delimiter to the right one.`, { file });
  }
  return best ?? samples[0];
}

/**
 * Finds the row that has all the needed names. If only one is needed, a row of data could hold it by chance, so the
 * row must also be wider than those above it, or follow a blank row.
 */
export function headerWith({ rows }: Sample, needed: readonly string[]): SampleRow | undefined {
  let title: SampleRow | undefined;
  let mostFilledAbove = 0;
  for (const row of rows) {
    const standsOut = needed.length > 1 || row.filled > mostFilledAbove || (row.afterGap && !hasFigures(row));
    if (standsOut && needed.every((name) => findColumn(row.cells, name) >= 0)) {
      if (row.filled > 1) return row;
      title ??= row;
    }
    if (!isComment(row)) mostFilledAbove = Math.max(mostFilledAbove, row.filled);
  }
  return title;
}

/**
 * Finds the header from the table's shape, as the first row that fills its columns. `doubt` says what else that
 * row could be, and how to settle it.
 */
export function headerByShape(sample: Sample): { header: SampleRow; doubt?: string } {
  const uncommented = sample.rows.filter((row) => !isComment(row));
  const rows = uncommented.length > 0 ? uncommented : sample.rows;
  const most = Math.max(...rows.map((row) => Math.min(row.filled, sample.width)));
  const first = rows.findIndex((row) => row.filled * 2 > most);
  const full = rows.findIndex((row) => row.filled >= most);
  const figuresBelow = (index: number): boolean => rows.slice(index + 1).some(hasFigures);

  const orTitleAbove = ({ line }: SampleRow): string => orElse(`a title above the header on line ${line}`);
  const below = (index: number): { header: SampleRow; doubt?: string } => ({
    header: rows[index],
    doubt: tableAbove(rows.slice(0, index)),
  });

  if (full > first && !hasFigures(rows[full])) {
    if (rows[full].afterGap || figuresBelow(full)) return below(full);
    return { header: rows[first], doubt: orTitleAbove(rows[full]) };
  }
  if (hasFigures(rows[first]) && first > 0) return below(first - 1);
  if (hasFigures(rows[first]) || looksLikeData(rows.slice(first)))
    return { header: rows[first], doubt: orElse('a row of data') };

  // Notes of the form "name, value" can fill a narrow table. Then a gap follows, and a row of words above the figures.
  const gap = rows.findIndex((row, index) => index > first && row.afterGap);
  const headsFigures =
    gap > 0 && gap < 10 && !hasFigures(rows[gap]) && gap + 1 < rows.length && rows.slice(gap + 1).every(hasFigures);
  return headsFigures ? { header: rows[first], doubt: orTitleAbove(rows[gap]) } : below(first);
}

const orElse = (other: string): string => `this line could be the header, or ${other}. ${HEADER_REMEDY}`;

/** Whether the first row has a value that its column repeats, or a date or code of the same form as the next row's. */
function looksLikeData([first, ...others]: SampleRow[]): boolean {
  const form = (cell = ''): string => cell.replace(/\d/g, '0');
  const repeats = ({ cells }: SampleRow): boolean =>
    cells.every((cell, at) => plainName(cell) === plainName(first.cells[at] ?? ''));
  const rows = others.filter((row) => !repeats(row));
  return first.cells.some(
    (cell, at) =>
      (/^\d+\D\d/.test(cell) && form(cell) === form(rows[0]?.cells[at])) ||
      (cell !== '' && rows.filter(({ cells }) => cells[at] === cell).length > 1),
  );
}

/** The doubt that arises if the rows above a header are a table too, whose rows would vanish. */
function tableAbove(above: SampleRow[]): string | undefined {
  const rows = above.filter(({ filled }) => filled > 1);
  const isFiguresColumn = (_: string, at: number): boolean =>
    rows.slice(1).every(({ cells }) => isFigure(cells[at] ?? ''));
  const isTable = rows.length > 1 && !hasFigures(rows[0]) && rows[0].cells.some(isFiguresColumn);
  if (rows.length < (isTable ? FEWEST_TABLE_ROWS : 4 * FEWEST_TABLE_ROWS)) return undefined;
  const [{ line }, last] = [rows[0], rows[rows.length - 1].line];
  const remedy = `Set the parameter header-row to this line, or for the table above set it to ${line} and last-row to ${last}`;
  return `a table starts here, but lines ${line} to ${last} look like another. ${remedy}.`;
}
