import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { joinElection, type Term } from '../../reducer/election.ts';
import { CLUSTER, leases } from '../../shared/model/leader.ts';
import { StoreError } from '../../shared/store/store.ts';
import { describeStores, newBinding, testStore } from '../support/stores.ts';
import { Gate, intercepted, reducerApp } from './support.ts';

async function candidate(store, index, heartbeat = '1m') {
  const terms: Term[] = [];
  const app = reducerApp(store, index, { SMELT_HEARTBEAT: heartbeat });
  const stop = await joinElection(app, async (_, term) => void terms.push(term));
  onTestFinished(stop);
  return { terms, stop };
}

describeStores('the election', (kind) => {
  test('reducers that start together elect one leader', async () => {
    const binding = await newBinding(kind);
    const stores = [await testStore(binding), await testStore(binding), await testStore(binding)];
    const candidates = await Promise.all(stores.map((store, index) => candidate(store, index)));
    expect(candidates.flatMap(({ terms }) => terms)).toMatchObject([{ epoch: 1, signal: { aborted: false } }]);
  });

  test('a released lease is taken without waiting for it to lapse', async () => {
    const store = await testStore(kind);
    const first = await candidate(store, 0);
    const second = await candidate(store, 1, '20ms');
    await first.stop();
    expect(first.terms[0].signal.aborted).toBe(true);
    await expect.poll(() => second.terms).toMatchObject([{ epoch: 2, lapsedLeader: undefined }]);
  });

  test('a restarted reducer takes over from its predecessor at once', async () => {
    const store = await testStore(kind);
    await store.records.put(leases, CLUSTER, {
      epoch: 7,
      holder: 'reducer/0',
      renewMs: 60_000,
      since: 0,
      renewedAt: 0,
    });
    expect((await candidate(store, 1)).terms).toEqual([]);
    expect((await candidate(store, 0)).terms).toMatchObject([{ epoch: 8, lapsedLeader: 'reducer/0' }]);
  });

  test("a lease lapses by standing still, whatever its holder's clock said", async () => {
    const store = await testStore(kind);
    const nextYear = Date.now() + 365 * 86_400_000;
    await store.records.put(leases, CLUSTER, {
      epoch: 1,
      holder: 'reducer/9',
      renewMs: 20,
      since: 0,
      renewedAt: nextYear,
    });
    const { terms } = await candidate(store, 0, '20ms');
    await expect.poll(() => terms).toMatchObject([{ epoch: 2, lapsedLeader: 'reducer/9' }]);
  });

  test("a candidate's own pause is not held against the holder", async () => {
    const store = await testStore(kind);
    await store.records.put(leases, CLUSTER, { epoch: 1, holder: 'reducer/9', renewMs: 20, since: 0, renewedAt: 0 });
    let looks = 0;
    const pausing = intercepted(store, async (call, proceed) => {
      if (call === 'get leases' && ++looks > 1) await sleep(100);
      return proceed();
    });
    const { terms } = await candidate(pausing, 0, '20ms');
    await expect.poll(() => terms).toHaveLength(1);
    // The first sight, then 3.5 beats at one beat a look.
    expect(looks).toBe(5);
  });

  test('a leader that was frozen wakes to find its term over', async () => {
    const store = await testStore(kind);
    const gate = new Gate();
    const first = await candidate(
      intercepted(store, (_, proceed) => gate.passed().then(proceed)),
      0,
      '50ms',
    );
    gate.shut();
    const second = await candidate(store, 1, '2s');
    await expect.poll(() => second.terms).toMatchObject([{ epoch: 2 }]);
    gate.open();
    await expect.poll(() => first.terms[0].signal.aborted).toBe(true);
  });

  test('a renewal whose outcome is unknown does not end the term', async () => {
    let swaps = 0;
    const store = intercepted(await testStore(kind), async (call, proceed) => {
      const result = await proceed();
      if (call === 'swap leases' && ++swaps === 2) throw new StoreError('unavailable', 'The link broke.');
      return result;
    });
    const { terms } = await candidate(store, 0, '20ms');
    await expect.poll(() => swaps).toBeGreaterThan(5);
    expect(terms).toMatchObject([{ epoch: 1, signal: { aborted: false } }]);
  });
});
