// Reads a whole result as lines over time.
import { Arranger, cells, dateOrderShown, parsePeriod, readRows, type TimeSpan } from '../../../shared/jobs/results.ts';
import type { ResultTable } from '../../../shared/model/run.ts';
import { tableKey } from '../../api/arranged.ts';
import { turnsFor } from '../../api/read-turns.ts';
import { Recent } from '../../api/recent.ts';
import { Series } from '../drawings/line.ts';
import { shorten } from '../format.ts';
import type { ResultVisit } from './explorer.ts';
import type { ShownRow } from './paging.ts';

/** Enough for each minute of a year. An open stream's result is read again in every round, so it may have fewer. */
const MOST = { rows: 600_000, liveRows: 50_000, bytes: 64 << 20 };
const MOST_SERIES = 50;
const LONGEST_NAME = 200;

const recent = new Recent<Series[] | undefined>(4);

/** The part of a result's key that holds dates. */
export interface TimeKey {
  column: number;
  /** Whether it names calendar periods, as `month(start)` does, and not moments. */
  isPeriod: boolean;
  parse(text: string): TimeSpan | undefined;
}

/** Judges by the first rows. Four digits are a year only if the heading says so, since they may as well be a code. */
export function timeKeyOf({ columns, keyColumns }: ResultTable, first: ShownRow[]): TimeKey | undefined {
  for (let column = 0; column < keyColumns; column++) {
    const texts = first.map((row) => row.cells[column]).filter(Boolean);
    const order = dateOrderShown(texts);
    const parse = (text: string): TimeSpan | undefined =>
      /^\d+$/.test(text) && !/year/i.test(columns[column]) ? undefined : parsePeriod(text, order);
    if (texts.length > 0 && texts.every(parse)) return { column, parse, isPeriod: /^\w+\(.*\)$/.test(columns[column]) };
  }
  return undefined;
}

/**
 * A line of one figure for each value of the rest of the key, over the rows that the page's search finds. Gives nothing if
 * there are too many rows or lines, or if a later key is no date.
 */
export async function readSeries(visit: ResultVisit, time: TimeKey, column: number): Promise<Series[] | undefined> {
  const { table } = visit.result;
  const { blobs } = visit.asker.web.store;
  if (table.rows > (visit.view.endedAt ? MOST.rows : MOST.liveRows) || table.bytes > MOST.bytes) return undefined;
  const search = visit.address.get('search').trim();
  const read = async (): Promise<Series[] | undefined> => {
    const arranger = new Arranger(table, { search });
    const lines = new Map<string, Series>();
    for await (const rows of readRows(blobs, table)) {
      for (const row of rows.filter((each) => arranger.keeps(each))) {
        const texts = cells(row, table);
        const [label, numeral] = [texts[time.column], texts[column]];
        if (!label || !numeral || !Number.isFinite(Number(numeral))) continue;
        const others = texts.slice(0, table.keyColumns).filter((_, part) => part !== time.column);
        const name = shorten(others.map((text) => text || '(empty)').join(' · '), LONGEST_NAME);
        if (!lines.has(name)) lines.set(name, new Series(name));
        const span = time.parse(label);
        if (!span || lines.size > MOST_SERIES) return undefined;
        lines.get(name)?.add({ ...span, label, numeral, value: Number(numeral) });
      }
    }
    return [...lines.values()];
  };
  return recent.get(JSON.stringify([tableKey(table), column, search]), async () =>
    (await turnsFor(blobs, table))(read),
  );
}
