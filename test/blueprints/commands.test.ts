import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, stepFile } from '../support/files.ts';
import { runCli } from '../support/sandbox.ts';

const COPY = stepFile('map: (line, emit) => emit(line),');

describe('smelt new', () => {
  test('makes a blueprint whose hints work as pasted', async () => {
    const cwd = folderWith({});
    const { stdout } = await runCli(['new', 'my posts/tags'], { cwd });
    const paste = (label: string) =>
      execSync(new RegExp(`${label}: +(.*)`).exec(stdout)?.[1] ?? 'false', {
        cwd,
        env: { PATH: process.env.PATH, SMELT_DATA: join(cwd, 'no-sandbox') },
        encoding: 'utf8',
        stdio: 'pipe',
      });
    expect(paste('Test it')).toMatch(/pass 2\n.*fail 0/);
    expect(paste('Run it')).toMatch(/#weather +3\n.*#winter +2/);
  });

  test('overwrites nothing, and refuses a name that will not do', async () => {
    const cwd = folderWith({ 'tags/package.json': 'mine' });
    expect((await runCli(['new', 'tags'], { cwd })).stderr).toContain('already there');
    expect(readFileSync(join(cwd, 'tags/package.json'), 'utf8')).toBe('mine');
    expect((await runCli(['new', "it's"], { cwd })).status).toBe(2);
  });
});

describe('smelt verify', () => {
  test('draws a good blueprint', async () => {
    const { status, stdout } = await runCli(['verify', 'examples/calls/pipeline.yml']);
    expect(status).toBe(0);
    expect(`\n${stdout.split('\n\n')[1]}\n`).toMatchInlineSnapshot(`
      "
        ○      posted     input → validate.posted
        │ ●    north      source
        │ │ ●  south      source
        │ ├─╯
        │ ○    generated  north.out, south.out → validate.generated
        ├─╯
        ●      validate   map
        ├─╮
        ○ │    valid      validate.valid → total.in
        ● │    total      map and reduce
        ○ │    totals     total.out → result
          ○    invalid    validate.invalid → result
      "
    `);
  });

  test('tells a failed check from a wrong argument', async () => {
    const cwd = folderWith({ 'p.yml': 'steps:\n  a: { use: wrods }\n', 'notes.txt': 'hello', 'job.ts': COPY });
    const verify = async (argument: string) => {
      const { status, stdout, stderr } = await runCli(['verify', argument], { cwd });
      return `${status} ${stdout}${stderr}`;
    };
    expect(await verify('p.yml')).toBe('1 p.yml:2: There is no built-in "wrods". Did you mean "words"?\n');
    expect(await verify('notes.txt')).toMatch(/^2 notes.txt is not a blueprint/);
    expect(await verify('jbo.ts')).toBe('2 There is no file jbo.ts. Did you mean "job.ts"?\n');
    expect(await verify('job')).toMatch(/^2 There is no blueprint "job". Did you mean "job.ts"\?/);
  });

  test('hands a manifest to its own check', async () => {
    const cwd = folderWith({ 'apps.yml': 'applications:\n  - name: a\n    memory: lots\n' });
    const { status, stderr } = await runCli(['verify', 'apps.yml'], { cwd });
    expect([status, stderr]).toEqual([1, expect.stringContaining('apps.yml:3: error: memory')]);
  });

  test('checks a file of overrides', async () => {
    const cwd = folderWith({
      'job.ts': stepFile("mounts: { lists: 'word lists' }, map() {},"),
      'local.yml': 'steps:\n  jbo: {}\n  job:\n    parallelism: 0\nmounts:\n  list: .\n  lists: nowhere\n',
    });
    const { stderr } = await runCli(['verify', 'job.ts', '--overrides', 'local.yml'], { cwd });
    expect(stderr.trim().split('\n')).toEqual([
      'local.yml:2: There is no step "jbo". Did you mean "job"?',
      'local.yml:4: "0" will not do for the parallelism of job: it must be at least 1.',
      'local.yml:6: No step has the mount "list". Did you mean "lists"?',
      'local.yml:7: There is no folder "nowhere". Its path starts at this file.',
    ]);
  });
});

describe("a blueprint's top level", () => {
  test.concurrent.for([
    ['process.exit(0);', 'calls process.exit'],
    ['for (;;);', 'endless loop'],
    ['const all = []; for (;;) all.push(new Array(1e6).fill(0));', 'runs out of memory'],
  ])('cannot end or hang the command with %s', async ([code, message], { expect, onTestFinished }) => {
    const cwd = folderWith({ 'job.ts': `${code}\n${COPY}` }, onTestFinished);
    const { status, stderr } = await runCli(['verify', 'job.ts'], { cwd });
    expect([status, stderr]).toEqual([1, expect.stringMatching(new RegExp(`^job.ts:1: .*${message}`))]);
  });

  test('cannot print among the results, nor keep the command alive', async () => {
    const noisy = "console.log('noise'); process.stdout.write('noise'); setInterval(() => console.log('noise'), 1);";
    const cwd = folderWith({ 'job.ts': `${noisy}\n${COPY}` });
    expect(await runCli(['build', 'job.ts'], { cwd })).toMatchObject({ status: 0, stdout: 'job.smelt.json\n' });
  });
});

describe('smelt build', () => {
  test('writes one file that runs where its sources are not', async () => {
    const cwd = folderWith({});
    expect((await runCli(['build', 'examples/calls/pipeline.yml', '-o', join(cwd, 'out/calls.json')])).status).toBe(0);
    const args = ['run', 'out/calls.json', '-p', 'ticks=1', '--result', 'totals', '--format', 'csv'];
    const { stdout } = await runCli(args, {
      cwd,
      input: '{"exchange":"west","time":"2024-05-01T09:00:59Z","seconds":45}\n',
    });
    expect(stdout.trim().split(/\r?\n/)).toEqual([
      'window,exchange,calls,seconds',
      '2024-05-01T09:00:00Z,north,3,135',
      '2024-05-01T09:00:00Z,south,2,75',
      '2024-05-01T09:00:00Z,west,1,45',
    ]);
  });

  test('never writes over a source, and a changed file is refused', async () => {
    const cwd = folderWith({ 'job.ts': COPY });
    expect((await runCli(['build', 'job.ts', '-o', 'job.ts'], { cwd })).status).toBe(2);
    await runCli(['build', 'job.ts'], { cwd });
    const built = join(cwd, 'job.smelt.json');
    writeFileSync(built, readFileSync(built, 'utf8').replace('emit(line)', 'emit(1)'));
    expect((await runCli(['verify', built])).stderr).toContain('has changed since it was built');
  });
});
