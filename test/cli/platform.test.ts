// The sandbox as a platform. A tiny app stands in for Smelt's own, to show what any instance is given and held to.
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, listen } from '../../cli/sandbox/ports.ts';
import { folderWith } from '../support/files.ts';
import { runCli, type SandboxOptions, startCli, startSandbox } from '../support/sandbox.ts';
import { childrenOf, stillAlive } from './processes.ts';

const SERVER = `
const held = [];
let healthy = true;
process.on('SIGTERM', () => { console.log('heard SIGTERM'); process.exit(0); });
require('node:http').createServer((request, response) => {
  if (request.url === '/health') return response.writeHead(healthy ? 200 : 500).end();
  if (request.url === '/echo') return request.pipe(response);
  if (request.url === '/refuse') return response.writeHead(413).end('too large');
  if (request.url === '/sicken') healthy = false;
  if (request.url === '/hog') held.push(Buffer.alloc(100 << 20, 1));
  if (request.url === '/exit') setImmediate(process.exit, 0);
  response.end(JSON.stringify({ ...process.env, cwd: process.cwd(), proto: request.headers['x-forwarded-proto'] }));
}).listen(process.env.PORT, process.env.VCAP_APP_HOST);`;

function project(instances = 1, more = '') {
  const folder = folderWith({
    'app/server.cjs': SERVER,
    'manifest.yml': `applications:
- name: smelt-web
  path: app
  command: node server.cjs
  instances: ${instances}
  memory: 64M
  services: [smelt-db]
  env: { GREETING: hello, SMELT_MAX_UPLOAD: 1G }
  health-check-type: http
  health-check-http-endpoint: /health
  health-check-interval: 1
  health-check-invocation-timeout: 30
${more}`,
  });
  return { folder, args: ['--manifest', join(folder, 'manifest.yml')] };
}

async function up(options: SandboxOptions) {
  const sandbox = await startSandbox(options);
  onTestFinished(async () => void (await sandbox.stop()));
  const get = async (path = '/') => (await fetch(sandbox.url + path)).json();
  return { ...sandbox, get, log: (name: string) => readFileSync(join(sandbox.data, 'logs', `${name}.log`), 'utf8') };
}

const worker = (command: string) =>
  `- { name: other, path: app, command: "${command}", no-route: true, health-check-type: process }`;

test("an instance gets the platform's variables, the manifest's and Smelt's settings, and no others", async () => {
  const { folder, args } = project(1, worker('env; exec sleep 600'));
  writeFileSync(join(folder, 'local.yml'), 'all: { log-level: warn }\nweb: { max-upload: 2G }');
  const env = { PRIVATE: 'x', SMELT_TOKEN: 'chosen-token', SMELT_LOG_LEVEL: 'debug', SMELT_HEARTBEAT: '2s' };
  const sandbox = await up({ args: [...args, '--settings', join(folder, 'local.yml')], env });
  const seen = await sandbox.get();
  expect(seen).toMatchObject({
    cwd: join(folder, 'app'),
    proto: 'http',
    GREETING: 'hello',
    MEMORY_LIMIT: '64m',
    CF_INSTANCE_INDEX: '0',
    VCAP_APP_HOST: '127.0.0.1',
    VCAP_APP_PORT: seen.PORT,
    SMELT_TOKEN: 'chosen-token',
    SMELT_HEARTBEAT: '2s',
    SMELT_LOG_LEVEL: 'warn',
    SMELT_MAX_UPLOAD: '2G',
  });
  expect(seen).not.toHaveProperty('PRIVATE');
  expect(JSON.parse(seen.VCAP_APPLICATION)).toMatchObject({ uris: [new URL(sandbox.url).host], limits: { mem: 64 } });
  expect(JSON.parse(seen.VCAP_SERVICES)['user-provided']).toMatchObject([{ name: 'smelt-db' }]);
  await expect.poll(() => sandbox.log('other-0')).toContain('SMELT_LOG_LEVEL=warn');
  expect(sandbox.log('other-0')).not.toContain('chosen-token');
});

test('a bad settings file is refused with every line', async () => {
  const cwd = folderWith({ 'smelt.local.yml': 'maper: {}\nmapper:\n  capacity: lots\n  max-upload: 1G\n' });
  const { status, stderr } = await runCli(['up', '--data', 'data'], { cwd });
  expect(stderr).toMatch(/yml:1: .*maper.*\n.*yml:3: .*lots.*\n.*yml:4: max-upload is no setting of mapper/);
  expect(status).toBe(2);
});

test('a manifest with both names of one app is refused', async () => {
  const { folder, args } = project(1, '- { name: web, path: app }');
  const { status, stderr } = await runCli(['up', '--data', 'data', ...args], { cwd: folder });
  expect([status, stderr]).toEqual([2, expect.stringContaining('Rename or remove web')]);
});

test('the router takes instances in turn, streams bodies, and passes over a dead instance', async () => {
  const sandbox = await up(project(2));
  const indexes = [await sandbox.get(), await sandbox.get()].map((seen) => seen.CF_INSTANCE_INDEX);
  expect(indexes.sort()).toEqual(['0', '1']);
  const body = Buffer.alloc(4 << 20, 'abc');
  expect(body.equals(Buffer.from(await (await sandbox.api('/echo', { method: 'POST', body })).arrayBuffer()))).toBe(
    true,
  );
  expect(await (await sandbox.api('/refuse', { method: 'POST', body })).text()).toBe('too large');
  await sandbox.kill('web', 0);
  for (let turn = 0; turn < 4; turn++) expect(await sandbox.get()).toHaveProperty('GREETING');
  await sandbox.scale('web', 0);
  const { status, headers } = await sandbox.api('/');
  expect([status, headers.get('x-cf-routererror')]).toEqual([404, 'unknown_route']);
});

test.each([
  ['/exit', 'exited with status 0'],
  ['/hog', 'passed its memory limit of 64M'],
  ['/sicken', 'failed its health check'],
])('after %s an instance is restarted, and its log says that it %s', async (path, cause) => {
  const sandbox = await up(project());
  const before = await sandbox.get(path);
  await expect.poll(() => sandbox.instances()).toMatchObject([{ state: 'running', crashes: 1 }]);
  expect((await sandbox.get()).CF_INSTANCE_GUID).not.toBe(before.CF_INSTANCE_GUID);
  expect((await sandbox.cli(['logs', 'web'])).stdout).toContain(`ERROR web/0 ${cause}`);
});

test('scaling stops the highest indexes with SIGTERM, and leaves the others alone', async () => {
  const sandbox = await up(project());
  const [first] = await sandbox.instances();
  expect((await sandbox.cli(['scale', 'web', '-i', '3'])).stdout).toBe('web now has 3 instances.\n');
  await sandbox.cli(['scale', 'smelt-web', '-i', '1']);
  expect(await sandbox.instances()).toEqual([first]);
  expect(sandbox.log('web-2')).toContain('heard SIGTERM');
  expect(await sandbox.cli(['scale', 'wed', '-i', '1'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('web'),
  });
});

test.each(['SIGINT', 'SIGTERM', 'SIGKILL'] as const)(
  'after %s no process is left, and the folder can be used again',
  async (signal) => {
    const options = { ...project(1, worker('sleep 600 & wait')), data: folderWith() };
    const first = await up(options);
    const [, other] = await first.instances();
    await expect.poll(() => childrenOf(other.pid)).toHaveLength(1);
    const pids = [...childrenOf(first.up.child.pid), ...childrenOf(other.pid)];
    expect((await first.stop(signal)).status).toBe(signal === 'SIGKILL' ? null : 0);
    await expect.poll(() => stillAlive(pids)).toEqual([]);
    expect(await first.cli(['jobs'])).toMatchObject({ status: 1, stderr: expect.stringContaining('No sandbox is up') });
    expect((await up(options)).token).toBe(first.token);
  },
);

test('a data folder has one sandbox, whose secrets only its owner can read', async () => {
  const { args } = project();
  const sandbox = await up({ args });
  const second = await sandbox.cli(['up', ...args]);
  expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining(sandbox.url) });
  for (const file of ['token', 'sandbox.json']) expect(statSync(join(sandbox.data, file)).mode & 0o777).toBe(0o600);
  const { controlPort } = JSON.parse(readFileSync(join(sandbox.data, 'sandbox.json'), 'utf8'));
  expect((await fetch(`http://127.0.0.1:${controlPort}`, { method: 'POST', body: '{}' })).status).toBe(401);
});

test('a named port in use is an error, and a taken default port falls forward', async () => {
  const { folder, args } = project();
  const [named, usual] = [createServer(), createServer()];
  onTestFinished(() => void [named.close(), usual.close()]);
  const port = await listen(named, 0);
  const refused = await runCli(['up', ...args, '--data', folder, '--port', `${port}`]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining(`Port ${port} is already in use`) });

  // Should another program hold the default port, it is taken all the same.
  await once(usual.listen(8080, '127.0.0.1'), 'listening').catch(() => {});
  const running = startCli(['up', ...args, '--data', folder]);
  onTestFinished(async () => void (running.child.kill() && (await running.ended)));
  await expect
    .poll(() => Number(/Open {2}http:\/\/127.0.0.1:(\d+)/.exec(running.output.stdout)?.[1]))
    .toBeGreaterThan(8080);
});

test('an app that cannot start ends the sandbox with its last words', async () => {
  const folder = folderWith({
    'manifest.yml': 'applications: [{ name: web, path: ., command: "echo no luck; exit 3" }]',
  });
  const { status, stderr } = await runCli(['up', '--manifest', 'manifest.yml', '--data', 'data', '--port', '0'], {
    cwd: folder,
  });
  expect(stderr).toMatch(/web\/0 exited with status 3\. The end of .*web-0.log:\n {2}no luck/);
  expect(status).toBe(1);
});

test('a database that is down is named, and its password is not', async () => {
  const uri = `mongodb://me:hunter22@127.0.0.1:${await freePort()}/smelt?serverSelectionTimeoutMS=200`;
  const { status, stderr } = await runCli(['up', '--mongodb', uri, '--data', folderWith()]);
  expect(stderr).toContain('MongoDB');
  expect(stderr).not.toContain('hunter22');
  expect(status).toBe(1);
});
