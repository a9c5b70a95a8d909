import { expect, test } from 'vitest';
import { taskRanges } from '../../shared/planner/task-ranges.ts';

const MB = 2 ** 20;

test.each([
  ['a large stage starts with one task for each core', 100 * MB, 2, undefined, 2],
  ['workers with cores of their own all start', 100 * MB, undefined, undefined, 4],
  ['a small stage may be one that waits, so all start', 8 * MB, 2, undefined, 4],
  ['a stage that has shown its speed goes to every worker', 100 * MB, 2, 20_000, 4],
])('%s', (_, end, cores, rate, tasks) => {
  const stage = { covered: [], spans: [{ from: 0, to: end, chunks: end / 2 ** 16 }], rate };
  const shares = [
    ...taskRanges({ stage, readsSink: false, end, expectedEnd: end, live: [], slots: 4, cores, mayWait: true }),
  ];
  expect(shares).toHaveLength(tasks);
  expect(shares.map(({ from }) => from)).toEqual([0, ...shares.slice(0, -1).map(({ to }) => to)]);
  expect(shares.at(-1).to).toBe(end);
});

test('a small stage of built-ins, which never wait, starts with one task for each core', () => {
  const end = 8 * MB;
  const stage = { covered: [], spans: [{ from: 0, to: end, chunks: 128 }] };
  expect([...taskRanges({ stage, end, expectedEnd: end, live: [], slots: 4, cores: 2, mayWait: false })]).toHaveLength(
    2,
  );
});
