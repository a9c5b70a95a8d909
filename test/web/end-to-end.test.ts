import { once } from 'node:events';
import { connect } from 'node:net';
import { io } from 'socket.io-client';
import supertest from 'supertest';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { newMongoUri } from '../support/mongod.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';
import { begin } from '../support/web.ts';

const MB = 2 ** 20;
const WORDS = '/api/jobs?blueprint=words';

describeStores('the API of a running sandbox', (kind) => {
  let sandbox: TestSandbox;
  let api: ReturnType<typeof supertest.agent>;

  beforeAll(async () => {
    const mongodb = kind === 'mongodb' ? await newMongoUri() : undefined;
    sandbox = await startSandbox({ mongodb, env: { SMELT_MAX_BACKLOG: '1K' } });
    api = supertest.agent(sandbox.url).auth(sandbox.token, { type: 'bearer' });
  });
  afterAll(() => sandbox?.stop());

  const run = async (text: string, query = '') =>
    (await api.post(`${WORDS}&wait=true${query}`).send(text).expect(200)).body;
  const open = async () => (await api.post(`${WORDS}&open=true`).expect(201)).body.id;
  const upload = (headers = {}) =>
    begin(`${sandbox.url}${WORDS}&wait=true&chunk-size=256K`, 'POST', {
      Authorization: `Bearer ${sandbox.token}`,
      ...headers,
    });
  const newest = async () => (await api.get('/api/jobs?limit=1')).body.jobs[0];
  const bytesOf = async (id: string, query: string) =>
    Buffer.from(await (await sandbox.api(`/api/jobs/${id}/result?${query}`)).arrayBuffer());
  const csvOf = async (id: string) => (await api.get(`/api/jobs/${id}/result?format=csv`).expect(200)).text;

  test('a job runs from one request, and gives its rows in each form', async () => {
    const job = await run('a bb ccc ccc é');
    expect(job).toMatchObject({ state: 'done', results: { result: { rows: 4, total: 5, ordered: true } } });
    expect(String(await bytesOf(job.id, 'format=jsonl&top=2'))).toBe(
      '{"key":"ccc","value":2}\n{"key":"a","value":1}\n',
    );
    expect(String(await bytesOf(job.id, 'format=csv&download=true'))).toBe('\ufeffword,count\nccc,2\na,1\nbb,1\né,1\n');
    await api
      .get(`/api/jobs/${job.id}/result?download=true`)
      .expect('Content-Disposition', `attachment; filename=words-${job.id}.jsonl`);
    await api.get(`/api/jobs/${job.id}/result?result=other`).expect(404);
    const form = await api.post(`${WORDS}&wait=true`).attach('f', Buffer.from('oak'), 'a.txt').field('text', 'elm');
    expect(await csvOf(form.body.id)).toBe('word,count\nelm,1\noak,1\n');
  });

  test('with a format, the request that makes a job answers with its rows or its failure', async () => {
    const answer = await api
      .post(`${WORDS}&format=csv&top=2`)
      .send('a bb ccc ccc')
      .expect(200, 'word,count\nccc,2\na,1\n');
    expect((await api.get(answer.headers.location)).body.state).toBe('done');
    const { body } = await api.post('/api/jobs?blueprint=group&p.sum=v&format=csv').send('k,v\na,1\nb,x\n').expect(409);
    expect(body.detail).toContain('"x" in the column "v" is not a number');
    await api.post(`${WORDS}&format=csv&open=true`).expect(400);
    await api.post(`${WORDS}&top=2`).send('a').expect(400);
    await api.post(`${WORDS}&format=csv&result=other`).send('a').expect(404);
    expect((await newest()).id).toBe(body.job);
  });

  test('rows are paged, reversed, searched and hidden', async () => {
    const words = Array.from({ length: 30_000 }, (_, n) => `w${String(n).padStart(5, '0')}`);
    const { id } = await run(`The the the whale whale ${words.join(' ')}`);
    const page = async (query: string) => {
      const { rows, next } = (await api.get(`/api/jobs/${id}/rows?limit=2&${query}`).expect(200)).body;
      return [...rows.map(({ number, cells }) => `${number} ${cells}`), next];
    };
    expect(await page('')).toEqual(['0 the,3', '1 whale,2', 2]);
    expect(await page('from=30001')).toEqual(['30001 w29999,1', undefined]);
    expect(await page('from=40000')).toEqual([undefined]);
    expect(await page('reverse=true&from=40000')).toEqual(['30001 w29999,1', '30000 w29998,1', 29_999]);
    expect(await page('search=9999')).toEqual(['10001 w09999,1', '20001 w19999,1', 30_001]);
    expect(await page('hide-language=en&hide=W00000,w00001')).toEqual(['1 whale,2', '4 w00002,1', 5]);
    await api.get(`/api/jobs/${id}/rows?hide-language=xx`).expect(400, /Choose from/);
  });

  test("a job runs again, takes another's result, and is deleted", async () => {
    const first = await run('Oak oak');
    const again = (await api.post(`/api/jobs/${first.id}/rerun?p.case=keep&wait=true`).expect(200)).body;
    expect(await csvOf(again.id)).toBe('word,count\nOak,1\noak,1\n');
    const chained = await run('', `&from=${first.id}`);
    expect(await csvOf(chained.id)).toBe('word,count\n2,1\nkey,1\noak,1\nvalue,1\n');
    await api.delete(`/api/jobs/${first.id}`).expect(204);
    await api.get(`/api/jobs/${first.id}`).expect(404);
    expect((await api.post(`/api/jobs/${again.id}/rerun?wait=true`)).body.state).toBe('done');
  });

  test('a job that fails while its input arrives answers before the rest is sent', async () => {
    const { request, answer } = upload({ 'Content-Length': 999 * MB });
    request.write(Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ', 'base64'));
    const sending = setInterval(() => request.write(Buffer.alloc(MB / 4)), 100);
    const { status, body } = await answer.finally(() => clearInterval(sending));
    request.destroy();
    expect([status, body.failure.kind]).toEqual([422, 'input']);
    await api.get(`/api/jobs/${body.job}/result`).expect(409, /job-failed/);
  });

  test('a client that sends all before it reads, and asks to close, still hears a refusal', async () => {
    const socket = connect(Number(new URL(sandbox.url).port), '127.0.0.1').pause();
    onTestFinished(() => void socket.destroy());
    const head = `POST ${WORDS} HTTP/1.1\r\nHost: smelt\r\nConnection: close\r\nContent-Length: ${16 * MB}\r\n\r\n`;
    socket.on('error', () => {}).write(head);
    expect(await new Promise((resolve) => socket.write(Buffer.alloc(16 * MB), resolve))).toBeFalsy();
    expect(String(await once(socket.resume(), 'data'))).toMatch(/^HTTP\/1.1 401/);
  });

  test('a job that fails on an encoding still takes all its input, so that it can run again', async () => {
    const { request, answer } = upload();
    const half = Buffer.from('café au lait\n'.repeat(180_000), 'latin1');
    request.write(half);
    await expect
      .poll(newest, { interval: 200 })
      .toMatchObject({ state: 'failed', failure: { message: expect.stringContaining('encoding') } });
    request.write(half);
    await expect.poll(async () => (await newest()).input.arriving.bytes, { interval: 200 }).toBe(2 * MAX_BLOB_BYTES);
    request.end();
    const { body } = await answer;
    const again = await api.post(`/api/jobs/${body.id}/rerun?p.encoding=windows-1252&wait=true`).expect(200);
    expect(await csvOf(again.body.id)).toContain('café,360000\n');
  });

  test('a failure lists the faulty files that arrive after the first, and its advice gets the job through', async () => {
    const old = Buffer.from('café\n'.repeat(1000), 'latin1');
    const rest = [Buffer.from('café'), old, Buffer.from('377abcaf271c0004', 'hex')];
    const names = ['a.txt', 'b.txt', 'c.txt', 'd.7z'];
    const files = [old, ...rest].map(({ length }, at) => ({ name: names[at], size: length, found: true }));
    const { id } = (await api.post('/api/uploads?blueprint=words').send({ files }).expect(201)).body;
    const tus = { 'Tus-Resumable': '1.0.0', 'Content-Type': 'application/offset+octet-stream' };
    const send = (offset: number, bytes: Buffer) =>
      api.patch(`/api/uploads/${id}`).set(tus).set('Upload-Offset', String(offset)).send(bytes);
    await send(0, old).expect(204);
    // The job has had time to meet the first file, and waits for the others.
    expect((await api.get(`/api/jobs/${id}?wait=true&timeout=1`)).body.failure).toBeUndefined();
    await send(old.length, Buffer.concat(rest));
    const { advisedParams } = (await api.get(`/api/jobs/${id}?wait=true`)).body.failure;
    expect(advisedParams).toEqual({ encoding: 'a.txt:windows-1252,c.txt:windows-1252', 'skip-unreadable': 'd.7z' });
    const query = { 'p.encoding': advisedParams.encoding, 'p.skip-unreadable': 'd.7z', wait: true };
    const again = await api.post(`/api/jobs/${id}/rerun`).query(query).expect(200);
    expect(await csvOf(again.body.id)).toBe('word,count\ncafé,2001\n');
  });

  test("a stream's result is exact for the batches that it says it covers, and is pushed to a socket", async () => {
    const id = await open();
    await api.get(`/api/jobs/${id}/result`).expect(200).expect('Smelt-Through', '0');
    const { url, path, ticket } = (await api.post('/api/tickets')).body;
    const socket = io(url, { path, transports: ['websocket'], auth: { ticket } }).emit('watch-job', id);
    onTestFinished(() => void socket.close());
    const pushed = [];
    socket.on('job', (view) => pushed.push(view));

    for (let batch = 1; batch <= 4; batch++) {
      await api.post(`/api/jobs/${id}/input`).send('oak elm oak\n').expect(200);
      if (batch % 3 === 1) await api.get(`/api/jobs/${id}?through=${batch}`).expect(200);
      const { text, headers } = await api.get(`/api/jobs/${id}/result?format=csv`).expect(200);
      const through = Number(headers['smelt-through']);
      expect(through).toBeGreaterThan(batch - 3);
      expect(text).toBe(`word,count\noak,${2 * through}\nelm,${through}\n`);
    }
    expect((await api.post(`/api/jobs/${id}/close?wait=true`)).body.state).toBe('done');
    await expect.poll(() => pushed.at(-1)).toMatchObject({ state: 'done', results: { result: { total: 12 } } });
  });

  test('a cancelled stream takes no more, and keeps what it published', async () => {
    const id = await open();
    await api.post(`/api/jobs/${id}/input`).send('oak\n');
    await api.get(`/api/jobs/${id}?through=1`);
    await api.post(`/api/jobs/${id}/cancel`).expect(200);
    expect((await api.get(`/api/jobs/${id}?wait=true`)).body.state).toBe('cancelled');
    await api
      .post(`/api/jobs/${id}/input`)
      .send('elm\n')
      .expect(409, /cancelled/);
    expect(await csvOf(id)).toBe('word,count\noak,1\n');
  });

  test('a producer that outruns the cluster is held back until its backlog is folded in', async () => {
    const id = await open();
    const add = () => api.post(`/api/jobs/${id}/input`).send('oak\n'.repeat(1000)).expect(200);
    await sandbox.scale('mapper', 0);
    await add();
    const throughWhenTaken = add().then(async () => (await api.get(`/api/jobs/${id}`)).body.progress?.through);
    await expect.poll(async () => (await api.get(`/api/jobs/${id}`)).body.waitingFor).toMatch(/mapper/);
    await sandbox.scale('mapper', 1);
    expect(await throughWhenTaken).toBeGreaterThanOrEqual(1);
  });
});
