import { decimalQuotient, decimalValue } from '../../columns/decimal.ts';
import { descending, inNumericOrder } from '../../columns/key-order.ts';
import { findColumn } from '../../columns/names.ts';
import { toText } from '../../columns/text.ts';
import { parseTime, type WrittenTime } from '../../columns/time.ts';
import type { Combiner, ReadSortKey, SortedReader } from '../../model/combiner.ts';
import type { Decimal, Key, Value } from '../../model/data.ts';
import { InputError } from '../../model/failure.ts';
import { PercentileFinder } from '../../operators/aggregate/percentile.ts';
import { columnSummary, dateRange, mergeSummaries, type Summary } from '../../operators/aggregate/summary.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import { timeZoneOf } from '../format-params.ts';
import { readParam } from '../params.ts';
import type { Figure, GroupParams, GroupQuery } from './group-query.ts';

type Figures = Record<string, Value>;

export function combinerFor({ figures, tallied }: GroupQuery): Combiner<Summary, Summary, Figures> {
  const finish = (summary: Summary): Figures => {
    const row: Figures = { count: typeof summary === 'number' ? summary : (summary[0] as number) };
    for (const figure of figures) row[figure.heading] = figure.tally < 0 ? fromSummary(summary, figure) : null;
    return row;
  };
  const read = (summary: Summary): SortedReader<Figures> => {
    const readers = figures.map((figure) => readerOf(figure, summary));
    // A tally's sort key is its column's number, and then the value.
    let readTally: ReadSortKey;
    const readValue = (): Key => readTally(1);
    return {
      add(read, count) {
        readTally = read;
        const column = tallied.length === 1 ? 0 : read(0);
        for (let at = 0; at < figures.length; at++)
          if (figures[at].tally === column) readers[at]?.add(readValue, count);
      },
      finish() {
        const row = finish(summary);
        for (const [at, reader] of readers.entries()) if (reader) row[figures[at].heading] = reader.finish();
        return row;
      },
    };
  };
  const merging = { start: (summary: Summary) => summary, merge: mergeSummaries };
  return { ...merging, finish, sorted: tallied.length > 0 ? { ...merging, read } : undefined };
}

function readerOf({ measure, percent, summary: column }: Figure, summary: Summary): SortedReader<Value> | undefined {
  let values = 0;
  if (measure === 'distinct') return { add: () => values++, finish: () => values };
  const numbers = percent !== undefined && columnSummary(summary, column);
  return numbers ? new PercentileFinder(percent, numbers[0]) : undefined;
}

function fromSummary(summary: Summary, { measure, name, summary: column }: Figure): Value {
  const [numbers, dates] = [columnSummary(summary, column), dateRange(summary, column)];
  if (numbers && dates) {
    const number = decimalValue(numbers[3], numbers[1]);
    throw new InputError(
      `The column "${name}" holds both dates and numbers, such as ${toText(dates[1])} and ${number}, so it has no ${measure}.`,
    );
  }
  if (!numbers) return dates ? dates[measure === 'min' ? 1 : 3] : null;
  if (measure === 'mean') return decimalQuotient(numbers[2], numbers[1], numbers[0]);
  return decimalValue(numbers[measure === 'sum' ? 2 : measure === 'min' ? 3 : 4], numbers[1]);
}

/** Sorts after every number and text, so that groups with no value come last in either direction. */
const LAST: Key = [];

/** Gives the key that a row sorts by, as the parameter `order` asks. */
export function orderOf(
  values: GroupParams,
  { keyHeadings, time, figures }: GroupQuery,
): (key: Key, row: unknown) => Key {
  const headings = [...keyHeadings, 'count', ...figures.map(({ heading }) => heading)];
  const zone = timeZoneOf(values['time-zone']);
  const terms = readParam('order', values.order, (list = '') =>
    (list.match(/(?:"[^"]*"|\([^)]*\)|[^,])+/g) ?? []).map((term) => {
      const [, name = '', direction] = /^"?(.+?)"?(?:\s+(asc|desc))?$/i.exec(term.trim()) ?? [];
      const column = findColumn(headings, name);
      if (column < 0) throw new Error(`The result has no column "${name}". ${suggest(name, headings)}`);
      return { column, descends: direction?.toLowerCase() === 'desc' };
    }),
  );
  const sortKeyOf = (column: number, key: Key, row: Figures): Key => {
    if (time && column < 2) return Date.parse((key as string[])[column]);
    if (column < keyHeadings.length) {
      const part = keyHeadings.length === 1 ? key : (key as Key[])[column];
      return typeof part !== 'string' ? part : part ? inNumericOrder(part) : null;
    }
    const figure = row[headings[column]] as number | Decimal | Date | string | null;
    return typeof figure === 'string' ? zone.instantOf(parseTime(figure) as WrittenTime) : figure;
  };
  return (key, row) =>
    terms.map(({ column, descends }) => {
      const part = sortKeyOf(column, key, row as Figures);
      return part === null ? LAST : descends ? descending(part) : part;
    });
}
