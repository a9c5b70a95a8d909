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

test('group takes two small fields from a 15 MB line of JSON', async () => {
  const members = Array.from({ length: 300_000 }, (_, index) => `"m${index}":[]`).join(',');
  const line = `{"city":"Oslo","values":[${'1,'.repeat(5_500_000)}1],"more":{${members}},"amount":2}\n`;
  expect(line.length).toBeGreaterThan(14_500_000);
  const { stdout } = await run({ 'in.jsonl': line }, 'group', 'in.jsonl', '-p', 'by=city', '-p', 'sum=amount');
  expect(stdout).toBe('{"key":"Oslo","value":{"count":1,"sum(amount)":2}}\n');
  expect((await sandbox.instances()).map(({ crashes }) => crashes).filter(Boolean)).toEqual([]);
});
