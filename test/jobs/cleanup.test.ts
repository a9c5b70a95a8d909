import { expect, onTestFinished, test, vi } from 'vitest';
import {
  appendEntry,
  entries,
  entryId,
  NO_FILES,
  readInputState,
  receipts,
} from '../../shared/connectors/upload/input-log.ts';
import { CREATION_MS, removeJob, sweepInputs } from '../../shared/jobs/cleanup.ts';
import { pin, readPins } from '../../shared/jobs/pins.ts';
import { dropFoldedBatches, KEPT_ENTRIES, trimEntries } from '../../shared/jobs/trim-input.ts';
import { jobs, unfinished } from '../../shared/model/job.ts';
import { ledgers } from '../../shared/model/ledger.ts';
import { JobPlanner } from '../../shared/planner/job-planner.ts';
import { MAX_BLOB_BYTES, type Store } from '../../shared/store/store.ts';
import { intercepted } from '../reducer/support.ts';
import { describeStores } from '../support/stores.ts';
import { descriptorWith, emptyStore, putAsset, storedBatch, testWeb } from '../support/web.ts';

const DAY_MS = 86_400_000;
const WORDS = '/api/jobs?blueprint=words';
const day = (days: number) => Date.now() + days * DAY_MS;

/** Leaves the records as a leader does. */
async function end({ records }: Store, id: string, endedAt: number) {
  const { state: flow } = new JobPlanner((await records.get(jobs, id)).value);
  const empty = { attempts: [], timeline: [], errors: [], failedTasks: {} };
  await records.put(ledgers, id, { epoch: 1, state: 'cancelled', endedAt, flow, ...empty });
  await records.remove(unfinished, id);
}

describeStores('clean-up', (kind) => {
  test('an input stays until every job that reads it has been over for long enough', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const first = (await api.post(WORDS).send('oak')).body.id;
    const second = (await api.post(`/api/jobs/${first}/rerun`)).body.id;
    await end(store, first, day(0));
    await sweepInputs(store, day(5), DAY_MS);
    await end(store, second, day(5));
    await sweepInputs(store, day(5.5), DAY_MS);
    expect((await storedBatch(store, second)).texts).toEqual([['input', 'oak']]);

    await sweepInputs(store, day(6.5), DAY_MS);
    expect(await store.blobs.list('inputs')).toEqual([]);
    for (const id of [first, second]) {
      expect((await api.get(`/api/jobs/${id}`)).body).toMatchObject({ inputKept: false, input: { bytes: 3 } });
      await api.post(`/api/jobs/${id}/rerun`).expect(410);
    }
  });

  test('deleting a job spares the input of its reruns, and the last to go leaves nothing', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const first = (await api.post(WORDS).send('oak')).body.id;
    const second = (await api.post(`/api/jobs/${first}/rerun`)).body.id;
    await removeJob(store, first);
    await removeJob(store, first);
    const third = (await api.post(`/api/jobs/${second}/rerun`).expect(201)).body.id;
    await removeJob(store, second);
    expect((await storedBatch(store, third)).texts).toEqual([['input', 'oak']]);
    await removeJob(store, third);
    expect([await store.blobs.list('inputs'), await store.records.list(entries)]).toEqual([[], []]);
  });

  test('a rerun that races the sweeper either is refused or has its bytes', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    for (let head = 0; head < 8; head++) {
      const { id } = (await api.post(WORDS).send('oak')).body;
      await end(store, id, 0);
      const rerun = api.post(`/api/jobs/${id}/rerun`).then((answer) => answer);
      await new Promise((resolve) => setTimeout(resolve, head));
      await sweepInputs(store, Date.now(), 0);
      const { status, body } = await rerun;
      expect(status === 410 || String((await storedBatch(store, body.id)).bytes) === 'oak').toBe(true);
    }
  });

  test('an abandoned upload fails its job, takes no more bytes and is removed', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const { id } = (await api.post('/api/uploads?blueprint=words').send({ files: [{ name: 'a', size: 9 }] })).body;
    const tus = { 'Tus-Resumable': '1.0.0', 'Content-Type': 'application/offset+octet-stream' };
    const patch = (offset: number) =>
      api
        .patch(`/api/uploads/${id}`)
        .set({ ...tus, 'Upload-Offset': offset })
        .send('oak');
    await patch(0).expect(204);
    await sweepInputs(store, day(0.5), DAY_MS);
    await patch(3).expect(204);
    await sweepInputs(store, day(2), DAY_MS);
    await patch(6).expect(422, /stopped after 6 bytes/);
    await end(store, id, day(2));
    await sweepInputs(store, day(2), DAY_MS);
    expect(await store.blobs.list('inputs')).toEqual([]);
  });

  test("a stream's folded batches lose their bytes and keep their keys, until it is deleted", async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const { id } = (await api.post(`${WORDS}&open=true`)).body;
    const add = (text: string) => api.post(`/api/jobs/${id}/input`).set('Idempotency-Key', text).send(text);
    for (const text of ['oak', 'elm', 'fir']) await add(text);
    for (const through of [1, 2, 2]) await dropFoldedBatches(store, id, through);
    await sweepInputs(store, day(9), DAY_MS);
    expect((await add('oak')).body).toMatchObject({ batch: 1, repeated: true });
    expect(await store.blobs.list(`inputs/${id}`)).toHaveLength(1);
    expect((await storedBatch(store, id, 3)).texts).toEqual([['input', 'fir']]);
    await removeJob(store, id);
    expect([await store.blobs.list('inputs'), await store.records.list(receipts)]).toEqual([[], []]);
    expect((await readInputState(store, id)).batches).toBe(0);
  });

  test('a stream with a retention loses its old entries, and its keys after a day', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const { id } = (await api.post('/api/jobs?blueprint=group&p.time=at&p.window=1m&p.retention=1h&open=true')).body;
    const add = (text: string) => api.post(`/api/jobs/${id}/input`).set('Idempotency-Key', text).send(text);
    for (const text of ['oak', 'elm', 'fir']) await add(text);
    const second = (await store.records.get(entries, entryId(id, 2))).value;
    const [content, total] = [{ extents: [], size: 0, files: NO_FILES }, KEPT_ENTRIES + 201];
    const entry = (number) => ({ content, before: { batches: number - 1, bytes: 9 }, last: false });
    await Promise.all(
      Array.from({ length: total - 3 }, (_, n) => store.records.put(entries, entryId(id, n + 4), entry(n + 4))),
    );
    await dropFoldedBatches(store, id, total);
    const { value: job } = await store.records.get(jobs, id);

    await trimEntries(store, job, Date.now());
    expect((await add('elm')).body).toMatchObject({ batch: 2, repeated: true });
    await trimEntries(store, job, day(2));
    expect((await store.records.list(entries, { limit: 2 })).map((each) => each.id)).toEqual([
      entryId(id, 1),
      entryId(id, 202),
    ]);
    expect((await add('elm')).body).toMatchObject({ batch: total + 1, repeated: false });
    await expect(appendEntry(store, id, second, { content })).rejects.toThrow('Send it again');
  });

  test("a stream's first body is spared however long it takes", async () => {
    const { begin, store } = await testWeb(await emptyStore(kind));
    vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
    onTestFinished(() => vi.useRealTimers());
    const { request, answer } = begin('POST', `${WORDS}&open=true`);
    request.write(Buffer.alloc(MAX_BLOB_BYTES, 'oak\n'));
    await expect.poll(() => store.blobs.list('inputs')).toHaveLength(1);
    vi.setSystemTime(day(1));
    vi.advanceTimersByTime(CREATION_MS / 10);
    await expect.poll(() => store.records.list(unfinished)).toHaveLength(1);
    await sweepInputs(store, Date.now(), DAY_MS);
    request.end('elm\n');
    expect((await storedBatch(store, (await answer).body.id)).bytes).toHaveLength(MAX_BLOB_BYTES + 4);
  });

  test.each(['input', 'close'])("a stream's %s that races its deletion leaves nothing", async (action) => {
    const store = await emptyStore(kind);
    const { id } = (await (await testWeb(store)).api.post(`${WORDS}&open=true`).send('oak')).body;
    const { api } = await testWeb(
      intercepted(store, (call, proceed) => (call === 'swap entries' ? removeJob(store, id).then(proceed) : proceed())),
    );
    await api.post(`/api/jobs/${id}/${action}`).send('elm').expect(404);
    expect([await store.blobs.list('inputs'), await store.records.list(entries)]).toEqual([[], []]);
  });

  test('the log of a job that is gone is swept with its bytes', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    await store.records.remove(jobs, (await api.post(`${WORDS}&open=true`).send('oak')).body.id);
    await sweepInputs(store, day(1), DAY_MS);
    expect([await store.blobs.list('inputs'), await store.records.list(entries)]).toEqual([[], []]);
  });

  test('an asset stays while a job or a published blueprint needs it', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const [code, side, unused] = await Promise.all(['code', 'side', 'unused'].map((text) => putAsset(api, text)));
    await api
      .put('/api/blueprints/mine')
      .send({ descriptor: descriptorWith(['in']), code })
      .expect(200);
    const { id } = (await api.post(`${WORDS}&side.s=${side}`)).body;
    const keptAt = async (days: number) => {
      await sweepInputs(store, day(days), DAY_MS);
      return new Set(await store.blobs.list('assets'));
    };
    expect(await keptAt(0.5)).toEqual(new Set([code, side, unused]));
    expect(await keptAt(5)).toEqual(new Set([code, side]));
    await end(store, id, day(5));
    expect(await keptAt(5.9)).toEqual(new Set([code, side]));
    expect(await keptAt(7)).toEqual(new Set([code]));
    await api.head(`/api/assets/${unused}`).expect(404);
  });

  test('a pin holds everything, then what it is narrowed to, until it is released or expires', async () => {
    const store = await emptyStore(kind);
    const held = async (now = Date.now()) => ['a', 'b'].filter(await readPins(store, 'job', now));
    const hold = await pin(store, 'job');
    expect(await held()).toEqual(['a', 'b']);
    hold.narrow(['b']);
    await expect.poll(held).toEqual(['b']);
    await hold.release();
    expect(await held()).toEqual([]);
    const forgotten = await pin(store, 'job');
    expect(await held(day(1))).toEqual([]);
    await forgotten.release();
  });
});
