import { expect, test } from 'vitest';
import { stopJob } from '../../shared/jobs/stop.ts';
import { jobs, unfinished } from '../../shared/model/job.ts';
import { ledgers, reportId, reports } from '../../shared/model/ledger.ts';
import { inboxOf } from '../../shared/model/messages.ts';
import { StoreError } from '../../shared/store/store.ts';
import { listen } from '../store/listen.ts';
import { describeStores, testStore } from '../support/stores.ts';
import { announceMapper, finished, Gate, intercepted, ledgerOf, report, startLeader, submit } from './support.ts';

async function placed(store, job) {
  await expect.poll(async () => (await ledgerOf(store, job))?.attempts.length).toBe(1);
  return ledgerOf(store, job);
}

const stateOf = (store, job) => expect.poll(async () => (await ledgerOf(store, job))?.state);

describeStores('the leader', (kind) => {
  test('writes a small job twice, tells the worker only after the first, and then tidies up', async () => {
    const store = await testStore(kind);
    await announceMapper(store, 'a');
    const job = await submit(store);
    const calls: string[] = [];
    const watched = intercepted(store, async (call, proceed) => {
      if (call.startsWith('publish inbox')) calls.push('notice');
      const result = await proceed();
      if (call === 'swap ledgers') calls.push('written');
      return result;
    });
    await startLeader(watched, 1);
    const ledger = await placed(store, job);
    await report(store, job, ledger.attempts[0].id, finished(ledger));
    await expect.poll(() => store.records.list(unfinished)).toEqual([]);
    expect(await ledgerOf(store, job)).toMatchObject({ epoch: 1, state: 'done', attempts: [] });
    expect(calls).toEqual(['written', 'notice', 'written']);
    expect(await store.records.list(reports)).toEqual([]);
  });

  test('that is deposed and wakes can change no job that its successor has claimed', async () => {
    const store = await testStore(kind);
    await announceMapper(store, 'a');
    const gate = new Gate();
    const frozen = intercepted(store, (call, proceed) =>
      call === 'swap ledgers' ? gate.passed().then(proceed) : proceed(),
    );
    const old = await startLeader(frozen, 1);
    const job = await submit(store);
    const { attempts } = await placed(store, job);

    // It freezes with a write in hand that would fail the job, on a report that its successor never sees.
    gate.shut();
    await report(store, job, attempts[0].id, { failure: { kind: 'input', message: 'Only the old leader knows.' } });
    await expect.poll(() => gate.waiting).toBe(1);
    await store.records.remove(reports, reportId(job, attempts[0].id));
    await startLeader(store, 2);
    await expect.poll(async () => (await ledgerOf(store, job)).epoch).toBe(2);

    gate.open();
    await expect.poll(() => old.signal.aborted).toBe(true);
    expect(await ledgerOf(store, job)).toMatchObject({ epoch: 2, state: 'running', attempts, errors: [] });
  });

  test('commits what was reported while nobody led', async () => {
    const store = await testStore(kind);
    await announceMapper(store, 'a');
    const first = await startLeader(store, 1);
    const job = await submit(store);
    const ledger = await placed(store, job);
    first.abort();
    await report(store, job, ledger.attempts[0].id, finished(ledger));
    await announceMapper(store, 'a', { phase: 'quit', beat: 2 });
    await startLeader(store, 2);
    await stateOf(store, job).toBe('done');
    expect((await ledgerOf(store, job)).timeline).toMatchObject([{ id: '1-1', outcome: 'committed' }]);
  });

  test.each(['took effect', 'did not'])('reads the ledger again after a failed write that %s', async (outcome) => {
    const store = await testStore(kind);
    await announceMapper(store, 'a');
    let writes = 0;
    const flaky = intercepted(store, async (call, proceed) => {
      if (call !== 'swap ledgers' || ++writes !== 2) return proceed();
      if (outcome === 'took effect') await proceed();
      throw new StoreError('unavailable', 'The link broke.');
    });
    await startLeader(flaky, 1);
    const job = await submit(store);
    const ledger = await placed(store, job);
    await report(store, job, ledger.attempts[0].id, { failure: { kind: 'code', message: 'Once.' } });
    await expect.poll(() => store.records.list(reports)).toEqual([]);
    expect(await ledgerOf(store, job)).toMatchObject({ failedTasks: { words: 1 }, attempts: [{ worker: 'a' }] });
  });
});

test('the leader finds a job, its report and its cancellation with every message lost', async () => {
  const store = await testStore();
  await announceMapper(store, 'a');
  const [done, cancelled] = [await submit(store), await submit(store)];
  await startLeader(
    intercepted(store, async (call, proceed) => call === 'tail events' || proceed()),
    1,
  );
  const ledger = await placed(store, done);
  await report(store, done, ledger.attempts[0].id, finished(ledger));
  await stopJob(store, cancelled, 'cancelled');
  await stateOf(store, done).toBe('done');
  await stateOf(store, cancelled).toBe('cancelled');
});

test('the leader notifies a worker again if its heartbeats show that it has missed an attempt', async () => {
  const store = await testStore();
  await announceMapper(store, 'a', { attempts: [] });
  await startLeader(store, 1);
  const { heard } = await listen(store, inboxOf('a'), 'a');
  const job = await submit(store);
  await expect.poll(() => heard).toMatchObject([{ job, copy: { upload: { batch: { size: 11 } } } }]);
  let beat = 1;
  await expect
    .poll(() => announceMapper(store, 'a', { attempts: [], beat: ++beat }).then(() => heard[1]))
    .toEqual({ worker: 'a', job });
});

test('the leader fails a job whose flow throws, and carries on', async () => {
  const store = await testStore();
  await announceMapper(store, 'a');
  await startLeader(store, 1);
  const job = await submit(store);
  await report(store, job, (await placed(store, job)).attempts[0].id, { output: { kind: 'merge', run: undefined } });
  await stateOf(store, job).toBe('failed');
  expect((await ledgerOf(store, job)).failure.message).toMatch(/could not be planned.*fault in Smelt/);
  await placed(store, await submit(store));
});

test('the leader lets go of a job whose record is removed under it', async () => {
  const store = await testStore();
  await announceMapper(store, 'a');
  await startLeader(store, 1);
  const job = await submit(store);
  await placed(store, job);
  await store.records.remove(jobs, job);
  await stopJob(store, job, 'cancelled');
  await expect.poll(() => store.records.list(unfinished)).toEqual([]);
  expect(await store.records.list(ledgers)).toEqual([]);
});

test('the leader fails a job whose ledger would pass the size of a record', async () => {
  const store = await testStore();
  await announceMapper(store, 'a');
  await startLeader(store, 1);
  const job = await submit(store);
  // Each of these fits in a report, and the ledger keeps both.
  for (const attempt of ['1-1', '1-2']) {
    await expect.poll(async () => (await ledgerOf(store, job))?.attempts[0]?.id).toBe(attempt);
    await report(store, job, attempt, { failure: { kind: 'code', message: 'x'.repeat(5 << 20) } });
  }
  await stateOf(store, job).toBe('failed');
  expect((await ledgerOf(store, job)).failure.message).toMatch(/8 MB/);
});
