import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { defaultStoreKind } from '../support/default-store.ts';
import { startSandbox } from '../support/sandbox.ts';
import { sha256 } from '../support/web.ts';

const ROWS = 6;
/** Counts upwards, so that a piece that is sent twice or out of place changes the text. */
const LINE = Array.from({ length: 1_500_000 }, (_, n) => 1e9 + n).join('');

async function hashOf(answer: IncomingMessage) {
  const hash = createHash('sha256');
  for await (const chunk of answer) hash.update(chunk);
  return hash.digest('hex');
}

test('one web instance serves many slow readers of 15 MB rows, and others meanwhile', async () => {
  const sandbox = await startSandbox();
  onTestFinished(async () => void (await sandbox.stop()));
  await sandbox.scale('web', 1);
  const [{ pid }] = await sandbox.instances('web');
  const submit = async (query: string, body: string) =>
    (await (await sandbox.api(`/api/jobs?${query}&wait=true`, { method: 'POST', body })).json()).id;
  const id = await submit('blueprint=grep&p.pattern=^1&name=a', `${LINE}\n`.repeat(ROWS));
  const download = `/api/jobs/${id}/result?format=csv&top=2`;
  const expected = sha256(`file,line,text\na,1,${LINE}\na,2,${LINE}\n`);

  // These clients read nothing until all the others have been served.
  const stall = async (path: string): Promise<IncomingMessage> =>
    (await once(get(sandbox.url + path, { headers: { authorization: `Bearer ${sandbox.token}` } }), 'response'))[0];
  // Each reader takes the rows from the store again, which takes an emulated server several seconds.
  const readers = defaultStoreKind() === 'mongodb' ? 4 : 12;
  const downloads = await Promise.all(Array.from({ length: readers }, () => stall(download)));
  const leaving = await Promise.all(Array.from({ length: 2 }, () => stall(`/api/jobs/${id}/rows`)));

  const { rows } = await (await sandbox.api(`/api/jobs/${id}/rows`)).json();
  expect(sha256(rows[0].value)).toBe(sha256(LINE));
  for (const answer of leaving) answer.destroy();
  for (const query of ['', '?sort=2&order=down']) {
    await expect.poll(async () => (await sandbox.api(`/jobs/${id}${query}`)).text()).toContain(`1–${ROWS} of ${ROWS}`);
  }
  expect(await Promise.all(downloads.map(hashOf))).toEqual(downloads.map(() => expected));
  expect(await sandbox.instances('web')).toMatchObject([{ pid }]);
});

test('sort merges more 15 MB lines than a worker could hold at once', async () => {
  const sandbox = await startSandbox();
  onTestFinished(async () => void (await sandbox.stop()));
  const lines = [...'gbeahdfc'].map((letter) => letter + LINE);
  const started = await sandbox.api('/api/jobs?blueprint=sort&wait=true', { method: 'POST', body: lines.join('\n') });
  const { id, state, failure } = await started.json();
  expect([state, failure]).toEqual(['done', undefined]);
  const sorted = await (await sandbox.api(`/api/jobs/${id}/result?format=csv`)).text();
  expect(sha256(sorted)).toBe(sha256(`line,count\n${lines.sort().join(',1\n')},1\n`));
});
