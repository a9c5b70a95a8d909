import { plainKey } from '../../columns/key-codec.ts';
import type { Combiner } from '../../model/combiner.ts';
import { ColumnKeys } from '../../operators/aggregate/column-keys.ts';
import { HashAggregate } from '../../operators/aggregate/hash-aggregate.ts';
import { columnSummary, type Summary } from '../../operators/aggregate/summary.ts';
import { SummaryAccumulator } from '../../operators/aggregate/summary-accumulator.ts';
import type { Emit } from '../../operators/step.ts';
import { addExactly, type ExactSum, roundSum } from '../../platform/exact-sum.ts';
import { mapReduce } from '../define.ts';

/** Each of these is a column of the log, and a section of the result. Paths come last, since only they can be many. */
const COLUMNS = ['status', 'hour', 'path'];
const SECTIONS = ['total', ...COLUMNS];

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
  example: 'tail -f access.log | smelt run access-log --follow',
  input: { records: 'access-log', columns: { hour: 'text', path: 'text', status: 'text', bytes: 'number' } },
  scan(emit: Emit<[section: string, name: string], Traffic<ExactSum>>, { memoryBytes }) {
    const aggregates = COLUMNS.map((section) => {
      const keys = new ColumnKeys([section]);
      const summaries = new SummaryAccumulator([{ name: 'bytes', withExtremes: false }]);
      return new HashAggregate(keys, summaries, memoryBytes / 2, (group, summary: Summary) => {
        const [requests, , bytes] = columnSummary(summary, 0) ?? [0, 0, 0];
        emit([section, plainKey(keys.keyOf(group)) as string], { requests, bytes });
        // Each request has one status, so the statuses add up to the total.
        if (section === 'status') emit(['total', 'all'], { requests, bytes });
      });
    });
    return {
      scanBatch(batch) {
        for (const aggregate of aggregates) aggregate.add(batch, batch);
      },
      flush() {
        for (const aggregate of aggregates) aggregate.flush();
      },
    };
  },
  combine: addTraffic,
  order: ([section], { requests }) => [SECTIONS.indexOf(section), section === 'path' ? -requests : 0],
  columns: { key: ['by', 'name'], fields: ['requests', 'bytes'] },
});
