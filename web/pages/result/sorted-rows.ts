import type { LimitFunction } from 'p-limit';
import type { ResultTable } from '../../../shared/model/run.ts';
import type { Blobs } from '../../../shared/store/store.ts';
import { turnsFor } from '../../api/read-turns.ts';
import { takeRows, toShownRow } from './paging.ts';

/** Rows are read this many at a time, so that the last steps of a search need no more reads. */
const WINDOW_ROWS = 128;
const MOST_WINDOWS = 32;

/** The numbers of some rows: the first, and the one after the last. */
export interface Section {
  from: number;
  to: number;
}

/** Reads parts of a result of any size, each row as the text of its cells. It serves one rendering of a page. */
export class SortedRows {
  readonly #windows = new Map<number, string[][]>();
  #turns?: LimitFunction;

  constructor(
    private readonly blobs: Blobs,
    readonly table: ResultTable,
  ) {}

  get all(): Section {
    return { from: 0, to: this.table.rows };
  }

  /** Finds the rows for which `compare` gives 0. It must be negative for those before them, and positive for those after. */
  async section(compare: (cells: string[]) => number): Promise<Section> {
    const from = await this.#first(0, (cells) => compare(cells) >= 0);
    return { from, to: await this.#first(from, (cells) => compare(cells) > 0) };
  }

  async *each({ from, to }: Section = this.all): AsyncGenerator<string[]> {
    for (let number = from; number < to; number++) yield await this.#row(number);
  }

  /** Up to `limit` rows of a section, after its first `offset`. */
  async take({ from, to }: Section, limit: number, offset = 0): Promise<string[][]> {
    const taken: string[][] = [];
    for await (const cells of this.each({ from: from + offset, to: Math.min(to, from + offset + limit) }))
      taken.push(cells);
    return taken;
  }

  async #first(from: number, holds: (cells: string[]) => boolean): Promise<number> {
    let [least, most] = [from, this.table.rows];
    while (least < most) {
      const middle = Math.floor((least + most) / 2);
      if (holds(await this.#row(middle))) most = middle;
      else least = middle + 1;
    }
    return least;
  }

  async #row(number: number): Promise<string[]> {
    const { blobs, table } = this;
    const offset = number - (number % WINDOW_ROWS);
    let window = this.#windows.get(offset);
    if (!window) {
      this.#turns ??= await turnsFor(blobs, table);
      const inTurn = this.#turns;
      window = await inTurn(() =>
        takeRows(blobs, table, { offset, limit: WINDOW_ROWS }, (row) => toShownRow(row, table).cells),
      );
    }
    // The window that was used longest ago makes room.
    this.#windows.delete(offset);
    const [oldest] = this.#windows.set(offset, window).keys();
    if (this.#windows.size > MOST_WINDOWS) this.#windows.delete(oldest);
    return window[number - offset];
  }
}
