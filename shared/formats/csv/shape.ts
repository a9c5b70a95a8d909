// A table's first row of figures shows what its rows look like. Totals and further headers stand apart from it. No later
// row can change which row that is, and those above it are not judged by it, so a file that arrives in pieces is read as the whole.
import { isMissing, isNumber } from '../../columns/number-parse.ts';
import type { CellKind, CsvLayout, TableShape } from '../../model/input-options.ts';

export const kindOf = (cell: string): CellKind => (isMissing(cell) ? 'none' : /\d/.test(cell) ? 'digits' : 'words');

/** A name that happens to hold a digit, such as "Area 51", does not make a column one of digits. */
const kindOfColumn = (cell: string): CellKind =>
  isNumber(cell) ? 'number' : /^\d/.test(cell) ? 'digits' : isMissing(cell) ? 'none' : 'words';

export function shapeOf(rows: readonly { cells: string[]; line: number }[], width: number): TableShape | undefined {
  const model = rows.find(({ cells }) => cells.some((cell) => isNumber(cell) || /^\d+\D\d/.test(cell)));
  return model && { line: model.line, kinds: model.cells.slice(0, width).map(kindOfColumn) };
}

export const hasDigits = (kind: CellKind): boolean => kind === 'number' || kind === 'digits';

/** The kinds of cell to expect on a line. A line that was counted from a guess is negative, and lies far below the top. */
export const kindsAt = ({ shape }: CsvLayout, line: number): readonly CellKind[] =>
  shape && (line >= shape.line || line < 0) ? shape.kinds : [];
