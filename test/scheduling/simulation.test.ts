import { expect, test } from 'vitest';
import { BALANCERS } from '../../shared/model/job.ts';
import { seededRandom } from '../../shared/platform/random.ts';
import { readScenario } from '../../shared/scheduling/simulation/scenario.ts';
import { simulate } from '../../shared/scheduling/simulation/simulate.ts';
import { coversExactlyOnce } from '../../shared/scheduling/simulation/work.ts';

const SCHEDULES = 3000;
const run = (scenario) => simulate(readScenario('scenario.yml', JSON.stringify(scenario)));

/** Anything may go wrong, but the last worker, which joins late, can run every task and stays. */
function faultSchedule(seed) {
  const random = seededRandom(seed);
  const upTo = (most) => Math.floor(random() * (most + 1));
  const pick = (choices) => choices[upTo(choices.length - 1)];
  const some = (least, most, make) => Array.from({ length: least + upTo(most - least) }, make);
  const moment = () => upTo(20_000) / 1000;
  const fate = () => {
    const at = moment();
    return pick([{}, { dies: at }, { quits: at }, { freezes: at, thaws: Math.ceil(at + moment()) }, { speed: 0.1 }]);
  };
  return {
    seed,
    workers: [
      ...some(1, 5, () => ({ capacity: 5 + upTo(30), joins: pick([0, moment()]), ...fate() })),
      { capacity: 10, joins: moment() },
    ],
    jobs: some(1, 3, () => ({
      tasks: upTo(25),
      weight: [1, 1 + upTo(9)],
      duration: [0.01, pick([0.1, 2, 8])],
      balancer: pick(BALANCERS),
      divisible: random() < 0.5,
      starts: pick([0, moment()]),
    })),
    lostMessages: pick([0, 0.1, 0.6]),
    failedWrites: pick([0, 0.05, 0.3]),
    writeTime: pick(['1ms', '10ms', '300ms']),
    leaderChanges: some(0, 3, moment),
  };
}

test(`${SCHEDULES} fault schedules each commit every task exactly once`, () => {
  let twins = 0;
  for (let seed = 1; seed <= SCHEDULES; seed++) {
    const scenario = faultSchedule(seed);
    const simulation = run(scenario);
    const wrong = simulation.jobs.filter(({ state, committedOnce }) => state !== 'done' || !committedOnce);
    expect(wrong, `To replay, give this to smelt simulate: ${JSON.stringify(scenario)}`).toEqual([]);
    twins += simulation.twins;
  }
  expect(twins).toBeGreaterThan(0);
});

test('a seed replays', () => {
  for (let seed = 1; seed <= 20; seed++) {
    expect(run(faultSchedule(seed))).toEqual({ ...run(faultSchedule(seed)), eventsPerSecond: expect.any(Number) });
  }
});

test('the check of the commits sees a repeat, a gap and a missing task', () => {
  const job = { durationsMs: Float64Array.of(10, 10) };
  const check = (...pieces) =>
    coversExactlyOnce(
      job,
      pieces.map(([index, fromMs, toMs]) => ({ index, fromMs, toMs })),
    );
  expect(check([0, 4, 10], [1, 0, 10], [0, 0, 4])).toBe(true);
  expect(check([0, 0, 10], [1, 0, 10], [1, 0, 10])).toBe(false);
  expect(check([0, 0, 4], [0, 5, 10], [1, 0, 10])).toBe(false);
  expect(check([0, 0, 10])).toBe(false);
});

test('1,000 mappers stay busy', () => {
  const { utilisation, attempts } = run({ workers: [{ capacity: 1, count: 1000 }], jobs: [{ tasks: 30_000 }] });
  expect(attempts).toBe(30_000);
  expect(utilisation).toBeGreaterThan(0.95);
});

test('a job resumes within 10 s of losing its mapper or the leader', () => {
  const jobs = [{ tasks: 5 }];
  const lostMapper = run({
    workers: [
      { capacity: 1, dies: 2.5 },
      { capacity: 1, joins: 2.5 },
    ],
    jobs,
  });
  const lostLeader = run({ workers: [{ capacity: 1 }], jobs, leaderChanges: [2.5] });
  for (const { finishSeconds } of [lostMapper, lostLeader]) {
    expect(finishSeconds).toBeGreaterThan(6);
    expect(finishSeconds).toBeLessThan(15);
  }
});

test('a brief job that comes during a long one ends within a second, though every worker is full', () => {
  const { jobs } = run({
    workers: [{ capacity: 96, count: 4 }],
    jobs: [
      { tasks: 8, weight: 96, duration: '1m', divisible: true },
      { tasks: 1, weight: 24, duration: '20ms', starts: 10 },
    ],
  });
  expect(jobs[1].seconds).toBeLessThan(1);
});

test('mappers that join in mid-job share a long task', () => {
  const workers = [{ capacity: 1 }, { capacity: 1, count: 5, joins: 10 }];
  const { finishSeconds } = run({ workers, jobs: [{ tasks: 1, duration: 70, divisible: true }] });
  expect(finishSeconds).toBeCloseTo(20, 0);
});

test('a twin saves a job from a slow worker', () => {
  const { finishSeconds, twins } = run({
    workers: [{ capacity: 1, speed: 0.01 }, { capacity: 1 }],
    jobs: [{ tasks: 5 }],
  });
  expect([twins, Math.round(finishSeconds)]).toEqual([1, 5]);
});

test('a job that can never end says why, and one that keeps failing fails', () => {
  const { finishSeconds, jobs } = run({
    workers: [{ capacity: 5 }],
    jobs: [
      { tasks: 1, weight: 6 },
      { tasks: 1, failures: 1 },
    ],
  });
  expect(finishSeconds).toBeNull();
  expect(jobs).toMatchObject([
    { state: 'running', committedOnce: false, waitingFor: expect.stringContaining('weighs 6') },
    { state: 'failed', failure: 'Task 1 kept failing.' },
  ]);
});

test('a bad scenario gets every problem, each with its line', () => {
  const yaml = 'workers:\n  - capacty: 3\n  - 7\njobs:\n  - tasks: many\n    weight: [9, 2]\n    balancer: best\n';
  expect(() => readScenario('s.yml', yaml)).toThrowErrorMatchingInlineSnapshot(`
    [Error: s.yml:2: There is no key "capacty". Did you mean "capacity"?
    s.yml:2: capacity is missing. Write it as in { capacity: 300 }.
    s.yml:3: An entry of workers is "7". It must be a mapping such as { capacity: 300 }.
    s.yml:5: tasks is "many". It must be a whole number from 0 to 5000000.
    s.yml:6: weight is "["9","2"]". It must be a whole number of 1 or more, or a size such as 96M, or a range written [least, most].
    s.yml:7: balancer is "best". It must be one of fair-weight, even-weight, even-size, spill-over.]
  `);
  expect(() => readScenario('s.yml', 'workers: [\njobs: {')).toThrow(/^s\.yml:\d: Bad YAML/);
  expect(() => readScenario('s.yml', '')).toThrow(/^s\.yml:1: The scenario is "". It must be a mapping/);
});
