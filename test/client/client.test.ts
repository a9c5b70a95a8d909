import { execFile } from 'node:child_process';
import { createReadStream, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { Decimal } from 'smelt-mapreduce';
import { type Client, connect, file, JobError, records, SmeltError } from 'smelt-mapreduce/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { ROOT, startSandbox, type TestSandbox } from '../support/sandbox.ts';

let sandbox: TestSandbox;
let smelt: Client;

beforeAll(async () => {
  sandbox = await startSandbox();
  smelt = await connect({ data: sandbox.data });
});
afterAll(() => sandbox?.stop());

/** Writes a blueprint of one step, and returns its path. */
const blueprint = (definition: string) =>
  join(
    folderWith({
      'own.ts': `import { mapReduce } from 'smelt-mapreduce';\nexport default mapReduce({ ${definition} });`,
    }),
    'own.ts',
  );

const pairsOf = async (job) => (await job.collect()).map(({ key, value }) => [key, value]);
const latestJob = async () => (await (await sandbox.api('/api/jobs?limit=1')).json()).jobs[0];

describe('the client', () => {
  test('reads files, streams, text and arrays in the order given', async () => {
    const folder = folderWith({ 'a.txt': 'one\n', 'b.txt': 'two\n' });
    async function* generated() {
      yield* ['six', 'seven'];
    }
    const job = await smelt.run(blueprint('map: (line, emit, { file }) => emit(file.split("/").at(-1), line)'), [
      join(folder, 'a.txt'),
      createReadStream(join(folder, 'b.txt')),
      file('c.txt', 'three'),
      records(['four']),
      Readable.from(['fi', 've']),
      records(generated()),
    ]);
    expect(await pairsOf(job)).toEqual([
      ['a.txt', 'one'],
      ['b.txt', 'two'],
      ['c.txt', 'three'],
      ['records.txt', 'four'],
      ['stream', 'five'],
      ['records.txt', 'six'],
      ['records.txt', 'seven'],
    ]);
  });

  test('gives rows with every digit, and counters', async () => {
    const sales = file('sales.csv', 'shop,amount\na,12345678901234567.25\na,0.01\nb,0.5\n');
    const summed = await smelt.run('group', sales, { params: { by: 'shop', sum: 'amount', mean: undefined } });
    const sums = (await summed.collect()).map(({ value }) => value['sum(amount)']);
    expect(sums).toStrictEqual([new Decimal('12345678901234567.26'), 0.5]);

    const counting = blueprint("input: 'jsonl', map({ id }, emit, { count }) { count('seen'); emit(id); }");
    const job = await smelt.run(counting, records([{ id: 2n ** 63n + 1n }, { id: 1 / 3 }]));
    expect((await job.collect()).map(({ value }) => value)).toEqual([2n ** 63n + 1n, 1 / 3]);
    expect(await job.counters()).toEqual({ seen: 2 });
    expect(await (await smelt.job(job.id)).collect({ top: 1 })).toHaveLength(1);
  });

  test('runs a blueprint afresh each time, and as its file then stands', async () => {
    const path = blueprint(`map: ((seen) => (line, emit) => emit(line, ++seen))(0)`);
    const run = async () => pairsOf(await smelt.run(path, records(['b', 'a', 'b'])));
    for (let times = 0; times < 2; times++) expect((await run()).join(' ')).toBe('b,1 a,2 b,3');
    writeFileSync(path, readFileSync(path, 'utf8').replace('map:', 'combine: (a, b) => a + b, map:'));
    expect((await run()).join(' ')).toBe('a,2 b,4');
  });

  test('downloads a long result whole, and can leave it early', async () => {
    const lines = Array.from({ length: 30_000 }, (_, line) => `é${String(line).padStart(9, '0')}`);
    const job = await smelt.run('sort', records(lines.toReversed()));
    for await (const row of job.rows()) if (row.key === lines[1]) break;
    expect((await job.collect()).map(({ key }) => key)).toEqual(lines);
  });

  test('downloads a large result in sections, which together are the file in each format', async () => {
    const wide = blueprint(`map(count, emit) { for (let n = 0; n < count; n++) emit(n, 'x'.repeat(n % 9000)); }`);
    const job = await smelt.run(wide, records(['10000']));
    const rows = await job.collect();
    expect(rows.map(({ key, value }) => [key, value.length])).toEqual(rows.map((_, n) => [n, n % 9000]));
    expect(rows).toHaveLength(10_000);
    expect(await job.collect({ top: 2501 })).toHaveLength(2501);
    for (const query of ['format=csv&download=true&top=2501', 'format=json&top=2501']) {
      const get = (headers = {}) => sandbox.api(`/api/jobs/${job.id}/result?${query}`, { headers });
      const first = await get({ 'smelt-section': '0' });
      const count = Number(first.headers.get('smelt-sections'));
      expect(count).toBe(2);
      const sections = [await first.bytes()];
      while (sections.length < count)
        sections.push(await (await get({ 'smelt-section': `${sections.length}` })).bytes());
      expect(Buffer.concat(sections).equals(await (await get()).bytes())).toBe(true);
      expect((await get({ 'smelt-section': `${count}` })).status).toBe(400);
    }
  });

  test('runs a published name on a target, with named inputs', async () => {
    const sides = blueprint("inlets: ['left', 'right'], map: (line, emit, { inlet }) => emit(inlet, line)");
    expect((await sandbox.cli(['publish', sides, '--name', 'sides'])).status).toBe(0);
    const remote = await connect({ target: sandbox.url, token: sandbox.token });
    const job = await remote.run('sides', { left: records(['l']), right: [records(['r'])] });
    expect(await pairsOf(job)).toEqual([
      ['left', 'l'],
      ['right', 'r'],
    ]);
    await expect(remote.run('sides', records(['l']))).rejects.toThrow('Give each input by name');
    await expect(remote.run('sides', { lift: records(['l']) })).rejects.toThrow('Did you mean "left"?');
  });

  test('rejects with the failure of a job', async () => {
    const job = await smelt.run(blueprint("map(line) { if (line === 'b') throw new Error('no b'); }"), [
      file('in.txt', 'a\nb\n'),
    ]);
    const error = await job.collect().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(JobError);
    expect(error.message).toContain('no b');
    expect(error.job.failure.place).toMatchObject({ file: 'in.txt', line: 2 });
  });

  test('shows progress, and cancels by a signal', async () => {
    const stop = new AbortController();
    const waiting = blueprint('map: () => new Promise((done) => setTimeout(done, 20_000))');
    const job = await smelt.run(waiting, records(['a']), { signal: stop.signal });
    const states = new Set();
    for await (const { state } of job.progress()) {
      states.add(state);
      stop.abort();
    }
    expect([...states]).toEqual(['running', 'cancelled']);
    await expect(job.wait()).rejects.toThrow('was cancelled');
  });

  test('cancels a job whose input breaks', async () => {
    async function* broken() {
      yield 'a b\n';
      throw new Error('the source broke');
    }
    await expect(smelt.run('words', broken())).rejects.toThrow('the source broke');
    await expect.poll(async () => (await latestJob()).state).toBe('cancelled');
  });

  test.each([
    [['missing.txt'], {}, 'Cannot read missing.txt'],
    [[{ a: 1 }], {}, 'records([…]), and not an object'],
    [records([{ a: Number.NaN }]), {}, 'Record 1 holds NaN'],
    [records(['a', 'b\nc']), {}, 'Record 2 is not one line'],
    [records([]), { params: { 'stop-wrods': 'en' } }, 'Did you mean'],
  ])('refuses bad input before it makes a job: %#', async (inputs, options, message) => {
    const before = await latestJob();
    const error = await smelt.run('words', inputs, options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SmeltError);
    expect(error.message).toContain(message);
    expect((await latestJob())?.id).toBe(before?.id);
  });
});

describe("another job's result", () => {
  /** A job that counts its lines, and cannot end until `open` is called. A line `bad` fails it. */
  async function gated(lines: string[]) {
    const gate = join(folderWith(), 'gate');
    const map = `async map(line, emit, { params }) {
      while (!process.getBuiltinModule('fs').existsSync(params.gate)) await new Promise((done) => setTimeout(done, 10));
      if (line === 'bad') throw new Error('no good');
      emit(line, { n: 1 });
    }`;
    const path = blueprint(`params: { gate: { type: 'string', description: 'A path.' } }, ${map}`);
    return { job: await smelt.run(path, records(lines), { params: { gate } }), open: () => writeFileSync(gate, '') };
  }

  test('is awaited, joined with a file, and kept for its reader when it is deleted', async () => {
    const [first, second] = [await gated(['a', 'b', 'a']), await gated(['c'])];
    const right = file('towns.csv', 'name,town\na,Oslo\nc,Oslo\n');
    const left = [first.job, second.job.result('result')];
    const joined = await smelt.run('join', { left, right }, { params: { on: 'key:name' } });
    const summed = await smelt.run('group', joined, { params: { by: 'town', sum: 'n' } });
    await expect.poll(async () => (await summed.view()).waitingFor).toContain(`the result of job ${joined.id}`);
    first.open();
    await first.job.wait();
    await first.job.delete();
    second.open();
    expect(await pairsOf(summed)).toEqual([['Oslo', { count: 3, 'sum(n)': 3 }]]);

    const rerun = async ({ id }) => (await sandbox.api(`/api/jobs/${id}/rerun?wait=true`, { method: 'POST' })).json();
    expect(await rerun(summed)).toMatchObject({ state: 'done', files: { names: [`${joined.id}-result.jsonl`] } });
    expect(await rerun(joined)).toMatchObject({ code: 'input-gone' });
    expect((await joined.view()).inputKept).toBe(false);
  });

  test('is read by many tasks in order, with its line numbers', async () => {
    const lines = Array.from({ length: 60_000 }, (_, line) => `${line}`.padStart(40, '0'));
    const sorted = await smelt.run('sort', records(lines.toReversed()));
    const found = await smelt.run('grep', sorted, { params: { pattern: '999"' }, chunkSize: 1000 });
    const expected = lines.flatMap((key, at) => (key.endsWith('999') ? [[at + 1, `{"key":"${key}","value":1}`]] : []));
    expect((await pairsOf(found)).map(([[, line], text]) => [line, text])).toEqual(expected);
    expect((await found.view()).progress.steps.grep.tasks).toBeGreaterThan(1);
  });

  test.each([
    ['lines', 'JSON.parse(record).key'],
    ['jsonl', 'record.key'],
  ])('is shared among tasks within one block, if its %s are slow', async (format, key) => {
    const keys = Array.from({ length: 70 }, (_, line) => `${line}`.padStart(3, '0'));
    const sorted = await smelt.run('sort', records(keys));
    const slow = `for (const end = performance.now() + 10; performance.now() < end; );`;
    const map = `map(record, emit, { line }) { ${slow} emit(line, ${key}); }`;
    const job = await smelt.run(blueprint(`input: '${format}', ${map}`), sorted);
    expect(await pairsOf(job)).toEqual(keys.map((each, at) => [at + 1, each]));
    expect(Object.values((await job.view()).progress.steps)[0].tasks).toBeGreaterThan(1);
  });

  test('gives a step the records of its JSON Lines, with their line numbers', async () => {
    const values = `[{ a: [1.5, 'é'] }, 2n ** 70n, new Date(0)]`;
    const made = await smelt.run(
      blueprint(`map: (line, emit) => emit(line, ${values}[line])`),
      records(['0', '1', '2']),
    );
    const map = 'map: ({ key, value }, emit, { line }) => emit(line, [key, typeof value, value])';
    expect(await pairsOf(await smelt.run(blueprint(`input: 'jsonl', ${map}`), made))).toEqual([
      [1, ['0', 'object', { a: [1.5, 'é'] }]],
      [2, ['1', 'bigint', 2n ** 70n]],
      [3, ['2', 'object', { $date: '1970-01-01T00:00:00.000Z' }]],
    ]);
  });

  test('that never comes fails every job that waits for it, with the first cause', async () => {
    const [failing, cancelled] = [await gated(['bad']), await gated(['a'])];
    const last = await smelt.run('sort', await smelt.run('sort', failing.job));
    const other = await smelt.run('sort', cancelled.job);
    failing.open();
    await cancelled.job.cancel();
    await expect(last.wait()).rejects.toThrow(new RegExp(`result of job ${failing.job.id}, which failed.*no good`));
    await expect(other.wait()).rejects.toThrow('which was cancelled');
    await expect(smelt.run('sort', failing.job)).rejects.toThrow('no good');
  });
});

describe('the loops among the examples', () => {
  const example = async (name: string, data: string) => {
    const args = [`examples/${name}/main.js`, `examples/data/${data}`];
    return (await promisify(execFile)(process.execPath, args, { cwd: ROOT, env: { SMELT_DATA: sandbox.data } })).stdout;
  };
  const cellsOf = (text: string) =>
    text
      .trim()
      .split('\n')
      .map((line) => line.split(','));

  test('PageRank gives the ranks of a plain loop', async () => {
    const edges = cellsOf(readFileSync(join(ROOT, 'examples/data/links.csv'), 'utf8')).slice(1);
    let ranks = Object.fromEntries(edges.flat().map((page) => [page, 1]));
    for (let round = 0; round < 10; round++) {
      const next = Object.fromEntries(Object.keys(ranks).map((page) => [page, 0.15]));
      for (const [from, to] of edges) next[to] += (0.85 * ranks[from]) / edges.filter(([page]) => page === from).length;
      ranks = next;
    }
    const expected = Object.entries(ranks).map(([page, rank]) => [page, expect.closeTo(rank, 12)]);
    const printed = cellsOf(await example('pagerank', 'links.csv')).map(([page, rank]) => [page, Number(rank)]);
    expect(Object.fromEntries(printed)).toEqual(Object.fromEntries(expected));
  });

  test('k-means finds the middle of each cluster', async () => {
    expect(await example('k-means', 'points.csv')).toBe('[[-5,1],[1,6],[9,-1]]\n');
  });
});
