import { describe, expect, test } from 'vitest';
import { testStore } from '../support/stores.ts';
import { BEARER, type TestWeb, TOKEN, testWeb } from '../support/web.ts';

const signIn = (web: TestWeb) => web.stranger.get('/').query({ token: TOKEN }).expect(303).expect('Location', '/');
const cookieOf = async (web: TestWeb) => (await signIn(web)).get('Set-Cookie')?.[0].split(';')[0] ?? '';

describe('the gate', () => {
  test('refuses every documented route without the token, and says how to send it', async () => {
    const web = await testWeb(await testStore());
    const { paths } = (await web.api.get('/api/openapi.json')).body;
    const routes = Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((each) => [each, path]));
    expect(routes.length).toBeGreaterThan(20);
    for (const [method, path] of [...routes, ['get', '/metrics'], ['get', '/API/jobs'], ['get', '/api/nothing']]) {
      await web.stranger[method](path)
        .expect(401)
        .expect('Content-Type', /application\/problem\+json/);
    }
    const wrong = await web.stranger.get('/api/jobs').set('Authorization', `Bearer ${TOKEN}x`).expect(401);
    expect(wrong.body.detail).toContain('Authorization: Bearer');
    await web.stranger.get('/').expect(401);
    await web.stranger.get('/healthz').expect(200);
  });

  test('a link signs a browser in, on every instance, with a cookie that is not the token', async () => {
    const store = await testStore();
    const [web, twin] = [await testWeb(store), await testWeb(store)];
    const [cookie] = (await signIn(web)).get('Set-Cookie') ?? [];
    expect(cookie).toMatch(/HttpOnly.*SameSite=Lax/);
    expect(cookie).not.toContain('Secure');
    expect(decodeURIComponent(cookie)).not.toContain(TOKEN);
    await twin.stranger
      .get('/api/jobs')
      .set('Cookie', `other=1; ${cookie.split(';')[0]}`)
      .expect(200);
    await web.stranger.get(`/?token=${TOKEN}`).expect(303);
    await signIn(web)
      .set('X-Forwarded-Proto', 'https, http')
      .expect('Set-Cookie', /Secure/);
    expect((await web.stranger.get('/?token=wrong').expect(401)).get('Set-Cookie')).toBeUndefined();
  });

  test('a deployment, whose router logs each query, takes no token from one', async () => {
    const web = await testWeb(await testStore(), { SMELT_SANDBOX: '0' });
    const answer = await web.stranger
      .get('/')
      .query({ token: TOKEN })
      .expect(401, /#token=/);
    expect(answer.get('Set-Cookie')).toBeUndefined();
    await web.stranger.post('/sign-in').type('form').send({ token: TOKEN }).expect(303);
  });

  test('a cookie is of no use with a new token or in another sandbox, and a ticket is no cookie', async () => {
    const store = await testStore();
    const [web, renewed, other] = [
      await testWeb(store),
      await testWeb(store, { SMELT_TOKEN: 'new' }),
      await testWeb(await testStore()),
    ];
    const cookie = await cookieOf(web);
    const [name] = cookie.split('=');
    await renewed.stranger.get('/api/jobs').set('Cookie', cookie).expect(401);
    expect((await cookieOf(other)).split('=')[0]).not.toBe(name);
    const { ticket } = (await web.api.post('/api/tickets')).body;
    await web.stranger.get('/api/jobs').set('Cookie', `${name}=${ticket}`).expect(401);
  });

  test('the form signs in, and redirects only within the site', async () => {
    const web = await testWeb(await testStore());
    const post = (token: string, next: string) => web.stranger.post('/sign-in').type('form').send({ token, next });
    await post(TOKEN, '/jobs?state=done').expect(303).expect('Location', '/jobs?state=done');
    for (const next of ['//example.com', '/\\example.com', 'https://example.com', '/\t/example.com']) {
      await post(TOKEN, next).expect('Location', '/');
    }
    await post('wrong', '/').expect(401);
  });

  test('requests from another site, port or subdomain are refused, but links to pages are not', async () => {
    const web = await testWeb(await testStore());
    const Cookie = await cookieOf(web);
    const post = (headers: object) => web.stranger.post('/api/tickets').set({ Cookie, ...headers });
    for (const Origin of ['https://example.com', 'http://127.0.0.1:1', 'null']) await post({ Origin }).expect(403);
    for (const site of ['same-site', 'cross-site']) await post({ 'Sec-Fetch-Site': site }).expect(403);
    await post({ Origin: web.url }).expect(200);
    await post({ 'Sec-Fetch-Site': 'same-origin' }).expect(200);
    const link = { Cookie, 'Sec-Fetch-Site': 'cross-site', 'Sec-Fetch-Dest': 'document' };
    await signIn(web).set(link);
    await web.stranger.get('/api/jobs').set(link).expect(403);
  });

  test('with no token set, nothing admits', async () => {
    const web = await testWeb(await testStore(), { SMELT_TOKEN: '' });
    for (const Authorization of ['Bearer ', 'Bearer undefined', BEARER.Authorization]) {
      expect((await web.stranger.get('/api/jobs').set({ Authorization }).expect(401)).body.code).toBe('locked');
    }
    await web.stranger.get('/?token=').expect(401, /locked/);
    await web.stranger.get('/healthz').expect(200);
  });

  test('no answer or log line shows the token', async () => {
    const web = await testWeb(await testStore());
    const answers = [
      await signIn(web),
      await web.api.get('/api/config').expect(200),
      await web.api.get('/api/jobs').query({ token: TOKEN }).expect(400),
      await web.api
        .get('/metrics')
        .expect(200, /smelt_http_requests_total\{method="GET",route="\/api\/jobs",status="400",.*\} 1/),
    ];
    expect(web.logged).not.toEqual([]);
    expect(JSON.stringify([answers.map(({ text, headers }) => [text, headers]), web.logged])).not.toContain('a-token');
  });
});
