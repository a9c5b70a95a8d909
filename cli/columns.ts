import stringWidth from 'string-width';
import { safeLine } from './terminal.ts';

const NUMBER = /^(-?[\d,]+(\.\d+)?(%| [KMGT]?B)?)?$/;

/** The library takes as long to load as a small job takes to run, and the build loads it at its first call. */
const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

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
