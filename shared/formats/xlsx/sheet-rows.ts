import type { Attributes, MarkupHandler } from '../markup.ts';
import { columnOf, LONGEST_CELL, MOST_COLUMNS, MOST_ROWS } from './cells.ts';
import type { NumberFormat } from './number-formats.ts';
import type { SharedStrings } from './shared-strings.ts';

/** Gathers the text of an element's `t` and `v` children. A phonetic guide to that text is no part of it. */
class TextGatherer {
  gathered = '';
  isGathering = false;
  private inGuide = false;

  open(name: string): void {
    if (name === 'rPh') this.inGuide = true;
    this.isGathering = (name === 't' || name === 'v') && !this.inGuide;
  }

  close(name: string): void {
    if (name === 'rPh') this.inGuide = false;
    this.isGathering = false;
  }

  text(text: string): void {
    if (!this.isGathering) return;
    this.gathered += text;
    // An escaped character takes seven.
    if (this.gathered.length > 7 * LONGEST_CELL) throw new Error('a cell is longer than a workbook allows');
  }

  take(): string {
    const { gathered } = this;
    this.gathered = '';
    return gathered;
  }
}

export function sharedStringsHandler(strings: SharedStrings): MarkupHandler {
  const gatherer = new TextGatherer();
  return {
    open: (name) => gatherer.open(name),
    text: (text) => gatherer.text(text),
    close(name) {
      gatherer.close(name);
      if (name === 'si') strings.add(gatherer.take().replaceAll('\0', '_x0000_'));
    },
  };
}

/** A row with a value. It has holes for its empty cells, and a number for a cell that names a shared string. */
export interface SheetRow {
  number: number;
  cells: (string | number)[];
}

/** Gathers the rows of a sheet's XML. The caller takes them from `rows` as it goes. */
export class SheetRows implements MarkupHandler {
  readonly rows: SheetRow[] = [];
  private readonly gatherer = new TextGatherer();
  private row: SheetRow = { number: 0, cells: [] };
  private column = -1;
  private cell: Attributes = {};
  private hasFormula = false;

  /** `formatOf` takes the number of a cell's style. */
  constructor(private readonly formatOf: (style: number) => NumberFormat) {}

  open(name: string, attributes: Attributes): void {
    this.gatherer.open(name);
    if (name === 'c') {
      this.cell = attributes;
      this.column = attributes.r ? columnOf(attributes.r) : this.column + 1;
      this.hasFormula = false;
      this.gatherer.take();
      if (!(this.column >= 0 && this.column < MOST_COLUMNS)) throw new Error('a cell lies outside its sheet');
    } else if (name === 'row') {
      const number = attributes.r ? Number(attributes.r) : this.row.number + 1;
      const isInOrder = Number.isInteger(number) && number > this.row.number && number <= MOST_ROWS;
      if (!isInOrder) throw new Error(`the row after row ${this.row.number} has a wrong number`);
      this.row = { number, cells: [] };
      this.column = -1;
    } else if (name === 'f') this.hasFormula = true;
  }

  text(text: string): void {
    this.gatherer.text(text);
  }

  close(name: string): void {
    this.gatherer.close(name);
    if (name === 'c') {
      const value = this.valueOf(this.gatherer.take());
      if (value !== '') this.row.cells[this.column] = value;
    } else if (name === 'row' && this.row.cells.length > 0) this.rows.push(this.row);
  }

  private valueOf(stored: string): string | number {
    const { t: type = 'n', s: style = 0 } = this.cell;
    // Libraries write formulas without working them out. An empty cell in the place of one would be a silent loss.
    if (stored === '') return this.hasFormula && type === 'n' ? '=(a formula with no saved value)' : '';
    if (type === 's') return Number(stored);
    if (type === 'b') return stored === '0' || stored === 'false' ? 'FALSE' : 'TRUE';
    if (type === 'd') return stored.replace(/T00:00:00(\.0+)?Z?$/, '');
    return type === 'n' ? this.formatOf(Number(style))(stored.trim()) : stored;
  }
}
