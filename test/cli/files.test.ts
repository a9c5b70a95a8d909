import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { filesAt, readAsStream } from '../../cli/client/inputs.ts';
import { queryParquet } from '../support/duckdb.ts';
import { folderWith } from '../support/files.ts';
import { runCli, startSandbox, type TestSandbox } from '../support/sandbox.ts';

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

describe('an output file', () => {
  test.each([
    ['x.tsv', 'word\tcount\noak\t2\n'],
    ['x.csv.gz', 'word,count\noak,2\n'],
    ['x.TSV.gz', 'word\tcount\noak\t2\n'],
    ['x.json', '[\n{"key":"oak","value":2}\n]\n'],
    ['x.jsonl.gz', '{"key":"oak","value":2}\n'],
  ])('%s holds what its name says', async (name, content) => {
    const cwd = folderWith();
    await sandbox.cli(['run', 'words', '-o', name], { cwd, input: 'oak oak' });
    const bytes = readFileSync(join(cwd, name));
    expect(String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes)).toBe(content);
  });

  test('named .parquet is Parquet, and one that a workbook cannot hold is not written', async () => {
    const cwd = folderWith();
    const input = `oak\noak\n${'x'.repeat(40_000)}`;
    await sandbox.cli(['run', 'sort', '-o', 'x.parquet'], { cwd, input });
    expect(await queryParquet(readFileSync(join(cwd, 'x.parquet')), 'FROM t LIMIT 1')).toEqual([['oak', '1']]);
    const { status, stderr } = await sandbox.cli(['run', 'sort', '-o', 'x.xlsx'], { cwd, input });
    expect([status, stderr]).toEqual([1, expect.stringContaining('does not fit in a workbook')]);
    expect(readdirSync(cwd)).toEqual(['x.parquet']);
  });

  test.each([0, 1, 30_000])('named .json is one array of the first %i rows', async (top) => {
    const cwd = folderWith({ 'in.txt': Array.from({ length: 40_000 }, (_, index) => `w${index}`).join(' ') });
    await sandbox.cli(['run', 'words', 'in.txt', '-o', 'x.json', '--top', String(top)], { cwd });
    expect(JSON.parse(readFileSync(join(cwd, 'x.json'), 'utf8'))).toHaveLength(top);
  });

  test.each(['-o gs://bucket/x.csv', '--output-dir s3://bucket', '-o out/x.avro', '-o x.xls', '-o x.csv.zst'])(
    '%s is refused before the job starts',
    async (option) => {
      const cwd = folderWith();
      const { status, stderr } = await sandbox.cli(['run', 'words', ...option.split(' ')], { cwd, input: 'oak' });
      expect([status, stderr, readdirSync(cwd)]).toEqual([2, expect.stringMatching(/Cannot write .* Name a/), []]);
    },
  );

  test.runIf(existsSync('/dev/full'))('that runs out of room fails the command', async () => {
    const input = Array.from({ length: 100_000 }, (_, index) => `w${index}`).join(' ');
    const { status, stderr } = await sandbox.cli(['run', 'words', '-o', '/dev/full'], { input });
    expect([status, stderr]).toEqual([1, expect.stringContaining('Cannot write /dev/full: ENOSPC')]);
  });

  test('in TSV quotes only the cells that need it', async () => {
    const cwd = folderWith({ 'in.txt': 'a,é;\nb\tc\nsay "x"\n=1+1\n' });
    await runCli(['run', 'sort', 'in.txt', '-o', 'x.tsv'], { cwd });
    expect(readFileSync(join(cwd, 'x.tsv'), 'utf8')).toBe(
      'line\tcount\n\'=1+1\t1\na,é;\t1\n"b\tc"\t1\n"say ""x"""\t1\n',
    );
  });
});

test("a folder's faulty files fail the job, with a command that works as pasted", async () => {
  const cwd = folderWith({
    'd/a b.7z': Buffer.from('377abcaf271c0004', 'hex'),
    'd/new.txt': 'München',
    'd/old.txt': Buffer.from('München', 'latin1'),
  });
  const { status, stderr } = await sandbox.cli(['run', 'words', 'd', '--data', sandbox.data], { cwd });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/a b\.7z is packed.*\n.*old\.txt:1:/)]);
  const command = `${/upload, run: (.*)/.exec(stderr)?.[1]} --data ${sandbox.data} --format csv`;
  expect(execFileSync('bash', ['-c', command], { encoding: 'utf8', stdio: 'pipe' })).toBe('word,count\nmünchen,2\n');
});

describe('a file that is being copied', () => {
  const LINES = 17_000;
  const linesOf = (word: string, count = LINES): string => `${word.padEnd(1023)}\n`.repeat(count);

  /** Counts a file's words through a proxy, which changes the file when it first sees a request that matches `when`. */
  async function countWhile(when: RegExp, change: (file: string) => void) {
    const file = join(folderWith({ 'a.txt': linesOf('oak') }), 'a.txt');
    let changed = false;
    const proxy = createServer((incoming, outgoing) => {
      const { method, url, headers } = incoming;
      if (!changed && when.test(`${method} ${url}`)) {
        changed = true;
        change(file);
      }
      const forwarded = request(sandbox.url + url, { method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
      );
      incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const target = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const args = ['run', 'words', file, '--copy', '--target', target, '--format', 'csv'];
    return runCli(args, { env: { SMELT_TOKEN: sandbox.token } });
  }

  test.each([
    ['between two pieces', /^PATCH/, LINES],
    ['at greater length, after it was listed', /^POST .*uploads/, LINES + 5],
  ])('is sent again if it is rewritten %s', async (_, when, count) => {
    const { stdout, stderr } = await countWhile(when, (file) => writeFileSync(file, linesOf('elm', count)));
    expect(stderr).toContain('Starting again');
    expect(stdout).toBe(`word,count\nelm,${count}\n`);
  });

  test('into a stream fails if it is rewritten', async () => {
    const file = join(folderWith({ 'a.txt': linesOf('oak', 500) }), 'a.txt');
    const stream = readAsStream(filesAt(file)[0]);
    await once(stream, 'readable');
    writeFileSync(file, linesOf('elm', 500));
    await expect(text(stream)).rejects.toThrow('a.txt changed while it was being sent');
  });

  test.each([/^PATCH/, /^POST .*uploads/])('is sent as it was if it only grows, at %s', async (when) => {
    const { stdout } = await countWhile(when, (file) => appendFileSync(file, 'elm\n'));
    expect(stdout).toBe(`word,count\noak,${LINES}\n`);
  });
});
