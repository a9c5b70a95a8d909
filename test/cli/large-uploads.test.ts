import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

const LINES = 700_000;
const bodyOf = (word: string) => Buffer.from(`oak ${word}\n`.repeat(LINES));
const csvOf = (word: string) => `word,count\n${word},${LINES}\noak,${LINES}\n`;
const WORDS = '/api/jobs?blueprint=words&format=csv';

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

test('a large upload needs the router only to begin', async () => {
  const body = bodyOf('elm');
  const headers = { authorization: `Bearer ${sandbox.token}`, 'content-length': body.length, expect: '100-continue' };
  const sent = request(sandbox.url + WORDS, { method: 'POST', headers });
  await once(sent, 'continue');
  sent.write(body.subarray(0, 1000));
  await expect.poll(async () => (await (await sandbox.api('/api/jobs')).json()).jobs).toHaveLength(1);
  sandbox.up.child.kill('SIGSTOP');
  try {
    const [answer] = await once(sent.end(body.subarray(1000)), 'response');
    expect([answer.headers.connection, await text(answer)]).toEqual(['close', csvOf('elm')]);
  } finally {
    sandbox.up.child.kill('SIGCONT');
  }
});

test('many that begin at once lose no byte', async () => {
  const words = Array.from({ length: 12 }, (_, n) => `elm${n}`);
  const count = async (word: string) => (await sandbox.api(WORDS, { method: 'POST', body: bodyOf(word) })).text();
  expect(await Promise.all(words.map(count))).toEqual(words.map(csvOf));
});

test('one that is refused is told why', async () => {
  const answer = await fetch(sandbox.url + WORDS, { method: 'POST', body: bodyOf('elm') });
  expect([answer.status, (await answer.json()).code]).toEqual([401, 'unauthorized']);
});

test('after one is refused, the next request of the same client is answered', async () => {
  const table = JSON.stringify({ files: [{ name: 'a', size: 20 << 20 }] });
  const made = await sandbox.api('/api/uploads?blueprint=words', { method: 'POST', body: table });
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const ask = async (method: string, more: object, body?: Buffer) => {
    const headers = { authorization: `Bearer ${sandbox.token}`, 'tus-resumable': '1.0.0', ...more };
    const sent = request(sandbox.url + made.headers.get('location'), { method, headers, agent });
    const [answer] = await once(sent.on('error', () => {}).end(body), 'response');
    return [answer.resume().statusCode, answer.headers.connection];
  };
  const misplaced = { 'upload-offset': 5, 'content-type': 'application/offset+octet-stream' };
  expect(await ask('PATCH', misplaced, Buffer.alloc(10 << 20))).toEqual([409, 'close']);
  expect(await ask('HEAD', {})).toEqual([200, 'keep-alive']);
  agent.destroy();
});

test('a client that reads only once it has sent everything, as a browser does, hears the refusal', async () => {
  const socket = connect(Number(new URL(sandbox.url).port), '127.0.0.1').pause();
  const body = Buffer.alloc(20 << 20);
  socket.write(`POST ${WORDS} HTTP/1.1\r\nHost: smelt\r\nContent-Length: ${body.length}\r\n\r\n`);
  await new Promise((resolve, reject) => socket.on('error', reject).write(body, resolve));
  expect(await text(socket)).toMatch(/^HTTP\/1.1 401 .*unauthorized/s);
});

test('those that a dying instance never took are broken off', async () => {
  await sandbox.scale('web', 1);
  await sandbox.kill('web', 0, 'SIGSTOP');
  const headers = { 'content-length': 10 << 20, expect: '100-continue' };
  const sent = [1, 2, 3].map(() => request(sandbox.url + WORDS, { method: 'POST', headers }));
  const broken = sent.map((each) => new Promise((resolve) => each.on('error', resolve)));
  await Promise.all(sent.map((each) => once(each, 'continue')));
  await sandbox.kill('web', 0);
  expect(await Promise.all(broken)).toMatchObject(sent.map(() => ({ code: 'ECONNRESET' })));
});
