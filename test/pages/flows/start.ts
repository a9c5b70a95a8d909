import { once } from 'node:events';
import { mkdirSync, utimesSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startWeb } from '../../../web/server.ts';
import { ROOT } from '../../support/sandbox.ts';
import { testStore } from '../../support/stores.ts';
import { testApp } from '../../support/web.ts';
import { expectAccessible, follow, type Pages, press, text, texts, words } from '../support.ts';

/** Passes connections on to the sandbox. Once `bytes` have gone up it cuts them all, until it is mended. */
async function flakyLink(target: string, bytes: number) {
  let left = bytes;
  const cut = [];
  const server = createServer((near) => {
    const far = connect(Number(new URL(target).port), '127.0.0.1');
    near.on('data', (chunk) => {
      left -= chunk.length;
      if (left < 0) near.destroy();
      else far.write(chunk);
    });
    // Web is not told of a cut until the link is mended, so it has time to store what got through.
    near.on('close', () => (left < 0 ? cut.push(far) : far.end())).on('error', () => {});
    far.on('error', () => near.destroy()).pipe(near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const mend = () => {
    left = Number.POSITIVE_INFINITY;
    for (const far of cut) far.end();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, mend };
}

export function startFlows(pages: Pages) {
  test('a deployment with no token shows the line that sets one', async () => {
    const app = testApp('web', await testStore(), { SMELT_TOKEN: '', SMELT_SANDBOX: '0' });
    const { server, stop } = await startWeb(app, join(ROOT, 'dist/apps/web'));
    onTestFinished(stop);
    const page = await pages.blank();
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/cluster`);
    await press(page, 'Copy');
    await expect
      .poll(() => page.evaluate(() => navigator.clipboard.readText()))
      .toMatch(/^cf set-env smelt-web SMELT_TOKEN "\$\(openssl rand .*\)" && cf restart smelt-web$/);
    await expectAccessible(page);
  });

  test('dropped files and folders are counted apart, and clutter in a folder is skipped and listed', async () => {
    mkdirSync(join(pages.folder, 'notes/deep'), { recursive: true });
    pages.write('notes/a.txt', 'sea');
    pages.write('notes/deep/b.txt', 'son sea');
    pages.write('notes/photo.png', Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'));
    const files = [join(pages.folder, 'notes'), pages.write('c.txt', 'sea'), pages.write('d.txt', 'unwanted')];
    const page = await pages.open();
    const devtools = await page.context().newCDPSession(page);
    for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
      const data = { items: [], files, dragOperationsMask: 1 };
      await devtools.send('Input.dispatchDragEvent', { type, x: 300, y: 280, data });
    }
    await press(page, 'Remove d.txt');
    await texts(page.locator('.chosen bdi')).toEqual(['notes/a.txt', 'notes/deep/b.txt', 'notes/photo.png', 'c.txt']);
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['sea 3', 'son 1']);
    await page.locator('#skipped-files summary').click();
    await text(page.locator('#skipped-files li')).toContain('notes/photo.png');
  });

  const startOverFlakyLink = async () => {
    const link = await flakyLink(pages.sandbox.url, 5 << 20);
    const page = await pages.open();
    await page.goto(link.url);
    await page.setInputFiles('input[type=file]', pages.write('big.txt', 'one two two\n'.repeat(700_000)));
    await press(page, 'Start');
    await text(page.locator('#sending [role=status]')).toContain('The connection dropped');
    return { page, link };
  };

  test('an upload carries on after a dropped connection, and no byte counts twice', async () => {
    const { page, link } = await startOverFlakyLink();
    await expectAccessible(page);
    const [{ id }] = (await (await pages.sandbox.api('/api/jobs?state=open')).json()).jobs;
    const inspect = { method: 'HEAD', headers: { 'Tus-Resumable': '1.0.0' } };
    const storedBytes = async () =>
      Number((await pages.sandbox.api(`/api/uploads/${id}`, inspect)).headers.get('upload-offset'));
    await expect.poll(storedBytes).toBeGreaterThan(0);
    const resumed = page.waitForRequest((request) => Number(request.headers()['upload-offset']) > 0);
    link.mend();
    await resumed;
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['two 1,400,000', 'one 700,000']);
  });

  test('an upload that a reload cut short carries on as the same job', async () => {
    const { page, link } = await startOverFlakyLink();
    const [{ id }] = (await (await pages.sandbox.api('/api/jobs?state=open')).json()).jobs;
    await page.goto('about:blank');
    link.mend();
    await page.goto(link.url);
    await text(page.locator('#unfinished')).toMatch(/big\.txt is unfinished.* of 8(\.0)? MB, for words\./);
    await page.setInputFiles('input[type=file]', join(pages.folder, 'big.txt'));
    await press(page, 'Start');
    await page.waitForURL(`**/jobs/${id}`);
    await words(page).toEqual(['two 1,400,000', 'one 700,000']);
  });

  test('a file that changes after it was chosen is named, not retried for ever', async () => {
    const page = await pages.open();
    await page.setInputFiles('input[type=file]', pages.write('growing.log', 'one\n'));
    await text(page.locator('#chosen [role=status]')).toBe('1 file, 4 B');
    utimesSync(pages.write('growing.log', 'one\ntwo\n'), 1e9, 1e9);
    await press(page, 'Start');
    await text(page.locator('#problem')).toContain('growing.log has changed');
  });

  test('an unfinished upload can be discarded', async () => {
    const page = await pages.open('/', (blank) => blank.route('**/api/uploads/*', () => {}));
    await page.setInputFiles('input[type=file]', pages.write('forsaken.txt', 'never mind'));
    await Promise.all([page.waitForRequest('**/api/uploads/*'), press(page, 'Start')]);
    await page.reload();
    expect(await pages.decline(() => press(page, 'Discard it'))).toContain('What has been sent is deleted');
    await press(page, 'Discard it');
    await expect
      .poll(async () => (await (await pages.sandbox.api('/api/jobs?search=forsaken')).json()).jobs)
      .toEqual([]);
    expect(await page.locator('#unfinished').isVisible()).toBe(false);
  });

  test('a cancelled upload leaves no job behind', async () => {
    const page = await pages.open('/', (blank) => blank.route('**/api/uploads/*', () => {}));
    await page.setInputFiles('input[type=file]', pages.write('regret.txt', 'never mind'));
    await Promise.all([page.waitForRequest('**/api/uploads/*'), press(page, 'Start')]);
    expect(await pages.decline(() => press(page, 'Cancel the upload'))).toContain('What has been sent is deleted');
    await press(page, 'Cancel the upload');
    await text(page.locator('#problem')).toBe('The upload was cancelled.');
    await expect.poll(async () => (await (await pages.sandbox.api('/api/jobs?search=regret')).json()).jobs).toEqual([]);
  });

  test('join takes the first file as its left side and the second as its right', async () => {
    const page = await pages.open();
    await page.setInputFiles('input[type=file]', [
      `${ROOT}examples/data/orders.csv`,
      `${ROOT}examples/data/customers.csv`,
    ]);
    await page.getByRole('radio', { name: 'join' }).check();
    await page.fill('[name="p.on"]:enabled', 'customer:id');
    await press(page, 'Start');
    await page.getByRole('row', { name: /c1.*cards.*Ada/ }).waitFor();
  });

  test('a published blueprint gets a form, and each file is given to one of its inputs', async () => {
    const published = await pages.sandbox.cli(['publish', 'examples/join.ts', '--name', 'orders']);
    expect(published.status, published.stderr).toBe(0);
    const page = await pages.open();
    await page.setInputFiles('input[type=file]', [
      `${ROOT}examples/data/orders.csv`,
      `${ROOT}examples/data/customers.csv`,
    ]);
    await page.getByRole('radio', { name: 'orders' }).check();
    await page.getByLabel('Input that it feeds').nth(0).selectOption('orders');
    await page.getByLabel('Input that it feeds').nth(1).selectOption('customers');
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await text(page.locator('#job .badge')).toBe('done');
    await follow(page, 'How it ran');
    await page.getByRole('img', { name: /From input orders to step \w+: [1-9]/ }).waitFor();
  });
}
