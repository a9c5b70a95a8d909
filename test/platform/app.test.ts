import { fork } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/sandbox/ports.ts';
import { newMongoUri } from '../support/mongod.ts';
import { newBinding, startProxy } from '../support/stores.ts';

const bound = (credentials) => ({ VCAP_SERVICES: JSON.stringify({ any: [{ name: 'smelt-db', credentials }] }) });
const sandboxed = async () => ({ SMELT_SANDBOX: '1', ...bound(await newBinding('embedded')) });

function launch(env, stop = 'clean') {
  const options = { env, execArgv: ['--import', 'tsx'], silent: true };
  const child = fork(new URL('little-app.ts', import.meta.url), [stop], options);
  onTestFinished(() => void child.kill('SIGKILL'));
  const app = { child, output: '', ready: once(child, 'message') };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      app.output += text;
    });
  }
  const ended = Promise.all([once(child, 'exit'), once(child.stdout, 'end')]);
  return Object.assign(app, { status: ended.then(([[status]]) => status) });
}

test.each([
  ['clean', 'Handed back'],
  ['fail', 'Could not stop'],
  ['hang', 'Not all work was handed back'],
])('SIGTERM ends in status 0 after a stop that is: %s', async (stop, line) => {
  const app = launch(await sandboxed(), stop);
  expect((await app.ready)[0]).toBe('ready');
  app.child.kill('SIGTERM');
  expect(await app.status).toBe(0);
  expect(app.output).toContain(line);
});

test('an instance does not outlive its sandbox', async () => {
  const app = launch(await sandboxed(), 'hang');
  await app.ready;
  app.child.disconnect();
  expect(await app.status).toBe(0);
});

test('a crash is one JSON line, without the token', async () => {
  const app = launch({ ...(await sandboxed()), SMELT_TOKEN: 'hunter2', SMELT_LOG_LEVEL: 'error' });
  await app.ready;
  app.child.kill('SIGUSR2');
  expect(await app.status).toBe(1);
  expect(JSON.parse(app.output)).toMatchObject({ level: 'fatal', err: { message: 'Careless with ********' } });
});

test.each([
  [{}, 'cf create-service'],
  [{ SMELT_HEARTBEAT: 'often' }, 'SMELT_HEARTBEAT'],
  [bound({ uri: 'mongodb://me:hunter2/@127.0.0.1' }), 'percent-encode'],
])('a wrong set-up ends the app, with the remedy: %j', async (env, remedy) => {
  const app = launch(env);
  expect(await app.status).toBe(1);
  expect(JSON.parse(app.output).msg).toContain(remedy);
  expect(app.output).not.toContain('hunter2');
});

test('a database that is down is waited for, until it is up or the app is stopped', async () => {
  const real = new URL(await newMongoUri());
  const port = await freePort();
  const env = bound({ uri: real.href.replace(real.host, `127.0.0.1:${port}`) });
  const [patient, stopped] = [launch(env), launch(env)];
  await expect.poll(() => [patient, stopped].every(({ output }) => output.includes('Trying again'))).toBe(true);
  stopped.child.kill('SIGTERM');
  expect(await stopped.status).toBe(0);

  await startProxy(real.href, { port });
  expect((await patient.ready)[0]).toBe('ready');
});
