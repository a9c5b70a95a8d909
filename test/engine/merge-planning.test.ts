import { expect, test } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { resolveParams } from '../../shared/blueprints/params.ts';
import { emptyStats } from '../../shared/model/task-stats.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { HEAVY_WEIGHT } from '../../shared/planner/weights.ts';
import { FAN_IN } from '../../shared/shuffle/merger.ts';

const MB = 2 ** 20;
const TASK_BYTES = 10 * MB;
const cluster = { now: 0, capacities: { mapper: Array(4).fill(144 * MB), reducer: [] } };

/** A `words` job whose input takes this many map tasks, each of which writes one run. */
function jobOf(tasks, runBytes) {
  const descriptor = builtinDescriptor('words');
  const params = resolveParams(descriptor, {});
  const planner = new JobPlanner({ descriptor, params, createdAt: 0, sideFiles: {}, stream: false, skipBad: 0 });
  const commit = (task, output) => {
    planner.start(task);
    planner.commit(task, output);
  };
  const ready = (kind) => [...planner.ready(cluster)].filter(({ spec }) => spec.kind === kind);
  const size = tasks * TASK_BYTES;
  planner.feed({ batches: 1, bytes: size, closed: true });
  const span = { index: { name: 'splits', size: 1 }, size, isDivisible: true };
  const files = { chunks: 1, files: 1, skipped: [], skippedCount: 0 };
  commit(ready('prepare')[0], { kind: 'prepare', cursor: { batch: 2 }, span, ...files });
  const [sink] = planner.plan.stages[0].writes;
  const map = (count) => {
    for (let done = 0; done < count; done++) {
      const [task] = ready('range');
      const { from } = task.spec;
      const runs = { [sink]: [{ name: `run-${from}`, rows: 1, bytes: runBytes }] };
      commit(task, { kind: 'range', to: from + TASK_BYTES, runs, tally: emptyStats(), busyMs: 2400, flushMs: 0 });
    }
  };
  const merge = (task) =>
    commit(task, { kind: 'merge', to: task.spec.to, run: { name: task.id, rows: 1, bytes: task.size } });
  return { ready, map, merge };
}

test('small runs are not merged if one task will be able to read them all', () => {
  const { ready, map } = jobOf(FAN_IN, MB);
  map(FAN_IN - 8);
  expect(ready('merge')).toEqual([]);
});

test('the merges that are needed come early, and no more of them than that', () => {
  const { ready, map, merge } = jobOf(FAN_IN + 12, MB);
  map(32);
  const early = ready('merge');
  expect(early.map(({ spec }) => spec.count)).toEqual([8, 8]);
  early.forEach(merge);
  map(FAN_IN + 12 - 33);
  expect(ready('merge')).toEqual([]);
});

test('a merge that the readers wait for is shared out, and its pieces are joined by a task with a worker to itself', () => {
  const { ready, map, merge } = jobOf(FAN_IN + 2, 8 * MB);
  map(FAN_IN + 2);
  const merges = ready('merge');
  expect(merges.map(({ spec, size }) => [spec.count, size / MB])).toEqual(Array(4).fill([3, 6]));
  merges.forEach(merge);
  expect(ready('concatenate')).toMatchObject([{ weight: HEAVY_WEIGHT }]);
});
