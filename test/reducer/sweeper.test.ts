import { expect, onTestFinished, test } from 'vitest';
import { KEPT_LOG_RECORDS, sweepJob, trimLog } from '../../reducer/sweep-job.ts';
import { Sweeper } from '../../reducer/sweeper.ts';
import { pin } from '../../shared/jobs/pins.ts';
import { heartbeats } from '../../shared/model/heartbeat.ts';
import { jobs, unfinished } from '../../shared/model/job.ts';
import { CLUSTER, rosters } from '../../shared/model/leader.ts';
import { ledgers } from '../../shared/model/ledger.ts';
import { logs } from '../../shared/model/log.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { describeStores, testStore } from '../support/stores.ts';
import { announceMapper, intercepted, reducerApp, submit } from './support.ts';

/** A job whose ledger and blob folders, each named `ATTEMPT_N`, the test sets as it likes. */
async function stagedJob(store) {
  const id = await submit(store);
  const root = `jobs/${id}`;
  const run = (folder) => ({ name: `${root}/${folder}` });
  return {
    id,
    async write(...folders) {
      for (const folder of folders) await store.blobs.write(`${root}/${folder}/0`, Buffer.from('x'));
    },
    async decide({ state = 'running', live = [], lane = [], result = [] }) {
      const flow = new JobPlanner((await store.records.get(jobs, id)).value).state;
      flow.stages[0].lanes = { sink: lane.map((folder) => ({ run: run(folder) })) };
      flow.results = { result: { runs: result.map(run) } };
      await store.records.put(ledgers, id, { state, flow, attempts: live.map((attempt) => ({ id: attempt })) });
    },
    folders: async () => (await store.blobs.list(root)).sort(),
  };
}

describeStores('the sweeper', (kind) => {
  test('keeps what live attempts write and the ledger names, and in the end only results', async () => {
    const store = await testStore(kind);
    const job = await stagedJob(store);
    await job.write('live_0', 'done_0', 'done_1', 'done_2', 'lost_0');
    await job.decide({ live: ['live'], lane: ['done_0'], result: ['done_1'] });
    await sweepJob(store, job.id);
    expect(await job.folders()).toEqual(['done_0', 'done_1', 'live_0']);

    await job.decide({ state: 'cancelled', lane: ['done_0'], result: ['done_1'] });
    await sweepJob(store, job.id);
    expect(await job.folders()).toEqual(['done_1']);
    expect(await store.records.list(unfinished)).toEqual([]);
  });
});

test('the sweeper removes an old preview that web left behind, and spares a new one', async () => {
  const store = await testStore();
  const { id } = await stagedJob(store);
  const preview = { ...(await store.records.get(jobs, id)).value, child: { parents: [], key: '' } };
  const sweepAtAge = async (ageMs: number) => {
    await store.records.put(jobs, id, { ...preview, createdAt: Date.now() - ageMs });
    await sweepJob(store, id);
    return (await store.records.list(jobs)).length;
  };
  expect([await sweepAtAge(1000), await sweepAtAge(3_600_000)]).toEqual([1, 0]);
});

test('the sweeper spares an attempt that starts just after it has read the ledger', async () => {
  const store = await testStore();
  const job = await stagedJob(store);
  await job.decide({});
  const racing = intercepted(store, async (call, proceed) => {
    const result = await proceed();
    if (call === 'get ledgers') await job.decide({ live: ['new'] }).then(() => job.write('new_0'));
    return result;
  });
  await sweepJob(racing, job.id);
  expect(await job.folders()).toEqual(['new_0']);
});

test('the sweeper takes nothing from under a reader', async () => {
  const store = await testStore();
  const job = await stagedJob(store);
  await job.write('old_0', 'new_0');
  const hold = await pin(store, job.id);
  await job.decide({ result: ['new_0'] });
  expect([await sweepJob(store, job.id), await job.folders()]).toEqual([false, ['new_0', 'old_0']]);
  await hold.release();
  expect([await sweepJob(store, job.id), await job.folders()]).toEqual([true, ['new_0']]);
});

test('the sweeper finds, with no event, late writes, half-deleted jobs and departed workers', async () => {
  const store = await testStore();
  const [ended, deleted, bare] = [await stagedJob(store), await stagedJob(store), await stagedJob(store)];
  for (const job of [ended, deleted, bare]) {
    await job.decide({ state: 'done', result: ['done_0'] });
    await store.records.remove(unfinished, job.id);
  }
  await ended.write('done_0', 'zombie_0');
  await deleted.write('done_0');
  for (const { id } of [deleted, bare]) await store.records.remove(jobs, id);
  const workers = { long: ['gone', 0], lately: ['gone', Date.now() + 600_000], here: ['online', 0] };
  for (const id of Object.keys(workers)) await announceMapper(store, id);
  const histories = Object.entries(workers).map(([id, [state, at]]) => ({ id, state, changes: [{ at }] }));
  await store.records.put(rosters, CLUSTER, { epoch: 1, workers: histories });

  const stop = new AbortController();
  const sweeper = new Sweeper(reducerApp(store), stop.signal);
  await sweeper.round(Date.now());
  const running = sweeper.run();
  onTestFinished(() => Promise.resolve(stop.abort()).then(() => running));
  const ids = async (collection) => (await store.records.list(collection)).map(({ id }) => id);
  await expect.poll(() => ids(ledgers)).toEqual([ended.id]);
  await expect.poll(() => ended.folders()).toEqual(['done_0']);
  expect([await deleted.folders(), await ids(heartbeats)]).toEqual([[], ['here', 'lately']]);
});

test("a job's log keeps its newest records", async () => {
  const store = await testStore();
  const ids = Array.from({ length: KEPT_LOG_RECORDS + 150 }, (_, index) => `job/${1000 + index}`);
  for (const id of [...ids, 'other/1']) await store.records.put(logs, id, { attempt: '', worker: '', lines: [] });
  await trimLog(store, 'job');
  expect((await store.records.list(logs)).map(({ id }) => id)).toEqual([...ids.slice(150), 'other/1']);
});

test('a round costs the same however many old jobs there are', async () => {
  const store = await testStore();
  const sweeper = new Sweeper(reducerApp(store), new AbortController().signal);
  const costWith = async (count) => {
    for (let index = 0; index < count; index++) {
      await store.records.put(jobs, `job-${index}`, {});
      await store.records.put(ledgers, `job-${index}`, {});
      await store.blobs.write(`jobs/job-${index}/1-1_0/0`, Buffer.from('x'));
    }
    const before = store.usage.operations;
    await sweeper.round(Date.now());
    return store.usage.operations - before;
  };
  const few = await costWith(30);
  expect(await costWith(300)).toBeLessThanOrEqual(few);
});

test('sweeping a job costs the same however many outputs it keeps', async () => {
  const store = await testStore();
  const costWith = async (count) => {
    const job = await stagedJob(store);
    const lane = Array.from({ length: count }, (_, index) => `1-${index}_0`);
    await job.write(...lane);
    await job.decide({ lane });
    const before = store.usage.operations;
    await sweepJob(store, job.id);
    const cost = store.usage.operations - before;
    expect(await job.folders()).toHaveLength(count);
    return cost;
  };
  expect(await costWith(50)).toBe(await costWith(2));
});
