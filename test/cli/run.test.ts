import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../cli/sandbox/ports.ts';
import { BOOK, CHAPTERS, countWords, rowsOf } from '../support/books.ts';
import { folderWith, stepFile } from '../support/files.ts';
import { newMongoUri } from '../support/mongod.ts';
import { type CliOptions, runCli, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

const TAGS = `import { mapReduce } from 'smelt-mapreduce';
export default mapReduce({
  map(line, emit) {
    if (line === 'bad') throw new Error('no such line');
    console.log('saw', line);
    for (const tag of line.match(/#\\w+/g) ?? []) emit(tag, 1);
  },
  combine: (a: number, b: number) => a + b,
});`;

const TWO_WAYS = `steps: { left: { use: words }, right: { use: words } }
topics:
  a: { consumers: [left.in] }
  b: { consumers: [right.in] }
  first: { producers: [left.out] }
  second: { producers: [right.out] }`;

let sandbox: TestSandbox;

function useSandbox(kind: string) {
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox?.stop());
}

/** The standard output of a command that must succeed. */
async function output(args: string[], options?: CliOptions) {
  const { status, stdout, stderr } = await sandbox.cli(args, options);
  expect(status, stderr).toBe(0);
  return stdout;
}

const rows = async (args: string[], options?: CliOptions) =>
  rowsOf(await output([...args, '--format', 'jsonl'], options));
const detach = async (args: string[], options?: CliOptions) =>
  (await output(['run', ...args, '--detach'], options)).trim();
const newestJob = async () => JSON.parse(await output(['jobs', '--json', '--limit', '1']))[0];

describeStores('a real book', (kind) => {
  useSandbox(kind);

  test('gives exact counts as one file, and as chapters in small chunks', async () => {
    expect(await rows(['run', 'words', BOOK])).toEqual(countWords([BOOK]));
    expect(await rows(['run', 'words', ...CHAPTERS, '--chunk-size', '16K'])).toEqual(countWords(CHAPTERS));
  });

  test('gives the same when large files, which web reads for itself, lie among small ones', async () => {
    const cwd = folderWith({ 'large.txt': Buffer.concat(Array(4).fill(readFileSync(BOOK))) });
    expect(await rows(['run', 'words', BOOK, 'large.txt', 'large.txt', BOOK], { cwd })).toEqual(countWords([BOOK], 10));
  });

  test('gives the same from standard input, in one upload or as a stream', async () => {
    const input = readFileSync(BOOK);
    expect(await rows(['run', 'words'], { input })).toEqual(countWords([BOOK]));
    const cwd = folderWith();
    await output(['run', 'words', '--follow', '-o', 'counts.jsonl'], { input, cwd });
    expect(rowsOf(readFileSync(join(cwd, 'counts.jsonl'), 'utf8'))).toEqual(countWords([BOOK]));
  });

  test('gives the same through the route, with --target', async () => {
    const env = { SMELT_TOKEN: sandbox.token };
    const { stdout } = await runCli(['--target', sandbox.url, 'run', 'words', BOOK, '--format', 'jsonl'], { env });
    expect(rowsOf(stdout)).toEqual(countWords([BOOK]));
  });
});

describe('the commands', () => {
  useSandbox('embedded');

  test('the lines that the panel offers work as pasted', () => {
    const [run, curl] = [...sandbox.up.output.stdout.matchAll(/^Or +(.*)$/gm)].map(([, line]) => line);
    const paste = (line: string) => execFileSync('bash', ['-c', line], { encoding: 'utf8', stdio: 'pipe' });
    expect(paste(run)).toBe('word  count\nccc       2\na         1\nbb        1\n');
    expect(JSON.parse(paste(curl))).toMatchObject({ state: 'done' });
  });

  test('folders, globs, pipes and empty files are input, and never run together', async () => {
    const cwd = folderWith({
      'd/a.txt': 'oak',
      'd/e/b.txt': 'elm',
      'd/.git/x': 'no',
      'd/p.png': '\x89PNG\0\0',
      'e.txt': '',
    });
    symlinkSync('..', join(cwd, 'd/e/loop'));
    const folder = await sandbox.cli(['run', 'words', 'd', '--format', 'csv'], { cwd });
    expect(folder.stdout).toBe('word,count\nelm,1\noak,1\n');
    expect(folder.stderr).toMatch(/Skipped 1 file:\n {2}d\/p.png/);
    execFileSync('mkfifo', [join(cwd, 'pipe')]);
    const written = writeFile(join(cwd, 'pipe'), 'ash');
    const mixed = await rows(['run', 'words', 'pipe', '-', 'e.txt', '*/a.{txt,md}'], { cwd, input: 'fir' });
    expect(mixed).toEqual([
      ['ash', 1],
      ['fir', 1],
      ['oak', 1],
    ]);
    await written;
    expect(await rows(['run', 'words', 'e.txt'], { cwd })).toEqual([]);
  });

  test('a table shows the top rows, and nothing in it acts on a terminal', async () => {
    const top = await sandbox.cli(['run', 'words', BOOK]);
    expect(top.stdout.trimEnd().split('\n')).toHaveLength(21);
    expect(top.stderr).toContain('The first 20 of');
    expect((await output(['run', 'words', BOOK, '--top', '1500'])).trimEnd().split('\n')).toHaveLength(1501);
    expect(await output(['run', 'sort'], { input: '\x1b[2j' })).toContain('\\u001b[2j');
  });

  test('an upload and a download that are cut part-way go on, and no byte counts twice', async () => {
    const cuts = { sent: 3 << 20, received: 100_000 };
    const relay = (from: Socket, to: Socket, way: keyof typeof cuts) =>
      from
        .on('error', () => {})
        .on('close', () => to.end())
        .on('data', (bytes) => {
          const before = cuts[way];
          cuts[way] -= bytes.length;
          if (before > 0 && cuts[way] <= 0) to.end(bytes.subarray(0, before));
          else if (to.writable) to.write(bytes);
        });
    const proxy = createServer((client) => {
      const web = connect(Number(new URL(sandbox.url).port), '127.0.0.1');
      relay(client, web, 'sent');
      relay(web, client, 'received');
    });
    onTestFinished(() => void proxy.close());
    const env = { SMELT_TARGET: `127.0.0.1:${await listen(proxy, 0)}`, SMELT_TOKEN: sandbox.token };
    expect(await rows(['run', 'words', BOOK, BOOK, BOOK, BOOK], { env })).toEqual(countWords([BOOK], 4));
    expect(Math.max(cuts.sent, cuts.received)).toBeLessThan(0);
  });

  test('a reader that leaves early is no error', async () => {
    const running = sandbox.start(['run', 'words', BOOK, '--format', 'jsonl']);
    running.child.stdout.destroy();
    expect(await running.ended).toMatchObject({ status: 0, stderr: expect.not.stringContaining('EPIPE') });
  });

  test('a detached job can be listed, read, used as input and deleted', async () => {
    const id = await detach(['words'], { input: 'oak oak elm' });
    expect(await rows(['result', id, '--top', '1'])).toEqual([['oak', 2]]);
    expect(await output(['jobs', '--search', id])).toMatch(new RegExp(`\n${id} +words +done`));
    expect(await rows(['run', 'words', '--from', id, '--top', '1'])).toEqual([['key', 2]]);
    await output(['delete', id]);
    expect(await sandbox.cli(['result', id])).toMatchObject({ status: 1, stderr: expect.stringContaining(id) });
  });

  test('a job that fails on its input can be run again with the remedy', async () => {
    const cwd = folderWith({ 'old.txt': Buffer.from('caf\xe9', 'latin1') });
    const { status, stderr } = await sandbox.cli(['run', 'words', 'old.txt'], { cwd });
    expect(status).toBe(1);
    const [, id] = /old.txt.*encoding.* rerun (\S+)/s.exec(stderr) ?? [];
    expect(await rows(['rerun', id, '-p', 'encoding=windows-1252'])).toEqual([['café', 1]]);
  });

  test.each([
    ['an encoding', 'caf\xe9,1\n', ['-p', 'by=k'], ['-p', 'encoding=latin1']],
    ['a missing column', '', ['-p', 'by=key'], ['-p', 'by=k']],
    ['a bad record', 'a,1,2\n', ['-p', 'by=k'], ['--skip-bad', '1']],
  ])('a job that fails on %s in mid-upload is sent the rest, and runs again', async (_, row, options, remedy) => {
    const running = sandbox.start(['run', 'group', '--chunk-size', '64K', ...options], { input: null });
    const filler = `oak,${'x'.repeat(1019)}\n`.repeat(1024);
    running.child.stdin.write(Buffer.from(`k,v\n${row}${filler.repeat(17)}`, 'latin1'));
    await expect.poll(() => running.output.stderr).toMatch(/failed.*Sending the rest/s);
    running.child.stdin.end('elm,1\n');
    const { status, stderr } = await running.ended;
    expect(status).toBe(1);
    const again = await rows(['rerun', / rerun (\S+)/.exec(stderr)?.[1] ?? '', ...remedy]);
    expect(again.slice(-2)).toEqual([
      ['elm', { count: 1 }],
      ['oak', { count: 17 * 1024 }],
    ]);
  });

  test('a failure that no option mends offers no rerun', async () => {
    const { stderr } = await sandbox.cli(['run', 'words'], { input: '%PDF-1.7\n\0' });
    expect(stderr).toContain('PDF');
    expect(stderr).not.toContain('rerun');
  });

  test.each(['close', 'cancel'])("smelt %s ends another client's stream, whose rows stay", async (command) => {
    const post = async (path: string, body: string) => (await sandbox.api(path, { method: 'POST', body })).json();
    const { id } = await post('/api/jobs?blueprint=group&p.by=city&open=true&name=a.csv', 'city,n\nOslo,1\n');
    await post(`/api/jobs/${id}/input`, 'Oslo,2');
    await sandbox.api(`/api/jobs/${id}?through=2`);
    await output([command, id]);
    expect(await rows(['result', id])).toEqual([['Oslo', { count: 2 }]]);
  });

  test('Ctrl-C cancels the job, and so does smelt cancel', async () => {
    for (const by of ['signal', 'command']) {
      const running = sandbox.start(['run', 'words'], { input: null });
      // More than a pipe holds, so the command is sending, and listens for signals.
      await new Promise((resolve) => running.child.stdin.write(Buffer.alloc(4 << 20, 'oak\n'), resolve));
      expect(await newestJob()).toMatchObject({ state: 'open' });
      if (by === 'signal') running.child.kill('SIGINT');
      else expect(await output(['cancel', (await newestJob()).id])).toContain('is cancelled');
      expect((await running.ended).status).toBe(by === 'signal' ? 130 : 1);
      await expect.poll(newestJob).toMatchObject({ state: 'cancelled' });
    }
  });

  test('--follow prints rows as they change, and Ctrl-C closes the stream', async () => {
    const running = sandbox.start(['run', 'words', '--follow', '--format', 'csv'], { input: null });
    running.child.stdin.write('oak elm\noa');
    await expect.poll(() => running.output.stdout).toBe('word,count\nelm,1\noak,1\n');
    running.child.stdin.write('k\n');
    await expect.poll(() => running.output.stdout).toBe('word,count\nelm,1\noak,1\noak,2\n');
    running.child.kill('SIGINT');
    expect((await running.ended).status).toBe(0);
    expect(await newestJob()).toMatchObject({ state: 'done', stream: true });
  });

  test("a user's blueprint has its log, its steps' status and its own errors, and can be published", async () => {
    const cwd = folderWith({ 'tags.ts': TAGS, 'posts.txt': '#a #b\n#a\n', 'bad.txt': 'ok\nbad\n' });
    const id = await detach(['tags.ts', 'posts.txt'], { cwd });
    expect(await rows(['result', id])).toEqual([
      ['#a', 2],
      ['#b', 1],
    ]);
    await expect.poll(() => output(['logs', id])).toMatch(/tags LOG saw #a #b\n/);
    expect(await output(['status', '--job', id])).toMatch(/Records in.*\n +tags +2 +2 +\d+ +0/);

    const failed = await sandbox.cli(['run', 'tags.ts', 'bad.txt'], { cwd });
    for (const part of ['no such line', 'bad.txt:2', 'tags.ts:4']) expect(failed.stderr).toContain(part);
    expect(failed.stderr.match(/step tags/g)).toHaveLength(1);
    expect(failed.status).toBe(1);

    await output(['publish', 'tags.ts', '--name', 'hashtags'], { cwd });
    expect(await rows(['run', 'hashtags'], { input: '#c' })).toEqual([['#c', 1]]);
    const first = await detach(['hashtags', 'posts.txt'], { cwd });
    await writeFile(join(cwd, 'tags.ts'), TAGS.replace(', 1)', ', 10)'));
    expect(await output(['publish', 'tags.ts', '--name', 'hashtags'], { cwd })).toContain('as version 2');
    expect((await rows(['rerun', first]))[1]).toEqual(['#b', 10]);
    expect((await rows(['rerun', first, '--version', '1']))[1]).toEqual(['#b', 1]);
    expect(await rows(['run', 'hashtags@1'], { input: '#c' })).toEqual([['#c', 1]]);
    expect(await output(['jobs'])).toMatch(/hashtags@1.*hashtags@2/s);
    await output(['publish', '--withdraw', 'hashtags']);
    expect((await sandbox.cli(['run', 'hashtags'])).status).toBe(2);
  });

  test('a result never replaces its own input', async () => {
    const cwd = folderWith({ 'a.csv': 'oak' });
    const refused = await sandbox.cli(['run', 'words', 'a.csv', '-o', './a.csv'], { cwd });
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('replace the input a.csv') });
    symlinkSync('a.csv', join(cwd, 'link.csv'));
    expect((await sandbox.cli(['run', 'words', 'a.csv', '-o', 'link.csv'], { cwd })).status).toBe(2);
    expect(readFileSync(join(cwd, 'a.csv'), 'utf8')).toBe('oak');
  });

  test('an earlier result in an input folder is not counted', async () => {
    const cwd = folderWith({ 'a.txt': 'oak', 'out.csv': 'word,count\noak,1\n' });
    const { stderr } = await sandbox.cli(['run', 'words', '.', '-o', 'out.csv'], { cwd });
    expect(stderr).toContain('out.csv is where the result goes');
    expect(readFileSync(join(cwd, 'out.csv'), 'utf8')).toBe('word,count\noak,1\n');
  });

  test('a download that is interrupted leaves no part of a file', async () => {
    const job = await (
      await sandbox.api('/api/jobs?blueprint=words&wait=true', { method: 'POST', body: 'oak' })
    ).text();
    const stalling = createHttpServer(({ url }, response) =>
      url.includes('/result') ? response.write('{') : response.end(job),
    );
    onTestFinished(() => stalling.close().closeAllConnections());
    const target = `127.0.0.1:${await listen(stalling, 0)}`;
    const cwd = folderWith({});
    const { child, ended } = sandbox.start(['result', 'ID', '-o', 'out.jsonl', '--target', target], {
      cwd,
      env: { SMELT_TOKEN: 'any' },
    });
    await expect.poll(() => readdirSync(cwd)).toHaveLength(1);
    child.kill('SIGINT');
    expect([(await ended).status, readdirSync(cwd)]).toEqual([130, []]);
  });

  test.each([['export'], ['new'], ['build', 'words', '-o']])('%s says so if it cannot write', async (...command) => {
    const { status, stderr } = await sandbox.cli([...command, 'file/out'], { cwd: folderWith({ file: '' }) });
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/^Cannot write file\/out \(E\w+\)\. Name another place\.\n$/),
    ]);
  });

  test('a map that returns in place of emitting is told so', async () => {
    const cwd = folderWith({ 'mute.ts': stepFile('map: (line) => [line, 1]') });
    const { status, stderr } = await sandbox.cli(['run', 'mute.ts'], { cwd, input: 'oak' });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/mute read 1 record and passed nothing on.*emit/)]);
  });

  test("a pipeline's inputs are named, and each result goes to its own file", async () => {
    const cwd = folderWith({ 'two.yml': TWO_WAYS, 'a.txt': 'Oak', 'b.txt': 'Elm' });
    const run = ['run', 'two.yml', 'a=a.txt', 'b=b.txt', '-p', 'right.case=keep'];
    await output([...run, '-o', 'first=out/1.csv', '-o', 'second=out/2.jsonl'], { cwd });
    expect(readdirSync(join(cwd, 'out')).map((file) => readFileSync(join(cwd, 'out', file), 'utf8'))).toEqual([
      'word,count\noak,1\n',
      '{"key":"Elm","value":1}\n',
    ]);
    expect(await output(run, { cwd })).toMatch(/^first: 1 row\n.*oak.*second: 1 row\n.*Elm/s);
    expect((await sandbox.cli([...run, '--format', 'csv'], { cwd })).stderr).toContain('--result NAME');
    expect((await sandbox.cli(['run', 'two.yml', 'a.txt'], { cwd })).stderr).toContain('a=PATH b=PATH');
  });

  test('status shows the leader and the workers, or one of them', async () => {
    expect(await output(['status'])).toMatch(/^Leader +reducer\/0.*4 mappers.*mapper\/3 +online/s);
    expect(JSON.parse(await output(['status', '--json', '--worker', 'mapper/1'])).workers).toMatchObject([
      { name: 'mapper/1' },
    ]);
  });

  test.each([
    ['run wrods', 'Did you mean "words"?'],
    ['run words gone.txt', 'gone.txt'],
    ['run words nothing*here', 'No file matches'],
    ['run words -p cse=keep', 'Did you mean "case"?'],
    ['run grep', 'pattern=VALUE, unless text or word'],
    ['run words -p case', 'name=value'],
    ['run words --top many', 'whole number'],
    ['run words --chunk-size 0', '64K'],
    ['run words --balancer best', 'fair-weight'],
    ['run words -o .', 'it is a folder'],
    ['run words -o ', 'is empty'],
    ['new ', 'cannot name a blueprint'],
    ['verify docs/', 'it is a folder'],
    ['logs maper', 'Did you mean "mapper"?'],
    ['logs web --target example.invalid', 'cf logs smelt-web'],
    ['scale web -i 2 --target example.invalid', 'cf scale smelt-web -i 2'],
    ['scale mapper -i 2 --target example.invalid', 'cf scale mapper -i 2'],
    ['rn', 'Did you mean run?'],
  ])('smelt %s is wrong usage', async (line, remedy) => {
    expect(await sandbox.cli(line.split(' '))).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(remedy),
    });
  });

  test('a wrong token is refused with the remedy', async () => {
    const refused = await runCli(['jobs'], { env: { SMELT_TARGET: sandbox.url, SMELT_TOKEN: 'wrong' } });
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('Set SMELT_TOKEN') });
  });

  test('every command has help with an example, and is in the reference', async () => {
    const names = [...(await output(['--help'])).matchAll(/^ {2}(?!help|node)([a-z]+) /gm)].map(([, name]) => name);
    expect(names).toContain('run');
    const reference = readFileSync('docs/reference/cli.md', 'utf8');
    for (const name of names) {
      const help = await output([name, '--help']);
      expect(help).toMatch(new RegExp(`Examples?:\n.* ${name}\\b`));
      expect(reference).toContain(`smelt ${name}`);
      for (const [, option] of help.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)) expect(reference).toContain(option);
    }
  });
});
