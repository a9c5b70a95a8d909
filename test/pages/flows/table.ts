import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, press, rows, text, texts } from '../support.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

const column = (page: Page, place: number) => texts(page.locator(`#rows tbody td:nth-child(${place})`));
const range = (page: Page) => text(page.locator('#pager [role=status]'));
const focused = (page: Page) => expect.poll(() => page.evaluate(() => document.activeElement?.id));
const sortBy = (page: Page, name: string) => page.locator('#rows th').getByRole('link', { name, exact: true }).click();
const numbers = (from: number, length: number, step = 1) => Array.from({ length }, (_, at) => String(from + step * at));

async function exported(page: Page) {
  const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'CSV')]);
  return readFileSync(await download.path(), 'utf8')
    .trimEnd()
    .split(/\r?\n/)
    .slice(1);
}

export function tableFlows(pages: Pages) {
  const group = async (query: string, csv: string) =>
    `/jobs/${await pages.submit(`blueprint=group&wait=true&${query}`, csv)}`;

  test('a table and its chart show the figure that was asked for alike, and a search finds what they show', async () => {
    const items = [
      'Oslo,9007199254740993',
      'Oslo,2',
      'Москва,-40.5',
      `${MARKUP},1234`,
      'CORP\\bob,',
      'A 12" Pizza,8',
      '12" Pizza,7',
    ];
    const page = await pages.open(await group('p.by=item&p.sum=v', `item,v\n${items.join('\n')}\n`));
    await text(page.locator('#chart h2')).toBe('sum(v)');
    const sums = ['9,007,199,254,740,995.0', '1,234.0', '8.0', '7.0', '-40.5'];
    await sortBy(page, 'sum(v)');
    await column(page, 3).toEqual([...sums, '']);
    await texts(page.locator('#chart .value')).toEqual(sums);
    await expectAccessible(page);
    await sortBy(page, 'sum(v)');
    await column(page, 3).toEqual([...sums.toReversed(), '']);
    await page.locator('#chart').getByRole('link', { name: 'count' }).click();
    await texts(page.locator('#chart .value')).toEqual(['1', '1', '1', '1', '2', '1']);

    const search = page.getByRole('searchbox');
    for (const [typed, found] of [
      ['corp\\BOB', 'CORP\\bob'],
      ['москва', 'Москва'],
      ['1,234.0', MARKUP],
    ]) {
      await search.fill(typed);
      await column(page, 1).toEqual([found]);
    }
    await sortBy(page, 'sum(v)');
    await search.fill('12" pizza');
    await column(page, 1).toEqual(['12" Pizza', 'A 12" Pizza']);
    expect(await exported(page)).toEqual(['"12"" Pizza",1,7', '"A 12"" Pizza",1,8']);
  });

  test('paging jumps and keeps the focus, a second action keeps the first, and Back undoes each', async () => {
    const path = await group('p.by=n', `n,other\n${numbers(1, 230).join(',x\n')},x\n`);
    const page = await pages.open(path);
    await follow(page, 'Last');
    await column(page, 1).toEqual(numbers(201, 30));
    await focused(page).toBe('last');
    await page.getByLabel('Page', { exact: true }).fill('3');
    await page.keyboard.press('Enter');
    await range(page).toBe('101–150 of 230');
    await follow(page, 'Previous');
    await expect.poll(() => page.locator('#page').inputValue()).toBe('2');
    await follow(page, 'First');
    await sortBy(page, 'n');
    await page.locator('th[aria-sort=ascending]').waitFor();

    // The answers are held back, so that each action is made on the page as it was before all of them.
    let release = () => {};
    const held = new Promise<void>((resolve) => {
      release = resolve;
    });
    await page.route(`**${path}?*`, (route) => held.then(() => route.continue()).catch(() => {}));
    await page.getByRole('searchbox').fill('22');
    await sortBy(page, 'n');
    release();
    const found = ['22', ...numbers(229, 10, -1), '122'];
    await column(page, 1).toEqual(found);
    await focused(page).toBe('sort-0');
    await page.goBack();
    await column(page, 1).toEqual(['22', ...found.slice(1).reverse()]);
    await page.goBack();
    await range(page).toBe('1–50 of 230');
    expect(await page.getByRole('searchbox').inputValue()).toBe('');
  });

  test('a key that is a date gives a line for each kind over the whole period', async () => {
    const day = (at: number) => new Date(Date.UTC(2025, 0, 1 + at)).toISOString().slice(0, 10);
    const lines = Array.from({ length: 90 }, (_, at) => `${day(at)},Oslo,${1000 + at}.5\n${day(at)},Lima,${at}\n`);
    const page = await pages.open(await group('p.by=day(at),city&p.mean=v', `at,city,v\n${lines.join('')}`));
    await page
      .getByRole('img', { name: 'mean(v) from 2025-01-01 to 2025-03-31. The highest is 1,089.5, at 2025-03-31.' })
      .waitFor();
    await texts(page.locator('#chart .legend li')).toEqual(['Oslo', 'Lima']);
    await page.locator('.mark rect').nth(1).hover();
    expect(await page.locator('.mark text:visible').textContent()).toBe('2025-01-02 1,001.5 1.0');
    await expectAccessible(page);
    await page.getByRole('searchbox').fill('lima');
    await texts(page.locator('#chart .legend li')).toEqual(['Lima']);
  });

  /** Too large for web to arrange by itself. The figures are a permutation of the rows' numbers. */
  const ROWS = 11_000;
  const keyOf = (n: number) => `row ${n} ${'·'.repeat(200)}`;
  const large = `k,v\n${Array.from({ length: ROWS }, (_, n) => `${keyOf(n)},${(n * 7) % ROWS}\n`).join('')}`;
  const shown = (from: number, length: number, step: number) =>
    numbers(from, length, step).map((n) => Number(n).toLocaleString('en'));

  test('the workers sort and search a large stream to its end, for a viewer too, in jobs that no list shows', async () => {
    const path = `/jobs/${await pages.submit('blueprint=group&p.by=k&p.sum=v&open=true&name=large.csv', large)}`;
    const { api, url } = pages.sandbox;
    await api(`/api${path}?through=1`);
    expect((await (await api(`/api${path}/result?sort=sum(w)`)).json()).detail).toContain('Did you mean "sum(v)"?');
    await api(`/api${path}/share`, { method: 'PUT' });
    const { token } = await (await api('/api/tokens?name=table-viewer&role=viewer', { method: 'POST' })).json();
    const page = await pages.blank();
    await page.goto(url + path);
    await page.getByLabel('Token').fill(token);
    await press(page, 'Sign in');
    await sortBy(page, 'sum(v)');
    await column(page, 3).toEqual(shown(ROWS - 1, 50, -1));
    await follow(page, 'Last');
    await range(page).toBe('10,951–11,000 of 11,000');
    await column(page, 3).toEqual(shown(49, 50, -1));

    await page.getByRole('searchbox').fill('ROW 109');
    await press(page, 'Search');
    const found = [109, ...numbers(1090, 10), ...numbers(10900, 100)].map((n) => `${keyOf(+n)},1,${(+n * 7) % ROWS}`);
    await range(page).toBe('1–50 of 111');
    const figureIn = (line: string) => Number(line.split(',')[2]);
    expect(await exported(page)).toEqual(found.sort((a, b) => figureIn(b) - figureIn(a)));

    await api(`/api${path}/input`, { method: 'POST', body: 'k,v\nrow 109 late,99999\n' });
    await api(`/api${path}?through=2`);
    await page.reload();
    await range(page).toBe('1–50 of 111');
    await follow(page, 'Bring them up to date');
    await rows(page).toContainEqual(['row 109 late', '1', '99,999']);
    const listed = (await (await api('/api/jobs?limit=1')).json()).jobs;
    expect(`/jobs/${listed[0].id}`).toBe(path);
    await api('/api/tokens/table-viewer', { method: 'DELETE' });
    await api(`/api${path}`, { method: 'DELETE' });
  });
}
