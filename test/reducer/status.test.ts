import { expect, onTestFinished, test } from 'vitest';
import { joinElection } from '../../reducer/election.ts';
import { lead } from '../../reducer/leader.ts';
import { NO_LEADER, readStatus } from '../../shared/jobs/status.ts';
import { ADMIN } from '../../shared/model/access.ts';
import { CLUSTER, leases } from '../../shared/model/leader.ts';
import { testStore } from '../support/stores.ts';
import { announceMapper, intercepted, reducerApp, submit } from './support.ts';

const LIGHT = 24 << 20;

test('the status shows what each worker holds and each job waits for', async () => {
  const store = await testStore();
  await announceMapper(store, 'a', { capacity: 1.5 * LIGHT });
  onTestFinished(await joinElection(reducerApp(store, 0, { SMELT_HEARTBEAT: '1m' }), lead));
  const [first, second] = [await submit(store), await submit(store)];
  const none = { count: 0, weight: 0 };
  const one = { count: 1, weight: LIGHT };
  const tasks = [{ job: first, worker: 'a', label: 'run words', weight: LIGHT }];
  await expect
    .poll(() => readStatus(store, ADMIN))
    .toMatchObject({
      leader: { name: 'reducer/0', epoch: 1 },
      cluster: { mappers: 1, jobs: 2, capacity: 1.5 * LIGHT, placed: one, waiting: one, allocationPercent: 67 },
      workers: [{ name: 'mapper/a', state: 'online', placed: one, waiting: one, allocationPercent: 67, tasks }],
      jobs: [
        { id: first, placed: one, waiting: none, allocationPercent: 100, tasks },
        {
          id: second,
          placed: none,
          waiting: one,
          allocationPercent: 0,
          waitingFor: expect.stringMatching(/Other jobs/),
        },
      ],
    });
});

/** Runs `meanwhile` between the status's first reading of the lease and its second. */
function statusWhile(store, meanwhile) {
  let reads = 0;
  return readStatus(
    intercepted(store, async (call, proceed) => {
      if (call === 'get leases' && ++reads === 2) await meanwhile();
      return proceed();
    }),
    ADMIN,
  );
}

const OLD_LEASE = { epoch: 3, holder: 'reducer/0', renewMs: 100, since: 0, renewedAt: 0 };

test('with the leader dead, the status says so and sees for itself which workers live', async () => {
  const store = await testStore();
  await store.records.put(leases, CLUSTER, OLD_LEASE);
  for (const worker of ['alive', 'dead']) await announceMapper(store, worker, { intervalMs: 100 });
  await submit(store);
  expect(await statusWhile(store, () => announceMapper(store, 'alive', { beat: 2 }))).toMatchObject({
    leader: null,
    cluster: { mappers: 1 },
    workers: [{ state: 'online' }, { state: 'gone' }],
    jobs: [{ waitingFor: NO_LEADER }],
  });
});

test('a leader whose clock is far behind is still seen to be alive', async () => {
  const store = await testStore();
  await store.records.put(leases, CLUSTER, OLD_LEASE);
  const status = await statusWhile(store, () => store.records.put(leases, CLUSTER, { ...OLD_LEASE, renewedAt: 100 }));
  expect(status.leader).toMatchObject({ name: 'reducer/0', epoch: 3 });
});
