import { expect, test } from 'vitest';
import { Membership } from '../../shared/scheduling/membership.ts';
import { Cluster, tasks } from './cluster.ts';

const story = (cluster, worker) => cluster.history(worker).changes.map(({ state, cause }) => `${state}: ${cause}`);

test('a worker gets work with its first heartbeat', () => {
  const cluster = new Cluster();
  cluster.open('job', tasks(2));
  expect(cluster.schedule('job').waitingFor).toMatch(/No mapper is online.*smelt scale mapper -i 1.*cf scale/);
  expect(cluster.announce('a', 2)).toEqual([{ type: 'save', job: 'job', notify: new Set(['a']) }, { type: 'roster' }]);
  expect(cluster.placed('job')).toEqual(['t0@a', 't1@a']);
  expect(cluster.schedule('job').waitingFor).toBeUndefined();
  expect(story(cluster, 'a')).toEqual(['joining: its first heartbeat came', 'online: it reported its capacity']);
});

test('a delayed worker keeps its tasks and gets no new ones until it recovers', () => {
  const cluster = new Cluster({ a: 2 });
  cluster.open('first', tasks(1));
  cluster.silenced.add('a');
  cluster.pass(3000);
  cluster.open('second', tasks(1));
  expect([cluster.placed('first'), cluster.placed('second')]).toEqual([['t0@a'], []]);
  cluster.silenced.clear();
  cluster.pass(1000);
  expect(cluster.placed('second')).toEqual(['t0@a']);
  expect(story(cluster, 'a').slice(2)).toEqual(['delayed: no heartbeat for 3.0 s', 'online: its heartbeat goes on']);
});

test('a gone worker loses its tasks, and its late report changes nothing', () => {
  const cluster = new Cluster({ a: 1, b: 1 });
  const work = cluster.open('job', tasks(2));
  const [lost, other] = cluster.attempts('job');
  cluster.silenced.add('a');
  cluster.pass(5000);
  expect(story(cluster, 'a').at(-1)).toBe('gone: no heartbeat for 5.0 s');
  expect(cluster.finish('job', lost)).toEqual([]);
  cluster.finish('job', other);
  expect(cluster.placed('job')).toEqual(['t0@b']);
  cluster.finish('job');
  expect(work.committed).toEqual(['t1', 't0']);
  expect(cluster.schedule('job').timeline.map(({ outcome, retry }) => [outcome, retry])).toEqual([
    ['lost', undefined],
    ['committed', undefined],
    ['committed', true],
  ]);
});

test('a gone worker that beats again is taken back, and one whose record is swept is forgotten', () => {
  const cluster = new Cluster({ a: 1, b: 1 });
  cluster.silenced.add('a').add('b');
  cluster.pass(5000);
  cluster.silenced.delete('a');
  cluster.beats.delete('b');
  cluster.pass(1000);
  expect(cluster.reactor.roster().map(({ id, state }) => [id, state])).toEqual([['a', 'online']]);
});

test('a worker that quits is blamed for nothing', () => {
  const cluster = new Cluster({ a: 2 });
  cluster.open('job', tasks(3));
  cluster.announce('a', { phase: 'leaving' });
  cluster.finish('job');
  expect(cluster.placed('job')).toEqual(['t1@a']);
  cluster.announce('a', { phase: 'quit' });
  expect(cluster.history('a').state).toBe('quit');
  expect(cluster.schedule('job')).toMatchObject({ attempts: [], errors: [], waiting: { count: 2, weight: 2 } });
});

test("the leader's own pause is not held against the workers", () => {
  const cluster = new Cluster({ a: 1 });
  cluster.silenced.add('a');
  cluster.nowMs += 600_000;
  cluster.rollCall();
  expect(cluster.history('a').state).toBe('online');
});

test('a restart under the same name confirms a death sooner, and a living namesake is left alone', () => {
  const cluster = new Cluster({ dead: { name: 'mapper/0' }, alive: { name: 'mapper/0' } });
  cluster.silenced.add('dead');
  cluster.announce('new', { name: 'mapper/0' });
  cluster.pass(2000);
  expect(story(cluster, 'dead').at(-1)).toBe('gone: no heartbeat for 2.0 s, and another instance started in its place');
  expect(cluster.history('alive').state).toBe('online');
});

test('a new leader keeps the attempts it finds, and trusts only workers that it sees beat', () => {
  const old = new Cluster({ a: 2, b: 2 });
  const all = tasks(4);
  old.open('job', all.slice(0, 2));
  const cluster = new Cluster({ a: 2, b: 2 }, { epoch: 2, roster: old.reactor.roster(), lapsedLeader: 'b' });
  cluster.silenced.add('b');
  cluster.open('job', all, { past: old.schedule('job') });
  expect(cluster.placed('job')).toEqual(['t0@a', 't1@b']);
  cluster.pass(1000);
  expect(cluster.attempts('job').map(({ id, worker }) => `${id}@${worker}`)).toEqual(['1-1@a', '2-1@a']);
  expect(story(cluster, 'b').at(-1)).toMatch(/^gone: .* it stopped renewing the lease/);
});

test('silence does not count while the store is slow to take writes', () => {
  const beats = new Map([['a', { role: 'mapper', name: 'mapper/0', beat: 1, intervalMs: 1000, phase: 'working' }]]);
  let steadyMs = 0;
  const membership = new Membership(1000, [], { wallMs: 0, steadyMs });
  const stateAfter = (rollCalls, isStoreSlow) => {
    for (let call = 0; call < rollCalls; call++, steadyMs += 1000)
      membership.rollCall(beats, { wallMs: 0, steadyMs }, isStoreSlow);
    return membership.get('a').state;
  };
  expect([stateAfter(60, true), stateAfter(5, false)]).toEqual(['online', 'gone']);
});
