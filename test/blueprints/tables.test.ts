import { afterAll, beforeAll, expect, test } from 'vitest';
import { folderWith, stepFile } from '../support/files.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox.stop());

const FILTER = stepFile(
  "input: { records: 'csv', columns: { city: 'text', amount: 'number' } },\nmap(row, emit) { if (row.amount > 1) emit(row); },",
);
const PIPELINE = `steps:
  filter: { use: ./filter.ts }
  group: { use: group }
topics:
  rows: { consumers: [filter.in] }
  kept: { producers: [filter.out], consumers: [group.in] }
  totals: { producers: [group.out] }
`;

const run = (files, ...args) => sandbox.cli(['run', ...args, '--format', 'jsonl'], { cwd: folderWith(files) });

test('a filter feeds group, which refuses a column that its records lack', async () => {
  const files = { 'filter.ts': FILTER, 'job.yml': PIPELINE, 'in.csv': 'city,amount\nOslo,1\nOslo,2.5\nOslo,3\n' };
  const right = await run(files, 'job.yml', 'in.csv', '-p', 'by=city', '-p', 'sum=amount');
  expect(right.stdout).toBe('{"key":"Oslo","value":{"count":2,"sum(amount)":5.5}}\n');
  const wrong = await run(files, 'job.yml', 'in.csv', '-p', 'by=town');
  expect(wrong).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('There is no column "town"') });
});

test('group reads the lines that grep found', async () => {
  const job = PIPELINE.replace('./filter.ts', 'grep');
  const lines = '{"city":"Oslo","amount":1}\n{"city":"Rome","amount":5}\n{"city":"Oslo","amount":2}\n';
  const params = ['text=Oslo', 'by=city', 'sum=amount'].flatMap((param) => ['-p', param]);
  const { stdout } = await run({ 'job.yml': job, 'in.jsonl': lines }, 'job.yml', 'in.jsonl', ...params);
  expect(stdout).toBe('{"key":"Oslo","value":{"count":2,"sum(amount)":3}}\n');
});

test('a scanner gets each line under its own inlet, and a package reads a file beside itself', async () => {
  const files = {
    'parity.ts': `import parity from 'parity';\n${stepFile("outlets: ['odd', 'even'], map: (line, emit) => emit.to(parity(line))(line),")}`,
    'node_modules/parity/index.js': `const names = require('fs').readFileSync(__dirname + '/names.txt', 'utf8').split(',');
      module.exports = (number) => names[number % 2];`,
    'node_modules/parity/names.txt': 'even,odd',
    'totals.ts': stepFile(`inlets: ['odd', 'even'], input: 'text', combine: sum,
      scan: (emit, context) => ({
        scan: ({ bytes }) => String(bytes).trim().split('\\n').map((line) => emit(context.inlet, Number(line))).length,
      }),`),
    'job.yml': `steps: { parity: { use: ./parity.ts }, totals: { use: ./totals.ts } }
topics:
  raw: { consumers: [parity.in] }
  odd: { producers: [parity.odd], consumers: [totals.odd] }
  even: { producers: [parity.even], consumers: [totals.even] }
  result: { producers: [totals.out] }`,
    'in.txt': '1\n3\n20\n5\n40\n',
  };
  expect(await run(files, 'job.yml', 'in.txt')).toMatchObject({
    stdout: '{"key":"even","value":60}\n{"key":"odd","value":9}\n',
  });
});

test('min and max order cells by their value, and windowOf refuses seconds since 1970', async () => {
  const step = `import { max, min, together, windowOf } from 'smelt-mapreduce';\n${stepFile(
    "input: 'csv', map: (row, emit) => emit(windowOf(Number(row.at), '1d'), row.n), combine: together({ min, max }),",
  )}`;
  const at = (time) => ({ 'job.ts': step, 'in.csv': `at,n\n${time},9\n${time},10\n${time},100\n` });
  expect(JSON.parse((await run(at(1.7e12), 'job.ts', 'in.csv')).stdout).value).toEqual({ min: '9', max: '100' });
  expect(await run(at(1.7e9), 'job.ts', 'in.csv')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('seconds'),
  });
});

test('group takes two small fields from a 15 MB line of JSON', async () => {
  const members = Array.from({ length: 300_000 }, (_, index) => `"m${index}":[]`).join(',');
  const line = `{"city":"Oslo","values":[${'1,'.repeat(5_500_000)}1],"more":{${members}},"amount":2}\n`;
  expect(line.length).toBeGreaterThan(14_500_000);
  const { stdout } = await run({ 'in.jsonl': line }, 'group', 'in.jsonl', '-p', 'by=city', '-p', 'sum=amount');
  expect(stdout).toBe('{"key":"Oslo","value":{"count":1,"sum(amount)":2}}\n');
  expect((await sandbox.instances()).map(({ crashes }) => crashes).filter(Boolean)).toEqual([]);
});
