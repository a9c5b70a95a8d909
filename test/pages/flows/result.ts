import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { chapters, expectAccessible, follow, type Pages, press, text, texts, words } from '../support.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

function countWords(source: string) {
  const counts = new Map<string, number>();
  const plain = source.toLowerCase().replaceAll('’', "'");
  for (const word of plain.match(/[\p{L}\p{N}]+(?:'[\p{L}\p{N}]+)*/gu) ?? [])
    counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

/** Numbers come before words, in the order of their values. */
const numberIn = (word: string) => (/^\d+$/.test(word) ? Number(word) : Number.MAX_VALUE);

export function resultFlows(pages: Pages) {
  const counts = countWords(chapters.map((chapter) => chapter.text).join('\n'));
  const byWord = [...counts].sort(([a], [b]) => (a < b ? -1 : 1));
  const byCount = byWord.toSorted(([, a], [, b]) => b - a);
  const shown = (entries: [string, number][]) =>
    entries.slice(0, 50).map(([word, count]) => `${word} ${count.toLocaleString('en')}`);
  let book: string;
  beforeAll(async () => {
    book = `/jobs/${await pages.submit('blueprint=words&wait=true', chapters)}`;
  });

  test('a book has exact totals, a chart, a cloud that is the same on reload, and its rule', async () => {
    const page = await pages.open(book);
    const total = byCount.reduce((sum, [, count]) => sum + count, 0);
    await texts(page.locator('#totals dd')).toEqual([135, total, counts.size].map((each) => each.toLocaleString('en')));
    await words(page).toEqual(shown(byCount));
    await text(page.locator('#rows tbody tr').first()).toContain(`${((100 * byCount[0][1]) / total).toFixed(2)}%`);
    await texts(page.locator('.bars a')).toEqual(byCount.slice(0, 15).map(([word]) => word));
    expect(await page.locator('.cloud text').allTextContents()).toEqual(byCount.slice(0, 80).map(([word]) => word));
    await text(page.locator('#rule')).toContain('A word is a run of letters and digits');
    const cloud = await page.locator('.cloud').innerHTML();
    await page.reload();
    expect(await page.locator('.cloud').innerHTML()).toBe(cloud);
    await expectAccessible(page);
  });

  test('the words are paged, sorted and searched, and Back undoes a step', async () => {
    const page = await pages.open(book);
    await follow(page, 'Next');
    await words(page).toEqual(shown(byCount.slice(50)));
    await page.goBack();
    await words(page).toEqual(shown(byCount));
    await page.getByRole('link', { name: 'Count' }).click();
    await words(page).toEqual(shown(byWord.toSorted(([, a], [, b]) => a - b)));
    await follow(page, 'Word');
    await words(page).toEqual(shown(byWord.toSorted(([a], [b]) => numberIn(a) - numberIn(b))));

    await page.getByRole('searchbox').pressSequentially('Whale’');
    await page.getByRole('searchbox').pressSequentially('s');
    await words(page).toEqual(shown(byWord.filter(([word]) => word.includes("whale's"))));
    await page.getByRole('searchbox').fill('zzzz');
    await page.getByText('No word to show').waitFor();
  });

  test('a job says how it read its table, and its result is exported as a workbook', async () => {
    const id = await pages.submit('blueprint=group&p.sum=v&wait=true&name=<b>.csv', 'Rain\nk,v\na,1\nb,NA\n');
    const page = await pages.open(`/jobs/${id}`);
    await texts(page.locator('#tables li')).toEqual([
      'Read <b>.csv as CSV with commas, header on line 2: 2 rows. Left out line 1 (above the header).',
      'The column "v" has 1 missing value.',
    ]);
    const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'Excel')]);
    expect(download.suggestedFilename()).toMatch(/\.xlsx$/);
    expect(readFileSync(await download.path(), 'latin1')).toContain('xl/workbook.xml');
  });

  test('common words are hidden with no new run, and an export still has every row', async () => {
    const page = await pages.open(book);
    await page.getByLabel('Hide common words').selectOption('English');
    await expect.poll(() => page.locator('.cloud text').allTextContents()).not.toContain('the');
    expect(await page.locator('.cloud text').allTextContents()).toEqual(expect.arrayContaining(['whale', 'ahab']));
    await page.getByLabel('Hide these too').fill('Whale, ahab');
    await texts(page.locator('#rows tbody a')).not.toContain('whale');
    await page.reload();
    for (const word of ['the', 'whale', 'ahab']) await texts(page.locator('#rows tbody a')).not.toContain(word);
    await texts(page.locator('#rows tbody a')).toContain('ship');
    expect(new URL(page.url()).pathname).toBe(book);

    const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'CSV')]);
    const lines = readFileSync(await download.path(), 'utf8')
      .trimEnd()
      .split(/\r?\n/);
    expect(lines.slice(0, 2)).toEqual(['\ufeffword,count', `the,${counts.get('the')}`]);
    expect(lines).toHaveLength(counts.size + 1);
  });

  test('markup, right-to-left text and very long keys stay text and keep to the layout', async () => {
    const input = `<b>x</b> <b>x</b> <b>x</b> مرحبا مرحبا שלום __proto__ \u202eevil ${'w'.repeat(5000)}`;
    const name = `${MARKUP} ${'long'.repeat(50)}.txt`;
    const id = await pages.submit(
      `blueprint=words&p.split=whitespace&wait=true&name=${encodeURIComponent(name)}`,
      input,
    );
    const page = await pages.open(`/jobs/${id}`);
    await words(page, 3).toEqual(['<b>x</b> 3', 'مرحبا 2', '__proto__ 1']);
    await text(page.locator('h1')).toBe(name);
    expect(await page.locator('main img, main b').count()).toBe(0);
    await expectAccessible(page);
    await follow(page, '<b>x</b>');
    await texts(page.locator('mark')).toEqual(['<b>x</b>', '<b>x</b>', '<b>x</b>']);
  });

  test('an empty file gives a result that says so', async () => {
    const page = await pages.open();
    await page.setInputFiles('input[type=file]', pages.write('empty.txt', ''));
    await press(page, 'Start');
    await page.getByRole('heading', { name: 'No words' }).waitFor();
  });
}
