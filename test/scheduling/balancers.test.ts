import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BALANCERS } from '../../shared/model/job.ts';
import { Ranking } from '../../shared/scheduling/ranking.ts';
import { Cluster, task, tasks } from './cluster.ts';

const SEEDED = { seed: 4, numRuns: 200 };
const sum = (values) => values.reduce((total, value) => total + value, 0);

const situations = fc.record({
  workers: fc.array(
    fc.record({ capacity: fc.integer({ min: 1, max: 100 }), words: fc.option(fc.nat(100), { nil: undefined }) }),
    { maxLength: 9 },
  ),
  jobs: fc.array(
    fc.record({
      blueprint: fc.constantFrom('words', 'sort'),
      weights: fc.array(fc.integer({ min: 1, max: 60 }), { maxLength: 40, size: 'max' }),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  finishes: fc.array(fc.nat(), { maxLength: 10 }),
});

/** Plans the situation, then finishes some attempts so that the plan has to be amended. */
function plan(name, { workers, jobs, finishes }, reversed = false) {
  const beats = workers.map(({ capacity, words }, index) => [
    `w${index}`,
    { capacity, blueprintCapacities: words === undefined ? {} : { words } },
  ]);
  const cluster = new Cluster(Object.fromEntries(reversed ? beats.reverse() : beats));
  const openings = jobs.map(({ blueprint, weights }, job) => {
    const all = weights.map((weight, index) => task(`${job}.${index}`, { weight }));
    return cluster.opening(`${job}`, all, { balancer: { name }, blueprint });
  });
  cluster.react(...openings);
  const live = () => openings.flatMap(({ spec }) => cluster.attempts(spec.id).map((attempt) => ({ ...attempt, spec })));
  for (const choice of finishes) {
    const attempt = live()[choice % live().length];
    if (attempt) cluster.finish(attempt.spec.id, attempt);
  }
  const room = (worker, blueprint) => {
    const held = live().filter((attempt) => attempt.worker === `w${worker}`);
    const { capacity, words = capacity } = workers[worker];
    const free = capacity - sum(held.map(({ task }) => task.weight));
    const ofWords = sum(held.filter(({ spec }) => spec.blueprint === 'words').map(({ task }) => task.weight));
    return blueprint === 'words' ? Math.min(free, words - ofWords) : free;
  };
  const placed = live().map(({ task, worker }) => [task.id, worker]);
  return { placed, room, specs: openings.map(({ spec }) => spec) };
}

describe.each(BALANCERS)('%s', (name) => {
  const holds = (rule) => fc.assert(fc.property(situations, rule), SEEDED);

  test('gives the same plan for the same input, in whatever order the workers are found', () => {
    holds((situation) => void expect(plan(name, situation, true).placed).toEqual(plan(name, situation).placed));
  });

  test('places nothing twice', () => {
    holds((situation) => {
      const ids = plan(name, situation).placed.map(([id]) => id);
      expect(new Set(ids).size).toBe(ids.length);
    });
  });

  test('overloads no worker, overall or for a blueprint', () => {
    holds((situation) => {
      const { room } = plan(name, situation);
      for (const worker of situation.workers.keys()) expect(room(worker, 'words')).toBeGreaterThanOrEqual(0);
    });
  });

  test('leaves nothing waiting that fits', () => {
    holds((situation) => {
      const { room, specs } = plan(name, situation);
      for (const { work, blueprint } of specs) {
        const mostRoom = Math.max(0, ...situation.workers.map((_, worker) => room(worker, blueprint)));
        for (const { weight } of work.ready()) expect(weight).toBeGreaterThan(mostRoom);
      }
    });
  });
});

function loads(balancer, capacities, weights) {
  const cluster = new Cluster(Object.fromEntries(capacities.map((capacity, index) => [`w${index}`, capacity])));
  const all = weights.map((weight, index) => task(`${index}`, { weight }));
  cluster.open('job', all, { balancer });
  const held = (worker) => cluster.attempts('job').filter((attempt) => attempt.worker === `w${worker}`);
  return capacities.map((_, worker) => held(worker).map(({ task }) => task.weight));
}

const fives = (count) => Array(count).fill(5);

test('fair-weight loads workers in proportion to their capacity', () => {
  expect(loads({ name: 'fair-weight' }, [300, 100], fives(40)).map(sum)).toEqual([150, 50]);
});

test('even-weight gives equal weight, until a worker is full', () => {
  expect(loads({ name: 'even-weight' }, [300, 100], [30, 10, 10, 10]).map(sum)).toEqual([30, 30]);
  expect(loads({ name: 'even-weight' }, [300, 100], fives(60)).map(sum)).toEqual([200, 100]);
});

test('even-size gives equal counts, whatever the weights', () => {
  expect(loads({ name: 'even-size' }, [300, 100], [30, 10, 10, 10])).toEqual([
    [30, 10],
    [10, 10],
  ]);
});

test('spill-over fills one worker before the next, up to its limit', () => {
  expect(loads({ name: 'spill-over' }, [100, 300, 100], fives(30)).map(sum)).toEqual([100, 50, 0]);
  expect(loads({ name: 'spill-over', limit: 40 }, [100, 300, 100], fives(30)).map(sum)).toEqual([40, 40, 40]);
  expect(loads({ name: 'spill-over', limit: 40 }, [100, 100], [60])).toEqual([[60], []]);
});

test('a first plan finds a light task behind any number that do not fit', () => {
  expect(loads({ name: 'fair-weight' }, [10], [...Array(500).fill(9), 1])).toEqual([[9, 1]]);
});

test('a task goes to the role it prefers, and to the next only when that is full', () => {
  const cluster = new Cluster({ m: 5, r: { role: 'reducer', capacity: 2 } });
  cluster.open('job', tasks(3, { roles: ['reducer', 'mapper'] }));
  expect(cluster.placed('job')).toEqual(['t0@r', 't1@r', 't2@m']);
});

test('small jobs, one after another, meet the same worker', () => {
  const cluster = new Cluster({ b: 5, a: 5, c: 5 });
  for (const job of ['x', 'y', 'z']) {
    cluster.open(job, tasks(1));
    expect(cluster.placed(job)).toEqual(['t0@a']);
    cluster.finish(job);
  }
});

test('a ranking finds what a plain search finds', () => {
  const seats = fc.array(fc.record({ room: fc.nat(9), score: fc.nat(5) }), { maxLength: 40, size: 'max' });
  const agrees = (all, weight) => {
    const ranking = new Ranking(all.length);
    for (const [seat, { room, score }] of all.entries()) ranking.set(seat, room, score);
    const [best] = [...all.entries()]
      .filter(([, { room }]) => room >= weight)
      .sort(([, a], [, b]) => a.score - b.score);
    expect(ranking.best(weight)).toBe(best?.[0]);
  };
  fc.assert(fc.property(seats, fc.nat(10), agrees), SEEDED);
});
