// The planner sizes tasks by the speed of earlier ones. Time passes here only when a step says so.
import { mapReduce } from 'smelt-mapreduce';
import { run } from 'smelt-mapreduce/testing';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { noteSpeed } from '../../shared/planner/task-ranges.ts';

const LINES = Array.from({ length: 200 }, (_, n) => `line ${n} ${'-'.repeat(100)}`);
const SEEDS = [0, 1, 2];

let nowMs = 0;

beforeEach(() => {
  nowMs = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => nowMs);
});
afterEach(() => vi.restoreAllMocks());

function spend(ms) {
  nowMs += ms;
}

/** The most range tasks that one stage has under any seed. A seed also makes tasks stop early. */
async function mostTasks(step) {
  const commit = vi.spyOn(JobPlanner.prototype, 'commit');
  let most = 0;
  for (const seed of SEEDS) {
    commit.mockClear();
    const { rows } = await run(mapReduce(step), LINES, { seed });
    expect(rows).toHaveLength(LINES.length);
    const stages = commit.mock.calls.flatMap(([{ spec }]) => (spec.kind === 'range' ? spec.stage : []));
    most = Math.max(most, ...stages.map((stage) => stages.filter((each) => each === stage).length));
  }
  return most;
}

test('a setup that outlasts a task does not make tasks ever smaller', async () => {
  const step = {
    setup: () => spend(5000),
    map(line, emit) {
      spend(20);
      emit(line, 1);
    },
    reduce() {
      spend(20);
      return 1;
    },
  };
  expect(await mostTasks(step)).toBeLessThan(LINES.length);
});

test('records that each outlast a task do not make tasks ever smaller', async () => {
  const step = {
    map(line, emit) {
      spend(10_000);
      emit(line, 1);
    },
    reduce() {
      spend(10_000);
      return 1;
    },
  };
  expect(await mostTasks(step)).toBeLessThan(10 * LINES.length);
});

test('brief tasks raise the speed that one slow record has left behind, and never lower it', () => {
  const stage = {};
  noteSpeed(stage, 0, { to: 1000, busyMs: 10 });
  expect(stage.rate).toBeUndefined();
  noteSpeed(stage, 0, { to: 600, busyMs: 60_000 });
  expect(stage.rate).toBe(0.01);
  noteSpeed(stage, 600, { to: 1000, busyMs: 10 });
  expect(stage.rate).toBe(2);
  noteSpeed(stage, 1000, { to: 1001, busyMs: 10 });
  expect(stage.rate).toBe(2);
});
