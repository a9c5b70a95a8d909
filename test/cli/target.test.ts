// The command against a deployment, which it reaches only through the router.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { rowsOf } from '../support/books.ts';
import { selfSigned } from '../support/certificate.ts';
import { folderWith } from '../support/files.ts';
import { newMongoUri } from '../support/mongod.ts';
import { runCli, startCli, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

describeStores('while web has no instance', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
    await sandbox.scale('web', 1);
  });
  afterAll(() => sandbox?.stop());

  function start(line: string, input: string | null = '') {
    const env = { SMELT_TARGET: sandbox.url, SMELT_TOKEN: sandbox.token };
    const running = startCli(line.split(' '), { input, env });
    onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  }
  const openJobs = async () => (await (await sandbox.api('/api/jobs?state=open')).json()).jobs;

  test('commands wait for it, whether they began before or after it went', async () => {
    const [uploading, following, interrupted] = ['', ' --follow', ''].map((more) =>
      start(`run words --format jsonl${more}`, null),
    );
    for (const { child } of [uploading, following, interrupted]) child.stdin.write('whale\n');
    await expect.poll(openJobs).toHaveLength(3);
    await sandbox.scale('web', 0);
    for (const { child } of [uploading, following]) child.stdin.end('whale\n');
    const late = start('run words --format jsonl', 'whale whale\n');
    for (const { output } of [uploading, following, interrupted, late]) {
      await expect.poll(() => output.stderr).toMatch(/No app is running at .* Waiting/);
    }
    interrupted.child.kill('SIGINT');
    expect((await interrupted.ended).stderr).toMatch(/could not be cancelled.*cancel \w+/);

    await sandbox.scale('web', 1);
    for (const { ended } of [uploading, following, late]) {
      const { status, stdout, stderr } = await ended;
      expect([status, rowsOf(stdout).at(-1)], stderr).toEqual([0, ['whale', 2]]);
    }
  });
});

test("a private authority's certificate is refused with the remedy, and the remedy works", async () => {
  const { tls, ca } = selfSigned();
  const server = createServer(tls, (_request, response) => response.end('{"jobs":[]}')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const env = { SMELT_TARGET: `https://127.0.0.1:${server.address().port}`, SMELT_TOKEN: 'token' };
  expect(await runCli(['jobs'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/not trusted.*NODE_EXTRA_CA_CERTS/),
  });
  const NODE_EXTRA_CA_CERTS = join(folderWith({ 'ca.pem': ca }), 'ca.pem');
  expect(await runCli(['jobs'], { env: { ...env, NODE_EXTRA_CA_CERTS } })).toMatchObject({ status: 0 });
});
