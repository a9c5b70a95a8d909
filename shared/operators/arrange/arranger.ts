import { descending, isNumeral } from '../../columns/key-order.ts';
import { cellValues, toText } from '../../columns/text.ts';
import { Decimal, type Key, type Row, type Value } from '../../model/data.ts';
import type { RowLayout } from '../../model/run.ts';
import { isFigure, Match, matcherFor } from './search.ts';

/** Which of a result's rows a reader wants, and in what order. Rows that tie keep the result's own order. */
export interface Arrangement {
  /** `column` is a place among the result's columns, from 0. */
  sort?: { column: number; descending: boolean };
  /** Keeps the rows that have this text in some cell. Those in which it is the whole cell come first. */
  search?: string;
  /** Keys to leave out, in lower case. */
  hidden?: string[];
  /** Turns each row's value into a pair: the value, and the row's number in the result. */
  numbered?: boolean;
}

/** Texts that agree for this many characters tie. */
const SORTED_LENGTH = 500;
/** A double may not tell two of these apart. */
const LONG_NUMERAL = /^(?=.{16})-?[1-9]\d*(\.\d+)?$/;
/** An array, and so after every number and text. */
const EMPTY: Key = [];

/** Numbers come before text, however they are stored. Case and accents count only between texts that are otherwise equal. */
function sortKeyOf(cell: Value): Key | undefined {
  if (typeof cell === 'number' && Number.isFinite(cell)) return cell;
  const text = toText(cell).slice(0, SORTED_LENGTH).trim();
  if (text === '') return undefined;
  if ((isFigure(cell) || isNumeral(text)) && Number.isFinite(Number(text))) {
    return LONG_NUMERAL.test(text) ? new Decimal(text) : Number(text);
  }
  const plain = /[^ -~]/.test(text) ? text.normalize('NFKD').replace(/[\u0300-\u036f]/g, '') : text;
  return `${plain.toLowerCase()}\t${text}`;
}

/** Carries out an arrangement one row at a time, for web and for the job that does it on a large result. */
export class Arranger {
  private readonly match: ((cells: Value[]) => number) | undefined;
  private readonly hidden: Set<string>;

  constructor(
    private readonly layout: RowLayout,
    private readonly arrangement: Arrangement,
  ) {
    this.match = arrangement.search ? matcherFor(arrangement.search) : undefined;
    this.hidden = new Set(arrangement.hidden);
  }

  keeps(row: Row): boolean {
    if (this.hidden.size > 0 && this.hidden.has(toText(row.key).toLowerCase())) return false;
    return this.match?.(cellValues(row, this.layout)) !== Match.none;
  }

  /** The value that a row has in the arranged table. */
  valueOf({ value }: Row, number: number): Value {
    return this.arrangement.numbered ? [value, number] : value;
  }

  /** The key by which a row of the arranged table sorts. */
  orderOf(key: Key, value: Value): Key {
    const { sort, numbered } = this.arrangement;
    const cells = cellValues({ key, value: numbered ? (value as Value[])[0] : value }, this.layout);
    const match = this.match?.(cells) ?? Match.exact;
    if (!sort) return match;
    const part = sortKeyOf(cells[sort.column]);
    return [match, part === undefined ? EMPTY : sort.descending ? descending(part) : part];
  }
}
