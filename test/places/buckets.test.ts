import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/sandbox/ports.ts';
import { launchBrowser } from '../support/browser.ts';
import { defaultStore } from '../support/default-store.ts';
import { folderWith } from '../support/files.ts';
import { newBucket, S3_KEYS, type TestBucket } from '../support/s3.ts';
import { startS3Proxy } from '../support/s3-proxy.ts';
import { scratchFolder, startSandbox, type TestSandbox } from '../support/sandbox.ts';

const ODD_KEY = "texts/a b+c&d%2F (1)'é!.txt";
const LARGE = Array.from({ length: 450_000 }, (_, n) => `${n % 7},${n}\n`).join('');

/** For what does not touch the store, and so need not run again on MongoDB. */
const testOnce = test.skipIf(defaultStore.isMongoDb);

let bucket: TestBucket;
let blobs: TestBucket;
let sandbox: TestSandbox;

beforeAll(async () => {
  blobs = await newBucket();
  bucket = await newBucket({
    'texts/one.txt': 'oak elm',
    'texts/deep/two.txt.gz': gzipSync('oak ash\n'),
    'texts/empty.txt': '',
    'texts/.DS_Store': 'clutter',
    [ODD_KEY]: 'oak\n',
    'texts2/other.txt': 'fir\n',
    'tables/large.csv': `kind,n\n${LARGE}`,
    'tables/small.csv': 'n,kind\n5,0\n',
  });
  const folder = scratchFolder();
  const settings = join(folder, 'settings.yml');
  writeFileSync(settings, JSON.stringify({ connections: { lake: bucket.url(), 'smelt-blobs': blobs.url() } }));
  sandbox = await startSandbox({ args: ['--settings', settings] });
  rmSync(folder, { recursive: true });
});
afterAll(() => sandbox?.stop());

/** The command's own variables always name the test's server, whatever the developer's do. */
const awsVariables = () => ({
  AWS_ACCESS_KEY_ID: S3_KEYS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey,
  AWS_SESSION_TOKEN: '',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL_S3: '',
  AWS_ENDPOINT_URL: bucket.binding.endpoint,
});

const run = (args: string[], options = {}) => sandbox.cli(['run', ...args], { env: awsVariables(), ...options });

async function rowsOf(args: string[], options = {}) {
  const { stdout, stderr, status } = await run([...args, '--format', 'csv'], options);
  expect(status, stderr).toBe(0);
  return stdout.trim().split(/\r?\n/).slice(1);
}

const get = async (path: string) => (await sandbox.api(path)).text();
const latestJob = async () => JSON.parse(await get('/api/jobs?limit=1')).jobs[0];

async function expectRefusal(query: Record<string, string>, message: string) {
  const headers = { 'Smelt-Query': String(new URLSearchParams(query)) };
  const answer = await sandbox.api('/api/jobs?blueprint=words', { method: 'POST', headers });
  expect([answer.status, await answer.text()]).toEqual([400, expect.stringContaining(message)]);
}

describe('objects as input', () => {
  testOnce.each([
    ['texts/', ['oak,3', 'ash,1', 'elm,1']],
    ['texts/*.txt', ['oak,2', 'elm,1']],
    ['**/{two.*,other.???}', ['ash,1', 'fir,1', 'oak,1']],
    [ODD_KEY, ['oak,1']],
  ])('%s is read as files are', async (key, rows) => {
    expect(await rowsOf(['words', `@lake/${key}`])).toEqual(rows);
  });

  testOnce("a URL takes the command's AWS variables, and stands beside a file", async () => {
    const cwd = folderWith({ 'local.txt': 'fir fir' });
    expect(await rowsOf(['words', 'local.txt', `s3://${bucket.binding.bucket}/texts2`], { cwd })).toEqual(['fir,3']);
  });

  test('a large object is read in ranges through throttling and broken answers, and is not copied', async () => {
    let requests = 0;
    const endpoint = await startS3Proxy(bucket.binding.endpoint, () => (['throttle', 'cut'] as const)[requests++ % 5]);
    const rows = await rowsOf(['group', bucket.url('tables/', { endpoint }), '-p', 'by=kind', '-p', 'sum=n']);
    const sums = [5, 0, 0, 0, 0, 0, 0];
    for (let n = 0; n < 450_000; n++) sums[n % 7] += n;
    expect(rows.map((row) => [row[0], row.split(',').at(-1)].map(Number)).sort()).toEqual([...sums.entries()]);
    let storedBytes = 0;
    for await (const { objects } of blobs.client.list('')) for (const { size } of objects) storedBytes += size;
    expect([storedBytes > 0, storedBytes < LARGE.length / 10]).toEqual([true, true]);
  });

  testOnce(
    'a listing of many pages is read whole and in order, and a slow server is not asked again for each task',
    async () => {
      const keys = Array.from({ length: 140 }, (_, n) => `n/${1000 + n}`);
      const many = await newBucket(Object.fromEntries(keys.map((key) => [key, key])));
      let reads = 0;
      const endpoint = await startS3Proxy(many.binding.endpoint, async ({ headers }) => {
        if (!headers.range) return undefined;
        reads++;
        // A task that has waited this long stops early, and leaves the rest of what it fetched to the next.
        await sleep(400);
      });
      const rows = await rowsOf(['grep', many.url('', { endpoint }), '-p', 'pattern=n']);
      expect(rows.map((row) => row.split(',').at(-1))).toEqual(keys);
      expect(reads).toBeLessThanOrEqual((await sandbox.instances('mapper')).length * 2 * keys.length);
    },
  );

  test.each(['changed', 'deleted'])('an object that is %s after it was listed fails the job', async (how) => {
    const source = await newBucket({ a: 'oak' });
    const endpoint = await startS3Proxy(source.binding.endpoint, async ({ headers }) => {
      if (!headers.range) return undefined;
      await (how === 'changed' ? source.put('a', 'elm') : source.client.call({ method: 'DELETE', key: 'a' }));
    });
    const { status, stderr } = await run(['words', source.url('a', { endpoint })]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`s3://${source.binding.bucket}/a was ${how}`)]);
  });

  test('a rerun lists the objects anew', async () => {
    await bucket.put('growing/1', 'oak');
    await rowsOf(['words', bucket.url('growing/')]);
    await bucket.put('growing/2', 'oak');
    expect((await sandbox.cli(['rerun', (await latestJob()).id, '--format', 'csv'])).stdout).toContain('oak,2');
  });

  testOnce('bad input is refused, and makes no job', async () => {
    const before = await latestJob();
    const anonymous = { accessKeyId: undefined };
    const refusals = {
      '@lake/none.txt': 'There is no object @lake/none.txt',
      '@lake/*.none': 'No object matches',
      '@laek/x': 'Did you mean \\"lake\\"?',
      '@smelt-blobs/': 'There is no connection named smelt-blobs',
      [blobs.url()]: 'No object matches',
      [bucket.url('x', { bucket: 'not-there' })]: 'There is no bucket not-there',
      [bucket.url('texts/', { secretAccessKey: 'wrong' })]: 'credentials for the bucket',
      [bucket.url('texts/', anonymous)]: 'no permission to list',
      [bucket.url('texts/one.txt', anonymous)]: 'no permission to read',
      [bucket.url('x', { endpoint: `http://127.0.0.1:${await freePort()}` })]: 'no answer from the server',
    };
    for (const [place, message] of Object.entries(refusals)) await expectRefusal({ place }, message);
    expect(await latestJob()).toEqual(before);
  });
});

describe('a result to an object', () => {
  const words = (...args: string[]) => run(['words', '@lake/texts2/', ...args]);

  test('is what a file of that name would hold, even if every request that writes loses its first answer', async () => {
    const seen = new Set<string>();
    const endpoint = await startS3Proxy(bucket.binding.endpoint, ({ method, url }) => {
      const isFirst = method !== 'GET' && method !== 'HEAD' && !seen.has(method + url);
      seen.add(method + url);
      return isFirst ? 'cut' : undefined;
    });
    const { status, stderr } = await words('-o', bucket.url('out/a b.csv.gz', { endpoint }));
    expect([status, stderr]).toEqual([
      0,
      expect.stringContaining(`Wrote s3://${bucket.binding.bucket}/out/a b.csv.gz.`),
    ]);
    expect(String(gunzipSync(await bucket.get('out/a b.csv.gz')))).toBe((await words('--format', 'csv')).stdout);
    expect(await bucket.uploads('out/a b.csv.gz')).toEqual([]);
  });

  testOnce("replaces Smelt's own object, and another or an input only when asked to", async () => {
    await bucket.put('out/theirs', 'theirs');
    expect((await words('-o', '@lake/out/theirs')).stderr).toContain('Smelt did not write it');
    expect(String(await bucket.get('out/theirs'))).toBe('theirs');
    expect((await words('-o', '@lake/out/theirs', '--overwrite', '--format', 'csv')).status).toBe(0);
    expect(String(await bucket.get('out/theirs'))).toContain('fir,1');
    expect((await words('-o', '@lake/out/theirs')).status).toBe(0);
    expect(String(await bucket.get('out/theirs'))).toBe('{"key":"fir","value":1}\n');
    expect((await words('@lake/out/t*', '-o', bucket.url('out/theirs'))).stderr).toContain('would replace the input');
  });

  test('leaves alone an object that someone else writes meanwhile, and leaves no upload', async () => {
    const endpoint = await startS3Proxy(bucket.binding.endpoint, async ({ method }) => {
      if (method === 'PUT') await bucket.put('out/raced', 'theirs');
      return undefined;
    });
    expect((await words('-o', bucket.url('out/raced', { endpoint }))).stderr).toContain('Smelt did not write it');
    await expect.poll(() => bucket.uploads('out/raced')).toEqual([]);
    expect(String(await bucket.get('out/raced'))).toBe('theirs');
  });

  testOnce('is refused before any work if it cannot be written', async () => {
    const refusals: [Record<string, string>, string][] = [
      [{ output: '@lake/out/' }, 'Name one object'],
      [{ output: '@lake/x.avro' }, 'does not write .avro'],
      [{ output: '@lake/x', 'output-mode': 'merge' }, 'can only be replaced'],
      [{ output: blobs.url('smelt-blobs/x'), overwrite: 'true' }, 'keeps its own blobs'],
      [{ output: bucket.url('x', { bucket: 'not-there' }) }, 'There is no bucket'],
      [{ output: bucket.url('x', { accessKeyId: undefined }) }, 'no permission to write'],
    ];
    for (const [query, message] of refusals) await expectRefusal(query, message);
  });
});

test("credentials and secret parameters show nowhere, and go with the job's input", async () => {
  const cwd = folderWith({
    'leaky.ts': `import { mapReduce } from 'smelt-mapreduce';
      export default mapReduce({
        params: { key: { type: 'secret', description: 'A key.', required: true } },
        map(_line, _emit, context) {
          console.log(context.params.key.length, context.params, process.env);
          throw new Error('refused ' + context.params.key);
        },
      });`,
  });
  const { stderr } = await run(['leaky.ts', bucket.url('texts2/'), '-p', 'key=open-sesame'], { cwd });
  expect(stderr).toContain('refused ********');
  const first = (await latestJob()).id;
  await sandbox.cli(['rerun', first]);
  const { id } = await latestJob();
  expect(await get(`/api/jobs/${id}/logs`)).toContain("11 { key: '********'");

  const skipping = await sandbox.cli(['rerun', first, '--skip-bad', 'all']);
  const third = (await latestJob()).id;
  const skipped = (await sandbox.cli(['result', third, '--skipped'])).stdout;
  for (const text of [skipping.stderr, skipped]) expect(text).toContain('refused ********');

  const paths = [id, `${id}/logs`, third].map((rest) => `/api/jobs/${rest}`);
  const pages = ['', '/work', '/again'].map((rest) => `/jobs/${id}${rest}`);
  const logs = readdirSync(join(sandbox.data, 'logs')).map((name) => readFileSync(join(sandbox.data, 'logs', name)));
  const shown = [stderr, skipped, ...logs, ...(await Promise.all([...paths, ...pages, '/', '/jobs'].map(get)))].join();
  for (const secret of ['open-sesame', ...Object.values(S3_KEYS)]) expect(shown).not.toContain(secret);

  const holders = async () => {
    const keys = (await blobs.keys()).filter((key) => key.includes('/inputs/'));
    return (await Promise.all(keys.map(blobs.get))).filter((bytes) => bytes.includes('open-sesame')).length;
  };
  expect(await holders()).toBe(3);
  await sandbox.cli(['delete', first, id, third]);
  expect(await holders()).toBe(0);
  await sandbox.cli(['publish', 'leaky.ts'], { cwd });
  expect((await sandbox.api('/api/jobs?blueprint=leaky&p.key=x', { method: 'POST' })).status).toBe(400);
});

testOnce('the start page takes a place and a secret, and keeps them out of its URLs', async () => {
  const cwd = folderWith({
    'signed.ts': `import { mapReduce } from 'smelt-mapreduce';
      export default mapReduce({
        params: { key: { type: 'secret', description: 'A key.', required: true } },
        map: (line, emit, { params }) => emit(line, params.key.length),
      });`,
  });
  await sandbox.cli(['publish', 'signed.ts'], { cwd });
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`${sandbox.url}/?token=${sandbox.token}`);
  await page.getByRole('radio', { name: 'signed' }).check();
  await page.getByText('Or read collections and buckets').click();
  await page.getByLabel('Or read collections and buckets').fill(`@lake/texts2/\n${bucket.url('texts/one.txt')}\n`);
  await page.locator('input[type=password]:enabled').fill('open-sesame');
  await page.getByRole('button', { name: 'Start' }).click();
  await page.waitForURL(/jobs\/./);
  const { id } = await latestJob();
  await get(`/api/jobs/${id}?wait=true`);
  expect(await get(`/api/jobs/${id}/result`)).toBe('{"key":"fir","value":11}\n{"key":"oak elm","value":11}\n');
});
