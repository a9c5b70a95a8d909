import type { Page, Route } from 'playwright-core';
import { expect, test } from 'vitest';
import { type Pages, press, text, words } from '../support.ts';

/** What Cloud Foundry's router answers while an app has no running instance. */
const NO_ROUTE = {
  status: 404,
  headers: { 'X-Cf-Routererror': 'unknown_route' },
  body: "404 Not Found: Requested route ('smelt.example.com') does not exist.",
};

/** Gives `fault` the first request of each method and path that matches, and lets the later ones through. */
async function failFirst(page: Page, pattern: string, fault: (route: Route) => unknown) {
  const failed: string[] = [];
  await page.route(pattern, (route) => {
    const kind = `${route.request().method()} ${new URL(route.request().url()).pathname}`;
    if (failed.includes(kind)) return route.continue();
    failed.push(kind);
    return fault(route);
  });
  return failed;
}

const loseAnswer = (route: Route) => route.fetch().then(() => route.abort());

export function outageFlows(pages: Pages) {
  const jobsNamed = async (name: string) => (await (await pages.sandbox.api(`/api/jobs?search=${name}`)).json()).jobs;
  const batchesOf = async (id: string) => (await (await pages.sandbox.api(`/api/jobs/${id}`)).json()).input.batches;

  test('the link that the sandbox prints signs in, and its token is in no address that is requested', async () => {
    const { url, token, up } = pages.sandbox;
    const link = /Open +(\S+)/.exec(up.output.stdout)?.[1] ?? '';
    const page = await pages.blank();
    const requested: string[] = [];
    page.on('request', (request) => requested.push(request.url().split('#')[0]));
    await page.goto(`${url}/#token=100%wrong`);
    await page.getByText('That is not the token').waitFor();
    // From the sign-in page only the fragment changes. The last visit finds the browser signed in.
    for (const before of [url, 'about:blank']) {
      await page.goto(before);
      await page.goto(link);
      await page.getByLabel('Or paste text').waitFor();
      await expect.poll(() => page.url()).toBe(`${url}/`);
    }
    expect(requested.join()).not.toContain(token);
  });

  test('a sample and each request of an upload wait until web has a route again', async () => {
    const page = await pages.open();
    await failFirst(page, '**/assets/samples/*', (route) => route.fulfill(NO_ROUTE));
    const failed = await failFirst(page, '**/api/uploads**', (route) => route.fulfill(NO_ROUTE));
    await press(page, 'Sales');
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await text(page.locator('#job .badge')).toBe('done');
    expect(failed.map((kind) => kind.split(' ')[0])).toEqual(['POST', 'HEAD', 'PATCH']);
  });

  test('an open page, its form and its socket outlast a restart of web', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`);
    await words(page).toEqual(['one 1']);
    await page.route('**/*', (route) => route.fulfill(NO_ROUTE));
    await pages.sandbox.kill('notifier');
    await page.getByText('this page may be out of date').waitFor();
    await page.getByLabel('Add to the stream').fill('two two');
    await press(page, 'Append');
    await text(page.locator('#toast')).toContain('keeps trying');
    const frames: string[] = [];
    page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => frames.push(String(payload))));
    await page.unrouteAll();
    await words(page).toEqual(['two 2', 'one 1']);
    await expect.poll(() => frames.join()).toContain('["job"');
    expect(await page.locator('#offline').isVisible()).toBe(false);
  });

  test('a search of a finished result is answered once web is back', async () => {
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=words&wait=true', 'oak elm')}`);
    const failed = await failFirst(page, '**/jobs/*', (route) => route.fulfill(NO_ROUTE));
    await page.locator('[name=search]').fill('oak');
    await words(page).toEqual(['oak 1']);
    expect(failed).toHaveLength(1);
  });

  test('each request of an upload that stalls is sent again', async () => {
    const page = await pages.open('/', (blank) => blank.clock.install());
    const failed = await failFirst(page, '**/api/uploads**', () => page.clock.fastForward('01:00'));
    await page.getByLabel('Or paste text').fill('at last');
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['at 1', 'last 1']);
    expect(failed).toHaveLength(3);
  });

  test('a double click on Start makes one job, even if the first answer is lost', async () => {
    const page = await pages.open();
    await failFirst(page, '**/api/uploads?*', loseAnswer);
    await page.setInputFiles('input[type=file]', pages.write('twice.txt', 'click click'));
    await page.locator('#launch').dblclick({ delay: 20 });
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['click 2']);
    expect(await jobsNamed('twice.txt')).toHaveLength(1);
  });

  test('Append counts once when its answer is lost, and keeps what is typed meanwhile', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`);
    const box = page.getByLabel('Add to the stream');
    await failFirst(page, '**/input?*', (route) => box.pressSequentially('later').then(() => loseAnswer(route)));
    await box.fill('two two');
    await press(page, 'Append');
    await words(page).toEqual(['two 2', 'one 1']);
    await page.locator('#append button:enabled').waitFor();
    expect([await box.inputValue(), await batchesOf(id)]).toEqual(['later', 2]);
  });

  test('text comes back to the box when Append fails, and counts once when it is pressed again', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`);
    const box = page.getByLabel('Add to the stream');
    await failFirst(page, '**/input?*', async (route) => {
      await Promise.all([route.fetch(), box.pressSequentially('later')]);
      await route.fulfill({ status: 500 });
    });
    await box.fill('two two');
    await press(page, 'Append');
    await text(page.locator('#toast')).toBe('Smelt does not answer.');
    await expect.poll(() => box.inputValue()).toBe('two two\nlater');
    await press(page, 'Append');
    await words(page).toEqual(['two 2', 'later 1', 'one 1']);
    expect(await batchesOf(id)).toBe(3);
  });
}
