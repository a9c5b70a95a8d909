import { expect, test } from 'vitest';
import { extendCatalog, LEAST_ADDED, readCatalog } from '../../shared/jobs/catalog.ts';
import { sweepInputs } from '../../shared/jobs/cleanup.ts';
import { fileNames } from '../../shared/jobs/file-names.ts';
import { stopJob } from '../../shared/jobs/stop.ts';
import { jobs, unfinished } from '../../shared/model/job.ts';
import { intercepted, ledgerOf, startLeader, submit } from '../reducer/support.ts';
import { storeHistory } from '../support/history.ts';
import { describeStores, testStore } from '../support/stores.ts';
import { holder, testWeb } from '../support/web.ts';

const PATIENCE = { timeout: 60_000 };

/** Old jobs, of which Ann owns every hundredth and every seventieth has failed. Long names make many pages. */
async function withHistory(kind, count) {
  const store = await testStore(kind);
  const web = await testWeb(store);
  const ann = await holder(web, 'ann', 'runner');
  const model = (await ann.post('/api/jobs?blueprint=words').send('oak')).body.id;
  const { owner } = (await store.records.get(jobs, model)).value;
  const leader = await startLeader(store, 1);
  await stopJob(store, model, 'cancelled');
  await expect.poll(() => store.records.list(unfinished), PATIENCE).toEqual([]);
  leader.abort();
  const past = Array.from({ length: count }, (_, n) => ({
    file: `Ré\nport-${n}.${'x'.repeat(500)}`,
    state: n % 70 === 0 ? 'failed' : 'done',
    owner: n % 100 === 0 ? owner : undefined,
  }));
  const ids = await storeHistory(store, model, past);
  return { store, web, ann, ids, model };
}

async function catalogAll(store) {
  while (await extendCatalog(store));
}

async function listed(client, query = {}) {
  const ids = [];
  for (let after: string | undefined; ; ) {
    const { body } = await client
      .get('/api/jobs')
      .query({ ...query, after })
      .expect(200);
    ids.push(...body.jobs.map(({ id }) => id));
    after = body.next;
    if (!after) return ids;
  }
}

describeStores('the catalog', (kind) => {
  test('changes no list, and follows jobs that are shared, deleted or end late', async () => {
    const { store, web, ann, ids, model } = await withHistory(kind, 320);
    const lists = () =>
      Promise.all([
        listed(ann, { limit: 2 }),
        listed(web.api, { state: 'failed', limit: 3 }),
        listed(web.api, { search: 'É\nPORT-1', limit: 40 }),
        listed(web.api, { search: ids[7].slice(8) }),
        listed(ann, { search: 'port-', state: 'failed' }),
        listed(web.api, { search: 'nothing' }),
      ]);
    const waiting = await submit(store);
    const before = await lists();
    expect(before.map(({ length }) => length)).toEqual([5, 5, 111, 1, 1, 0]);
    const leader = await startLeader(store, 2);
    await expect.poll(async () => (await readCatalog(store))?.value.through, PATIENCE).toBe(waiting);
    expect((await readCatalog(store)).value.pages.length).toBeGreaterThan(2);
    expect(await lists()).toEqual(before);
    expect(await listed(web.api, { state: 'running' })).toEqual([waiting]);

    await stopJob(store, waiting, 'cancelled');
    await expect.poll(() => store.records.list(unfinished), PATIENCE).toEqual([]);
    expect((await ledgerOf(store, waiting)).state).toBe('cancelled');
    leader.abort();
    expect(await listed(web.api, { state: 'cancelled' })).toEqual([waiting, model]);

    await web.api.put(`/api/jobs/${ids[150]}/share`).expect(200);
    await web.api.delete(`/api/jobs/${ids[100]}`).expect(204);
    expect(await listed(ann)).toEqual([model, ids[300], ids[200], ids[150], ids[0]]);
    const { pages } = (await readCatalog(store)).value;
    expect(await store.blobs.list('catalog')).toHaveLength(pages.length);
  }, 120_000);

  test('finds every file of a job after its input is gone, and keeps no name of a deleted job', async () => {
    const { store, web } = await withHistory(kind, LEAST_ADDED);
    const upload = async (count: number, padding: number) => {
      const files = Array.from({ length: count }, (_, n) => ({
        name: `${'x'.repeat(padding)}/Ü${count}-${n}.txt`,
        size: 0,
      }));
      const { id } = (await web.api.post('/api/uploads?blueprint=words').send({ files }).expect(201)).body;
      await stopJob(store, id, 'cancelled');
      return id;
    };
    // The names of the last are too many for a line of the catalog, and for one record.
    const [few, many] = [await upload(70, 1), await upload(300, 500)];
    const found = () => Promise.all(['ü70-69.', 'ü300-299.', 'ü300-300.'].map((search) => listed(web.api, { search })));
    expect(await found()).toEqual([[few], [many], []]);
    await startLeader(store, 2);
    await expect.poll(() => store.records.list(unfinished), PATIENCE).toEqual([]);
    await catalogAll(store);
    expect((await readCatalog(store)).value.through).toBe(many);
    await sweepInputs(store, Date.now(), 0);
    expect(await store.blobs.list('inputs')).toEqual([]);
    expect(await found()).toEqual([[few], [many], []]);
    for (const id of [few, many]) await web.api.delete(`/api/jobs/${id}`).expect(204);
    expect(await store.records.list(fileNames)).toEqual([]);
  });
});

test('with the catalog, a list asks the same of the store however long the history is', async () => {
  const costsWith = async (count) => {
    const { store, web, ann } = await withHistory('embedded', count);
    await catalogAll(store);
    const costs = [];
    for (const [client, search] of [
      [web.api, 'port-77.'],
      [web.api, 'nothing'],
      [ann, 'port-0.'],
    ]) {
      await listed(client, { search });
      const before = store.usage.operations;
      expect(await listed(client, { search })).toHaveLength(search === 'nothing' ? 0 : 1);
      costs.push(store.usage.operations - before);
    }
    return costs;
  };
  const [few, many] = [await costsWith(100), await costsWith(2100)];
  // The access list may be read again at any moment.
  for (const [index, cost] of many.entries()) expect(cost).toBeLessThanOrEqual(few[index] + 1);
}, 120_000);

test('a job that is shared while it is being added to the catalog is listed as shared', async () => {
  const { store, web, ann, ids } = await withHistory('embedded', 60);
  await extendCatalog(store);
  let sharing: Promise<unknown> | undefined;
  const racing = intercepted(store, async (call, proceed) => {
    if (call === 'swap catalogs') sharing ??= web.api.put(`/api/jobs/${ids[5]}/share`).expect(200).then();
    return Promise.resolve(sharing).then(proceed);
  });
  await catalogAll(racing);
  expect((await readCatalog(store)).value.pages).toHaveLength(1);
  expect(await listed(ann)).toContain(ids[5]);
});

test('a list is right without a page that the store has lost, and the catalog is then made again', async () => {
  const { store, web, ids } = await withHistory('embedded', 60);
  await catalogAll(store);
  await store.blobs.remove('catalog');
  expect(await listed(web.api, { search: 'port-7.' })).toEqual([ids[7]]);
  await web.api.delete(`/api/jobs/${ids[8]}`).expect(204);
  await catalogAll(store);
  expect(await store.blobs.list('catalog')).toHaveLength(1);
});
