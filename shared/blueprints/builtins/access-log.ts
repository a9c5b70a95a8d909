import { BatchBuilder, type ColumnBatch } from '../../columns/column-batch.ts';
import { plainKey } from '../../columns/key-codec.ts';
import type { Combiner } from '../../model/combiner.ts';
import { ColumnKeys } from '../../operators/aggregate/column-keys.ts';
import { HashAggregate } from '../../operators/aggregate/hash-aggregate.ts';
import { columnSummary, type Summary } from '../../operators/aggregate/summary.ts';
import { SummaryAccumulator } from '../../operators/aggregate/summary-accumulator.ts';
import type { Emit } from '../../operators/step.ts';
import { addExactly, type ExactSum, roundSum } from '../../platform/exact-sum.ts';
import { mapReduce } from '../define.ts';

const SCHEMA = { hour: 'text', path: 'text', status: 'text', bytes: 'number' } as const;

/** Each of these is a column of the log, and a section of the result. */
const COLUMNS = ['status', 'hour', 'path'];
/** The sections for the requests that failed, each with the columns that name its rows. */
const ERROR_SECTIONS = { 'error-hour': ['hour'], 'error-path': ['status', 'path'] };

/** In the order of the result. */
export const LOG_SECTIONS = ['total', ...COLUMNS, ...Object.keys(ERROR_SECTIONS)];

export const isErrorStatus = (status: string): boolean => status[0] === '4' || status[0] === '5';

type Traffic<Bytes> = { requests: number; bytes: Bytes };

const addTraffic: Combiner<Traffic<ExactSum>, Traffic<ExactSum>, Traffic<number>> = {
  start: (traffic) => traffic,
  merge: (earlier, later) => ({
    requests: earlier.requests + later.requests,
    bytes: addExactly(earlier.bytes, later.bytes),
  }),
  finish: ({ requests, bytes }) => ({ requests, bytes: roundSum(bytes) }),
};

export default mapReduce({
  description: 'Sums up a web server’s log, in any common format: requests and bytes by status, hour and path.',
  example: 'tail -f access.log | smelt run access-log -p errors=true --follow',
  params: {
    errors: {
      type: 'boolean',
      default: false,
      description: 'Also sums up the requests with a status of 4xx or 5xx, by hour and by status and path.',
    },
  },
  input: { records: 'access-log', columns: SCHEMA },
  scan(emit: Emit<[section: string, name: string], Traffic<ExactSum>>, { params, memoryBytes }) {
    const aggregate = (section: string, columns = [section]): HashAggregate<ColumnBatch, ColumnBatch, Summary> => {
      const keys = new ColumnKeys(columns);
      const summaries = new SummaryAccumulator([{ name: 'bytes', withExtremes: false }]);
      return new HashAggregate(keys, summaries, memoryBytes / (params.errors ? 3 : 2), (group, summary: Summary) => {
        const [requests, , bytes] = columnSummary(summary, 0) ?? [0, 0, 0];
        const name = plainKey(keys.keyOf(group)) as string | string[];
        emit([section, typeof name === 'string' ? name : name.join(' ')], { requests, bytes });
        // Each request has one status, so the statuses add up to the total.
        if (section === 'status') emit(['total', 'all'], { requests, bytes });
      });
    };
    const ofAll = COLUMNS.map((column) => aggregate(column));
    const ofErrors = params.errors ? Object.entries(ERROR_SECTIONS).map((section) => aggregate(...section)) : [];
    const errors = new BatchBuilder(SCHEMA);
    return {
      scanBatch(batch: BatchBuilder) {
        for (const each of ofAll) each.add(batch, batch);
        if (!params.errors) return;
        const statuses = batch.text('status');
        errors.copyRows(batch.filter((row) => isErrorStatus(statuses.get(row) ?? '')));
        for (const each of ofErrors) each.add(errors, errors);
      },
      flush() {
        for (const each of [...ofAll, ...ofErrors]) each.finish();
      },
    };
  },
  combine: addTraffic,
  order: ([section], { requests }) => [LOG_SECTIONS.indexOf(section), section.endsWith('path') ? -requests : 0],
  columns: { key: ['by', 'name'], fields: ['requests', 'bytes'] },
});
