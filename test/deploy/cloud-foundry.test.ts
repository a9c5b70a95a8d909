import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BOOK, countWords, rowsOf } from '../support/books.ts';
import { launchBrowser } from '../support/browser.ts';
import { newMongoUri } from '../support/mongod.ts';
import { ROOT } from '../support/sandbox.ts';
import { node24, push } from './foundation.ts';

const TOKEN = 'a-token-for-this-test-only';

test.each(['web', 'mapper', 'reducer', 'notifier'])('%s can be staged with no registry and no compiler', (name) => {
  const folder = join(ROOT, 'dist/apps', name);
  expect(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))).toEqual({
    name: `smelt-${name}`,
    version: expect.any(String),
    private: true,
    type: 'module',
    engines: { node: '22.x || 24.x' },
    scripts: { start: 'exec node main.js' },
  });
  expect(readdirSync(folder)).not.toContain('node_modules');
});

test.each([
  ['this Node', () => dirname(process.execPath)],
  ['Node 24', node24],
])(
  'on %s, the apps alone run a job from a browser, and exit 0 on SIGTERM',
  { timeout: 300_000 },
  async (_, findNode) => {
    const platform = { nodeFolder: findNode(), mongodb: await newMongoUri() };
    const apps = await Promise.all([
      push('web', { ...platform, instances: 2, env: { SMELT_TOKEN: TOKEN } }),
      push('notifier', { ...platform, instances: 2 }),
      push('reducer', { ...platform, instances: 1 }),
    ]);
    const [web, notifier] = apps;
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const context = await browser.newContext();
    context.setDefaultTimeout(60_000);

    // Two tabs watch the job, so the router gives each notifier one. With no mapper yet, the job waits for them.
    const tabs = [await context.newPage(), await context.newPage()];
    const heard = tabs.map((tab) => {
      const frames: string[] = [];
      tab.on('websocket', (socket) => {
        if (new URL(socket.url()).host !== new URL(notifier.url).host) return;
        socket.on('framereceived', ({ payload }) => frames.push(`${payload}`));
      });
      return () => frames.filter((frame) => frame.includes('["job",')).length;
    });
    await tabs[0].goto(`${web.url}/#token=${TOKEN}`);
    await tabs[0].getByRole('button', { name: 'Start' }).waitFor();
    await tabs[0].locator('input[type=file]').first().setInputFiles(BOOK);
    await tabs[0].getByRole('button', { name: 'Start' }).click();
    await tabs[0].waitForURL(/\/jobs\/./);
    await expect.poll(heard[0]).toBeGreaterThan(0);
    await tabs[1].goto(tabs[0].url());
    await expect.poll(heard[1]).toBeGreaterThan(0);
    const before = heard.map((count) => count());
    apps.push(await push('mapper', { ...platform, instances: 2 }));

    const expected = countWords([BOOK]);
    for (const [index, tab] of tabs.entries()) {
      // A page watches its job until it shows the final result.
      await tab.locator('[data-watch]').first().waitFor({ state: 'detached' });
      await tab.getByText(expected[0][1].toLocaleString('en')).first().waitFor();
      expect(heard[index]()).toBeGreaterThan(before[index]);
    }
    const id = /\/jobs\/([^/?]+)/.exec(tabs[0].url())?.[1];
    const result = await context.request.get(`${web.url}/api/jobs/${id}/result?format=jsonl`);
    expect(rowsOf(await result.text())).toEqual(expected);

    const instances = apps.flatMap((app) => app.instances);
    for (const { child } of instances) child.kill('SIGTERM');
    for (const instance of instances) {
      expect(await instance.exited).toBe(0);
      expect(instance.log).not.toContain(TOKEN);
      for (const line of instance.log.trimEnd().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
    }
  },
);
