import { BatchBuilder } from '../../columns/column-batch.ts';
import type { StoredKey } from '../../columns/key-codec.ts';
import { asWritten, keyInNumericOrder } from '../../columns/key-order.ts';
import { CsvSplitter } from '../../formats/csv/splitter.ts';
import type { Key } from '../../model/data.ts';
import { ColumnKeys } from '../../operators/aggregate/column-keys.ts';
import { type Accumulator, HashAggregate } from '../../operators/aggregate/hash-aggregate.ts';
import { mergeSummaries, type Summary } from '../../operators/aggregate/summary.ts';
import { SummaryAccumulator } from '../../operators/aggregate/summary-accumulator.ts';
import { TallyAccumulator } from '../../operators/aggregate/tally-accumulator.ts';
import { TallyEmitter } from '../../operators/aggregate/tally-emitter.ts';
import type { Context, Emit, Scanner } from '../../operators/step.ts';
import type { StepContext } from '../../operators/user-code/context.ts';
import { TimedRows } from '../../operators/window/timed-rows.ts';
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
function scan(emit: Emit<Key | StoredKey, unknown>, context: Context<GroupParams, GroupQuery>): Scanner {
  const { state, params, memoryBytes } = context;
  const { by, where, time, hasNumericOrder } = state;
  const timed = time === undefined ? undefined : new TimedRows(context as StepContext, time);
  const keys = new ColumnKeys([...(timed ? [timed.source] : []), ...by.map(({ source }) => source)], {
    composeAccents: true,
    hasNumericOrder,
  });
  const summaries = new SummaryAccumulator(state.measured);
  const tallies = state.tallied.map((column) => new TallyAccumulator(column));
  const all: Omit<Accumulator<BatchBuilder, never>, 'partialOf'>[] = [summaries, ...tallies];
  const accumulator: Accumulator<BatchBuilder, Summary> = {
    get bytesHeld() {
      return all.reduce((bytes, each) => bytes + each.bytesHeld, 0);
    },
    update: (...rows) => all.map((each) => each.update(...rows)).includes(true),
    partialOf: (group) => summaries.partialOf(group),
    clear() {
      for (const each of all) each.clear();
    },
    release() {
      for (const each of all) each.release();
    },
  };
  const tallyEmitter = new TallyEmitter(tallies, emit);
  const aggregate = new HashAggregate(keys, accumulator, memoryBytes, (group, summary) => {
    const key = timed ? timed.withTime(keys.keyOf(group)) : keys.keyOf(group);
    emit(key, summary);
    tallyEmitter.add(group, key, keys.size);
  });
  const passed = (where || timed) && new BatchBuilder(state.schema, { timeZone: params['time-zone'] });
  return {
    scanBatch(batch: BatchBuilder) {
      if (!passed) return aggregate.add(batch, batch);
      const holds = where?.(batch) ?? (() => true);
      passed.copyRows(batch.filter((row) => holds(row) === true && (!timed || timed.admit(batch, row))));
      aggregate.add(passed, passed);
    },
    flush: () => aggregate.finish(),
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
    const { keyHeadings, figures } = queryOf(values);
    return { key: keyHeadings, fields: ['count', ...figures.map(({ heading }) => heading)] };
  },
});

export default withEngineOptions(group, {
  orderParam: 'order',
  takesWindows: true,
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
