// A table's first row of figures shows what its rows look like. Totals and further headers stand apart from it. No later
// row can change which row that is, and those above it are not judged by it, so a file that arrives in pieces is read as the whole.
import { findColumn } from '../../columns/names.ts';
import { isMissing, isNumber } from '../../columns/number-parse.ts';
import type { CellKind, CsvLayout, InputOptions, TableShape } from '../../model/input-options.ts';

export const kindOf = (cell: string): CellKind => (isMissing(cell) ? 'none' : /\d/.test(cell) ? 'digits' : 'words');

/** A name that happens to hold a digit, such as "Area 51", does not make a column one of digits. */
const kindOfColumn = (cell: string): CellKind =>
  isNumber(cell) ? 'number' : /^\d/.test(cell) ? 'digits' : isMissing(cell) ? 'none' : 'words';

/** Each watched column costs a little time for every row. A job that leaves totals out is slower anyway, and watches more. */
const MOST_WATCHED = { usually: 2, withSkip: 8 };

export function shapeOf(
  rows: readonly { cells: string[]; line: number }[],
  columns: string[],
  { schema = {}, totals }: InputOptions,
): TableShape | undefined {
  const model = rows.find(({ cells }) => cells.some((cell) => isNumber(cell) || /^\d+\D\d/.test(cell)));
  if (!model) return undefined;
  const kinds = columns.map((_, column) => kindOfColumn(model.cells[column] ?? ''));
  const hasNumbers = (name: string): boolean =>
    schema[name] === 'number' || (schema[name] === 'number-or-date' && kinds[findColumn(columns, name)] !== 'digits');
  const summed = Object.keys(schema).flatMap((name) => (hasNumbers(name) ? findColumn(columns, name) : []));
  // Numbers in a table's first column are mostly ids or years, in whose place a total has its label.
  const label = kinds.findIndex((kind) => kind !== 'none');
  const others = [...kinds.keys()].filter((column) => kinds[column] === 'number' && column !== label).reverse();
  const chosen = new Set(totals === 'skip' || summed.length === 0 ? [...summed, ...others] : summed);
  return {
    line: model.line,
    kinds,
    watched: [...chosen].slice(0, totals === 'skip' ? MOST_WATCHED.withSkip : MOST_WATCHED.usually),
  };
}

export const hasDigits = (kind: CellKind): boolean => kind === 'number' || kind === 'digits';

/** The kinds of cell to expect on a line. A line that was counted from a guess is negative, and lies far below the top. */
export const kindsAt = ({ shape }: CsvLayout, line: number): readonly CellKind[] =>
  shape && (line >= shape.line || line < 0) ? shape.kinds : [];
