// Tells what a row is that does not look like data. Each answer depends only on the row and on the lines just above it,
// and so not on where a chunk starts.

import { isMissing, isNumber } from '../../columns/number-parse.ts';
import { AdjustableInputError } from '../../model/failure.ts';
import type { CellKind, Chunk, CsvLayout } from '../../model/input-options.ts';
import { hasDigits, kindOf, kindsAt } from './shape.ts';
import { CsvSplitter } from './splitter.ts';

/** How far up a blank line is looked for, past lines that fill only one cell. */
const LOOK_BACK = { bytes: 4096, lines: 12 };
export const HASH = 0x23;
const LINE_END = /\r\n|\r|\n/;

const filledIn = (cells: readonly string[]): string[] => cells.filter((cell) => cell.trim() !== '');

/** Tells a blank line from one that fills only its first cell, and from a row. */
function kindOfLine(line: string, { delimiter, quotes }: CsvLayout): 'blank' | 'title' | 'row' {
  // A line with a lone quote may be part of a field that spans lines, as may the blank lines above it.
  if (line.split('"').length % 2 === 0) return 'row';
  const row = new CsvSplitter(Buffer.from(line), delimiter, quotes);
  if (!row.split() || filledIn(row.fields()).length === 0) return 'blank';
  return row.emptyFrom(1) ? 'title' : 'row';
}

/** Judges the row on which a splitter stands. */
export class OddRows {
  constructor(
    private readonly row: CsvSplitter,
    private readonly chunk: Chunk,
    private readonly csv: CsvLayout,
  ) {}

  /** A line such as `# battery changed`. In a table of one column, it is data. */
  isComment(): boolean {
    const { row, csv } = this;
    if (csv.columns.length === 1 || row.bytes[row.rowStart] !== HASH) return false;
    return row.count === 1 || (/^# \D/.test(row.field(0)) && (row.emptyFrom(1) || row.count !== csv.columns.length));
  }

  /** A remark such as `Printed 6 May`, which a blank line sets off from the table. */
  isNote(): boolean {
    const { row } = this;
    if (row.unclosed || !row.emptyFrom(1)) return false;
    const isPhrase = /: |(\S\s+.*){2}\S/.test(row.field(0).slice(0, 100));
    return (row.count === 1 || isPhrase) && this.linesAboveGap() !== undefined;
  }

  /** Throws if the row comes after a blank line, and has only words where the table has figures or ends. */
  checkForSecondTable(): void {
    const { row, csv } = this;
    const { columns, lastRow } = csv;
    if (lastRow !== undefined || row.emptyFrom(1)) return;
    const isWider = !row.emptyFrom(columns.length);
    const kinds = kindsAt(csv, row.line).flatMap((kind, column) => (hasDigits(kind) ? kindOf(row.field(column)) : []));
    if (!isWider && (kinds.length === 0 || kinds.includes('digits'))) return;
    const cells = filledIn(row.fields());
    const hasNamesOnly = cells.length > 1 && cells.every((cell) => kindOf(cell) === 'words');
    if (!hasNamesOnly && !kinds.includes('words')) return;
    // Some files have a blank line after every row.
    if ((this.linesAboveGap() ?? 0) < 2) return;
    const { line } = row;
    const remedy = `Set the parameter last-row to ${line - 1} for the table above, or header-row to ${line} for this one`;
    this.refuse(`a second table seems to start here. ${remedy}. If the file is one table, set last-row past its end.`);
  }

  /** Throws if a quoted field spans lines that would each be a whole row without it. */
  checkForSwallowedRows(): void {
    const { row } = this;
    const { delimiter, columns, quotes } = this.csv;
    const shape = kindsAt(this.csv, row.line);
    const hasEvidence = shape.some(hasDigits) || (delimiter === '\t' && columns.length > 1);
    if (quotes !== undefined || !hasEvidence) return;
    const fits = (cell: string, kind: CellKind): boolean =>
      !hasDigits(kind) || isMissing(cell) || (kind === 'number' ? isNumber(cell) : /^\d/.test(cell));
    const isWholeRow = (line: string): boolean => {
      const cells = line.replaceAll('"', '').split(delimiter);
      return cells.length === columns.length && shape.every((kind, at) => fits(cells[at], kind));
    };
    const lines = row.text().split(LINE_END);
    // In a table of ids and texts, a text's second line may well start as "1,000 thanks" does.
    const mayBeChance = delimiter !== '\t' && lines.length === 2 && columns.length === 2 && !hasDigits(shape[1]);
    if (mayBeChance || !lines.every(isWholeRow)) return;
    const remedy = 'Set the parameter quotes to false if quotes are ordinary characters in this file, or else to true';
    this.refuse(
      `a quote joins this line and the next ${row.nextLine - row.line - 1} into one row, but each looks like a row itself. ${remedy}.`,
    );
  }

  /** If a blank line sets the row off, counts up to two unbroken lines above that one. */
  private linesAboveGap(): number | undefined {
    const { row, chunk, csv } = this;
    if (!chunk.before) return undefined;
    const near = row.bytes.subarray(Math.max(0, row.rowStart - LOOK_BACK.bytes), row.rowStart);
    const far = near.length < LOOK_BACK.bytes ? [chunk.before(LOOK_BACK.bytes - near.length)] : [];
    const lines = Buffer.concat([...far, near])
      .toString()
      .split(LINE_END)
      .slice(-LOOK_BACK.lines, -1)
      .reverse();
    const linesBelowHeader = row.line > 0 ? row.line - (csv.firstLine ?? 1) : lines.length;
    const kinds = lines.slice(0, linesBelowHeader).map((line) => kindOfLine(line, csv));
    // What lies above the lines that were read counts as one row, as the header does.
    kinds.push('row');
    const gap = kinds.findIndex((kind) => kind !== 'title');
    if (kinds[gap] !== 'blank') return undefined;
    const above = kinds.findIndex((kind, index) => index > gap && kind !== 'blank');
    return above < 0 ? 0 : (kinds[above + 1] ?? 'blank') === 'blank' ? 1 : 2;
  }

  private refuse(cause: string): never {
    const { file } = this.chunk;
    const { line } = this.row;
    throw new AdjustableInputError(`${file}:${line}: ${cause}`, { file, line });
  }
}
