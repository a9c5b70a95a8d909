import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Decimal } from 'smelt-mapreduce';
import { type Client, connect, file, JobError, records, SmeltError } from 'smelt-mapreduce/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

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

  test('downloads a long result whole, and can leave it early', async () => {
    const lines = Array.from({ length: 30_000 }, (_, line) => `é${String(line).padStart(9, '0')}`);
    const job = await smelt.run('sort', records(lines.toReversed()));
    for await (const row of job.rows()) if (row.key === lines[1]) break;
    expect((await job.collect()).map(({ key }) => key)).toEqual(lines);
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
