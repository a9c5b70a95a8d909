import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readInputState } from '../../shared/connectors/upload/input-log.ts';
import { removeJob } from '../../shared/jobs/cleanup.ts';
import { newJobId } from '../../shared/jobs/id.ts';
import { requests } from '../../shared/model/job.ts';
import { StoreError } from '../../shared/store/store.ts';
import { digest } from '../../web/api/make-once.ts';
import { describeStores } from '../support/stores.ts';
import { emptyStore, storedBatch, type TestWeb, testWeb } from '../support/web.ts';

const open = async ({ api }: TestWeb, first?: string) =>
  (await api.post('/api/jobs?blueprint=words&open=true').send(first).expect(201)).body.id;

const add = ({ api }: TestWeb, id: string, text: string, key = text) =>
  api.post(`/api/jobs/${id}/input`).set('Idempotency-Key', key).send(text);

async function batchTexts({ store }: TestWeb, id: string) {
  const { batches } = await readInputState(store, id);
  return Promise.all(
    Array.from({ length: batches }, async (_, n) => String((await storedBatch(store, id, n + 1)).bytes)),
  );
}

describeStores('streams', (kind) => {
  test('batches are numbered, repeats count once even after the close, and closing is safe to repeat', async () => {
    const web = await testWeb(await emptyStore(kind));
    const id = await open(web, 'first');
    await add(web, id, 'oak').expect(200, { job: id, batch: 2, repeated: false });
    await add(web, id, 'oak').expect(200, { job: id, batch: 2, repeated: true });
    await web.api.post(`/api/jobs/${id}/input?name=named.txt`).send('elm').expect(200);
    await add(web, id, 'fir', 'oak').expect(422, /own key/);
    expect((await web.api.get(`/api/jobs/${id}`)).body.state).toBe('open');
    for (const _ of [1, 2])
      expect((await web.api.post(`/api/jobs/${id}/close`).expect(200)).body.state).toBe('running');
    await add(web, id, 'oak').expect(200, { job: id, batch: 2, repeated: true });
    await add(web, id, 'late').expect(409, /closed/);

    expect(await readInputState(web.store, id)).toEqual({ batches: 3, bytes: 11, closed: true });
    expect(await web.store.blobs.list(`inputs/${id}`)).toHaveLength(3);
    expect((await storedBatch(web.store, id, 2)).files).toEqual([{ name: 'input', offset: 0, continues: 'latest' }]);
    expect((await storedBatch(web.store, id, 3)).files).toEqual([{ name: 'named.txt', offset: 0, continues: false }]);
  });

  test('a request that makes a job counts once under its key, until the job is deleted', async () => {
    const { api, store } = await testWeb(await emptyStore(kind));
    const make = (path: string, key: string, body?: object) => api.post(path).set('Idempotency-Key', key).send(body);
    const twice = async (path: string, body?: object) => {
      const { id } = (await make(path, path, body).expect(201)).body;
      expect((await make(path, path, body).expect(201)).body.id).toBe(id);
      return id;
    };
    const stream = '/api/jobs?blueprint=words&open=true';
    await twice(stream);
    const id = await twice('/api/uploads?blueprint=words', { files: [] });
    await twice(`/api/jobs/${id}/rerun`);
    await make('/api/jobs?blueprint=sort', stream).expect(422, /own key/);
    expect((await api.get('/api/jobs')).body.jobs).toHaveLength(3);
    await removeJob(store, id);
    expect(await store.records.list(requests)).toHaveLength(2);

    const claim = (at: number) =>
      store.records.put(requests, digest('died'), { job: newJobId(0), asked: '', renewedAt: at });
    await claim(Date.now() + 60_000);
    await make(stream, 'died').expect(423);
    await claim(0);
    await make(stream, 'died').expect(201);
  });

  test('a key stays taken for as long as its first body arrives', async () => {
    const { api, begin, store } = await testWeb(await emptyStore(kind));
    const path = '/api/jobs?blueprint=words&open=true';
    const repeat = () => api.post(path).set('Idempotency-Key', 'slow').send('oak elm');
    const claim = async () => (await store.records.list(requests))[0]?.version;
    const first = begin('POST', path, { 'Idempotency-Key': 'slow', 'Content-Length': 7 });
    first.request.write('oak');
    await expect.poll(claim).toBeDefined();

    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => void vi.useRealTimers());
    await expect.poll(claim, { timeout: 10_000 }).not.toBe(await claim());
    await repeat().expect(423);
    first.request.end(' elm');
    const { id } = (await first.answer).body;
    expect((await repeat().expect(201)).body.id).toBe(id);
    expect((await api.get('/api/jobs')).body.jobs).toHaveLength(1);
  });

  test('a request that stood still until a repeat took its key leaves no job', async () => {
    const { api, begin, store } = await testWeb(await emptyStore(kind));
    const path = '/api/jobs?blueprint=words&open=true';
    vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const first = begin('POST', path, { 'Idempotency-Key': 'frozen', 'Content-Length': 7 });
    first.request.write('oak');
    while ((await store.records.list(requests)).length === 0) await nextTurn();

    vi.setSystemTime(Date.now() + 60_000);
    const { id } = (await api.post(path).set('Idempotency-Key', 'frozen').send('oak elm').expect(201)).body;
    first.request.end(' elm');
    expect((await first.answer).status).toBe(423);
    expect((await api.get('/api/jobs')).body.jobs).toMatchObject([{ id }]);
  });

  test('racing repeats through two instances count once, and a racing close loses no acknowledged batch', async () => {
    const store = await emptyStore(kind);
    const webs = [await testWeb(store), await testWeb(store)];
    const id = await open(webs[0]);
    const texts = Array.from({ length: 8 }, (_, n) => `batch-${n}`);
    const answers = await Promise.all(
      texts.flatMap((text) => [0, 1, 0].map((n) => add(webs[n], id, text).expect(200))),
    );
    expect(answers.filter(({ body }) => !body.repeated)).toHaveLength(8);
    const sending = Promise.all(texts.map((text) => add(webs[0], id, `late-${text}`)));
    await add(webs[1], id, 'batch-0');
    await webs[1].api.post(`/api/jobs/${id}/close`).expect(200);
    const late = (await sending).flatMap(({ status }, n) => (status === 200 ? `late-${texts[n]}` : []));
    expect((await batchTexts(webs[0], id)).sort()).toEqual([...texts, ...late].sort());
  });

  test('whichever writes are cut short, before or after they take effect, each batch counts once', async () => {
    const web = await testWeb(await emptyStore(kind));
    let faults: string[] = [];
    for (const name of ['put', 'swap']) {
      const write = web.store.records[name].bind(web.store.records);
      web.store.records[name] = async (...args) => {
        const fault = faults.shift();
        const written = fault === 'before' ? undefined : await write(...args);
        if (fault === 'before' || fault === 'after') throw new StoreError('unavailable', 'Cut short.');
        return written;
      };
    }
    const schedules = fc.array(fc.constantFrom('before', 'after', 'none'), { minLength: 4, maxLength: 8 });
    const property = fc.asyncProperty(schedules, async (schedule) => {
      faults = [];
      const id = await open(web);
      faults = [...schedule];
      for (const text of ['a', 'b', 'c']) await add(web, id, text);
      faults = [];
      for (const text of ['a', 'b', 'c']) await add(web, id, text).expect(200);
      expect((await batchTexts(web, id)).sort()).toEqual(['a', 'b', 'c']);
    });
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  test('a batch costs the same number of store operations however long the log', async () => {
    const web = await testWeb(await emptyStore(kind));
    const id = await open(web);
    const costs = [];
    for (let n = 0; n < 20; n++) {
      const before = web.store.usage.operations;
      await add(web, id, `batch-${n}`).expect(200);
      costs.push(web.store.usage.operations - before);
    }
    expect(Math.min(...costs.slice(-5))).toBeLessThanOrEqual(Math.min(...costs.slice(1, 6)));
  });

  test('a job that is not a stream takes no batch', async () => {
    const web = await testWeb(await emptyStore(kind));
    const { body } = await web.api.post('/api/jobs?blueprint=words').send('oak');
    await add(web, body.id, 'elm').expect(409, /open=true/);
    await web.api.post(`/api/jobs/${body.id}/close`).expect(200);
    await web.api.post('/api/jobs?blueprint=words&open=true&wait=true').expect(400);
  });
});
