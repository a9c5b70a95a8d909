import { afterAll, beforeAll, expect, test } from 'vitest';
import { newMongoUri } from '../support/mongod.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

const MB = 2 ** 20;

describeStores('a stream that skips more than it may keep', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox?.stop());

  test('keeps the first 16 MB of those records, and counts all the good ones', async () => {
    const post = async (path: string, body?: string) =>
      (await sandbox.api(`/api${path}`, { method: 'POST', body })).json();
    const { id } = await post('/jobs?blueprint=group&p.by=city&skip-bad=all&open=true');
    for (let batch = 1; batch <= 20; batch++) {
      await post(`/jobs/${id}/input`, `{"city":"Oslo"}\n${batch} ${'x'.repeat(MB)}\n`);
      await (await sandbox.api(`/api/jobs/${id}?wait=true&through=${batch}`)).json();
    }
    const linesOf = async (what: string) =>
      (await (await sandbox.api(`/api/jobs/${id}/${what}?format=jsonl`)).text()).trim().split('\n');
    expect(await linesOf('result')).toEqual(['{"key":"Oslo","value":{"count":20}}']);
    const kept = (await linesOf('skipped')).map((line) => Number.parseInt(JSON.parse(line).value.text, 10));
    expect(kept).toEqual(Array.from({ length: 15 }, (_, n) => n + 1));
  });
});
