import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { expectAccessible, follow, type Pages, paste, press, rows, text } from '../support.ts';

const picky = (body: string) => `import { mapReduce } from 'smelt-mapreduce';

export default mapReduce({
  map(line, emit) {
    console.log('saw', line);
    ${body}
    emit(line.slice(0, 4), 1);
  },
  combine: (a: number, b: number) => a + b,
});
`;

export function streamFlows(pages: Pages) {
  const append = (id: string, body: string) => pages.sandbox.api(`/api/jobs/${id}/input`, { method: 'POST', body });
  async function publish(file: string, name: string) {
    const { status, stderr } = await pages.sandbox.cli(['publish', file, '--name', name]);
    expect(status, stderr).toBe(0);
  }

  test('a paused stream skips a record, drops a batch or skips them all, and gives what it skipped', async () => {
    const id = await pages.submit('blueprint=group&p.by=city&p.sum=v&open=true', [
      { name: 'a.csv', text: 'city,v\nOslo,1\n' },
    ]);
    const page = await pages.open(`/jobs/${id}`);
    const pauseAt = async (batch: string, record: string) => {
      await append(id, batch);
      await text(page.locator('#failure pre')).toBe(record);
    };
    await pauseAt('Oslo,1O\nOslo,2\n', 'Oslo,1O');
    await rows(page).toEqual([['Oslo', '1', '1']]);
    expect(await page.locator('#failure').innerText()).not.toContain('--');
    await expectAccessible(page);
    await press(page, 'Skip one bad record');
    await rows(page).toEqual([['Oslo', '2', '3']]);
    await pauseAt('Oslo,100\nOslo,2O\n', 'Oslo,2O');
    await press(page, 'Drop the batch');
    await text(page.locator('#dropped-batches')).toContain('leaves out: 3');
    await append(id, 'Oslo,3O\nOslo,4O\nOslo,4\n');
    await page.getByText('paused before batch 4').waitFor();
    await press(page, 'Skip all bad records from now on');
    await rows(page).toEqual([['Oslo', '3', '7']]);

    await page.getByText('3 bad records').click();
    const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'Download the skipped records')]);
    expect(readFileSync(await download.path(), 'utf8').match(/"Oslo,\w+"/g)).toEqual([
      '"Oslo,1O"',
      '"Oslo,3O"',
      '"Oslo,4O"',
    ]);
  });

  test('the log follows new lines, and a stream whose code throws resumes on a newer version', async () => {
    await publish(pages.write('picky.ts', picky("if (line === 'boom') throw new Error('No.');")), 'picky');
    const lines = (from: number) => Array.from({ length: 90 }, (_, index) => `line ${from + index}\n`).join('');
    const id = await pages.submit('blueprint=picky&open=true', lines(0));
    const page = await pages.open(`/jobs/${id}/work`);
    for (let from = 90; from < 540; from += 90) {
      await page.getByText(`saw line ${from - 1}`).waitFor();
      await append(id, lines(from));
    }
    await page.getByText('saw line 539').waitFor();
    const [log, last] = await Promise.all([
      page.locator('.printed').boundingBox(),
      page.getByText('saw line 539').boundingBox(),
    ]);
    expect(last.y + last.height).toBeLessThanOrEqual(log.y + log.height);
    expect((await paste(page.locator('#log'))).match(/saw line/g)).toHaveLength(540);

    await append(id, 'boom');
    await text(page.locator('#failure')).toContain('Publish a mended version of picky');
    await publish(pages.write('picky.ts', picky('')), 'picky');
    await follow(page, 'Result');
    await press(page, 'Resume on version 2');
    await rows(page).toEqual([
      ['boom', '1'],
      ['line', '540'],
    ]);
    await text(page.locator('#job')).toContain('picky@2');
  });

  test('a published source starts as a live stream, and so does its rerun', async () => {
    await publish('examples/live-words.ts', 'furnace');
    const page = await pages.open();
    await page.getByRole('radio', { name: 'furnace' }).check();
    expect(await page.getByLabel('Or paste text').isVisible()).toBe(false);
    await page.getByLabel('Name of the stream').fill('Night shift');
    for (const button of ['Start', 'Run again']) {
      await press(page, button);
      await rows(page).toContainEqual(expect.arrayContaining(['slag']));
      await text(page.locator('#job')).toMatch(/^Night shift open furnace@1/);
      await text(page.locator('#progress')).toMatch(/^Records generated [1-9]/);
      await press(page, 'Close the input');
      await follow(page, 'Run again');
    }
  });
}
