import { eastAsianWidth } from 'get-east-asian-width';
import { safeLine } from './terminal.ts';

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;
const NUMBER = /^(-?[\d,]+(\.\d+)?(%| [KMGT]?B)?)?$/;

const widthOf = (text: string): number =>
  [...text.replace(ZERO_WIDTH, '')].reduce((sum, character) => sum + eastAsianWidth(character.codePointAt(0) ?? 0), 0);

/** Lines up rows under the first, which is the heading. A column of numbers goes to the right. */
export function columns(rows: (string | number)[][], indent = ''): string {
  const cells = rows.map((row) => row.map((cell) => safeLine(`${cell}`)));
  const layout = cells[0].map((_, column) => ({
    width: cells.reduce((most, row) => Math.max(most, widthOf(row[column])), 0),
    right: cells.length > 1 && cells.slice(1).every((row) => NUMBER.test(row[column])),
  }));
  const pad = (cell: string, column: number): string => {
    const gap = ' '.repeat(layout[column].width - widthOf(cell));
    return layout[column].right ? gap + cell : cell + gap;
  };
  return cells.map((row) => `${indent}${row.map(pad).join('  ')}`.trimEnd()).join('\n');
}
