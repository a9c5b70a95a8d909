import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { chapters, expectAccessible, follow, type Pages, press, rows, text, texts, words } from '../support.ts';

const wordsOf = (source: string): string[] =>
  source
    .toLowerCase()
    .replaceAll('’', "'")
    .match(/[\p{L}\p{N}]+(?:'[\p{L}\p{N}]+)*/gu) ?? [];
const usesOf = (source: string, word: string) => wordsOf(source).filter((each) => each === word).length;
const shown = (count: number) => count.toLocaleString('en');

/** Polls the text of each item of a list, whose parts a grid lays out. */
const items = (page: Page, list: string) =>
  expect.poll(() =>
    page.$$eval(`${list} li`, (all) => all.map((item) => item.textContent?.trim().replace(/\s+/g, ' '))),
  );

/** Firefox runs this too, since the browser lays the line out. */
export function markingFlow(pages: Pages) {
  test('the word that was counted is marked, in any script and in a document', async () => {
    const gap = `\n${'- '.repeat(50)}\n`;
    const lines = ['人民，人。', '“İZMİR” <b>', 'iPhone هو هاتف ذكي جديد'].join(gap);
    const html = '<h1 class="izmir">Hours</h1>\n\n\n<p>At <b>İzmir</b> it is shut</p>';
    const files = [
      { name: 'a.txt', text: lines },
      { name: 'b.html', text: html },
    ];
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=words&wait=true', files)}/word?word=izmir`);
    await texts(page.locator('mark')).toEqual(['İZMİR', 'İzmir']);
    await items(page, '.concordance').toContain('b.html:2 Hours At İzmir it is shut');
    const lookUp = async (word: string) => {
      await page.getByRole('searchbox').fill(word);
      await page.keyboard.press('Enter');
      await texts(page.locator('mark')).toEqual([word]);
    };
    await lookUp('人');
    await text(page.locator('.before')).toBe('人民，');
    await lookUp('هاتف');
    const [before, after] = await Promise.all(['.before', '.after'].map((side) => page.locator(side).boundingBox()));
    expect(before?.x).toBeGreaterThan(after?.x ?? Number.NaN);
  });
}

export function textFlows(pages: Pages) {
  const book = chapters.filter(({ name }) => /^chapter_(\d|10)\.txt$/.test(name));
  const whole = book.map((chapter) => chapter.text).join('\n');
  const status = async (path: string) => (await pages.sandbox.api(path)).status;

  test('a word has every occurrence, a trend and collocates, from work that goes with its job', async () => {
    const id = await pages.submit('blueprint=words&wait=true', book);
    const page = await pages.open(`/jobs/${id}?search=had`);
    await follow(page, 'had');
    const uses = usesOf(whole, 'had');
    await text(page.locator('#pager [role=status]')).toBe(`1–50 of ${uses}`);
    await texts(page.locator('#word dd')).toEqual([
      shown(uses),
      shown(Math.round((uses / wordsOf(whole).length) * 1e8) / 100),
      `${book.filter((chapter) => usesOf(chapter.text, 'had')).length} of 10`,
    ]);
    await expect.poll(() => page.locator('#trend .mark').count()).toBe(10);
    await texts(page.locator('#collocates tbody a')).toContain('been');
    await expectAccessible(page);
    await follow(page, 'Last');
    await texts(page.locator('mark')).toEqual(Array(uses % 50).fill(expect.stringMatching(/^had$/i)));
    await text(page.locator('.concordance small').last()).toMatch(/^chapter_10\.txt ?:\d+$/);

    await page.locator('#files').getByRole('link', { name: 'chapter_3.txt' }).click();
    const chapter = wordsOf(book.find(({ name }) => name === 'chapter_3.txt')?.text ?? '');
    const followers = chapter.filter((_, at) => chapter[at - 1] === 'had').sort();
    const inChapter = followers.length;
    await text(page.locator('#word dd').first()).toBe(shown(inChapter));
    await expect.poll(() => page.locator('#trend .mark').count()).toBe(20);
    await page.getByLabel('Order of the lines').selectOption('By the words after');
    const firstWords = async () => (await page.locator('.after').allTextContents()).map((after) => wordsOf(after)[0]);
    await expect.poll(firstWords).toEqual(followers);
    const exported = page.getByRole('link', { name: 'Export CSV' });
    const address = (await exported.getAttribute('href')) ?? '';
    const [download] = await Promise.all([page.waitForEvent('download'), exported.click()]);
    expect(
      readFileSync(await download.path(), 'utf8')
        .trimEnd()
        .split('\n'),
    ).toHaveLength(inChapter + 1);

    await page.reload();
    expect(await exported.getAttribute('href')).toBe(address);
    expect((await (await pages.sandbox.api('/api/jobs?limit=1')).json()).jobs).toMatchObject([{ id }]);
    await page.getByRole('searchbox').fill('two words');
    await press(page, 'Look up');
    await page.getByText('That is not one word').waitFor();
    await follow(page, '← Every word');
    await words(page, 1).toEqual([`had ${uses}`]);
    await press(page, 'Delete');
    await page.waitForURL('**/jobs');
    expect(await status(address)).toBe(404);
  });

  markingFlow(pages);

  test('each file has its size, vocabulary and keywords, and a job is compared with another', async () => {
    const files = [
      { name: 'part 10.txt', text: `${'oak '.repeat(12)}and fir` },
      { name: 'part 9.txt', text: `${'elm '.repeat(9)}and` },
    ];
    const other = await pages.submit('blueprint=words&wait=true&name=ash.txt', `${'ash '.repeat(20)}and elm`);
    const cased = await pages.submit('blueprint=words&p.case=keep&wait=true', 'Ash');
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=words&wait=true', files)}`);
    await follow(page, 'Files');
    const expected = [
      ['part 9.txt', '39 B', '10', '2', '1', 'elm'],
      ['part 10.txt', '55 B', '14', '3', '2', 'oak'],
    ];
    await rows(page).toEqual(expected);
    await follow(page, 'Words');
    await rows(page).toEqual(expected.toReversed());
    await expectAccessible(page);
    await follow(page, 'part 9.txt');
    await texts(page.locator('#keywords tbody tr')).toEqual(['elm 9 0 25.3']);

    await follow(page, 'Compare');
    await page.getByLabel('Compare with').selectOption(cased);
    await page.getByText('The two jobs differ in case').waitFor();
    await page.getByLabel('Compare with').selectOption(other);
    await texts(page.locator('#keywords h2')).toEqual(['More in this job', 'More in ash.txt']);
    await texts(page.locator('#keywords tbody a')).toEqual(['oak', 'elm', 'ash']);
    await expectAccessible(page);
    const address = (await page.getByRole('link', { name: 'Export CSV' }).getAttribute('href')) ?? '';
    expect(await status(address)).toBe(200);
    await pages.sandbox.api(`/api/jobs/${other}`, { method: 'DELETE' });
    expect(await status(address)).toBe(404);
  });
}

export function logFlows(pages: Pages) {
  const request = (day: number, path: string, status: number) =>
    `::1 - - [${String(day).padStart(2, '0')}/Mar/2024:06:05:22 +0000] "GET ${path} HTTP/1.1" ${status} 100\n`;

  test('a log has its share of errors, its whole period, and its top and failing paths', async () => {
    const days = Array.from({ length: 30 }, (_, day) => request(day + 1, '/', 200).repeat(5));
    const rare = Array.from({ length: 200 }, (_, path) => request(30, `/rare/${path}`, 200));
    const log = [...days, ...rare, request(2, '/<b>', 404).repeat(40), request(9, '/', 503).repeat(10)].join('');
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=access-log&wait=true', log)}`);
    await texts(page.locator('#totals dd')).toEqual(['400', '12.50% 50', '2.50% 10', '39.1 KB', '202']);
    await items(page, '#failing').toEqual(['404 /<b> 40 10.00%', '503 / 10 2.50%']);
    await items(page, '#statuses').toEqual([
      '200 OK 350 87.50%',
      '404 Not Found 40 10.00%',
      '503 Service Unavailable 10 2.50%',
    ]);
    await texts(page.locator('#paths .clip')).toEqual([
      '/',
      '/<b>',
      ...Array(8).fill(expect.stringContaining('/rare/')),
    ]);
    const summary = () => page.locator('#traffic [role=img]').getAttribute('aria-label');
    expect(await summary()).toBe('Requests from 2024-03-01 to 2024-03-30. The highest is 205, at 2024-03-30.');
    await texts(page.locator('#traffic .legend li')).toEqual(['Requests', 'Errors']);
    await expectAccessible(page);
    await follow(page, 'Bytes');
    await expect.poll(summary).toContain('The highest is 20 KB');
  });

  test('a live log’s dashboard follows it', async () => {
    const page = await pages.open();
    await page.getByText('access-log', { exact: true }).click();
    expect(await page.getByRole('combobox', { name: 'errors' }).inputValue()).toBe('true');
    const id = await pages.submit('blueprint=access-log&p.errors=true&open=true', request(1, '/', 200));
    await page.goto(`${pages.sandbox.url}/jobs/${id}`);
    await page.getByText('No request failed').waitFor();
    await pages.sandbox.api(`/api/jobs/${id}/input`, { method: 'POST', body: request(2, '/gone', 410) });
    await items(page, '#failing').toEqual(['410 /gone 1 50.00%']);
    await pages.sandbox.api(`/api/jobs/${id}`, { method: 'DELETE' });
  });
}
