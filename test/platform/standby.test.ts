import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../../cli/sandbox/ports.ts';
import { readInstance } from '../../shared/platform/instance.ts';
import { Standby } from '../../shared/platform/standby.ts';
import { newMongoUri } from '../support/mongod.ts';
import { startProxy } from '../support/stores.ts';

/** Starts a built app, and does not wait for it. */
async function launch(name: string, uri: string) {
  const port = await freePort();
  const VCAP_SERVICES = JSON.stringify({ any: [{ name: 'smelt-db', credentials: { uri } }] });
  const env = { PORT: `${port}`, VCAP_APP_HOST: '127.0.0.1', SMELT_TOKEN: 'token', VCAP_SERVICES };
  const child = spawn(process.execPath, [`dist/apps/${name}/main.js`], { env, stdio: 'ignore' });
  onTestFinished(() => void child.kill('SIGKILL'));
  const get = (path: string, headers = {}) => fetch(`http://127.0.0.1:${port}${path}`, { headers });
  return { child, port, get, exited: once(child, 'exit') };
}

test.each([
  ['web', '/api/jobs', 200],
  ['notifier', '/', 404],
])('with its database down, %s is healthy, says what is wrong, and then serves', async (name, path, status) => {
  const real = new URL(await newMongoUri());
  const port = await freePort();
  const { child, get, exited } = await launch(name, real.href.replace(real.host, `127.0.0.1:${port}`));
  await expect.poll(async () => (await get('/healthz')).status).toBe(200);

  const page = await get('/', { accept: 'text/html' });
  const html = await page.text();
  expect([page.status, page.headers.get('refresh')]).toEqual([503, '3']);
  expect(html).toContain('<h1>Smelt cannot reach its database</h1>');
  expect(html).toContain(`cf logs smelt-${name} --recent`);
  expect(html).not.toContain(`${port}`);
  expect(await (await get('/api/jobs')).json()).toMatchObject({ status: 503, code: 'store-unavailable' });

  await startProxy(real.href, { port });
  await expect.poll(async () => (await get(path, { authorization: 'Bearer token' })).status).toBe(status);
  child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
});

test("web's first answer is its own when the database is up", async () => {
  const { get } = await launch('web', await newMongoUri());
  const first = await vi.waitFor(() => get('/api/jobs', { authorization: 'Bearer token' }), { timeout: 60_000 });
  expect(await first.json()).toMatchObject({ jobs: [] });
});

test('an app whose database refuses it exits, and is never healthy', async () => {
  const { child, get } = await launch('web', (await newMongoUri()).replace('//', '//nobody:wrong@'));
  while (child.exitCode === null) await expect(get('/healthz')).rejects.toThrow();
  expect(child.exitCode).toBe(1);
});

test("a request that comes during an ordinary start is answered by the app's own server", async () => {
  const instance = readInstance({ PORT: `${await freePort()}`, VCAP_APP_HOST: '127.0.0.1' });
  const standby = await Standby.listen('web', instance);
  const early = connect(instance.port, instance.host).setEncoding('utf8');
  // Node sends "100 Continue" as soon as it has read the request's head.
  early.write('POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\nhello');
  await once(early, 'readable');

  const echo = createServer((request, response) => request.pipe(response));
  onTestFinished(() => void echo.close());
  await standby.handOver(echo, instance);
  expect((await early.toArray()).join('')).toMatch(/200 OK.*hello/s);
});
