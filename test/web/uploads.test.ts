import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Upload } from 'tus-js-client';
import { expect, test } from 'vitest';
import { readBatch, readInputState } from '../../shared/connectors/upload/input-log.ts';
import { stopJob } from '../../shared/jobs/stop.ts';
import { MemoryIo, readRange } from '../../shared/store/blob-io.ts';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { folderWith, settled, stampOf } from '../support/files.ts';
import { describeStores } from '../support/stores.ts';
import { BEARER, emptyStore, storedBatch, type TestWeb, testWeb } from '../support/web.ts';

const TUS = { 'Tus-Resumable': '1.0.0' };
const at = (offset: number) => ({ ...TUS, 'Content-Type': 'application/offset+octet-stream', 'Upload-Offset': offset });

async function start({ api }: TestWeb, files: object[]) {
  const { body, headers } = await api.post('/api/uploads?blueprint=words').send({ files }).expect(201);
  return { id: body.id, path: headers.location, state: body.state };
}

const offsetOf = async ({ api }: TestWeb, path: string) => Number((await api.head(path).set(TUS)).get('Upload-Offset'));

const sendByClient = (source, uploadUrl: string, options: object) =>
  new Promise((onSuccess, onError) => {
    new Upload(source, { uploadUrl, headers: BEARER, retryDelays: [], onSuccess, onError, ...options }).start();
  });

describeStores('resumable uploads', (kind) => {
  test("tus's own client sends files of known and of deferred length", async () => {
    const web = await testWeb(await emptyStore(kind));
    const bytes = randomBytes(3 * MAX_BLOB_BYTES);
    const known = await start(web, [
      { name: 'a', size: 5 },
      { name: 'b', size: bytes.length - 5, found: true },
    ]);
    await sendByClient(bytes, web.url + known.path, { chunkSize: MAX_BLOB_BYTES + 7 });
    const deferred = await start(web, [{ name: 'stdin' }]);
    const stdin = Readable.from([bytes], { objectMode: false });
    await sendByClient(stdin, web.url + deferred.path, { chunkSize: MAX_BLOB_BYTES + 7, uploadLengthDeferred: true });
    for (const { id } of [known, deferred]) {
      const batch = await storedBatch(web.store, id);
      expect([batch.accepted, batch.bytes.equals(bytes)]).toEqual([true, true]);
    }
    expect((await storedBatch(web.store, known.id)).files).toEqual([
      { name: 'a', offset: 0 },
      { name: 'b', offset: 5, found: true },
    ]);
  });

  test('OPTIONS describes the server, and X-HTTP-Method-Override stands for the method', async () => {
    const web = await testWeb(await emptyStore(kind), { SMELT_MAX_UPLOAD: '1M' });
    const { id, path } = await start(web, [{ name: 'a', size: 7 }]);
    for (const each of ['/api/uploads', path]) {
      await web.api.options(each).expect(204).expect('Tus-Version', '1.0.0').expect('Tus-Max-Size', '1048576');
    }
    await sendByClient(Buffer.from('oak elm'), web.url + path, { overridePatchMethod: true });
    expect((await storedBatch(web.store, id)).texts).toEqual([['a', 'oak elm']]);
    const post = (to: string, method: string) => web.api.post(to).set(TUS).set('X-HTTP-Method-Override', method);
    await post(path, 'HEAD').expect(200).expect('Upload-Offset', '7');
    await post(`${path}x`, 'HEAD').expect(404, /unknown-job/);
    await post(path, 'PUT').expect(405).expect('Allow', 'HEAD, PATCH, OPTIONS');
    await post(`/api/jobs/${id}`, 'DELETE').expect(405);
  });

  test('only a sandbox on its own store takes a file in place, and only the file that was meant', async () => {
    const store = await emptyStore(kind);
    const [deployed, local] = [
      await testWeb(store, { SMELT_SANDBOX: '0' }),
      await testWeb(store, { SMELT_SANDBOX: '1' }),
    ];
    const bytes = randomBytes(3 * MAX_BLOB_BYTES);
    const size = bytes.length;
    const folder = folderWith({ a: bytes });
    const file = await settled(join(folder, 'a'));
    const { id, path } = await start(local, [{ name: 'a', size: size + 1 }]);
    const offer = ({ api }: TestWeb, query = {}) =>
      api
        .patch(path)
        .query({ file, stamp: stampOf(file), size, ...query })
        .set(at(0));
    const taken = async (web: TestWeb, query = {}) =>
      Number((await offer(web, query).expect(204)).get('Upload-Offset'));
    expect(await taken(deployed)).toBe(0);
    expect(await taken(local, { stamp: `${statSync(file).ino}-1` })).toBe(0);
    expect(await taken(local, { file: join(folder, 'missing') })).toBe(0);
    expect(await taken(local, { file: folder, stamp: stampOf(folder), size: 1 })).toBe(0);
    expect(await taken(local, { size: size + 1 })).toBe(0);
    await offer(local, { size: size + 2 }).expect(413);
    expect(await taken(local)).toBe(kind === 'embedded' ? size : 0);
    const batch = await readBatch(store, id, 1);
    expect(readRange(new MemoryIo(), batch.extents, 0, batch.size).equals(bytes)).toBe(kind === 'embedded');
  });

  test('a broken request keeps what it sent, and another instance takes the rest', async () => {
    const store = await emptyStore(kind);
    const [one, other] = [await testWeb(store), await testWeb(store)];
    const bytes = randomBytes(3 * MAX_BLOB_BYTES);
    const { id, path } = await start(one, [{ name: 'a', size: bytes.length }]);
    const { request } = one.begin('PATCH', path, at(0));
    request.write(bytes.subarray(0, 1.5 * MAX_BLOB_BYTES));
    await expect.poll(() => offsetOf(other, path)).toBe(MAX_BLOB_BYTES);
    request.destroy();
    await expect.poll(() => offsetOf(other, path)).toBe(1.5 * MAX_BLOB_BYTES);
    await sendByClient(bytes, other.url + path, {});
    expect((await storedBatch(store, id)).bytes.equals(bytes)).toBe(true);
  });

  test('of two requests for the same offset only one counts', async () => {
    const store = await emptyStore(kind);
    const [one, other] = [await testWeb(store), await testWeb(store)];
    const { id, path } = await start(one, [{ name: 'a', size: 6 }]);
    const racers = [one, other].map((web) => web.begin('PATCH', path, at(0)));
    for (const { request } of racers) request.end('oak');
    expect((await Promise.all(racers.map(({ answer }) => answer))).map(({ status }) => status).sort()).toEqual([
      204, 409,
    ]);
    await one.api.patch(path).set(at(3)).send('elm').expect(204).expect('Upload-Offset', '6');
    await one.api.patch(path).set(at(3)).send('elm').expect(409);
    await one.api.patch(path).set(at(6)).expect(204);
    expect((await storedBatch(store, id)).texts).toEqual([['a', 'oakelm']]);
  });

  test('bytes past the length, a changed length and a bad table are refused', async () => {
    const web = await testWeb(await emptyStore(kind));
    const { id, path } = await start(web, [{ name: 'a', size: 3 }]);
    await web.api.patch(path).set(at(0)).send('four').expect(413);
    await web.api
      .patch(path)
      .set({ ...at(0), 'Upload-Length': 4 })
      .send('four')
      .expect(400);
    await web.api.patch(path).send('oak').expect(412);
    await web.api.post(`/api/jobs/${id}/close`).expect(409);
    expect(await readInputState(web.store, id)).toMatchObject({ batches: 0, arriving: { bytes: 0, expectedBytes: 3 } });
    const deferred = await start(web, [{ name: 'a', size: 9 }, { name: 'stdin' }]);
    await web.api
      .patch(deferred.path)
      .set({ ...at(0), 'Upload-Length': 3 })
      .send('oak')
      .expect(400, /at least 9/);
    const create = (body) => web.api.post('/api/uploads?blueprint=words').send(body);
    await create({ files: [{ name: 'a' }, { name: 'b' }] }).expect(400, /last file/);
    await create({ files: [{ name: 'a', size: -1 }] }).expect(400, /files\[0\].size must be a whole number/);
    await create({ files: [{ name: 'a', size: 2 ** 50 }] }).expect(413, /SMELT_MAX_UPLOAD/);
    await create('{').expect(400, /not JSON/);
  });

  test('a job that has failed takes no more bytes, and says why', async () => {
    const web = await testWeb(await emptyStore(kind));
    const { id, path } = await start(web, [{ name: 'a', size: 99 * MAX_BLOB_BYTES }]);
    const { request, answer } = web.begin('PATCH', path, at(0));
    request.write(Buffer.alloc(MAX_BLOB_BYTES));
    await expect.poll(() => offsetOf(web, path)).toBe(MAX_BLOB_BYTES);
    const failure = { kind: 'input', message: 'a is a picture.' } as const;
    await stopJob(web.store, id, failure);
    const sending = setInterval(() => request.write(Buffer.alloc(MAX_BLOB_BYTES / 4)), 20);
    expect(await answer.finally(() => clearInterval(sending))).toMatchObject({
      status: 422,
      body: { job: id, failure },
    });
    await web.api.head(path).set(TUS).expect(422);
  });

  test('a table of 100,000 empty files is complete at once', async () => {
    const web = await testWeb(await emptyStore(kind));
    const { id, state } = await start(
      web,
      Array.from({ length: 100_000 }, (_, n) => ({ name: `dir/${n}`, size: 0 })),
    );
    expect(state).toBe('running');
    const { files } = await storedBatch(web.store, id);
    expect([files.length, files[99_999].name]).toEqual([100_000, 'dir/99999']);
  });
});
