import { describe, expect, test } from 'vitest';
import { Cluster, task, tasks } from './cluster.ts';

const HEAVY = { weight: 96, divisible: true };
const LIGHT = { weight: 24 };
const yielding = (cluster, job) => cluster.attempts(job).filter((attempt) => attempt.yield);
const twins = (cluster, job) => cluster.attempts(job).filter((attempt) => attempt.speculative);

describe('jobs', () => {
  test('come to hold equal shares', () => {
    const cluster = new Cluster({ a: 6, b: 6 });
    for (const job of ['x', 'y', 'z']) cluster.open(job, tasks(100));
    for (let finished = 0; finished < 12; finished++) cluster.finish('x');
    expect(['x', 'y', 'z'].map((job) => cluster.attempts(job).length)).toEqual([4, 4, 4]);
  });

  test('share by owner first, however many jobs an owner has', () => {
    const cluster = new Cluster({ a: 6, b: 6 });
    for (const job of ['x', 'y', 'z']) cluster.open(job, tasks(100), { owner: 'ada' });
    cluster.open('lone', tasks(100), { owner: 'bob' });
    for (let finished = 0; finished < 12; finished++) cluster.finish('x');
    expect(['x', 'y', 'z', 'lone'].map((job) => cluster.attempts(job).length)).toEqual([2, 2, 2, 6]);
  });

  test('of an owner who fills the workers yield to another owner, and not the other way round', () => {
    const cluster = new Cluster({ a: 96, b: 96, c: 96, d: 96 });
    const many = ['w', 'x', 'y', 'z'];
    for (const job of many) cluster.open(job, tasks(1, HEAVY), { owner: 'ada' });
    cluster.pass(5000);
    cluster.open('lone', tasks(9, HEAVY), { owner: 'bob' });
    for (let round = 0; round < 4; round++) {
      cluster.pass(400);
      for (const job of many) if (yielding(cluster, job).length > 0) cluster.finish(job);
    }
    expect(cluster.attempts('lone')).toHaveLength(2);
    cluster.pass(5000);
    cluster.open('more', tasks(1, HEAVY), { owner: 'ada' });
    cluster.pass(400);
    expect(yielding(cluster, 'lone')).toEqual([]);
  });

  test('take turns when only one fits', () => {
    const cluster = new Cluster({ a: 1 });
    const jobs = ['x', 'y', 'z'];
    for (const job of jobs) cluster.open(job, tasks(9));
    const turns = Array.from({ length: 6 }, () => {
      const job = jobs.find((each) => cluster.attempts(each).length > 0);
      cluster.pass(50);
      cluster.finish(job);
      return job;
    });
    expect(turns.join('')).toBe('xyzxyz');
  });

  test('a small one starts at once beside a big one that has work waiting', () => {
    const cluster = new Cluster({ a: 144 });
    cluster.open('big', tasks(9, HEAVY));
    cluster.pass(5000);
    cluster.open('small', tasks(1, LIGHT));
    expect(cluster.placed('small')).toEqual(['t0@a']);
    expect(yielding(cluster, 'big')).toEqual([]);
  });

  test('a big one yields one worker to a job that has no room', () => {
    const cluster = new Cluster({ a: 96, b: 96 });
    cluster.open('big', tasks(9, HEAVY));
    cluster.pass(5000);
    cluster.open('small', tasks(1, LIGHT));
    expect(cluster.schedule('small').waitingFor).toMatch(/Other jobs/);
    cluster.pass(400);
    expect(yielding(cluster, 'big')).toHaveLength(1);
    cluster.pass(1000);
    expect(yielding(cluster, 'big')).toHaveLength(1);
    cluster.finish('big', yielding(cluster, 'big')[0]);
    expect(cluster.placed('small')).toEqual(['t0@a']);
  });

  test('a heavy task is not passed for ever by light ones', () => {
    const cluster = new Cluster({ a: 10 });
    cluster.open('light', tasks(1000));
    cluster.open('heavy', tasks(1, { weight: 8 }));
    cluster.pass(400);
    for (let finished = 0; finished < 10; finished++) cluster.finish('light');
    expect([cluster.attempts('heavy').length, cluster.attempts('light').length]).toEqual([1, 2]);
  });

  test('attempts that wait for input make way for the task that prepares it', () => {
    const cluster = new Cluster({ a: 100 });
    cluster.open('job', [task('map', HEAVY), task('prepare', { ...LIGHT, label: 'prepare' })]);
    cluster.pass(1400);
    cluster.handBack('job', yielding(cluster, 'job')[0]);
    expect(cluster.placed('job')).toEqual(['prepare@a']);
  });

  test('prepared input is told to the workers that may be waiting for it', () => {
    const cluster = new Cluster({ a: 1, b: 1 });
    cluster.open('job', [task('prepare', { label: 'prepare' }), task('map')]);
    expect(cluster.finish('job')).toEqual([{ type: 'save', job: 'job', notify: new Set(['b']) }]);
  });
});

describe('an idle worker', () => {
  test('leaves a job of two seconds alone', () => {
    const cluster = new Cluster({ a: 144, b: 144, c: 144 });
    cluster.open('job', tasks(3, HEAVY));
    cluster.pass(1500);
    cluster.finish('job');
    cluster.pass(900);
    expect(cluster.attempts('job').filter((attempt) => attempt.yield || attempt.speculative)).toEqual([]);
  });

  test.each([
    ['makes an attempt yield that has shown it needs over a second', 0.3, {}, 1],
    ['leaves one alone that is nearly done', 0.6, {}, 0],
    ['leaves one alone that more workers would not speed up', 0.3, { isShareable: false }, 0],
    ['makes one yield whose stage starts and flushes quickly', 0.1, { overheadMs: 1000 }, 1],
    ['leaves one alone whose rest would cost more as new tasks', 0.1, { overheadMs: 2000 }, 0],
  ])('%s', (_, covered, more, yields) => {
    const cluster = new Cluster({ a: 144, b: 144 });
    cluster.open('job', tasks(1, { ...HEAVY, ...more }));
    cluster.pass(400);
    const effects = cluster.react({ type: 'progress', job: 'job', attempt: cluster.attempts('job')[0].id, covered });
    expect(effects).toEqual([{ type: 'save', job: 'job', notify: new Set() }]);
    cluster.pass(200);
    expect(yielding(cluster, 'job')).toHaveLength(yields);
  });

  test('makes an attempt yield that prefers another kind of worker', () => {
    const cluster = new Cluster({ a: 144, b: 144 });
    cluster.open('job', tasks(1, { ...HEAVY, roles: ['reducer', 'mapper'] }));
    cluster.pass(400);
    cluster.react({ type: 'progress', job: 'job', attempt: cluster.attempts('job')[0].id, covered: 0.3 });
    cluster.pass(200);
    expect(yielding(cluster, 'job')).toHaveLength(1);
  });

  test('that joins in mid-job makes a long attempt yield', () => {
    const cluster = new Cluster({ a: 144 });
    cluster.open('job', tasks(1, HEAVY));
    cluster.pass(5000);
    expect(yielding(cluster, 'job')).toEqual([]);
    cluster.announce('b', 144);
    cluster.pass(200);
    expect(yielding(cluster, 'job')).toHaveLength(1);
  });

  test('interrupts work that cannot be spread less and less often', () => {
    const cluster = new Cluster({ a: 144, b: 144 });
    cluster.open('job', tasks(1, HEAVY));
    let yields = 0;
    for (let second = 0; second < 120; second++) {
      cluster.pass(1000);
      for (const attempt of yielding(cluster, 'job')) yields += cluster.handBack('job', attempt).length;
    }
    expect(yields).toBe(6);
  });

  test('gets the twin of a straggler, and the first to commit wins', () => {
    const cluster = new Cluster({ a: 1, b: 1 });
    const work = cluster.open('job', tasks(2));
    cluster.pass(1000);
    cluster.finish('job');
    cluster.pass(2400);
    expect(cluster.placed('job')).toEqual(['t1@b', 't1@a']);
    const [straggler, twin] = cluster.attempts('job');
    expect(cluster.finish('job', twin)).toEqual([{ type: 'save', job: 'job', notify: new Set(['b']) }]);
    cluster.finish('job', straggler);
    expect(work.committed).toEqual(['t0', 't1']);
    expect(cluster.schedule('job').timeline.map(({ outcome }) => outcome)).toEqual([
      'committed',
      'revoked',
      'committed',
    ]);
  });

  test('gets the twin of an attempt on a delayed worker, which carries on when that worker is gone', () => {
    const cluster = new Cluster({ a: 1, b: 1 });
    const work = cluster.open('job', tasks(1));
    cluster.silenced.add('a');
    cluster.pass(3200);
    expect(cluster.placed('job')).toEqual(['t0@a', 't0@b']);
    cluster.pass(2000);
    cluster.finish('job');
    expect(work.committed).toEqual(['t0']);
  });

  test('gets no twin of a late attempt that is about to end, until it has not', () => {
    const cluster = new Cluster({ a: 1, b: 1 });
    cluster.open('job', tasks(2));
    cluster.pass(1000);
    cluster.finish('job');
    cluster.pass(1800);
    cluster.react({ type: 'progress', job: 'job', attempt: cluster.attempts('job')[0].id, covered: 0.75 });
    cluster.pass(1400);
    expect(twins(cluster, 'job')).toEqual([]);
    cluster.pass(1000);
    expect(twins(cluster, 'job')).toHaveLength(1);
  });

  test('gets no twin when all run equally slowly', () => {
    const cluster = new Cluster({ a: 1, b: 1, c: 1, d: 1 });
    cluster.open('job', tasks(3));
    cluster.pass(30_000);
    cluster.finish('job');
    cluster.pass(5000);
    expect(twins(cluster, 'job')).toEqual([]);
  });

  test('disturbs no attempt while the upload is arriving', () => {
    const cluster = new Cluster({ a: 144, b: 144 });
    cluster.open('job', tasks(2, HEAVY));
    cluster.pass(100);
    cluster.finish('job');
    cluster.react({ type: 'input', job: 'job', arriving: true });
    cluster.pass(60_000);
    cluster.react({ type: 'input', job: 'job', arriving: false });
    cluster.pass(1000);
    expect([...yielding(cluster, 'job'), ...twins(cluster, 'job')]).toEqual([]);
  });
});
