import {
  appendFileSync,
  chmodSync,
  closeSync,
  openSync,
  readdirSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { folderWith, settled, stepFile } from '../support/files.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

const LINES = 600_000;
const TEXT = 'oak elm oak\n'.repeat(LINES);
const COUNTS = [
  { key: 'oak', value: 2 * LINES },
  { key: 'elm', value: LINES },
];

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

const largeFile = (text = TEXT) => settled(join(folderWith({ 'large.txt': text }), 'large.txt'));
const jobs = async () => JSON.parse((await sandbox.cli(['jobs', '--json'])).stdout);
const jsonRows = (stdout: string) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function rows(...args: string[]) {
  const { status, stdout, stderr } = await sandbox.cli([...args, '--format', 'jsonl']);
  expect(status, stderr).toBe(0);
  return jsonRows(stdout);
}

test('a job runs again on a large file for as long as the file is as it was', async () => {
  const file = await largeFile();
  expect(await rows('run', 'words', file)).toEqual(COUNTS);
  const [{ id }] = await jobs();
  expect(await rows('rerun', id, '-p', 'stop-words=elm')).toEqual(COUNTS.slice(0, 1));
  appendFileSync(file, 'ash\n');
  const changed = await sandbox.cli(['rerun', id]);
  expect(changed).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(/large.txt .* has changed/) });
  rmSync(file);
  expect((await sandbox.cli(['rerun', id])).stderr).toContain('ENOENT');
  expect(await rows('result', id)).toEqual(COUNTS);
});

test('a new mode does not stop a rerun, but one changed word does, even with the size and the time kept', async () => {
  const file = await largeFile();
  utimesSync(file, 1e9, 1e9);
  await rows('run', 'words', await settled(file));
  const [{ id }] = await jobs();
  const stored = () => readdirSync(sandbox.data, { recursive: true }).join('\n');
  await expect.poll(stored).toMatch(new RegExp(`${id}/.*/checksums\\.blob`));
  chmodSync(file, 0o600);
  expect(await rows('rerun', id)).toEqual(COUNTS);
  writeFileSync(file, `${TEXT.slice(0, 2_400_000)}ash${TEXT.slice(2_400_003)}`);
  utimesSync(file, 1e9, 1e9);
  expect((await sandbox.cli(['rerun', id])).stderr).toContain('has changed');
});

test.each(['--copy', '--detach'])('with %s, the job needs the file no longer', async (option) => {
  const file = await largeFile();
  expect((await sandbox.cli(['run', 'words', file, option])).status).toBe(0);
  rmSync(file);
  expect(await rows('rerun', (await jobs())[0].id)).toEqual(COUNTS);
});

test.runIf(process.platform === 'linux')('a large file that is open but has no name is sent', async () => {
  const file = await largeFile();
  const descriptor = openSync(file, 'r');
  onTestFinished(() => closeSync(descriptor));
  rmSync(file);
  expect(await rows('run', 'words', `/proc/${process.pid}/fd/${descriptor}`)).toEqual(COUNTS);
});

test('large and small files keep their order and their line numbers', async () => {
  const folder = folderWith({ a: 'ash 1', b: `${TEXT}ash 2`, c: 'ash 3\n', d: `\ufeffash 4\n${TEXT}` });
  await settled(join(folder, 'd'));
  const { stdout } = await sandbox.cli(['run', 'grep', '.', '-p', 'pattern=ash', '--format', 'csv'], { cwd: folder });
  expect(stdout.trim().split(/\r?\n/).slice(1)).toEqual([
    'a,1,ash 1',
    `b,${LINES + 1},ash 2`,
    'c,1,ash 3',
    'd,1,ash 4',
  ]);
});

test('a file that changes in mid-job is counted once, as it then is', async () => {
  const file = await largeFile(`new\n${TEXT}`);
  const rewrite = `writeFileSync(${JSON.stringify(file)}, 'ash\\n'.repeat(3 * ${LINES}))`;
  const blueprint = `import { writeFileSync } from 'node:fs';
    ${stepFile(`map(line, emit) { if (line === 'new') ${rewrite}; emit(line, 1); }, combine: sum`)}`;
  const before = (await jobs()).length;
  const path = join(folderWith({ 'rewrite.ts': blueprint }), 'rewrite.ts');
  const { status, stdout, stderr } = await sandbox.cli(['run', path, file, '--format', 'jsonl']);
  expect(stderr).toContain('Starting again, on a copy');
  expect([status, jsonRows(stdout)]).toEqual([0, [{ key: 'ash', value: 3 * LINES }]]);
  expect(await jobs()).toHaveLength(before + 1);
});
