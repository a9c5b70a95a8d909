import { expect, test } from 'vitest';
import { type Pages, press, text, texts } from '../support.ts';

export function historyFlows(pages: Pages) {
  test('the search finds any file of a job, a phone shows the date, and several jobs are deleted at once', async () => {
    const files = Array.from({ length: 60 }, (_, index) => ({ name: `leaf-${index}.txt`, text: 'a' }));
    await pages.submit('blueprint=words&wait=true', files);
    const stream = await pages.submit('blueprint=words&open=true&title=Leaf+fall', 'a');
    await pages.sandbox.api(`/api/jobs/${stream}/input?name=late-leaf-59.txt`, { method: 'POST', body: 'b' });
    await pages.submit('blueprint=words&wait=true&name=leaf-spared.txt', 'a');
    const page = await pages.open('/jobs?search=LEAF-59');
    await texts(page.locator('tbody a')).toEqual(['Leaf fall', 'leaf-0.txt and 59 more']);
    await page.setViewportSize({ width: 360, height: 740 });
    await text(page.locator('tbody tr').first()).toMatch(/^Leaf fall \d+ \w+ \d{4}, \d\d:\d\d · words open$/);

    await page.getByLabel('Select all').check();
    expect(await pages.decline(() => press(page, 'Delete 2 jobs'))).toContain('1 unfinished job will be cancelled');
    await press(page, 'Delete 2 jobs');
    await page.getByText('No job matches').waitFor();
    await page.getByRole('searchbox').fill('leaf');
    await texts(page.locator('tbody a')).toEqual(['leaf-spared.txt']);
    expect(await page.locator('#selection').isVisible()).toBe(false);
  });
}
