import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith, stepFile } from '../support/files.ts';
import { newMongoUri } from '../support/mongod.ts';
import { runCli, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

const GROUP = ['group', '-p', 'by=city', '-p', 'sum=n'];

describeStores('a stream that meets bad input', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox?.stop());

  const post = async (path: string, body?: string | Buffer) =>
    (await sandbox.api(`/api${path}`, { method: 'POST', body })).json();
  const textOf = async (path: string) => (await sandbox.api(`/api${path}`)).text();
  const settled = async (id: string, through: number) =>
    JSON.parse(await textOf(`/jobs/${id}?wait=true&through=${through}`));
  const open = async (query = 'blueprint=group&p.by=city&p.sum=n') => (await post(`/jobs?${query}&open=true`)).id;
  const csv = (id: string) => textOf(`/jobs/${id}/result?format=csv`);

  test('pauses before the batch to blame, keeps its result, and goes on past skipped records and dropped batches', async () => {
    const id = await open();
    const long = `Oslo,${'O'.repeat(5000)}`;
    // With no mapper at work, one round takes all the batches.
    await sandbox.scale('mapper', 0);
    for (const batch of [
      'city,n\nOslo,1',
      'Rome,2',
      'Oslo,3',
      `Rome,4\n${long}`,
      'Oslo,5',
      'Rome,1O\nOslo,100',
      'Rome,6',
    ])
      await post(`/jobs/${id}/input`, `${batch}\n`);
    await sandbox.scale('mapper', 1);
    expect(await settled(id, 7)).toMatchObject({ state: 'paused', pausedBefore: 4, progress: { through: 3 } });
    expect(await post(`/jobs/${id}/input`, 'Oslo,7\n')).toMatchObject({ batch: 8 });
    const paused = await sandbox.cli(['result', id, '--format', 'csv']);
    expect(paused).toMatchObject({ status: 1, stdout: 'city,count,sum(n)\nOslo,2,4\nRome,1,2\n' });
    expect(paused.stderr).toMatch(/paused before batch 4.*resume \S+ --skip-bad all.*resume \S+ --drop-batch/s);

    await sandbox.kill('reducer');
    await sandbox.cli(['resume', id, '--skip-bad', '1']);
    expect(await settled(id, 8)).toMatchObject({ state: 'paused', pausedBefore: 6 });
    expect(await post(`/jobs/${id}/resume?drop-batch=true&batch=4`)).toMatchObject({ code: 'not-paused' });
    expect(await sandbox.cli(['resume', id, '--drop-batch'])).toMatchObject({ status: 0 });
    expect(await post(`/jobs/${id}/close?wait=true`)).toMatchObject({
      state: 'done',
      progress: { droppedBatches: [6] },
    });
    expect(await csv(id)).toBe('city,count,sum(n)\nOslo,4,16\nRome,3,12\n');
    const { stdout } = await sandbox.cli(['result', id, '--skipped', '--format', 'jsonl']);
    expect(JSON.parse(stdout).value).toMatchObject({ line: 6, text: long });
  });

  test('drops a piece of a file without joining the lines around it, and a batch that cannot be opened', async () => {
    const id = await open('blueprint=sort');
    const piece = (bytes: string, query = 'continues=true') =>
      post(`/jobs/${id}/input?name=a&more=true&${query}`, Buffer.from(bytes, 'latin1'));
    await post(`/jobs/${id}/input?name=b.7z`, Buffer.from('7z\xbc\xaf\x27\x1c\0\0', 'latin1'));
    expect(await settled(id, 1)).toMatchObject({ pausedBefore: 1 });
    await post(`/jobs/${id}/resume?drop-batch=true`);
    for (const [index, bytes] of [`${'one\n'.repeat(3000)}tw`, 'o\ncaf\xe9\nthr', 'ee\n'].entries())
      await piece(bytes, index ? undefined : '');
    expect(await settled(id, 4)).toMatchObject({ pausedBefore: 3 });
    await post(`/jobs/${id}/resume?drop-batch=true`);
    await post(`/jobs/${id}/close?wait=true`);
    expect(new Set((await csv(id)).split('\n').slice(1, -1))).toEqual(new Set(['one,1', 'three,1']));
  });

  test('whose code throws goes on with a mended blueprint, but not with other steps', async () => {
    const step = (check: string) =>
      stepFile(`map: (line, emit) => emit(line, 1), reduce(key, values) { ${check} return [...values].length; },`);
    const cwd = folderWith({
      'job.ts': step("if (key === 'elm') throw new Error('No elms.');"),
      'other.ts': stepFile('map() {},'),
    });
    await sandbox.cli(['publish', 'job.ts', '--name', 'trees'], { cwd });
    const id = await open('blueprint=trees');
    for (const batch of ['oak\n', 'elm\noak\n']) await post(`/jobs/${id}/input`, batch);
    expect(await settled(id, 2)).toMatchObject({
      pausedBefore: 2,
      failure: { message: expect.stringContaining('No elms.') },
    });
    expect((await sandbox.cli(['resume', id, '--blueprint', 'other.ts'], { cwd })).stderr).toContain('other steps');
    writeFileSync(join(cwd, 'job.ts'), step(''));
    await sandbox.cli(['publish', 'job.ts', '--name', 'trees'], { cwd });
    expect(await sandbox.cli(['resume', id])).toMatchObject({ status: 0 });
    expect(await csv(id)).toBe('key,value\nelm,1\noak,2\n');

    const round = (await sandbox.api(`/api/jobs/${id}/result`)).headers.get('Smelt-Round');
    await settled(id, (await post(`/jobs/${id}/input`, 'oak\nfir\n')).batch);
    const changes = await sandbox.api(`/api/jobs/${id}/result?format=csv&since=${round}`);
    expect([changes.headers.get('Smelt-Removed'), await changes.text()]).toEqual([
      '1',
      'key,value\noak,2\nfir,1\noak,3\n',
    ]);
  });

  test('does not go on with windows of another length, which would misread its state', async () => {
    const chain = (size: string) => `import { count, input } from 'smelt-mapreduce';
      export default input('views', 'jsonl').groupBy(() => 'all').window((view) => view.at, { size: '${size}' }).combine(count);`;
    const cwd = folderWith({ 'five.js': chain('5m'), 'one.js': chain('1m') });
    await sandbox.cli(['publish', 'five.js', '--name', 'views'], { cwd });
    const id = await open('blueprint=views');
    await post(`/jobs/${id}/input`, '{"at":"soon"}\n');
    expect(await settled(id, 1)).toMatchObject({ state: 'paused' });
    await sandbox.cli(['publish', 'one.js', '--name', 'views'], { cwd });
    expect((await sandbox.cli(['resume', id])).stderr).toContain('or windows');
    await post(`/jobs/${id}/cancel`);
  });

  test('keeps a record that came too late for its window, through a change of leader', async () => {
    const id = await open('blueprint=group&p.time=at&p.window=5m&p.lateness=1m&p.retention=10m');
    const append = async (...minutes: string[]) =>
      settled(id, (await post(`/jobs/${id}/input`, minutes.map((at) => `2025-03-01 12:${at}\n`).join(''))).batch);
    await post(`/jobs/${id}/input`, 'at\n2025-03-01 12:01\n');
    await append('07', '08');
    await sandbox.kill('reducer');
    expect(await append('04', '09')).toMatchObject({ state: 'open', progress: { lateRecords: 1 } });
    await append('16', '17');
    const windows = (await csv(id)).replaceAll(/2025-03-01T12:|:00Z/g, '');
    expect(windows).toBe('window_start,window_end,count\n05,10,3\n15,20,2\n');
    const { stdout } = await sandbox.cli(['result', id, '--skipped', '--format', 'jsonl']);
    expect(JSON.parse(stdout).value).toMatchObject({
      reason: expect.stringContaining('too late'),
      text: '{"at":"2025-03-01 12:04"}',
    });
  });

  test('has only rows of its mended code, and then patches a grouped topic and tells what changed', async () => {
    const code = (map: string) => `import { mapReduce, pipeline } from 'smelt-mapreduce';
      const parse = mapReduce({ map: (line, emit) => emit(line, 1) });
      const number = mapReduce({ setup: () => new Map(), map({ key }, emit, { state }) {
        state.set(key, (state.get(key) ?? 0) + 1);
        ${map}
      } });
      export default pipeline({ steps: { parse: { use: parse }, number: { use: number } }, topics: {
        in: { consumers: ['parse.in'] },
        parsed: { producers: ['parse.out'], consumers: ['number.in'], grouping: { fields: ['key'] } },
        result: { producers: ['number.out'] },
      } });`;
    const cwd = folderWith({
      'old.js': code("if (key === 'zz') throw new Error('No zz.'); emit(key, 0);"),
      'new.js': code('emit(key, state.get(key));'),
    });
    await sandbox.cli(['publish', 'old.js', '--name', 'numbers'], { cwd });
    const id = await open('blueprint=numbers');
    const keys = Array.from({ length: 9000 }, (_, n) => `k${1000 + n}`);
    for (const batch of [keys.join('\n'), 'zz']) await post(`/jobs/${id}/input`, `${batch}\n`);
    expect(await settled(id, 2)).toMatchObject({ pausedBefore: 2 });
    expect(await sandbox.cli(['resume', id, '--blueprint', 'new.js'], { cwd })).toMatchObject({ status: 0 });
    const all = ['key,value', ...keys.map((key) => `${key},1`), 'zz,1', ''].join('\n');
    expect(await csv(id)).toBe(all);

    const round = (await sandbox.api(`/api/jobs/${id}/result`)).headers.get('Smelt-Round');
    await settled(id, (await post(`/jobs/${id}/input`, 'k5000\n')).batch);
    expect(await csv(id)).toBe(all.replace('k5000,1', 'k5000,1\nk5000,2'));
    const changes = await sandbox.api(`/api/jobs/${id}/result?format=csv&since=${round}`);
    const [rows, removed] = [
      (await changes.text()).split('\n').slice(1, -1),
      Number(changes.headers.get('Smelt-Removed')),
    ];
    expect(rows.slice(removed).filter((row) => !rows.slice(0, removed).includes(row))).toEqual(['k5000,2']);
    expect(rows.length).toBeLessThan(keys.length);
  });

  test('is waited out by --follow, which prints each row once', async () => {
    const args = ['run', ...GROUP, '--follow', '--format', 'csv', '--chunk-size', '20'];
    const { child, output, ended } = sandbox.start(args, { input: null });
    const write = async (text: string, until: string) => {
      child.stdin.write(text);
      await expect.poll(() => output.stdout + output.stderr).toContain(until);
    };
    await write('city,n\nOslo,1\nRome,2\n', 'Rome');
    await write('Oslo,2\n', 'Oslo,2,3');
    await write('Oslo,1O\nRome,1\n', '--skip-bad all');
    await post(`/jobs/${/Job (\S+) paused/.exec(output.stderr)?.[1]}/resume?skip-bad=all`);
    await write('', 'Rome,2,3');
    child.stdin.end();
    expect(await ended).toMatchObject({
      status: 0,
      stdout: 'city,count,sum(n)\nOslo,1,1\nRome,1,2\nOslo,2,3\nRome,2,3\n',
    });
  });
});

test('a private sandbox cannot be resumed, so its command ends, unless bad records were allowed from the start', async () => {
  const run = (...args: string[]) =>
    runCli(['run', ...GROUP, '--follow', '--format', 'csv', ...args], { input: 'city,n\nOslo,1O\nOslo,2\n' });
  expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('--skip-bad') });
  expect(await run('--skip-bad', 'all')).toMatchObject({ status: 0, stdout: 'city,count,sum(n)\nOslo,1,2\n' });
});
