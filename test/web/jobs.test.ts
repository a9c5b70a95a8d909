import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { SOURCE_PARAMS } from '../../shared/blueprints/step.ts';
import { entries, entryId } from '../../shared/connectors/upload/input-log.ts';
import { published } from '../../shared/jobs/assets.ts';
import { jobs } from '../../shared/model/job.ts';
import { readExtent } from '../../shared/store/extent.ts';
import { testStore } from '../support/stores.ts';
import { descriptorWith, putAsset, sha256, ship, storedBatch, testWeb } from '../support/web.ts';

const WORDS = '/api/jobs?blueprint=words';

test.each([
  ['/api/jobs', /names no blueprint/],
  ['/api/jobs?blueprint=wrds', /Did you mean "words"/],
  ['/api/jobs?blueprint=__proto__', /no blueprint "__proto__"/],
  [`/api/jobs?blueprint=${sha256('')}`, /PUT it to/],
  [`${WORDS}&p.cas=keep`, /Did you mean "case"/],
  [`${WORDS}&p.__proto__=1`, /no parameter "__proto__"/],
  [`${WORDS}&p.case=upper`, /fold, keep/],
  [`${WORDS}&p.case=keep&p.case=fold`, /twice/],
  [`${WORDS}&case=keep`, /takes blueprint.*p\.NAME/],
  [`${WORDS}&constructor=1`, /no query parameter "constructor"/],
  [`${WORDS}&chunk-size=0`, /chunk-size is "0". It must be a size/],
  [`${WORDS}&skip-bad=-1`, /whole number from 0/],
  [`${WORDS}&balancer=random`, /fair-weight/],
  [`${WORDS}&wait=maybe`, /true or false/],
  [`${WORDS}&side.a=nothing`, /side file "a"/],
  [`${WORDS}${'&from=x'.repeat(33)}`, /may read 32 results/],
  ['/api/jobs/%zz/close', /encoding/],
])('POST %s is refused with its remedy', async (path, detail) => {
  const { api, store } = await testWeb(await testStore());
  const { body } = await api
    .post(path)
    .send('oak')
    .expect(400)
    .expect('Content-Type', /^application\/problem\+json/);
  expect(body).toMatchObject({ status: 400, title: 'Bad Request', detail: expect.stringMatching(detail) });
  expect(await store.records.list(jobs)).toEqual([]);
});

test('the OpenAPI document comes from the schemas, and the reference names each of its paths and options', async () => {
  const { api } = await testWeb(await testStore());
  const { paths } = (await api.get('/api/openapi.json').expect(200)).body;
  expect(paths['/api/jobs/{id}/result'].get.parameters).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        name: 'format',
        schema: { type: 'string', enum: ['jsonl', 'json', 'csv', 'tsv', 'parquet', 'xlsx'] },
      }),
      expect.objectContaining({
        name: 'top',
        description: expect.any(String),
        schema: expect.objectContaining({ type: 'integer' }),
      }),
    ]),
  );
  const reference = readFileSync(new URL('../../docs/reference/http.md', import.meta.url), 'utf8');
  for (const [path, methods] of Object.entries(paths)) {
    expect(reference).toContain(path.replace(/\{(\w+)\}/, (_, name) => name.toUpperCase()));
    const options = Object.values(methods).flatMap(({ parameters }) =>
      parameters.filter((each) => each.in === 'query'),
    );
    for (const { name } of options) expect(reference).toMatch(new RegExp(`[\`?&]${name}[\`=]`));
  }
  await api.put('/api/jobs').expect(405).expect('Allow', 'POST, GET');
  await api.get('/api/jobs/nothing').expect(404, /no job/);
});

describe('jobs', () => {
  test('a job shows what was asked for, and that no leader has it', async () => {
    const { api } = await testWeb(await testStore());
    const made = await api
      .post(`${WORDS}&p.words.case=keep&chunk-size=64K&skip-bad=2&balancer=spill-over:1M`)
      .send('a');
    expect((await api.get(`${made.get('Location')}?wait=true&timeout=0`).expect(200)).body).toMatchObject({
      state: 'running',
      params: { words: { case: 'keep', split: 'words' } },
      options: { chunkSize: 65_536, skipBad: 2, balancer: { name: 'spill-over', limit: 2 ** 20 } },
      waitingFor: expect.stringContaining('reducer'),
      inputKept: true,
    });
    await api.get(`/api/jobs/${made.body.id}/result`).expect(409, /wait=true/);
  });

  test('the list is paged, newest first, with a search and a state filter', async () => {
    const { api } = await testWeb(await testStore());
    const ids = [];
    for (let n = 0; n < 55; n++)
      ids.unshift((await api.post(`${WORDS}&name=Été-${n}.txt&open=${n === 1}`).send('a')).body.id);
    const list = async (query: object) => (await api.get('/api/jobs').query(query).expect(200)).body;
    const first = await list({});
    const rest = await list({ after: first.next });
    expect([...first.jobs, ...rest.jobs].map(({ id }) => id)).toEqual(ids);
    expect([first.jobs.length, rest.next]).toEqual([50, undefined]);
    expect((await list({ search: 'éTÉ-0.' })).jobs).toMatchObject([{ id: ids[54] }]);
    expect((await list({ state: 'open' })).jobs).toMatchObject([{ id: ids[53] }]);
  });

  test('a rerun shares the bytes, and lays its options over the earlier ones', async () => {
    const { api, store } = await testWeb(await testStore());
    const { id } = (await api.post(`${WORDS}&p.case=keep&p.min-length=2&skip-bad=1`).send('oak')).body;
    const { body } = await api.post(`/api/jobs/${id}/rerun?p.min-length=3`).expect(201);
    expect(body).toMatchObject({ params: { words: { case: 'keep', 'min-length': 3 } }, options: { skipBad: 1 } });
    expect((await storedBatch(store, body.id)).extents).toEqual((await storedBatch(store, id)).extents);
    const reset = (await api.post(`/api/jobs/${id}/rerun?reset=true`)).body;
    expect(reset).toMatchObject({ params: { words: { case: 'fold' } }, options: { skipBad: 0 } });
    const join = await ship(api, descriptorWith(['left', 'right']));
    await api.post(`/api/jobs/${id}/rerun?blueprint=${join}`).expect(400, /left, right/);
    expect((await store.records.get(entries, entryId(id, 1))).value.holders).toEqual([id, body.id, reset.id]);
    const stream = (await api.post(`${WORDS}&open=true`).send('oak')).body;
    await api.post(`/api/jobs/${stream.id}/rerun`).expect(410, /stream/);
  });

  test('a rerun with an edited blueprint keeps what was set, and takes the new defaults', async () => {
    const { api } = await testWeb(await testStore());
    const version = (every: string) => {
      const param = { type: 'duration', description: 'A span.', default: every } as const;
      return ship(api, descriptorWith(['in'], { params: { set: param, unset: param } }));
    };
    const { id } = (await api.post(`/api/jobs?blueprint=${await version('1s')}&p.set=5s`).send('oak')).body;
    const { body } = await api.post(`/api/jobs/${id}/rerun?blueprint=${await version('2s')}`).expect(201);
    expect(body.params).toEqual({ only: { set: 5000, unset: 2000 } });
  });

  test('assets are checked against their hash, and stored once', async () => {
    const { api, store } = await testWeb(await testStore());
    const path = `/api/assets/${sha256('oak')}`;
    await api
      .put(path)
      .send('elm')
      .expect(400, new RegExp(sha256('elm')));
    await api.head(path).expect(404);
    const [hash] = await Promise.all([putAsset(api, 'oak'), putAsset(api, 'oak')]);
    await api.head(path).expect(200);
    expect(await store.blobs.list(`assets/${hash}`)).toHaveLength(1);
    const { body } = await api
      .post(`${WORDS}&side.trees.txt=${hash}&side.__proto__=${await putAsset(api, '')}`)
      .expect(201);
    expect(body.options.sideFiles).toEqual(['trees.txt', '__proto__']);
    const job = await store.records.get(jobs, body.id);
    expect(String(await readExtent(store.blobs, job.value.sideFiles['trees.txt']))).toBe('oak');
  });

  test('a blueprint is verified, published, run by name and withdrawn', async () => {
    const { api } = await testWeb(await testStore());
    const shipped = { descriptor: descriptorWith(['in']), code: await putAsset(api, 'code') };
    const put = (name: string, changes = {}) => api.put(`/api/blueprints/${name}`).send({ ...shipped, ...changes });
    await put('words').expect(400, /no built-in has/);
    await put('tags', { code: undefined }).expect(400, /hash of its code/);
    await put('tags', { descriptor: { ...shipped.descriptor, topics: {} } }).expect(400, /bad-blueprint/);
    await put('tags').expect(200);
    expect((await api.get('/api/blueprints')).body.blueprints.at(-1)).toMatchObject({
      name: 'tags',
      origin: 'published',
    });
    await api.post('/api/jobs?blueprint=tags').send('oak').expect(201);
    await api.delete('/api/blueprints/tags').expect(204);
    await api.post('/api/jobs?blueprint=tags').send('oak').expect(400);
  });

  test('a blueprint from an older version takes the file parameters that it does not declare', async () => {
    const store = await testStore();
    const { api } = await testWeb(store);
    const descriptor = descriptorWith(['in'], { params: {} });
    const code = await putAsset(api, 'code');
    await store.records.put(published, 'old', { descriptor, code, sideFiles: {}, publishedAt: 0 });
    expect(JSON.stringify((await api.get('/api/blueprints')).body.blueprints.at(-1))).toContain('skip-unreadable');
    for (const name of ['old', await ship(api, descriptor)]) {
      const { body } = await api.post(`/api/jobs?blueprint=${name}&p.skip-unreadable=*.pdf`).send('oak').expect(201);
      const { params } = (await store.records.get(jobs, body.id)).value;
      expect(Object.values(params)).toEqual([{ 'skip-unreadable': '*.pdf' }]);
    }
  });

  test('a blueprint with a source step is a stream, closed unless it is asked to stay open', async () => {
    const { api } = await testWeb(await testStore());
    const path = `/api/jobs?blueprint=${await ship(api, descriptorWith([], { source: true, params: SOURCE_PARAMS }))}`;
    expect((await api.post(path).expect(201)).body).toMatchObject({
      stream: true,
      input: { batches: 0, closed: true },
    });
    expect((await api.post(`${path}&open=true`)).body.state).toBe('open');
    await api
      .post(path)
      .send('oak')
      .expect(400, /takes no input/);
  });
});

test('a stopping instance finishes an upload in hand, and sends away those who wait', async () => {
  const web = await testWeb(await testStore());
  const waiting = web.begin('POST', `${WORDS}&wait=true`);
  const uploading = web.begin('POST', WORDS);
  waiting.request.end('oak');
  uploading.request.write('elm ');
  await expect.poll(() => web.store.records.list(jobs)).toHaveLength(2);
  const stopped = web.stop();
  uploading.request.end('fir');
  expect(await uploading.answer).toMatchObject({ status: 201, body: { input: { bytes: 7, closed: true } } });
  expect(await waiting.answer).toMatchObject({ status: 503, body: { code: 'stopping', job: expect.any(String) } });
  await stopped;
});
