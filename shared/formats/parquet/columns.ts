import { assembleColumn } from 'hyparquet/src/assemble.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import type { AsyncPages, SchemaTree } from 'hyparquet/src/types.js';
import { ByteWriter } from '../../columns/bytes.ts';
import type { NumberColumn } from '../../columns/number-column.ts';
import { toText } from '../../columns/text.ts';
import type { TextColumn } from '../../columns/text-column.ts';
import { Decimal, type Value } from '../../model/data.ts';
import { jsonField, parseJson } from '../json/parse.ts';
import { isTexts } from './page-values.ts';
import type { Page, Pages } from './pages.ts';

/** One column of a row group. Rows count from the group's first. */
export interface Column {
  /** True if its cells are numbers, which have a decimal point whatever the job says of text. */
  readonly isNumeric: boolean;
  /** Makes `row` readable, and returns the end of the rows that now are. It cannot go back before those. */
  seek(row: number): number;
  /** Sets the first `count` cells to those of the rows from `from` on. */
  fill(cells: TextColumn, from: number, count: number): void;
  /** Sets numbers as `fill` sets cells, if that needs no text. Returns whether it did. */
  fillNumbers?(numbers: NumberColumn, from: number, count: number): boolean;
  value(row: number): Value;
}

const scratch = new ByteWriter();

/** The value of a page's entry. A number is a `Decimal`, which keeps its text, or `null` if it is NaN. */
function valueAt({ values, places }: Page, entry: number, { text: { kind, write } }: Pages): Value {
  const place = places ? places[entry] : entry;
  if (place < 0) return null;
  scratch.length = 0;
  if (!isTexts(values)) write?.(scratch, values[place]);
  const text = isTexts(values)
    ? values.bytes.toString('utf8', values.starts[place], values.ends[place])
    : String(scratch.written());
  if (kind === 'number') return text === 'NaN' ? null : text.endsWith('Infinity') ? text : new Decimal(text);
  return kind === 'string' ? text : (parseJson(text) as Value);
}

/** A column with one value or none in each row, which is read a page at a time. */
export class FlatColumn implements Column {
  readonly isNumeric: boolean;
  private page!: Page;
  private first = 0;
  private end = 0;
  private readonly texts = new ByteWriter();

  constructor(private readonly pages: Pages) {
    this.isNumeric = pages.text.kind === 'number';
  }

  seek(row: number): number {
    while (row >= this.end) {
      const page = this.pages.next(row - this.end);
      this.first = this.end;
      this.end += typeof page === 'number' ? page : page.entries;
      if (typeof page !== 'number') this.page = page;
    }
    return this.end;
  }

  fill(cells: TextColumn, from: number, count: number): void {
    const { values, places } = this.page;
    const { starts, ends } = cells;
    const { texts } = this;
    const { write } = this.pages.text;
    const ready = isTexts(values) ? values : undefined;
    texts.length = 0;
    for (let row = 0, entry = from - this.first; row < count; row++, entry++) {
      const place = places ? places[entry] : entry;
      if (place < 0) cells.setNull(row);
      else if (ready) {
        starts[row] = ready.starts[place];
        ends[row] = ready.ends[place];
      } else {
        starts[row] = texts.length;
        write?.(texts, (values as ArrayLike<never>)[place]);
        ends[row] = texts.length;
      }
    }
    cells.bytes = (ready ?? texts).bytes;
  }

  fillNumbers(numbers: NumberColumn, from: number, count: number): boolean {
    const { values, places } = this.page;
    const { units } = this.pages.text;
    if (!units || !(values instanceof Int32Array || values instanceof Float64Array)) return false;
    return numbers.takeBinary({ values, places, factor: units.factor, scale: units.scale }, from - this.first, count);
  }

  value(row: number): Value {
    return valueAt(this.page, row - this.first, this.pages);
  }
}

/** A column whose values are worked out one by one. */
abstract class ValueColumn implements Column {
  readonly isNumeric: boolean = true;
  abstract seek(row: number): number;
  abstract value(row: number): Value;

  fill(cells: TextColumn, from: number, count: number): void {
    for (let row = 0; row < count; row++) {
      const value = this.value(from + row);
      if (value === null) cells.setNull(row);
      else cells.setText(row, toText(value));
    }
  }
}

/** A column that has one value in every row, as the folders of a partitioned table give it. */
export class ConstantColumn extends ValueColumn {
  constructor(private readonly constant: string | null) {
    super();
  }

  seek = (): number => Number.POSITIVE_INFINITY;
  value = (): Value => this.constant;
}

/** How many rows of a nested column are put together at once, unless they have this many entries sooner. */
const ASSEMBLED = { rows: 256, entries: 1 << 16 };
const MOST_ROW_ENTRIES = 1 << 19;

/** A list, a map or a struct, which is put together from the columns at its leaves. `field` reaches into it. */
export class NestedColumn extends ValueColumn {
  private readonly leaves: Leaf[];
  private rows: Value[] = [];
  private first = 0;

  constructor(
    private readonly tree: SchemaTree,
    leaves: Map<string, Pages>,
    private readonly groupRows: number,
    private readonly field?: string,
  ) {
    super();
    this.leaves = [...leaves].map(([path, pages]) => new Leaf(path, pages));
  }

  seek(row: number): number {
    while (row >= this.first + this.rows.length) {
      this.first += this.rows.length;
      const most = Math.min(ASSEMBLED.rows, this.groupRows - this.first);
      let count = 0;
      for (let entries = 0; count < most && entries < ASSEMBLED.entries; count++) {
        for (const leaf of this.leaves) entries += leaf.readRow();
      }
      const columns = new Map(this.leaves.map((leaf) => [leaf.path, leaf.take()]));
      this.rows = assembleColumn(this.tree, columns, DEFAULT_PARSERS, 0, count);
    }
    return this.first + this.rows.length;
  }

  value(row: number): Value {
    const whole = this.rows[row - this.first];
    return ((this.field === undefined ? whole : jsonField(whole, this.field)) as Value) ?? null;
  }
}

/** Gathers the entries of whole rows of a leaf. A row's entries may go on from one page to the next. */
class Leaf {
  private page: Page | undefined;
  private entry = 0;
  private values: Value[] = [];
  private repetition: number[] = [];
  private definition: number[] = [];

  constructor(
    readonly path: string,
    private readonly pages: Pages,
  ) {}

  /** Returns how many entries the row has. */
  readRow(): number {
    for (let count = 0; count < MOST_ROW_ENTRIES; count++, this.entry++) {
      while (!this.page || this.entry === this.page.entries) {
        if (count > 0 && !this.pages.hasMore) return count;
        const page = this.pages.next();
        this.page = typeof page === 'number' ? undefined : page;
        this.entry = 0;
      }
      const { page, entry } = this;
      const repetition = page.repetition[entry] ?? 0;
      if (repetition === 0 && count > 0) return count;
      this.repetition.push(repetition);
      this.definition.push(page.definition[entry] ?? 0);
      if (page.places?.[entry] !== -1) this.values.push(valueAt(page, entry, this.pages));
    }
    throw new Error(`a row has over ${MOST_ROW_ENTRIES} values in ${this.path}`);
  }

  take(): AsyncPages {
    const [definitionLevels, repetitionLevels] = [this.definition, this.repetition].map((levels) =>
      Uint8Array.from(levels.splice(0)),
    );
    return { skipped: 0, data: [this.values.splice(0)], definitionLevels, repetitionLevels };
  }
}
