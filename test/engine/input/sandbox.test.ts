import { execFileSync } from 'node:child_process';
import { deflateSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith } from '../../support/files.ts';
import { pageOf, pdf } from '../../support/pdf.ts';
import { startSandbox, type TestSandbox } from '../../support/sandbox.ts';
import { tar, zip } from './support.ts';

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox.stop());

test('the built apps load each library that unpacks or decodes', async () => {
  const cwd = folderWith({
    'in/a.zip': zip({ 'a.txt': 'oak' }),
    'in/b.tgz': gzipSync(await tar({ 'b.txt': 'oak oak' })),
    'in/c.pdf': pdf([pageOf(['o-', 'ak'])]),
    'in/d.html': '<p>oak</p>',
    'in/e.zst': Buffer.from('\x28\xb5\x2f\xfd\x20\x03\x19\0\0oak', 'latin1'),
    'in/old.txt': Buffer.from('café oak', 'latin1'),
    'in/paper.pdf': '%PDF-1.7 oak',
  });
  const args = [
    'run',
    'index',
    'in',
    '-p',
    'encoding=old.txt:windows-1252',
    '-p',
    'skip-unreadable=*.pdf',
    '--format',
    'jsonl',
  ];
  const { stdout, stderr } = await sandbox.cli(args, { cwd });
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { key: 'café', value: { 'in/old.txt': 1 } },
    {
      key: 'oak',
      value: {
        'in/a.zip/a.txt': 1,
        'in/b.tgz/b.txt': 2,
        'in/c.pdf': 1,
        'in/d.html': 1,
        'in/e.zst': 1,
        'in/old.txt': 1,
      },
    },
  ]);
  expect(stderr).toContain('in/paper.pdf');
});

test('a library is loaded only for a file that needs it', () => {
  const script = `import { createRequire } from 'node:module';
    import { file, run } from './dist/lib/testing.js';
    for (const content of ['oak', Buffer.from('${pdf([pageOf(['oak'])]).toString('base64')}', 'base64')]) {
      const { rows } = await run('words', [file('in', content)]);
      console.log(rows[0].key, ...Object.keys(createRequire(import.meta.url).cache).flatMap((path) => /vendor-.*/.exec(path) ?? []));
    }`;
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  expect(printed).toBe('oak\noak vendor-unpdf-pdfjs.cjs vendor-library-files.cjs\n');
});

test('a PDF file that expands without bound fails its own job by name', async () => {
  const cwd = folderWith({ 'bomb.pdf': pdf([deflateSync(Buffer.alloc(64 << 20, ' '), { level: 1 })]) });
  const { stderr } = await sandbox.cli(['run', 'words', 'bomb.pdf'], { cwd });
  expect(stderr).toMatch(/bomb.pdf is a PDF file .* expands past 32 MB/);
});

test('a folder that is sent in pieces is read as an uploaded one is', async () => {
  const picture = Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), Buffer.alloc(200_000)]);
  const cwd = folderWith({ 'in/.hidden': 'elm\n', 'in/a.txt': 'oak\n', 'in/b.png': picture, 'in/c.pdf': '%PDF-1.7\n' });
  const args = ['run', 'words', 'in', '--follow', '--format', 'csv'];
  expect((await sandbox.cli(args, { cwd })).stderr).toContain('skip-unreadable=in/c.pdf');
  const { stdout, stderr } = await sandbox.cli([...args, '-p', 'skip-unreadable=*.pdf'], { cwd });
  expect(stdout, stderr).toBe('word,count\noak,1\n');
});

test('grep stops a runaway pattern, and names the line', async () => {
  const cwd = folderWith({ 'in.txt': `fine\n${'a'.repeat(60)}!\n` });
  const { stderr } = await sandbox.cli(['run', 'grep', 'in.txt', '-p', 'pattern=^(a+)+$'], { cwd });
  expect(stderr).toMatch(/in.txt:2: .*runaway pattern/);
});

test('many wide tables do not outgrow the records that track them', async () => {
  const names = Array.from({ length: 30_000 }, (_, index) => `gene${index}`);
  const table = `${names}\n${names.map(() => 1)}\n`;
  const cwd = folderWith(Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`in/${index}.csv`, table])));
  const { stdout } = await sandbox.cli(['run', 'group', 'in', '-p', 'by=gene7', '--format', 'jsonl'], { cwd });
  expect(JSON.parse(stdout)).toEqual({ key: '1', value: { count: 16 } });
});

test('a word longer than a record of the store is counted', async () => {
  const word = 'acgt'.repeat(9 << 18);
  const cwd = folderWith({ 'genome.txt': `${word} oak oak` });
  const { stdout, stderr } = await sandbox.cli(['run', 'words', 'genome.txt', '--format', 'csv'], { cwd });
  expect(stdout.replace(word, 'WORD'), stderr).toBe('word,count\noak,2\nWORD,1\n');
});
