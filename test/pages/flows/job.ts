import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, paste, press, text, texts, words } from '../support.ts';

const FUSSY = `import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  map(line, emit, context) {
    console.log('saw', line);
    context.count('lines seen');
    if (line.includes('boom')) throw new Error('I cannot read <i>this</i>');
    emit(line, 1);
  },
  combine: (a: number, b: number) => a + b,
});
`;

export function jobFlows(pages: Pages) {
  test('a failure gives its cause first, and the job runs again with other parameters and no upload', async () => {
    const latin = new Uint8Array(Buffer.from('café café thé', 'latin1'));
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=words&name=menu.txt&p.min-length=4', latin)}`);
    await text(page.locator('#failure')).toMatch(/menu\.txt.*encoding/);
    await follow(page, 'Change the settings');
    expect(await page.getByRole('textbox', { name: 'min-length' }).inputValue()).toBe('4');
    await expectAccessible(page);
    await page.getByRole('textbox', { name: 'min-length' }).clear();
    expect(await page.getByRole('textbox', { name: 'encoding' }).inputValue()).toBe('menu.txt:windows-1252');
    await press(page, 'Run again');
    await page.waitForURL(/jobs\/[^/]+$/);
    await words(page).toEqual(['café 2', 'thé 1']);
  });

  test('a failure that no parameter mends does not offer to change them', async () => {
    const page = await pages.open(`/jobs/${await pages.submit('blueprint=words', '%PDF-1.7\n\0')}`);
    await text(page.locator('#failure h2')).toMatch(/PDF/);
    expect(await page.locator('#failure a').count()).toBe(0);
  });

  test('how it ran shows the graph, the timeline, counters, parameters and the log', async () => {
    const id = await pages.detach([pages.write('fussy.ts', FUSSY), '--skip-bad', '3'], 'a\n<b>b</b>\na\n');
    const page = await pages.open(`/jobs/${id}/work`);
    await text(page.locator('#job .badge')).toBe('done');
    await page.getByRole('img', { name: /to step fussy: 3 records, 13 B\..*to result result: 2 records/ }).waitFor();
    await texts(page.locator('.timeline > span')).toContainEqual(expect.stringMatching(/^mapper\/\d$/));
    await text(page.locator('#facts')).toMatch(/Bad records allowed 3.*lines seen 3/);
    await texts(page.locator('.log bdi')).toEqual(['saw a', 'saw <b>b</b>', 'saw a']);
    await expectAccessible(page);
  });

  test('a pipeline has a tab for each result, and a graph with the count of each topic', async () => {
    const id = await pages.detach(['examples/calls/pipeline.yml', 'examples/data/calls.jsonl', '-p', 'ticks=1']);
    const page = await pages.open(`/jobs/${id}`);
    await text(page.locator('#job .badge')).toBe('done');
    await follow(page, 'invalid');
    await text(page.locator('#rows h2')).toBe('1 row');
    await follow(page, 'How it ran');
    const graph = page.getByRole('img', { name: /From step north and step south to step validate: 5 records/ });
    await graph.waitFor();
    expect(await graph.locator('.step .name').allTextContents()).toEqual(['north', 'south', 'validate', 'total']);
  });

  test('a throw shows its message, its record and the line of the blueprint', async () => {
    const id = await pages.detach([pages.write('fussy.ts', FUSSY), pages.write('in.txt', 'fine\n<u>boom</u>\n')]);
    const page = await pages.open(`/jobs/${id}/work`);
    await text(page.locator('#failure')).toMatch(/I cannot read <i>this<\/i>.*line 2.*<u>boom<\/u>.*fussy\.ts:7/);
    expect(await page.locator('.timeline .failed').count()).toBeGreaterThan(0);
    await expectAccessible(page);
  });

  test('skipped records are counted and shown, and fail a run that no longer allows them', async () => {
    const id = await pages.submit('blueprint=group&p.by=k&skip-bad=1&name=rows.jsonl', '{"k":"a"}\n{oops\n{"k":"a"}\n');
    const page = await pages.open(`/jobs/${id}`);
    await page.getByText('1 bad record').click();
    await text(page.locator('#skipped-records li')).toMatch(/^rows\.jsonl:2 .*\{oops$/);

    await follow(page, 'Run again');
    await page.getByText('Job options').click();
    await page.getByRole('textbox', { name: 'skip-bad' }).clear();
    await press(page, 'Run again');
    await text(page.locator('#failure h2')).toContain('rows.jsonl:2');
  });

  test('the API page lists every operation of the OpenAPI document, and its command prints the answer', async () => {
    const { paths } = await (await pages.sandbox.api('/api/openapi.json')).json();
    const page = await pages.open('/reference');
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods as object).map(() => path),
    );
    expect((await page.locator('summary code').allInnerTexts()).sort()).toEqual(operations.sort());
    await page.locator('summary').first().click();
    await text(page.locator('.route').first()).toContain('chunk-size');
    await expectAccessible(page);
    expect(await paste(page.locator('main'))).toMatch(/word,count\r?\nbe,2\r?\nto,2\r?\nnot,1/);
  });
}
