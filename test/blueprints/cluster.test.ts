import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, stepFile } from '../support/files.ts';
import { ROOT, startSandbox, type TestSandbox } from '../support/sandbox.ts';

const POSTS = 'one #a\ntwo #b #a\nthree\n';
const TAGS =
  'map(line, emit) { for (const tag of line.match(/#\\w+/g) ?? []) emit(tag, 1); },\ncombine: (a: number, b: number) => a + b,';
const TAG_ROWS = [
  { key: '#a', value: 2 },
  { key: '#b', value: 1 },
];

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox.stop());

const parseRows = (jsonl: string) =>
  jsonl
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Runs `job.ts` on `posts.txt`, in a folder with nothing else in it. */
async function runJob(options: string, args: string[] = [], files = {}) {
  const cwd = folderWith({ 'job.ts': stepFile(options), 'posts.txt': POSTS, ...files });
  const result = await sandbox.cli(['run', 'job.ts', 'posts.txt', '--format', 'jsonl', ...args], { cwd });
  return { ...result, rows: parseRows(result.stdout) };
}

async function finished(id: string) {
  const read = async () => (await sandbox.api(`/api/jobs/${id}`)).json();
  await expect.poll(async () => (await read()).state).toMatch(/done|failed/);
  return read();
}

async function runDetached(options: string, args: string[] = [], files = {}) {
  const cwd = folderWith({ 'job.ts': stepFile(options), 'posts.txt': POSTS, ...files });
  return finished((await sandbox.cli(['run', 'job.ts', 'posts.txt', '--detach', ...args], { cwd })).stdout.trim());
}

const rowsOf = async (id: string, query = '') =>
  parseRows(await (await sandbox.api(`/api/jobs/${id}/result?format=jsonl${query}`)).text());

test('an async map has several calls in flight, and its rows keep input order', async () => {
  // The first line's call ends only once the last line's has begun.
  const { rows } = await runJob(`concurrency: 3,
    async map(line, emit) {
      if (line.startsWith('three')) globalThis.releaseFirst();
      if (line.startsWith('one')) await new Promise((resolve) => { globalThis.releaseFirst = resolve; });
      emit(line.split(' ')[0], 1);
    },`);
  expect(rows.map(({ key }) => key)).toEqual(['one', 'two', 'three']);
});

describe('a faulty blueprint fails only its own job', () => {
  test.each([
    ['an endless loop', "timeout: '300ms', map(line) { while (line.startsWith('two')); },", /step job .*300ms/],
    [
      'a hog of the heap',
      'map() { for (const all = []; ; ) all.push(new Array(1e4).fill(0.5)); },',
      /step job .*memory/,
    ],
    [
      'a hog of buffers',
      'map() { for (const all = []; ; ) all.push(Buffer.alloc(1 << 20, 1)); },',
      /step job .*memory/,
    ],
    ['process.exit', 'map() { process.exit(0); },', /step job .*process\.exit/],
    ['a report too large for a record', 'map(line, emit, { count }) { count(line.padEnd(3 << 20), 1); },', /8 MB/],
    ['a promise that never settles', "timeout: '300ms', map: () => new Promise(() => {}),", /step job .*300ms/],
    ['an emit from a timer', 'map(line, emit) { setTimeout(() => emit(line), 2500); },', /await all that it starts/],
    [
      'an emit after a hash, which Node does not list as a resource',
      "map(line, emit) { require('node:crypto').pbkdf2(line, 'salt', 2e5, 32, 'sha256', () => emit(line)); },",
      /await all that it starts/,
    ],
    [
      'the same from a module whose name is worked out',
      "map(line, emit) { const load = require; load('cry'.concat('pto')).pbkdf2(line, 's', 2e5, 32, 'sha256', () => emit(line)); },",
      /await all that it starts/,
    ],
    [
      'a timer that never ends',
      "timeout: '300ms', setup: () => void setInterval(() => {}, 60_000), map() {},",
      /step job left a timer open for 300ms/,
    ],
    [
      'a late emit whose error is caught',
      "map(line, emit) { import('node:fs/promises').then((fs) => fs.stat('.')).then(() => emit(line)).catch(() => {}); },",
      /await all that it starts/,
    ],
    ['a syntax error', 'map(line) { if line },', /^job\.ts:3: Syntax error/],
    [
      'a value that cannot be stored',
      'map: (line, emit) => emit(line, new Map()),',
      /posts\.txt:1: .*instance of Map[\s\S]*job\.ts:3/,
    ],
    ['a key that cannot be stored', 'map: (line, emit) => emit({ line }, 1), combine: sum,', /posts\.txt:1: .*key/],
  ])('with %s', async (_, options, message) => {
    const pids = async () => (await sandbox.instances()).map(({ pid }) => pid);
    const before = await pids();
    const [faulty, bystander] = await Promise.all([runJob(options), runJob(TAGS)]);
    expect(faulty).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(bystander.rows).toEqual(TAG_ROWS);
    expect(await pids()).toEqual(before);
  });
});

test.each([4 << 20, 20_000])('the job after a hog of %d-byte buffers is not blamed for its memory', async (bytes) => {
  const hog = await runJob(`map() { for (const all = []; ; ) all.push(Buffer.alloc(${bytes}, 1)); },`);
  expect(hog.stderr).toMatch(/step job .*memory/);
  expect((await runJob(TAGS)).rows).toEqual(TAG_ROWS);
});

test('an idle thread is ended before a task that needs its memory fails', async () => {
  const fresh = await startSandbox();
  onTestFinished(() => fresh.stop());
  const attemptsOf = async (megabytes: number) => {
    const keep = `async map() {
      for (globalThis.kept = []; kept.length < ${megabytes}; kept.push(Buffer.alloc(1 << 20, 1)))
        await new Promise((resume) => setTimeout(resume, 12));
    },`;
    const cwd = folderWith({ 'job.ts': stepFile(keep), 'line.txt': 'one' });
    expect(await fresh.cli(['run', 'job.ts', 'line.txt'], { cwd })).toMatchObject({ status: 0 });
    const { jobs } = await (await fresh.api('/api/jobs')).json();
    return (await (await fresh.api(`/api/jobs/${jobs[0].id}`)).json()).timeline;
  };
  const [{ worker }] = await attemptsOf(80);
  expect(await attemptsOf(90)).toMatchObject([{ worker }]);
});

test('a scanner whose flush outlasts the timeout is not taken to hang while it emits', async () => {
  const { rows } = await runJob(`timeout: '2s', combine: sum, scan: (emit) => ({
    scan: () => 0,
    flush() {
      for (let row = 0; row < 80; row++) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
        emit('rows', 1);
      }
    },
  }),`);
  expect(rows).toEqual([{ key: 'rows', value: 80 }]);
});

test("a throw shows the message, the author's line, the step and the record", async () => {
  const { stderr } = await runJob(
    "map(line: string) {\n  if (line.startsWith('two')) throw new Error('I cannot count so high');\n},",
  );
  for (const part of ['posts.txt:2', 'step job', 'I cannot count so high', 'two #b #a', 'at map (job.ts:4:37)']) {
    expect(stderr).toContain(part);
  }
  expect(stderr).not.toMatch(/thread\.js|chunk-|node:/);
});

test("console.log goes to the job's log, and not to its result", async () => {
  const job = await runDetached("map(line, emit) { console.log('saw', { line }); emit(line.length); },");
  expect((await rowsOf(job.id)).map(({ value }) => value)).toEqual([6, 9, 5]);
  await expect
    .poll(async () => (await sandbox.cli(['logs', job.id])).stdout)
    .toMatch(/job.* saw { line: 'two #b #a' }/);
});

test("the thread has none of the instance's environment, where the database's credentials are", async () => {
  const { rows } = await runJob('map() {}, teardown(emit) { emit(Object.keys(process.env)); },');
  expect(rows).toHaveLength(1);
  expect(rows[0].value.filter((name) => /^(VCAP|SMELT|CF)_/.test(name))).toEqual([]);
});

test('the thread has no diagnostic report, which would list that environment', async () => {
  const { rows } = await runJob("map() {}, teardown(emit) { emit(typeof require('node:process').report); },");
  expect(rows[0].value).toBe('undefined');
});

test("a thread that the blueprint starts finds none of the platform's variables in its own report", async () => {
  const list = "require('worker_threads').parentPort.postMessage(process.report.getReport().environmentVariables)";
  const { rows } = await runJob(`map() {}, async teardown(emit) {
    const worker = new (require('node:worker_threads').Worker)(${JSON.stringify(list)}, { eval: true });
    emit(Object.keys((await require('node:events').once(worker, 'message'))[0]));
    await worker.terminate();
  },`);
  expect(rows[0].value).toContain('PATH');
  expect(rows[0].value.filter((name) => /^(VCAP|SMELT|CF)_/.test(name))).toEqual([]);
});

test('two versions of one file run side by side', async () => {
  const version = (n: number) =>
    runJob(
      `async map(line, emit) { await new Promise((go) => setTimeout(go, 100)); emit('version', ${n}); }, combine: sum,`,
      ['--chunk-size', '1'],
    );
  const [one, two] = await Promise.all([version(1), version(100)]);
  expect([one.rows, two.rows]).toEqual([[{ key: 'version', value: 3 }], [{ key: 'version', value: 300 }]]);
});

test('counters are exact, though an attempt fails part of the way', async () => {
  const marker = JSON.stringify(join(folderWith({}), 'failed-once'));
  const job = await runDetached(
    `map(line, emit, { count }) {
      count('lines');
      const fs = require('node:fs');
      if (line !== '150' || fs.existsSync(${marker})) return;
      fs.writeFileSync(${marker}, '');
      process.exit(1);
    },`,
    ['--chunk-size', '64'],
    { 'posts.txt': Array.from({ length: 200 }, (_, n) => n).join('\n') },
  );
  expect(job).toMatchObject({ state: 'done', errors: [expect.anything()] });
  expect(job.progress.steps.job).toMatchObject({ recordsIn: 200, counters: { lines: 200 } });
});

test('side files and mounts travel with the job', async () => {
  const step = `mounts: { lists: 'word lists' }, params: { n: { type: 'integer', description: 'A number.' } }, map() {},
    teardown(emit, { sideFiles, sideFile, params }) { for (const name of sideFiles) emit(name, Buffer.from(sideFile(name)).toString() + params.n); },`;
  const files = {
    'conf/local.yml': 'steps: { job: { params: { n: 1 } } }\nmounts: { lists: ../data }',
    'data/en/tréés.txt': 'oak',
    'data/.env': 'stays here',
    'notes.txt': 'elm',
  };
  const { rows } = await runJob(
    step,
    ['--overrides', 'conf/local.yml', '--side-file', 'notes.txt', '-p', 'n=2'],
    files,
  );
  expect(Object.fromEntries(rows.map(({ key, value }) => [key, value]))).toEqual({
    'notes.txt': 'elm2',
    'lists/en/tréés.txt': 'oak2',
  });
  expect((await runJob(step)).stderr).toContain('needs files in the mount "lists"');
});

test('a pipeline of a file and a built-in runs, and its result feeds another job', async () => {
  const cwd = folderWith({
    'tidy.ts': stepFile("map: (line, emit) => emit(line.replace(/#\\w+/g, 'tag')),"),
    'double.ts': stepFile("input: 'jsonl', map: ({ key, value }, emit) => emit(key, value * 2),"),
    'p.yml': `steps:
  tidy:  { use: ./tidy.ts }
  count: { use: words, params: { stop-words: 'one,two' } }
topics:
  raw:    { consumers: [tidy.in] }
  text:   { producers: [tidy.out], consumers: [count.in] }
  counts: { producers: [count.out] }`,
  });
  const id = (await sandbox.cli(['run', 'p.yml', '--detach'], { cwd, input: POSTS })).stdout.trim();
  await finished(id);
  const { stdout } = await sandbox.cli(['run', 'double.ts', '--from', id, '--format', 'jsonl'], { cwd });
  expect(parseRows(stdout)).toEqual([
    { key: 'tag', value: 6 },
    { key: 'three', value: 2 },
  ]);
});

test('a built-in takes overrides too', async () => {
  const cwd = folderWith({ 'local.yml': 'steps: { words: { params: { min-length: 4 }, parallelism: 1 } }' });
  const args = ['run', 'words', '--overrides', 'local.yml', '--format', 'jsonl'];
  expect(parseRows((await sandbox.cli(args, { cwd, input: POSTS })).stdout)).toEqual([{ key: 'three', value: 1 }]);
});

test('a stream over HTTP gives the same rows as one upload', async () => {
  await sandbox.cli(['publish', 'examples/calls/pipeline.yml', '--name', 'calls']);
  const calls = readFileSync(join(ROOT, 'examples/data/calls.jsonl'), 'utf8');
  const post = async (path: string, body?: string, headers = {}) =>
    (await sandbox.api(path, { method: 'POST', body, headers })).json();
  const create = '/api/jobs?blueprint=calls&p.ticks=7&p.every=10ms';

  const stream = await post(`${create}&open=true`);
  for (const [n, call] of calls.trim().split('\n').entries()) {
    for (const _ of ['sent', 'sent again'])
      await post(`/api/jobs/${stream.id}/input`, `${call}\n`, { 'Idempotency-Key': `batch-${n}` });
  }
  await post(`/api/jobs/${stream.id}/close`);
  await finished(stream.id);
  const upload = await post(`${create}&wait=true`, calls);

  for (const result of ['totals', 'invalid']) {
    const rows = await rowsOf(stream.id, `&result=${result}`);
    expect(rows).toHaveLength(6);
    expect(rows).toEqual(await rowsOf(upload.id, `&result=${result}`));
  }
});

test('the live word count grows until it is closed', async () => {
  const command = ['run', 'examples/live-words.ts', '-p', 'every=20ms'];
  expect((await sandbox.cli(command)).stderr).toContain('runs until it is closed');
  const id = (await sandbox.cli([...command, '--detach'])).stdout.trim();
  await expect.poll(async () => (await rowsOf(id))[0]?.value).toBeGreaterThan(10);
  await sandbox.api(`/api/jobs/${id}/close`, { method: 'POST' });
  expect((await finished(id)).state).toBe('done');
});

test.each(['anagrams', 'languages', 'visits', 'weather'])("%s runs by its example's command", async (name) => {
  const [, command] = /example: 'smelt (.*)'/.exec(readFileSync(join(ROOT, `examples/${name}.ts`), 'utf8')) ?? [];
  const { status, stdout } = await sandbox.cli([...command.split(' '), '--format', 'jsonl']);
  expect(status).toBe(0);
  expect(parseRows(stdout).length).toBeGreaterThan(1);
});

test.each([
  ['words', '', 'word,count'],
  ['words --follow', '', 'word,count'],
  ['grep -p text=elm --chunk-size 1', 'oak\nfir\n', 'file,line,text'],
  ['group -p by=city,day -p sum=n', 'city,day,n\n', 'city,day,count,sum(n)'],
  ['group -p sum=n', 'city,n\n', 'count,sum(n)'],
])('an empty result of %s has its own headings', async (command, input, headings) => {
  const { stdout } = await sandbox.cli(['run', ...command.split(' '), '--format', 'csv'], { input });
  expect(stdout).toBe(`${headings}\n`);
});

test('a task waits for pending work that is harmless, and not for an idle connection', async () => {
  const server = createServer((_, response) => response.end('ok')).listen(0, '127.0.0.1');
  server.keepAliveTimeout = 600_000;
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const { rows } = await runJob(`async setup() {
    setTimeout(() => {}, 100);
    await (await fetch('http://127.0.0.1:${(server.address() as AddressInfo).port}')).text();
  }, ${TAGS}`);
  expect(rows).toEqual(TAG_ROWS);
});

test('a job sees no global that an earlier job of its blueprint set', async () => {
  const step = `params: { find: { type: 'string', description: 'Text.' } },
    map(line, emit, { params }) { globalThis.pattern ??= new RegExp(params.find); if (pattern.test(line)) emit(line); },`;
  // There are more jobs than workers, so some worker gets two.
  for (const line of POSTS.trim().split('\n')) {
    expect((await runJob(step, ['-p', `find=${line}`])).rows).toEqual([{ key: null, value: line }]);
  }
});

describe('slow work on a few bytes', () => {
  const lines = Array.from({ length: 80 }, (_, line) => `a line of some length, with the number ${line + 10}`);
  const text = `${lines.join('\n')}\n`;
  const WAIT = 'await new Promise((done) => setTimeout(done, 30));';
  const SLOW_MAP = `async map(line, emit) { ${WAIT} emit(line, 1); },`;

  test.each([
    ['records', 'map', SLOW_MAP, text],
    ['gzipped records', 'map', SLOW_MAP, gzipSync(text)],
    ['keys', 'reduce', `map: (line, emit) => emit(line, 1), async reduce() { ${WAIT} return 1; },`, text],
  ])('is shared among the workers, for %s', async (_, verb, step, content) => {
    const job = await runDetached(step, [], { 'posts.txt': content });
    const attempts = job.timeline.filter(({ label }) => label === `${verb} job`);
    expect(new Set(attempts.map(({ workerName }) => workerName)).size).toBeGreaterThan(2);
    expect((await rowsOf(job.id)).map(({ key }) => key)).toEqual(lines);
  });

  test('shows progress between commits, and is handed in by a mapper that is stopped', async () => {
    const cwd = folderWith({ 'job.ts': stepFile(SLOW_MAP), 'posts.txt': text.repeat(100) });
    const id = (await sandbox.cli(['run', 'job.ts', 'posts.txt', '--detach'], { cwd })).stdout.trim();
    const read = async () => (await sandbox.api(`/api/jobs/${id}`)).json();
    const job = await vi.waitUntil(
      async () => {
        const view = await read();
        const uncommittedBytes = view.progress?.stages[0].fraction * view.input.bytes - view.progress?.mappedBytes;
        return uncommittedBytes > lines[0].length && view;
      },
      { timeout: 30_000 },
    );

    const [{ id: attempt, workerName }] = job.attempts;
    await sandbox.kill('mapper', Number(workerName.split('/')[1]), 'SIGTERM');
    await expect
      .poll(async () => (await read()).timeline.find((ended) => ended.id === attempt))
      .toMatchObject({ outcome: 'committed' });
    expect((await read()).progress.mappedBytes).toBeGreaterThan(job.progress.mappedBytes);
    await sandbox.cli(['cancel', id]);
  });
});

test('tasks that guess their way into a large CSV file give exact rows and lines', async () => {
  const ROWS = 1500;
  // Nearly every byte is inside a note whose lines look like rows.
  const row = (index: number) => `${index},"a${'\ndecoy,b'.repeat(499)}"\n`;
  const text = `id,note\n${Array.from({ length: ROWS }, (_, index) => row(index)).join('')}`;
  const run = (map: string) => runJob(`input: 'csv', ${map}`, [], { 'posts.txt': text });
  const counted = await run("map: ({ id }, emit) => emit(id === 'decoy' ? id : 'row', 1), combine: sum,");
  expect(counted.rows).toEqual([{ key: 'row', value: ROWS }]);
  const placed = await run('map: ({ id }, emit, { line }) => emit(line - 500 * Number(id), 1), combine: sum,');
  expect(placed.rows).toEqual([{ key: 2, value: ROWS }]);
  const stuck = await run("timeout: '1s', map({ id }) { while (id === '1400'); },");
  expect(stuck.stderr).toContain(`posts.txt:${2 + 500 * 1400}: step job made no progress`);
});

test.each([
  ['a prototype', 'Array.prototype'],
  ['the environment', 'process.env'],
  ['Buffer', 'Buffer.prototype'],
  ['a shared prototype', 'Object.getPrototypeOf(Uint8Array.prototype)'],
  ["one of Node's modules", "require('node:os')"],
])('what a job keeps in %s does not reach the next', async (_, holder) => {
  const step = `params: { word: { type: 'string', description: 'Any word.' } },
    map(_, emit, { params }) { const holder: any = ${holder}; holder.kept ??= params.word; emit(holder.kept, 1); },
    combine: (a: number, b: number) => a + b,`;
  for (const word of ['a', 'b', 'c'])
    expect((await runJob(step, ['-p', `word=${word}`])).rows).toEqual([{ key: word, value: 3 }]);
});
