import { PERIODS } from '../../columns/calendar.ts';
import { periodColumn, type TextSource } from '../../columns/period-column.ts';
import { SchemaBuilder } from '../../columns/schema-builder.ts';
import type { Schema } from '../../model/input-options.ts';
import type { MeasuredColumn } from '../../operators/aggregate/summary-accumulator.ts';
import type { TalliedColumn } from '../../operators/aggregate/tally-accumulator.ts';
import { parseCondition } from '../../operators/filter/parse-condition.ts';
import { RowFilter, type RowTest } from '../../operators/filter/row-filter.ts';
import type { Params, ValuesOf } from '../definition.ts';
import { columnList, csvParams, dateParams, timeZoneOf } from '../format-params.ts';
import { readParam } from '../params.ts';
import { windowParams } from '../window-params.ts';

export const groupParams = {
  by: {
    type: 'string',
    description:
      'The columns to group by, with commas between them, or periods such as month(start). With none, all rows are one group.',
  },
  sum: { type: 'string', description: 'The columns to add up.' },
  where: { type: 'string', description: "Which rows to take, as in SQL: kind = 'member' and seconds > 600." },
  order: { type: 'string', description: 'What to order the groups by, such as count desc. By default, their keys.' },
  min: { type: 'string', description: 'The columns to find the least number or the earliest date of.' },
  max: { type: 'string', description: 'The columns to find the greatest number or the latest date of.' },
  mean: { type: 'string', description: 'The columns to average.' },
  distinct: { type: 'string', description: 'The columns to count the different values of.' },
  median: { type: 'string', description: 'The columns to find the median of.' },
  percentile: { type: 'string', description: 'Percentiles and their columns, such as 95:seconds,99:seconds.' },
  time: { type: 'string', description: "The column with each row's time, for a window or a session." },
  ...windowParams,
  ...dateParams,
  decimal: csvParams.decimal,
  'line-header': {
    type: 'string',
    description: 'In a pipeline, the header of the CSV lines that a step such as grep passes on.',
  },
} as const satisfies Params;

export type GroupParams = ValuesOf<typeof groupParams>;

/** In the order of a result's columns. */
const MEASURES = ['sum', 'min', 'max', 'mean', 'distinct', 'median', 'percentile'] as const;

export type Measure = (typeof MEASURES)[number];

export interface Figure {
  heading: string;
  measure: Measure;
  name: string;
  /** For a median or a percentile. */
  percent?: number;
  /** The place of its column in `measured` and in `tallied`, or -1. */
  summary: number;
  tally: number;
}

/** What the parameters of `group` ask for. Each column is read once, however many figures it gives. */
export interface GroupQuery {
  schema: Schema;
  where?: RowTest;
  by: { heading: string; source: TextSource }[];
  /** Set if the rows are grouped by the windows of this column too. */
  time?: string;
  /** Of the parts of a result's key. */
  keyHeadings: string[];
  /** False for a job of release 0.1.0, whose stored keys are in the order of text. */
  hasNumericOrder: boolean;
  measured: MeasuredColumn[];
  tallied: TalliedColumn[];
  figures: Figure[];
}

/** Throws a `ParamError` if a parameter cannot be understood. */
export function queryOf(values: GroupParams): GroupQuery {
  // Every job has a time zone, unless release 0.1.0 described its blueprint.
  const isReleased = values['time-zone'] === undefined;
  const zone = timeZoneOf(values['time-zone']);
  const columns = new SchemaBuilder();
  const by = readParam('by', values.by, (list) =>
    columnList(list).map((heading) => {
      const [, period = '', name] = /^(\w+)\(\s*"?(.+?)"?\s*\)$/.exec(heading) ?? [];
      const isPeriod = !isReleased && Object.hasOwn(PERIODS, period) && !list?.includes(`"${heading}"`);
      columns.need(isPeriod ? name : heading, isPeriod ? 'date' : 'text');
      const source: TextSource = isPeriod ? periodColumn(period, name) : (batch) => batch.text(heading);
      return { heading, source };
    }),
  );
  const time = readParam('time', values.time, (name = '') => {
    if (Boolean(name) !== Boolean(values.window || values.session))
      throw new Error('A window or a session needs the column of times, and that needs one of them: time=at window=5m');
    if (name) columns.need(name, 'date');
    return name || undefined;
  });
  const keyHeadings = [...(time ? ['window_start', 'window_end'] : []), ...by.map(({ heading }) => heading)];
  const asked = MEASURES.flatMap((measure) =>
    readParam(measure, values[measure], (list) => columnList(list).map((item) => figureOf(measure, item, columns))),
  );
  const where = readParam('where', values.where, (text) =>
    text?.trim() ? new RowFilter(columns, zone).testOf(parseCondition(text)) : undefined,
  );

  const namesFor = (...measures: Measure[]): string[] => [
    ...new Set(asked.filter(({ measure }) => measures.includes(measure)).map(({ name }) => name)),
  ];
  const summed = namesFor('sum', 'min', 'max', 'mean', 'median', 'percentile');
  const measured = summed.map((name) => ({
    name,
    withExtremes: namesFor('min', 'max').includes(name),
    withDates: columns.typeOf(name) !== 'number',
  }));
  const tallied = [
    ...namesFor('distinct').map((name): TalliedColumn => ({ name, as: 'text' })),
    ...namesFor('median', 'percentile').map((name): TalliedColumn => ({ name, as: 'number' })),
  ];
  const figures = asked.map((figure) => {
    const as = figure.measure === 'distinct' ? 'text' : figure.percent !== undefined && 'number';
    const tally = tallied.findIndex((column) => column.name === figure.name && column.as === as);
    return { ...figure, summary: summed.indexOf(figure.name), tally };
  });
  return {
    schema: columns.schema,
    where,
    by,
    time,
    keyHeadings,
    hasNumericOrder: !isReleased,
    measured,
    tallied,
    figures,
  };
}

function figureOf(measure: Measure, item: string, columns: SchemaBuilder): Omit<Figure, 'summary' | 'tally'> {
  if (measure !== 'percentile') {
    columns.need(
      item,
      measure === 'distinct' ? 'text' : measure === 'min' || measure === 'max' ? 'number-or-date' : 'number',
    );
    return { heading: `${measure}(${item})`, measure, name: item, percent: measure === 'median' ? 50 : undefined };
  }
  const [, digits, name] = /^(\d+(?:\.\d+)?)\s*:\s*"?(.+?)"?$/.exec(item) ?? [];
  const percent = Number(digits);
  if (!(percent <= 100)) throw new Error('Each is a number from 0 to 100 and a column, as in 95:seconds,99:seconds');
  columns.need(name, 'number');
  return { heading: `p${percent}(${name})`, measure, name, percent };
}
