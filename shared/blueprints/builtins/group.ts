import { decimalQuotient, decimalValue } from '../../columns/decimal.ts';
import type { StoredKey } from '../../columns/key-codec.ts';
import { CsvSplitter } from '../../formats/csv/splitter.ts';
import type { Key, Value } from '../../model/data.ts';
import { ColumnKeys } from '../../operators/aggregate/column-keys.ts';
import { HashAggregate } from '../../operators/aggregate/hash-aggregate.ts';
import { type ColumnSummary, columnSummary, mergeSummaries, type Summary } from '../../operators/aggregate/summary.ts';
import { type MeasuredColumn, SummaryAccumulator } from '../../operators/aggregate/summary-accumulator.ts';
import type { Emit } from '../../operators/step.ts';
import { mapReduce } from '../define.ts';
import type { Params, ValuesOf } from '../definition.ts';
import { columnList, csvParams } from '../format-params.ts';

const params = {
  by: {
    type: 'string',
    description: 'The columns to group by, with commas between them. With none, all rows are one group.',
  },
  sum: { type: 'string', description: 'The columns to add up.' },
  min: { type: 'string', description: 'The columns to find the least value of.' },
  max: { type: 'string', description: 'The columns to find the greatest value of.' },
  mean: { type: 'string', description: 'The columns to average.' },
  decimal: csvParams.decimal,
  'line-header': {
    type: 'string',
    description: 'In a pipeline, the header of the CSV lines that a step such as grep passes on.',
  },
} as const satisfies Params;

/** In the order of a result's columns. */
const MEASURES = {
  sum: ([, scale, sum]) => decimalValue(sum, scale),
  min: ([, scale, , least]) => decimalValue(least, scale),
  max: ([, scale, , , greatest]) => decimalValue(greatest, scale),
  mean: ([count, scale, sum]) => decimalQuotient(sum, scale, count),
} satisfies Record<string, (summary: ColumnSummary) => Value>;

type Measure = keyof typeof MEASURES;

/** The columns that the parameters name. Each measured one is read once, however many figures it gives. */
function planOf(values: ValuesOf<typeof params>): {
  by: string[];
  measured: MeasuredColumn[];
  figures: { heading: string; measure: Measure; column: number }[];
} {
  const asked = (Object.keys(MEASURES) as Measure[]).flatMap((measure) =>
    columnList(values[measure]).map((name) => ({ measure, name })),
  );
  const names = [...new Set(asked.map(({ name }) => name))];
  const extremes = [...columnList(values.min), ...columnList(values.max)];
  const measured = names.map((name) => ({ name, withExtremes: extremes.includes(name) }));
  const figures = asked.map(({ measure, name }) => ({
    heading: `${measure}(${name})`,
    measure,
    column: names.indexOf(name),
  }));
  return { by: columnList(values.by), measured, figures };
}

/** The names in a header line, and the delimiter between them. */
function splitHeader(line: string | undefined): { header?: string[]; delimiter?: string } {
  if (!line) return {};
  const delimiter = [...'\t;|'].find((candidate) => line.includes(candidate)) ?? ',';
  const row = new CsvSplitter(Buffer.from(line), delimiter);
  row.split();
  return { header: row.fields(), delimiter };
}

export default mapReduce({
  description:
    'Groups the rows of CSV, TSV or JSON Lines, and gives each group’s count and exact sums, means and extremes.',
  example: 'smelt run group sales.csv -p by=city -p sum=amount',
  params,
  input(values) {
    const { by, measured } = planOf(values);
    const types = [...by.map((name) => [name, 'text']), ...measured.map(({ name }) => [name, 'number'])];
    return { records: 'table', columns: Object.fromEntries(types), ...splitHeader(values['line-header']) };
  },
  setup: (context) => planOf(context.params),
  scan(emit: Emit<Key | StoredKey, Summary>, { state, memoryBytes }) {
    const keys = new ColumnKeys(state.by, { composeAccents: true });
    const aggregate = new HashAggregate(keys, new SummaryAccumulator(state.measured), memoryBytes, (group, summary) =>
      emit(keys.keyOf(group), summary),
    );
    return { scanBatch: (batch) => aggregate.add(batch, batch), flush: () => aggregate.flush() };
  },
  combine: mergeSummaries,
  reduce(_, [summary], { state }) {
    const row: Record<string, unknown> = { count: typeof summary === 'number' ? summary : summary[0] };
    for (const { heading, measure, column } of state.figures) {
      const numbers = columnSummary(summary, column);
      row[heading] = numbers && MEASURES[measure](numbers);
    }
    return row;
  },
  columns(values) {
    const { by, figures } = planOf(values);
    return { key: by, fields: ['count', ...figures.map(({ heading }) => heading)] };
  },
});
