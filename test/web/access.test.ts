import { statSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { ADMIN } from '../../shared/model/access.ts';
import { type Access, authorize } from '../../web/access/rules.ts';
import { PAGES } from '../../web/pages/index.ts';
import { descriptorWith, emptyStore, holder, putAsset, ship, type TestWeb, TOKEN, testWeb } from '../support/web.ts';

/** Written out by hand, so that a new route or page fails the walk until someone has decided who may use it. */
const EXPECTED: Record<Access, string[]> = {
  viewer: [
    ...['jobs', 'blueprints', 'blueprints/:name', 'status', 'metrics', 'openapi.json'].map(
      (path) => `get /api/${path}`,
    ),
    ...['post /api/tickets', 'get /jobs', 'get /cluster', 'get /reference'],
  ],
  runner: [
    'post /api/jobs',
    'post /api/preview',
    'post /api/uploads',
    'options /api/uploads',
    'options /api/uploads/:id',
    'get /',
  ],
  admin: [
    ...['put /api/blueprints/:name', 'delete /api/blueprints/:name', 'head /api/assets/:hash', 'put /api/assets/:hash'],
    ...['get /api/config', 'get /api/tokens', 'post /api/tokens', 'delete /api/tokens/:name'],
    ...['get /tokens', 'post /tokens'],
  ],
  'job-reader': [
    ...['', '/logs', '/result', '/rows', '/skipped'].map((path) => `get /api/jobs/:id${path}`),
    ...['get /jobs/:id', 'get /jobs/:id/work'],
  ],
  'job-owner': [
    ...['cancel', 'rerun', 'input', 'close', 'resume'].map((path) => `post /api/jobs/:id/${path}`),
    ...['delete /api/jobs/:id', 'put /api/jobs/:id/share', 'delete /api/jobs/:id/share'],
    ...['head /api/uploads/:id', 'patch /api/uploads/:id'],
    ...['word', 'files', 'keywords', 'again'].map((path) => `get /jobs/:id/${path}`),
  ],
};

const TUS = { 'Tus-Resumable': '1.0.0', 'Upload-Offset': '0', 'Content-Type': 'application/offset+octet-stream' };

const start = async (api: TestWeb['api'], query = 'blueprint=words') =>
  (await api.post(`/api/jobs?${query}`).send('oak').expect(201)).body.id as string;

async function signIn(web: TestWeb, token: string) {
  const answer = await web.stranger.post('/sign-in').type('form').send({ token }).expect(303);
  return { Cookie: answer.get('Set-Cookie')?.[0].split(';')[0] ?? '' };
}

const statusWith = async (web: TestWeb, headers: Record<string, string>) =>
  (await web.stranger.get('/api/jobs').set(headers)).status;

describe.each(['embedded', 'mongodb'] as const)('people, on the %s store', (kind) => {
  async function team() {
    const web = await testWeb(await emptyStore(kind));
    const [ada, bob] = [await holder(web, 'ada', 'runner'), await holder(web, 'bob', 'runner')];
    return { web, ada, bob, eve: await holder(web, 'eve', 'viewer') };
  }

  test('every route and page admits just those whom it should', async () => {
    const { web, ada, bob, eve } = await team();
    const { paths } = (await web.api.get('/api/openapi.json')).body;
    const declared = [
      ...Object.entries(paths).flatMap(([path, methods]) =>
        Object.keys(methods).map((method) => `${method} ${path.replace(/{(\w+)}/g, ':$1')}`),
      ),
      ...PAGES.map(({ method = 'get', path }) => `${method} ${path}`),
    ];
    expect(declared.sort()).toEqual(Object.values(EXPECTED).flat().sort());

    const [own, shared] = [await start(ada), await start(ada)];
    await ada.put(`/api/jobs/${shared}/share`).expect(200);
    const clients = [web.stranger, eve, bob, ada, await holder(web, 'root', 'admin')];
    const outcomes: Record<Access, [ifPrivate: string, ifShared?: string]> = {
      viewer: ['401 yes yes yes yes'],
      runner: ['401 403 yes yes yes'],
      admin: ['401 403 403 403 yes'],
      'job-reader': ['401 404 404 yes yes', '401 yes yes yes yes'],
      'job-owner': ['401 404 404 yes yes', '401 403 403 yes yes'],
    };
    for (const [access, routes] of Object.entries(EXPECTED)) {
      for (const route of routes) {
        const [method, path] = route.split(' ');
        for (const [index, expected] of outcomes[access].entries()) {
          // The API checks the query just after the caller, so an unknown option keeps an admitted call from acting.
          const url = `${path.replace(':id', [own, shared][index])}?word=oak`;
          const answers = await Promise.all(clients.map((client) => client[method](url)));
          const seen = answers.map(({ status }) =>
            status === 303 ? 403 : [200, 400].includes(status) ? 'yes' : status,
          );
          expect(seen.join(' '), route).toBe(expected);
        }
      }
    }
    await expect(authorize(web.store, ADMIN, undefined)).rejects.toMatchObject({ status: 403 });
  });

  test('a job is in no list, status, `from` or idempotency key of others until it is shared', async () => {
    const { web, ada, bob, eve } = await team();
    const once = async (api: TestWeb['api']) =>
      (await api.post('/api/jobs?blueprint=words').set('Idempotency-Key', 'k').send('oak').expect(201)).body.id;
    const [id, admins] = [await once(ada), await once(web.api)];
    expect(new Set([id, admins, await once(bob), await once(ada)]).size).toBe(3);
    const lists = ['/api/jobs', `/api/jobs?search=${id}`, '/api/status', '/jobs'];
    const shown = async (api: TestWeb['api'], job: string) =>
      (await Promise.all(lists.map((path) => api.get(path).expect(200)))).filter(({ text }) => text.includes(job))
        .length;
    expect([await shown(ada, id), await shown(web.api, id), await shown(bob, id), await shown(ada, admins)]).toEqual([
      4, 4, 0, 0,
    ]);
    await bob.post(`/api/jobs?blueprint=words&from=${id}`).expect(404);
    expect((await ada.put(`/api/jobs/${id}/share`)).body).toMatchObject({ owner: 'ada', shared: true });
    expect(await shown(eve, id)).toBe(4);
    const reader = (await bob.post(`/api/jobs?blueprint=words&from=${id}`).expect(201)).body.id;
    await bob.post(`/api/jobs/${reader}/rerun`).expect(201);
    await ada.delete(`/api/jobs/${id}/share`).expect(200);
    await bob.post(`/api/jobs/${reader}/rerun`).expect(410, /no longer shared/);
    await bob.post(`/api/uploads?blueprint=words&from=${id}`).send({ files: [] }).expect(404);
    expect(await shown(eve, id)).toBe(0);
    await web.api.delete('/api/tokens/ada').expect(204);
    expect(await shown(await holder(web, 'ada', 'runner'), id)).toBe(0);
  });

  test('a runner runs only what is built in or published, and the log says who did what', async () => {
    const { web, ada } = await team();
    const descriptor = descriptorWith(['in']);
    const [hash, code] = [await ship(web.api, descriptor), await putAsset(web.api, 'code')];
    await ada.post(`/api/jobs?blueprint=${hash}`).send('oak').expect(403);
    await ada.post(`/api/jobs?blueprint=words&side.a=${code}`).send('oak').expect(403);
    await web.api.put('/api/blueprints/mine').send({ descriptor, code }).expect(200);
    const id = await start(ada, 'blueprint=mine');
    await ada.post(`/api/jobs/${id}/rerun`).expect(201);
    await ada.post(`/api/jobs/${id}/rerun?blueprint=${hash}`).expect(403);
    await web.api.delete('/api/blueprints/mine').expect(204);
    await ada.post(`/api/jobs/${id}/rerun`).expect(403);
    await ada.put(`/api/jobs/${id}/share`).expect(200);
    const said = web.logged.map((line) => JSON.parse(line)).map(({ by, msg, message }) => `${by}: ${msg ?? message}`);
    expect(said).toEqual(
      expect.arrayContaining([
        'admin: Made a token',
        'admin: Published a blueprint',
        'ada: Made a job',
        'ada: Shared a job',
      ]),
    );
    expect(web.logged.join()).not.toContain(ada.token);
  });

  test('a runner cannot run programs, alone, in a published pipeline or by a rerun', async () => {
    const { web, ada } = await team();
    const descriptor = descriptorWith(['in'], builtinDescriptor('command').steps.command);
    await web.api.put('/api/blueprints/piped').send({ descriptor }).expect(200);
    for (const name of ['command', 'piped']) {
      await ada.post(`/api/jobs?blueprint=${name}`).send('oak').expect(403);
      await ada.post(`/api/uploads?blueprint=${name}`).send({ files: [] }).expect(403);
      await ada.post(`/api/jobs/${await start(ada)}/rerun?blueprint=${name}`).expect(403);
      await start(web.api, `blueprint=${name}`);
    }
    expect((await ada.get('/')).text).not.toContain('value="command"');
  });

  test('a runner cannot have a file read in place', async () => {
    const { web, ada } = await team();
    const { ino, ctimeNs, size } = statSync(import.meta.filename, { bigint: true });
    const offer = async (api: TestWeb['api']) => {
      const made = await api.post('/api/uploads?blueprint=words').send({ files: [{ name: 'a.txt' }] });
      const query = { file: import.meta.filename, stamp: `${ino}-${ctimeNs}`, size: `${size}` };
      return (await api.patch(made.get('Location')).query(query).set(TUS).expect(204)).get('Upload-Offset');
    };
    expect([await offer(ada), await offer(web.api)]).toEqual(['0', kind === 'embedded' ? `${size}` : '0']);
  });

  test('signing out and revoking take effect on every instance', async () => {
    const { web, ada } = await team();
    const twin = await testWeb(web.store);
    const [first, second, admin] = [
      await signIn(twin, ada.token),
      await signIn(web, ada.token),
      await signIn(web, TOKEN),
    ];
    for (const cookie of [first, admin]) await web.stranger.post('/sign-out').set(cookie).expect(303);
    expect(await statusWith(web, first)).toBe(401);
    for (const cookie of [first, admin]) await expect.poll(() => statusWith(twin, cookie)).toBe(401);
    expect(await statusWith(twin, second)).toBe(200);
    const waiting = ada.get(`/api/jobs/${await start(ada)}?wait=true`).catch((error) => error.code);
    await twin.api.delete('/api/tokens/ada').expect(204);
    await expect.poll(() => statusWith(web, second)).toBe(401);
    await ada.get('/api/jobs').expect(401);
    expect(await waiting).toBe('ECONNRESET');
  });

  test('tokens are hashed, listed with their last use, checked without the store, and can expire', async () => {
    const { web, ada } = await team();
    const get = vi.spyOn(web.store.records, 'get');
    for (let count = 0; count < 30; count++) await ada.post('/api/tickets').expect(200);
    expect(get.mock.calls.filter(([{ name }]) => name === 'access').length).toBeLessThan(15);
    expect(JSON.stringify(await web.store.records.list({ name: 'access' }))).not.toContain(ada.token);
    const listed = { name: 'ada', role: 'runner', createdAt: expect.any(Number), lastUsedAt: expect.any(Number) };
    await expect.poll(async () => (await web.api.get('/api/tokens')).body.tokens[0]).toEqual(listed);
    for (const name of ['Ada', 'admin']) await web.api.post(`/api/tokens?name=${name}&role=viewer`).expect(409);
    for (const query of ['name=a', 'name=a/b&role=viewer', 'name=a&role=viewer&expires=soon']) {
      await web.api.post(`/api/tokens?${query}`).expect(400);
    }
    const brief = await holder(web, 'brief', 'admin', { expires: '1ms' });
    await expect.poll(async () => (await brief.get('/api/jobs')).status).toBe(401);
  });

  test('a token at its limit of unfinished jobs is refused, and others are not', async () => {
    const { web, ada } = await team();
    const limited = await holder(web, 'limited', 'runner', { 'max-jobs': 1 });
    await start(ada);
    const id = await start(limited);
    await limited
      .post('/api/jobs?blueprint=words')
      .send('oak')
      .expect(403, /too-many-jobs/);
    await limited.post(`/api/jobs/${id}/rerun`).expect(403, /too-many-jobs/);
    await start(ada);
  });

  test('requests that reach two instances together do not pass a limit', async () => {
    const store = await emptyStore(kind);
    const webs = [await testWeb(store), await testWeb(store)];
    for (const [name, limit] of [
      ['jobs', { 'max-jobs': 3 }],
      ['bytes', { 'max-bytes': 3500 }],
    ]) {
      const { token } = (await webs[0].api.post('/api/tokens').query({ name, role: 'runner', ...limit })).body;
      const post = (index) =>
        webs[index % 2].stranger.post('/api/jobs?blueprint=words').auth(token, { type: 'bearer' });
      const answers = await Promise.all(Array.from({ length: 8 }, (_, index) => post(index).send('a'.repeat(1000))));
      expect(answers.map(({ status }) => status).sort()).toEqual([201, 201, 201, 403, 403, 403, 403, 403]);
    }
  });

  test('a limit on stored bytes holds on every way in, and deleting a job makes room', async () => {
    const { web } = await team();
    const api = await holder(web, 'limited', 'runner', { 'max-bytes': '1K' });
    const id = (await api.post('/api/jobs?blueprint=words').send('a'.repeat(900)).expect(201)).body.id;
    const rerun = (await api.post(`/api/jobs/${id}/rerun`).expect(201)).body.id;
    const stream = await start(api, 'blueprint=words&open=true');
    const upload = (size) => api.post('/api/uploads?blueprint=words').send({ files: [{ name: 'a', size }] });
    const deferred = (await upload(undefined).expect(201)).body.id;
    const body = Buffer.alloc(200, 'a');
    const waysIn = [
      () => api.post('/api/jobs?blueprint=words').send(body),
      () => {
        const chunked = api.post('/api/jobs?blueprint=words');
        chunked.write(body);
        return chunked;
      },
      () => api.post(`/api/jobs/${stream}/input`).send(body),
      () => api.patch(`/api/uploads/${deferred}`).set(TUS).send(body),
      () => upload(200),
    ];
    for (const send of waysIn)
      await send().expect(403, /may store 1 KB.*too-many-bytes|too-many-bytes.*may store 1 KB/);
    await api.delete(`/api/jobs/${id}`);
    await waysIn[0]().expect(403);
    await api.delete(`/api/jobs/${rerun}`);
    for (const send of waysIn.slice(1)) expect((await send()).ok).toBe(true);
    await upload(300).expect(403);
  });
});

test('repeated wrong tokens are delayed, and the right one overtakes them', async () => {
  const web = await testWeb(await emptyStore('embedded'));
  let answered = 0;
  const guesses = Array.from({ length: 20 }, () =>
    statusWith(web, { Authorization: 'Bearer no' }).then(() => answered++),
  );
  await expect.poll(() => web.logged.join()).toContain('delayed');
  await web.api.get('/api/jobs').expect(200);
  expect(answered).toBeLessThan(20);
  await Promise.all(guesses);
});

test('signing in leads to the page that was asked for', async () => {
  const web = await testWeb(await emptyStore('embedded'));
  const next = '/jobs?search=a+b,c:d*';
  await web.stranger.post('/sign-in').type('form').send({ token: TOKEN, next }).expect('Location', next);
});
