import { columnList, csvParams, type Emit, type Key, mapReduce, type Params, type ValuesOf } from '../index.ts';
import { GroupScanner } from './group-scanner.ts';
import { MEASURES } from './group-stats.ts';
import { GroupTable, type Measured } from './group-table.ts';
import { mergeTotals, statsIn, type Totals } from './group-totals.ts';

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
} as const satisfies Params;

type Measure = keyof typeof MEASURES;

/** The columns that the parameters name. Each measured one is read once, however many figures it gives. */
function planOf(values: ValuesOf<typeof params>): {
  by: string[];
  measured: Measured[];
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

export default mapReduce({
  description:
    'Groups the rows of CSV, TSV or JSON Lines, and gives each group’s count and exact sums, means and extremes.',
  example: 'smelt run group sales.csv -p by=city -p sum=amount',
  params,
  input(values) {
    const { by, measured } = planOf(values);
    return { records: 'table', columns: [...new Set([...by, ...measured.map(({ name }) => name)])] };
  },
  setup: (context) => planOf(context.params),
  scan(emit: Emit<Key, Totals | number>, context) {
    const { by, measured } = context.state;
    const table = new GroupTable(by.length, measured, context.memoryBytes, emit);
    const names = measured.map(({ name }) => name);
    return new GroupScanner(by, names, { decimal: context.params.decimal ?? 'plain' }, table, context);
  },
  combine: mergeTotals,
  reduce(_, [totals], { state }) {
    if (typeof totals === 'number') return { count: totals };
    const row: Record<string, unknown> = { count: totals[0] };
    for (const { heading, measure, column } of state.figures) {
      const stats = statsIn(totals, column);
      row[heading] = stats && MEASURES[measure](stats);
    }
    return row;
  },
  columns(values) {
    const { by, figures } = planOf(values);
    return { key: by, fields: ['count', ...figures.map(({ heading }) => heading)] };
  },
});
