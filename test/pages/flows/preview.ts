import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, press, rows, text, texts } from '../support.ts';

const SALES = 'Sales of <b>2025</b>\n\nday;"city, town";amount\n2025-01-31;Zürich;1,5\n2025-02-01;<i>Oslo</i>;2,25\n';

/** Firefox runs this one too. */
export function pickingFlow(pages: Pages) {
  test('a chosen table shows its first rows and its fault, and its columns are picked from lists', async () => {
    const page = await pages.open();
    await page.setInputFiles('input[type=file]', pages.write('sales.csv', Buffer.from(SALES, 'latin1')));
    await press(page, 'Read it as a table');
    await text(page.locator('#previews .notice')).toContain('sales.csv:4: this line is not valid UTF-8');
    await texts(page.locator('.field:has([aria-invalid]) label')).toEqual(['encoding']);
    await press(page, 'Read it as windows-1252');
    await texts(page.locator('#previews td')).toEqual([
      '2025-01-31',
      'Zürich',
      '1,5',
      '2025-02-01',
      '<i>Oslo</i>',
      '2,25',
    ]);
    await texts(page.locator('#previews th')).toEqual(['day date', 'city, town text', 'amount number']);
    await page.getByText('Read as CSV with semicolons, header on line 3').waitFor();
    expect(await page.locator('[aria-invalid]').count()).toBe(0);

    for (const label of ['month of day', 'city, town'])
      await page.getByLabel('Add a column to by').selectOption({ label });
    await page.getByLabel('Add a column to sum').selectOption('amount');
    await expectAccessible(page);
    await press(page, 'Start');
    await rows(page).toEqual([
      ['2025-01', 'Zürich', '1', '1.50'],
      ['2025-02', '<i>Oslo</i>', '1', '2.25'],
    ]);
    await page.locator('#sort-3').click();
    await texts(page.locator('#rows td:last-child')).toEqual(['2.25', '1.50']);
  });
}

export function previewFlows(pages: Pages) {
  pickingFlow(pages);

  test('a preview reads the start of a packed file and the two ends of a Parquet file, and keeps nothing', async () => {
    const { api } = pages.sandbox;
    const csv = `k,v\n${Array.from({ length: 30_000 }, (_, n) => `${(n * 2654435761) % 2 ** 32}${'x'.repeat(60)},${n}\n`).join('')}`;
    const id = await pages.submit('blueprint=group&p.by=k&wait=true', 'k\na\nb\n');
    const parquet = Buffer.from(await (await api(`/api/jobs/${id}/result?format=parquet`)).arrayBuffer());
    const preview = async (query: string, body: Buffer<ArrayBuffer>) =>
      (await api(`/api/preview?${query}`, { method: 'POST', body })).json();

    const packed = gzipSync(csv, { level: 0 });
    const start = await preview(`name=a.csv.gz&size=${packed.length}`, packed.subarray(0, 5 << 18));
    expect([start.columns, start.rows.length]).toEqual([
      [
        { name: 'k', kind: 'text' },
        { name: 'v', kind: 'number' },
      ],
      8,
    ]);
    const ends = (head: Buffer) =>
      preview(`name=a.parquet&size=${1e9}&tail=${parquet.length}`, Buffer.concat([head, parquet]));
    const columns = [
      { name: 'k', kind: 'text' },
      { name: 'count', kind: 'number' },
    ];
    expect(await ends(Buffer.concat([parquet], 4096))).toMatchObject({
      columns,
      rows: [
        ['a', '1'],
        ['b', '1'],
      ],
    });
    expect(await ends(Buffer.concat([parquet], 1024))).toEqual({ file: 'a.parquet', columns, rows: [] });
    expect((await preview('blueprint=words', Buffer.from('a'))).detail).toContain('a built-in that reads tables');
    expect((await (await api('/api/jobs?limit=1')).json()).jobs).toMatchObject([{ id }]);
  });

  test('a failed job offers its remedy as a button, and its form repeats the error and marks the field', async () => {
    const id = await pages.submit('blueprint=group&p.by=k&p.sum=v&name=a.csv', 'k,v\na,1\na,unknown\na,2,3\n');
    const page = await pages.open(`/jobs/${id}`);
    await follow(page, 'Change the settings');
    await text(page.locator('#failure h2')).toContain('a.csv:3: "unknown" in the column "v" is not a number');
    await texts(page.locator('.field:has([aria-invalid]) label')).toEqual(['missing']);
    await expectAccessible(page);
    await press(page, 'Treat “unknown” as no value');
    await text(page.locator('#failure h2')).toContain('a.csv:4: The row has 3 fields');
    await press(page, 'Skip bad records');
    await rows(page).toEqual([['a', '2', '1']]);
  });
}
