import { expect, test } from 'vitest';
import { INPUTS_FOLDER } from '../../shared/connectors/upload/input-log.ts';
import { jobs } from '../../shared/model/job.ts';
import { ledgers } from '../../shared/model/ledger.ts';
import { MAX_BLOB_BYTES, type Store, StoreError } from '../../shared/store/store.ts';
import { announceMapper, finished, ledgerOf, report, startLeader, submit } from '../reducer/support.ts';
import { testStore } from '../support/stores.ts';
import { testWeb } from '../support/web.ts';

/** While `room.refused` names a call, the store is too full for it. */
function fillable(store: Store) {
  const room = { refused: [] as string[] };
  const wrap = (part) =>
    new Proxy(part, {
      get:
        (target, call: string) =>
        async (...args) => {
          if (room.refused.includes(call)) throw new StoreError('full', 'The store is full. Delete jobs.');
          return target[call](...args);
        },
    });
  return {
    room,
    store: { ...store, records: wrap(store.records), queues: wrap(store.queues), blobs: wrap(store.blobs) },
  };
}

const BLOB = Buffer.alloc(MAX_BLOB_BYTES, 'oak ');
const TUS = { 'Tus-Resumable': '1.0.0', 'Content-Type': 'application/offset+octet-stream' };

test.each(['one request', 'tus'])('an upload by %s that fills the store fails, and frees its room', async (way) => {
  const { room, store } = fillable(await testStore());
  const web = await testWeb(store);
  const other = await submit(store);
  const begin = async () => {
    if (way !== 'tus') return web.begin('POST', '/api/jobs?blueprint=words');
    const { headers } = await web.api.post('/api/uploads?blueprint=words').send({ files: [{ name: 'large' }] });
    return web.begin('PATCH', headers.location, { ...TUS, 'Upload-Offset': '0' });
  };
  const { request, answer } = await begin();
  request.write(BLOB);
  await expect.poll(() => store.blobs.list(INPUTS_FOLDER)).toHaveLength(2);
  await expect.poll(() => store.records.list(jobs)).toHaveLength(2);
  room.refused = ['write'];
  request.end(BLOB);

  expect(await answer).toMatchObject({
    status: 507,
    body: { code: 'store-full', detail: expect.stringContaining('Delete jobs') },
  });
  expect(await store.blobs.list(INPUTS_FOLDER)).toEqual([other]);
  const stops = (await store.records.list(jobs)).map(({ value }) => value.stop?.kind);
  expect(stops.sort()).toEqual(['full', undefined]);
});

test('jobs can be deleted from a store that takes no write at all, as a hosted plan past its quota', async () => {
  const { room, store } = fillable(await testStore());
  const { api } = await testWeb(store);
  await announceMapper(store, 'a');
  const term = await startLeader(store, 1);
  const done = await submit(store);
  await expect.poll(async () => (await ledgerOf(store, done))?.attempts).toHaveLength(1);
  const ledger = await ledgerOf(store, done);
  await report(store, done, ledger.attempts[0].id, finished(ledger));
  await api.get(`/api/jobs/${done}?wait=true`).expect(200);
  term.abort();
  const [shared, stream] = [await submit(store), await submit(store, '&open=true')];
  await api.post(`/api/jobs/${stream}/input`).send('oak').expect(200);
  const again = (await api.post(`/api/jobs/${shared}/rerun`).expect(201)).body.id;

  room.refused = ['write', 'swap', 'put', 'publish'];
  for (const job of [done, stream, shared]) await api.delete(`/api/jobs/${job}`).expect(204);
  expect(await store.blobs.list(INPUTS_FOLDER)).toEqual([shared]);
  await api.delete(`/api/jobs/${again}`).expect(204);
  expect(await store.blobs.list(INPUTS_FOLDER)).toEqual([]);
  expect([...(await store.records.list(jobs)), ...(await store.records.list(ledgers))]).toEqual([]);
});
