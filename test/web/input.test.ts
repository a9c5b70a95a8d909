import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readInputState } from '../../shared/connectors/upload/input-log.ts';
import { jobs } from '../../shared/model/job.ts';
import { readExtent } from '../../shared/store/extent.ts';
import { MAX_BLOB_BYTES, StoreError } from '../../shared/store/store.ts';
import { ExtentWriter } from '../../web/input/extent-writer.ts';
import { testStore } from '../support/stores.ts';
import { descriptorWith, ship, storedBatch, type TestWeb, testWeb } from '../support/web.ts';

const MB = 2 ** 20;
const WORDS = '/api/jobs?blueprint=words';
const FORM = { 'Content-Type': 'multipart/form-data; boundary=cut' };
const part = (name: string, text: string) =>
  `--cut\r\nContent-Disposition: form-data; name="f"; filename="${name}"\r\n\r\n${text}\r\n`;

async function arrivingJob({ store }: TestWeb, bytes: number) {
  await expect.poll(() => store.records.list(jobs)).toHaveLength(1);
  const [{ id }] = await store.records.list(jobs);
  await expect.poll(async () => (await readInputState(store, id)).arriving?.bytes).toBe(bytes);
  return id;
}

/** A body that takes long gets its job meanwhile. After this, none takes long, however busy the machine. */
function stopIntervals() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
}

describe('one-request uploads', () => {
  test('a raw body is stored unchanged, whatever its content type and size', async () => {
    const { api, store } = await testWeb(await testStore());
    for (const [type, size] of [
      ['form', 11],
      ['json', 70_000],
      ['text', MAX_BLOB_BYTES],
      ['bin', 2 * MAX_BLOB_BYTES + 1],
    ] as const) {
      const bytes = randomBytes(size);
      const { body } = await api
        .post(WORDS)
        .query({ name: 'é.txt' })
        .type(type)
        .serialize((same) => same)
        .send(bytes)
        .expect(201);
      expect(body).toMatchObject({
        state: 'running',
        input: { bytes: size, closed: true },
        files: { names: ['é.txt'] },
      });
      expect((await storedBatch(store, body.id)).bytes.equals(bytes)).toBe(true);
    }
    const { body } = await api.post(WORDS).expect(201);
    expect(await storedBatch(store, body.id)).toMatchObject({ size: 0, files: [], accepted: true });
  });

  test('files and text fields of a form keep their names, order and bytes', async () => {
    const { api, store } = await testWeb(await testStore());
    const { body } = await api
      .post(WORDS)
      .attach('f', Buffer.from('oak'), 'résumé 日本語.txt')
      .attach('f', Buffer.alloc(0), 'empty.txt')
      .field('text', 'мир\r\n'.repeat(200_000))
      .attach('f', Buffer.from('elm'), { filepath: 'in/folder.txt' })
      .expect(201);
    expect((await storedBatch(store, body.id)).texts).toEqual([
      ['résumé 日本語.txt', 'oak'],
      ['empty.txt', ''],
      ['text', 'мир\r\n'.repeat(200_000)],
      ['in/folder.txt', 'elm'],
    ]);
  });

  test('a form of thousands of files keeps its table in blobs, also across announcements', async () => {
    const web = await testWeb(await testStore());
    const files = Array.from({ length: 3000 }, (_, n) => [`${n}.txt`, `text ${n} `.padEnd(2000)]);
    const form = `${files.map(([name, text]) => part(name, text)).join('')}--cut--\r\n`;
    const { request, answer } = web.begin('POST', WORDS, FORM);
    request.write(form.slice(0, 2 * MAX_BLOB_BYTES));
    const id = await arrivingJob(web, MAX_BLOB_BYTES);
    request.end(form.slice(2 * MAX_BLOB_BYTES));
    expect((await answer).body.files.count).toBe(3000);
    expect((await storedBatch(web.store, id)).texts).toEqual(files);
  });

  test("a field's name picks a pipeline's input", async () => {
    const { api, store } = await testWeb(await testStore());
    const path = `/api/jobs?blueprint=${await ship(api, descriptorWith(['left', 'right']))}`;
    const { body } = await api.post(path).field('right', 'r').attach('left', Buffer.from('l'), 'l.txt').expect(201);
    expect((await storedBatch(store, body.id)).files.map(({ input }) => input)).toEqual(['right', 'left']);
    await api
      .post(path)
      .field('middle', 'm')
      .expect(400, /left, right/);
    await api
      .post(path)
      .send('which?')
      .expect(400, /input=NAME/);
    await api.post(`${path}&input=left`).send('l').expect(201);
  });

  test('the job exists while its input arrives, and fails if the request breaks', async () => {
    for (const [headers, start] of [
      [{}, ''],
      [FORM, part('a.txt', '')],
    ] as const) {
      const web = await testWeb(await testStore());
      const { request } = web.begin('POST', WORDS, { ...headers, 'Content-Length': 9 * MAX_BLOB_BYTES });
      request.write(start + 'a'.repeat(2.5 * MAX_BLOB_BYTES));
      const id = await arrivingJob(web, 2 * MAX_BLOB_BYTES);
      expect(await storedBatch(web.store, id)).toMatchObject({ size: 2 * MAX_BLOB_BYTES, accepted: false });
      expect((await web.api.get(`/api/jobs/${id}`)).body).toMatchObject({ state: 'open', inputKept: false });
      request.destroy();
      const stop = async () => (await web.store.records.get(jobs, id))?.value.stop;
      await expect.poll(stop).toMatchObject({ kind: 'input', message: expect.stringContaining('connection broke') });
      expect((await readInputState(web.store, id)).batches).toBe(0);
    }
  });

  test('a cut-off or mislabelled form is refused, and leaves nothing', async () => {
    const { api, store } = await testWeb(await testStore());
    stopIntervals();
    for (const form of [part('a.txt', 'oak'), `${part('a.txt', 'oak')}--cut\r\nContent-Disp`, 'no form at all', '']) {
      await api
        .post(WORDS)
        .set(FORM)
        .send(form)
        .expect(400, /cut off or malformed/);
    }
    await api
      .post(WORDS)
      .type('multipart/form-data')
      .send('oak')
      .expect(400, /boundary/);
    await api.post(WORDS).field('p.case', 'keep').expect(400, /query/);
    expect(await store.records.list(jobs)).toEqual([]);
    expect(await store.blobs.list('inputs')).toEqual([]);
  });

  test('an upload past the limit is refused by name before it has all been sent', async () => {
    const web = await testWeb(await testStore(), { SMELT_MAX_UPLOAD: '1M' });
    const declared = web.begin('POST', WORDS, { 'Content-Length': MB + 1 });
    const chunked = web.begin('POST', WORDS);
    chunked.request.write(Buffer.alloc(MB + 1));
    for (const { answer } of [declared, chunked]) {
      expect(await answer).toMatchObject({
        status: 413,
        body: { detail: expect.stringContaining('SMELT_MAX_UPLOAD') },
      });
    }
  });

  test('more uploads at once than there are buffers all arrive', async () => {
    const { api, store } = await testWeb(await testStore());
    const texts = Array.from({ length: 80 }, (_, n) => `${n} `.repeat(40_000));
    const answers = await Promise.all(texts.map((text) => api.post(WORDS).send(text).expect(201)));
    for (const [n, { body }] of answers.entries())
      expect((await storedBatch(store, body.id)).texts[0][1]).toBe(texts[n]);
  });

  test('uploads that stall give up their buffers, and lose nothing', async () => {
    const store = await testStore();
    const writers = Array.from({ length: 32 }, (_, n) => new ExtentWriter(store.blobs, `stalled/${n}`));
    for (const writer of writers) await writer.write(Buffer.from(writer.name));
    const { api } = await testWeb(store);
    await api.post(WORDS).send('a'.repeat(MAX_BLOB_BYTES)).expect(201);
    for (const [n, writer] of writers.entries()) {
      const rest = 'b'.repeat(n % 2 ? MAX_BLOB_BYTES : 0);
      await writer.write(Buffer.from(rest));
      expect(String(await readExtent(store.blobs, await writer.end())) === writer.name + rest).toBe(true);
      expect(await store.blobs.list(writer.name)).toHaveLength(rest ? 2 : 1);
    }
  });

  test.each([
    ['full', 507],
    ['unavailable', 503],
  ] as const)('a store that is %s is reported as it describes itself', async (reason, status) => {
    const { api, store } = await testWeb(await testStore());
    stopIntervals();
    store.blobs.write = () => Promise.reject(new StoreError(reason, 'The cause. The remedy.'));
    expect((await api.post(WORDS).send('oak').expect(status)).body.detail).toBe('The cause. The remedy.');
    expect(await store.records.list(jobs)).toEqual([]);
  });
});
