import { BatchBuilder } from '../../columns/column-batch.ts';
import type { StoredKey } from '../../columns/key-codec.ts';
import { asWritten, keyInNumericOrder } from '../../columns/key-order.ts';
import { CsvSplitter } from '../../formats/csv/splitter.ts';
import { ColumnKeys } from '../../operators/aggregate/column-keys.ts';
import { type Accumulator, HashAggregate } from '../../operators/aggregate/hash-aggregate.ts';
import { mergeSummaries, type Summary } from '../../operators/aggregate/summary.ts';
import { SummaryAccumulator } from '../../operators/aggregate/summary-accumulator.ts';
import { Tally } from '../../operators/aggregate/tallies.ts';
import { TallyAccumulator } from '../../operators/aggregate/tally-accumulator.ts';
import type { Context, Emit, Scanner } from '../../operators/step.ts';
import { mapReduce, withEngineOptions } from '../define.ts';
import { combinerFor, orderOf } from './group-figures.ts';
import { type GroupParams, type GroupQuery, groupParams, queryOf } from './group-query.ts';

/** The names in a header line, and the delimiter between them. */
function splitHeader(line: string | undefined): { header?: string[]; delimiter?: string } {
  if (!line) return {};
  const delimiter = [...'\t;|'].find((candidate) => line.includes(candidate)) ?? ',';
  const row = new CsvSplitter(Buffer.from(line), delimiter);
  row.split();
  return { header: row.fields(), delimiter };
}

/** Emits each group's summary, and a tally for each of its values in the columns that need them. */
function scan(
  emit: Emit<StoredKey, unknown>,
  { state, params, memoryBytes }: Context<GroupParams, GroupQuery>,
): Scanner {
  const { by, where, hasNumericOrder } = state;
  const keys = new ColumnKeys(
    by.map(({ source }) => source),
    { composeAccents: true, hasNumericOrder },
  );
  const summaries = new SummaryAccumulator(state.measured);
  const tallies = state.tallied.map((column) => new TallyAccumulator(column));
  const all = [summaries, ...tallies];
  const accumulator: Accumulator<BatchBuilder, Summary> = {
    get bytesHeld() {
      return all.reduce((bytes, each) => bytes + each.bytesHeld, 0);
    },
    update: (...rows) => all.map((each) => each.update(...rows)).includes(true),
    partialOf: (group) => summaries.partialOf(group),
    clear() {
      for (const each of all) each.clear();
    },
  };
  const aggregate = new HashAggregate(keys, accumulator, memoryBytes, (group, summary) => {
    const key = keys.keyOf(group);
    emit(key, summary);
    for (let column = 0; column < tallies.length; column++) {
      for (const [value, count] of tallies[column].partialOf(group)) emit(key, new Tally([column, value], count));
    }
  });
  const passed = where && new BatchBuilder(state.schema, { timeZone: params['time-zone'] });
  return {
    scanBatch(batch: BatchBuilder) {
      if (!passed) return aggregate.add(batch, batch);
      const holds = where(batch);
      passed.copyRows(batch.filter((row) => holds(row) === true));
      aggregate.add(passed, passed);
    },
    flush: () => aggregate.flush(),
  };
}

const group = mapReduce({
  description:
    'Filters and groups the rows of a table, and gives each group’s count and exact sums, means, extremes and percentiles.',
  example: 'smelt run group sales.csv -p by=city -p sum=amount',
  params: groupParams,
  input: (values) => ({ records: 'table', columns: queryOf(values).schema, ...splitHeader(values['line-header']) }),
  setup: (context) => queryOf(context.params),
  scan,
  combine: (earlier, later) => mergeSummaries(earlier as Summary, later as Summary),
  columns(values) {
    const { by, figures } = queryOf(values);
    return { key: by.map(({ heading }) => heading), fields: ['count', ...figures.map(({ heading }) => heading)] };
  },
});

export default withEngineOptions(group, {
  orderParam: 'order',
  operators(values) {
    const query = queryOf(values as GroupParams);
    return {
      combine: combinerFor(query),
      order: orderOf(values as GroupParams, query),
      forward: query.hasNumericOrder ? (key, value, outlet) => outlet(asWritten(key), value) : undefined,
      shuffledKey: query.hasNumericOrder ? keyInNumericOrder : undefined,
    };
  },
});
