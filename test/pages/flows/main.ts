import { readFileSync } from 'node:fs';
import type { Route } from 'playwright-core';
import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, press, text, texts, words } from '../support.ts';

/** The flows that Firefox runs too. They come first, since one needs an empty history. */
export function mainFlows(pages: Pages) {
  const append = (id: string, body: string) => pages.sandbox.api(`/api/jobs/${id}/input`, { method: 'POST', body });

  test('a stranger must sign in, and then lands on the page they asked for', async () => {
    const page = await pages.blank();
    expect((await page.goto(`${pages.sandbox.url}/jobs`))?.status()).toBe(401);
    await page.getByLabel('Token').fill('not-the-token');
    await press(page, 'Sign in');
    await text(page.locator('main [role=alert]')).toContain('That is not the token');
    expect(await page.content()).not.toContain('not-the-token');
    await expectAccessible(page);

    await page.getByLabel('Token').fill(pages.sandbox.token);
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: 'No jobs yet' }).waitFor();
    await expectAccessible(page);
  });

  test('pasted text is counted, with the keyboard alone', async () => {
    const page = await pages.open();
    const tabTo = async (id: string) => {
      for (let stop = 0; stop < 40 && (await page.evaluate(() => document.activeElement?.id)) !== id; stop++) {
        await page.keyboard.press('Tab');
      }
    };
    await tabTo('text');
    await page.keyboard.type('a bb ccc ccc');
    await tabTo('launch');
    await page.keyboard.press('Enter');
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['ccc 2', 'a 1', 'bb 1']);
  });

  test('a mistake in the form is explained, and what was entered stays', async () => {
    const page = await pages.open();
    await press(page, 'Start');
    await text(page.locator('#problem')).toContain('There is no input yet');
    await page.setInputFiles('input[type=file]', pages.write('short.txt', 'a bb ccc ccc'));
    await page.getByRole('textbox', { name: 'min-length' }).fill('two');
    await press(page, 'Start');
    await text(page.locator('#problem')).toContain('min-length: it must be an integer');
    await expectAccessible(page);

    await page.getByRole('textbox', { name: 'min-length' }).fill('2');
    await page.getByRole('textbox', { name: 'language' }).fill('Turkish');
    await press(page, 'Start');
    await text(page.locator('#problem')).toMatch(/^"Turkish" will not do for language: [^[]+ such as tr for Turkish/);
    await page.getByRole('textbox', { name: 'language' }).clear();
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['ccc 2', 'bb 1']);
  });

  test('each sample runs as it comes, and its result can be explored and exported', async () => {
    const page = await pages.open();
    const run = async (sample: string) => {
      await follow(page, 'New job');
      await page.waitForLoadState();
      await press(page, sample);
      await press(page, 'Start');
      await text(page.locator('#job .badge')).toBe('done');
    };
    await run('Moby-Dick');
    await words(page, 1).toEqual([expect.stringMatching(/^the \d+$/)]);
    await page.getByRole('searchbox').fill('ishmael');
    await follow(page, 'ishmael');
    await text(page.locator('.concordance li').first()).toMatch(/Call me ?Ishmael/);

    await run('Web log');
    await page.getByText('/menu', { exact: true }).first().waitFor();

    await run('Sales');
    await page.getByRole('searchbox').fill('KRAKÓW');
    await texts(page.locator('#rows tbody td:first-child')).toEqual(['Kraków']);
    const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'CSV')]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/^\ufeffcity,.*\r?\nKraków,.*\r?\n$/);
    await page.goBack();
    await expect.poll(() => page.locator('#rows tbody tr').count()).toBeGreaterThan(1);
  });

  test('a stream is started, added to and closed from the page, and an update spares what is being typed', async () => {
    const page = await pages.open();
    await page.getByLabel('Or paste text').fill('tick tock tick');
    await page.getByLabel('Keep it open as a stream').check();
    await page.getByLabel('Name of the stream').fill('The <b>clock</b>');
    await press(page, 'Start');
    await page.waitForURL('**/jobs/*');
    await words(page).toEqual(['tick 2', 'tock 1']);

    await page.getByLabel('Add to the stream').fill('tock tock');
    await page.getByLabel('Files to add').setInputFiles(pages.write('more.txt', 'tock'));
    await append(page.url().split('/').at(-1) ?? '', 'bell');
    await words(page).toEqual(['tick 2', 'bell 1', 'tock 1']);
    await press(page, 'Append');
    await words(page).toEqual(['tock 4', 'tick 2', 'bell 1']);
    await expectAccessible(page);
    expect(await pages.decline(() => press(page, 'Cancel'))).toContain('Cancel this stream?');
    await page.getByLabel('Add to the stream').fill('chime');
    expect(await pages.decline(() => press(page, 'Close the input'))).toContain('Append what you have entered');
    await press(page, 'Close the input');
    await text(page.locator('#job .badge')).toBe('done');
    await words(page).toEqual(['tock 4', 'tick 2', 'bell 1', 'chime 1']);
    await text(page.locator('h1')).toBe('The <b>clock</b>');
    expect(await page.locator('#live').isVisible()).toBe(false);
    await follow(page, 'bell');
    await page.getByText('A stream drops its text').waitFor();
  });

  test('a socket alone keeps the page up to date, with its polling stopped', async () => {
    const id = await pages.submit('blueprint=words&open=true', 'one');
    const page = await pages.open(`/jobs/${id}`, (blank) => blank.addInitScript('setInterval = () => 0'));
    await append(id, 'two two');
    await words(page).toEqual(['two 2', 'one 1']);
  });

  test('a search that is typed before the script of the page arrives is sent', async () => {
    const page = await pages.open('/');
    const script = new Promise<Route>((resolve) => page.route('**/assets/page.js', resolve));
    await page.goto(`${pages.sandbox.url}/jobs`, { waitUntil: 'commit' });
    await page.getByRole('searchbox').fill('no-such-name');
    await (await script).continue();
    await page.getByText('No job matches').waitFor();
  });

  test('the history is searched and filtered, and a deleted job leaves it', async () => {
    const id = await pages.submit('blueprint=words&wait=true&name=ledger-good.txt', 'fine');
    await pages.submit('blueprint=words&wait=true&name=ledger-bad.txt', new Uint8Array([0x61, 0xff]));
    const page = await pages.open('/jobs');
    await expectAccessible(page);
    await page.getByRole('searchbox').fill('LEDGER');
    await texts(page.locator('tbody a')).toEqual(['ledger-bad.txt', 'ledger-good.txt']);
    await page.getByLabel('State').selectOption('done');
    await texts(page.locator('tbody a')).toEqual(['ledger-good.txt']);

    await follow(page, 'ledger-good.txt');
    await page.waitForURL(`**/jobs/${id}`);
    await press(page, 'Delete');
    await page.getByRole('searchbox', { name: 'Search the jobs' }).fill('ledger-good');
    await page.getByText('No job matches').waitFor();
    expect((await page.goto(`${pages.sandbox.url}/jobs/${id}`))?.status()).toBe(404);
    await text(page.locator('h1')).toBe('No such job');
    await expectAccessible(page);
  });

  test('what is typed outlasts Back, a sign-out and the end of a stream, and a new job starts empty', async () => {
    const page = await pages.open();
    const [box, pattern] = [page.getByLabel('Or paste text'), page.locator('[name="p.pattern"]:enabled')];
    const entered = () => expect.poll(async () => [await box.inputValue(), await pattern.inputValue()]);
    await box.fill('oak\nelm');
    await page.getByRole('radio', { name: 'grep' }).check();
    await pattern.fill('^o');
    await press(page, 'Sign out');
    await page.getByLabel('Token').fill(pages.sandbox.token);
    await press(page, 'Sign in');
    await entered().toEqual(['oak\nelm', '^o']);
    await press(page, 'Start');
    await text(page.locator('#job .badge')).toBe('done');
    await page.goBack();
    await entered().toEqual(['oak\nelm', '^o']);

    const id = await pages.submit('blueprint=words&open=true', 'one');
    await page.goto(`${pages.sandbox.url}/jobs/${id}`);
    await page.getByLabel('Add to the stream').fill('half a thought');
    await page.context().clearCookies();
    await append(id, 'two');
    await page.getByLabel('Token').fill(pages.sandbox.token);
    await press(page, 'Sign in');
    await page.locator('#close').waitFor();
    await pages.sandbox.api(`/api/jobs/${id}/close`, { method: 'POST' });
    await page.getByText('so this was not added').waitFor();
    expect(await page.getByLabel('Add to the stream').inputValue()).toBe('half a thought');
    await follow(page, 'New job');
    await page.waitForLoadState();
    expect(await box.inputValue()).toBe('');
  });

  test('an upload that a closed tab cut short is offered with its settings, and goes on as the same job', async () => {
    const page = await pages.open('/', (blank) => blank.route('**/api/uploads/*', (route) => route.abort()));
    const file = pages.write('cut-short.txt', 'a bb ccc ccc');
    await page.setInputFiles('input[type=file]', file);
    await page.getByRole('textbox', { name: 'min-length' }).fill('2');
    await press(page, 'Start');
    await text(page.locator('#sending [role=status]')).toContain('The connection dropped');
    const [{ id }] = (await (await pages.sandbox.api('/api/jobs?search=cut-short')).json()).jobs;
    const second = await page.context().newPage();
    await page.close();
    await second.goto(pages.sandbox.url);
    await text(second.locator('#unfinished')).toMatch(
      /cut-short\.txt is unfinished.*0 B of 12 B, for words, min-length=2\./,
    );
    await expectAccessible(second);
    const choose = async (path: string) => {
      const [chooser] = await Promise.all([second.waitForEvent('filechooser'), press(second, 'Resume the upload')]);
      await chooser.setFiles(path);
    };
    await choose(pages.write('another.txt', 'no'));
    await second.getByText('It still needs cut-short.txt').waitFor();
    await choose(file);
    await second.waitForURL(`**/jobs/${id}`);
    await words(second).toEqual(['ccc 2', 'bb 1']);
  });
}
