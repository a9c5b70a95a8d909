import { expect, test } from 'vitest';
import { Cluster, task, tasks } from './cluster.ts';

/** How many attempts a job of one task gets if each fails in the next of these ways. */
function attemptsUntilFailed(...kinds) {
  const cluster = new Cluster({ a: 1 });
  cluster.open('job', tasks(1));
  let count = 0;
  while (cluster.schedule('job').state === 'running') {
    if (cluster.attempts('job').length === 0) cluster.pass(1000);
    else cluster.fail('job', kinds[count++ % kinds.length]);
  }
  return { count, ...cluster.schedule('job') };
}

test.each([
  [['input'], 1],
  [['full'], 6],
  [['code'], 3],
  [['memory'], 3],
  [['hang'], 2],
  [['code', 'memory', 'hang'], 3],
  [['crowded', 'store', 'code'], 9],
  [['lost'], 12],
  [['store'], 20],
])('failing by %j ends the job after %i attempts, with the cause', (kinds, attempts) => {
  const { count, state, failure } = attemptsUntilFailed(...kinds);
  expect({ count, state, kind: failure.kind, step: failure.step }).toEqual({
    count: attempts,
    state: 'failed',
    kind: kinds.at(-1),
    step: 'count',
  });
});

test('a task that ends its workers is named', () => {
  expect(attemptsUntilFailed('lost').failure.message).toMatch(/"map" lost its worker 12 times/);
});

test('an outage is waited out, visibly', () => {
  const cluster = new Cluster({ a: 1 });
  cluster.open('job', tasks(1));
  cluster.fail('job', 'store');
  expect(cluster.schedule('job')).toMatchObject({ attempts: [], waitingFor: expect.stringContaining('store') });
  cluster.pass(250);
  expect(cluster.schedule('job')).toMatchObject({ attempts: [{ worker: 'a' }], waitingFor: undefined });
});

test('failures count for each task, and a new leader counts on', () => {
  const old = new Cluster({ a: 2 });
  old.open('job', tasks(2));
  for (let failures = 0; failures < 4; failures++) old.fail('job', 'code');
  expect(old.schedule('job')).toMatchObject({ state: 'running', failedTasks: { count: 4 } });
  const cluster = new Cluster({ a: 2 }, { epoch: 2 });
  cluster.open('job', tasks(2), { past: JSON.parse(JSON.stringify(old.schedule('job'))) });
  cluster.fail('job', 'code');
  expect(cluster.schedule('job')).toMatchObject({ state: 'failed', attempts: [] });
});

test('cancelling revokes every attempt, tells its worker, and frees the room', () => {
  const cluster = new Cluster({ a: 1, b: 1 });
  cluster.open('job', tasks(5));
  cluster.open('next', tasks(2));
  const [effect] = cluster.react({ type: 'stop', job: 'job', reason: 'cancelled' });
  expect(effect).toEqual({ type: 'save', job: 'job', notify: new Set(['a', 'b']) });
  expect(cluster.schedule('job')).toMatchObject({ state: 'cancelled', attempts: [], waiting: undefined });
  expect(cluster.attempts('next')).toHaveLength(2);
});

test('a task that fits nowhere waits and says why, and holds nothing else up', () => {
  const cluster = new Cluster({ a: { capacity: 144 << 20, blueprintCapacities: { words: 64 << 20 } } });
  cluster.open('job', [task('big', { weight: 96 << 20 }), task('small')]);
  cluster.pass(1000);
  expect(cluster.placed('job')).toEqual(['small@a']);
  expect(cluster.schedule('job').waitingFor).toMatch(/weighs 96 MB.*more than 64 MB of capacity for words/);
  cluster.announce('b', 100 << 20);
  expect(cluster.placed('job')).toContain('big@b');
});

test('the schedule stays the same size however many attempts end', () => {
  const cluster = new Cluster({ a: 1 });
  cluster.open('job', tasks(300));
  for (let index = 0; index < 299; index++) {
    cluster.fail('job', 'code');
    cluster.finish('job');
  }
  const { timeline, errors, strikes } = cluster.schedule('job');
  expect([timeline.length, errors.length, strikes]).toEqual([20, 10, {}]);
});
