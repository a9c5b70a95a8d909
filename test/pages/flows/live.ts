import { expect, test } from 'vitest';
import { expectAccessible, type Pages, paste, press, rows, text, texts, words } from '../support.ts';

/** Holds its last line back until the file `gate` exists. */
const gated = (gate: string) => `import { existsSync } from 'node:fs';
import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  async map(line, emit) {
    while (line === 'last' && !existsSync(${JSON.stringify(gate)})) await new Promise((go) => setTimeout(go, 50));
    emit(line, 1);
  },
  combine: (a: number, b: number) => a + b,
  order: 'highest-first',
});
`;

export function liveFlows(pages: Pages) {
  const append = (id: string, body: string) => pages.sandbox.api(`/api/jobs/${id}/input`, { method: 'POST', body });

  test('a running job shows its progress and provisional leaders, in a second tab too, and then its result', async () => {
    const blueprint = pages.write('gated.ts', gated(`${pages.folder}/gate`));
    const input = pages.write('lines.txt', `${'often\noften\nseldom\n'.repeat(500)}last\n`);
    const id = await pages.detach([blueprint, input, '--chunk-size', '1K']);
    const page = await pages.open(`/jobs/${id}`);
    await text(page.locator('#preview')).toMatch(/Provisional often [\d,]+ seldom/);
    await text(page.locator('#progress')).toMatch(/Done \d+% Read .* Throughput .*\/s Time left .* map gated \d+%/);
    await expectAccessible(page);
    const second = await page.context().newPage();
    await second.goto(page.url());
    await text(second.locator('#job .badge')).toBe('running');

    pages.write('gate', '');
    for (const tab of [page, second]) await texts(tab.locator('#chart .value')).toEqual(['1,000', '500', '1']);
    expect(await page.locator('#preview, #progress').count()).toBe(0);
  });

  test('rows typed into a stream of CSV go under the header of its first file', async () => {
    const id = await pages.submit('blueprint=group&p.by=city&open=true', [{ name: 'a.csv', text: 'city,v\nOslo,1\n' }]);
    const page = await pages.open(`/jobs/${id}`);
    await page.getByLabel('Add to the stream').fill('Oslo,2');
    await press(page, 'Append');
    await rows(page).toEqual([['Oslo', '2']]);
  });

  test('with WebSockets blocked the page polls, and it says when the server is out of reach', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`, (blank) => blank.routeWebSocket(/./, (socket) => socket.close()));
    await words(page).toEqual(['one 1']);
    await page.context().setOffline(true);
    await page.getByText('this page may be out of date').waitFor();
    await append(id, 'two two');
    await page.context().setOffline(false);
    await words(page).toEqual(['two 2', 'one 1']);
    expect(await page.locator('#offline').isVisible()).toBe(false);
  });

  test('with no mapper a job says what it waits for and can be cancelled, and a new mapper appears unasked', async () => {
    const cluster = await pages.open('/cluster');
    await texts(cluster.locator('.workers h2')).toEqual(['mapper/0', 'mapper/1', 'reducer/0']);
    await text(cluster.locator('main')).toMatch(
      /Led by reducer\/0.*Memory [\d.]+ MB of 256 MB.*scale mapper -i 4.*events/,
    );
    await expectAccessible(cluster);
    await pages.sandbox.kill('mapper');
    await texts(cluster.locator('#changes td:last-child')).toContainEqual(expect.stringMatching(/^(restarted|gone)/));
    await text(cluster.locator('#changes tr', { hasText: 'mapper/0' }).first()).toContain('online');
    await pages.sandbox.scale('mapper', 0);
    await cluster.getByText('No mapper is online').first().waitFor();

    const doomed = await pages.open(`/jobs/${await pages.submit('blueprint=words', 'never')}`);
    await text(doomed.locator('main')).toMatch(/Waiting\. No mapper is online.*Time left Waiting/);
    await expectAccessible(doomed);
    expect(await pages.decline(() => press(doomed, 'Cancel'))).toContain('Its work so far is lost');
    await press(doomed, 'Cancel');
    await text(doomed.locator('#job .badge')).toBe('cancelled');
    const patient = await pages.open(`/jobs/${await pages.submit('blueprint=words', 'at last')}`);

    expect(await paste(patient.locator('.holdup'))).toBe('mapper now has 1 instance.\n');
    await texts(cluster.locator('.workers h2')).toEqual(['mapper/0', 'reducer/0']);
    await words(patient).toEqual(['at 1', 'last 1']);
  });

  test('a page says when no reducer leads and when web does not answer, and its socket outlasts a restart', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`, (blank) => blank.clock.install());
    await words(page).toEqual(['one 1']);
    await pages.sandbox.scale('reducer', 0);
    await page.clock.runFor(5000);
    await text(page.locator('.holdup')).toMatch(/^Stalled\. No reducer is leading.* scale reducer -i 1 --data /);

    const unanswered = page.waitForRequest((request) => 'smelt-refresh' in request.headers());
    await page.route('**/jobs/*', () => {});
    await page.clock.runFor(5000);
    await unanswered;
    await page.clock.runFor(10_000);
    expect(await page.locator('#offline').isVisible()).toBe(true);
    await page.unrouteAll();

    await pages.restart();
    const frames: string[] = [];
    page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => frames.push(String(payload))));
    await page.clock.fastForward('01:00');
    await append(id, 'two two');
    await words(page).toEqual(['two 2', 'one 1']);
    await expect.poll(() => frames.join()).toContain('["job"');
    await page.locator('.holdup').waitFor({ state: 'detached' });
  });
}
