import { mapReduce } from 'smelt-mapreduce';
import { expect, test } from 'vitest';
import { describeAlone } from '../../shared/blueprints/step.ts';
import { mayWait, planOf } from '../../shared/planner/plan.ts';
import { taskRanges } from '../../shared/planner/task-ranges.ts';

const MB = 2 ** 20;

function sharesOf({ end, sequential, rate, startMs, readShare, ...request }) {
  const stage = { spans: [{ from: 0, to: end, isDivisible: true, sequential }], rate, startMs, readShare };
  const shares = [...taskRanges({ stage, end, expectedEnd: end, running: 0, slots: 8, ...request }, [])];
  expect(shares.map(({ from }) => from)).toEqual([0, ...shares.slice(0, -1).map(({ to }) => to)]);
  expect(shares.at(-1).to).toBe(end);
  return shares;
}

test.each([
  ['built-ins on one machine start with one task for each core', { end: 100 * MB, cores: 3 }, 3],
  ['workers with cores of their own all start', { end: 8 * MB }, 8],
  ['code that may wait starts on every worker', { end: 100 * MB, cores: 3, mayWait: true }, 8],
  ['a stage that has shown its speed goes to every worker', { end: 100 * MB, cores: 3, rate: 20_000 }, 8],
  ['a stage that is slow to start gets tasks that are worth it', { end: 10_000, rate: 1, startMs: 4000 }, 3],
  ['a few bytes go to one task', { end: 10_000 }, 1],
  ['a few bytes that have proved slow go to every worker', { end: 10_000, rate: 1 }, 8],
])('%s', (_, request, tasks) => {
  expect(sharesOf(request)).toHaveLength(tasks);
});

test.each([
  ['goes to one task at first', undefined, 1],
  ['stays with one task if unpacking it is most of the work', 0.6, 1],
  ['is cut into parts that each take longer to map than it takes to unpack', 0.3, 3],
  ['goes to every worker if its records are slow', 0.001, 8],
])('a large packed file %s', (_, readShare, tasks) => {
  const end = 100 * MB;
  expect(sharesOf({ end, sequential: [{ from: 0, to: end }], readShare })).toHaveLength(tasks);
});

test.each([
  ['a plain map', { map() {} }, false],
  ['an async map', { async map() {} }, true],
  ['a map with a concurrency', { map: () => Promise.resolve(), concurrency: 4 }, true],
  ['an async reduce', { map() {}, async reduce() {} }, true],
])('whether %s may wait is told from its functions', (_, definition, waits) => {
  const descriptor = describeAlone('job', mapReduce(definition));
  expect(mayWait(descriptor, planOf({ descriptor, params: { job: {} } }).stages[0])).toBe(waits);
});
