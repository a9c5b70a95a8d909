import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { compare } from '../../bench/race.ts';
import { folderWith } from '../support/files.ts';

// Other tests keep the machine busy.
vi.mock('../../bench/measure.ts', async (original) => ({ ...(await original()), untilQuiet: async () => {} }));

const ROWS = 'a,2\nb,1\n';

/** Compares runners that take the given times on a fake clock, and logs the order of their runs. */
async function outcomeOf(ours, theirs, targets = {}) {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  const folder = folderWith({ 'input.txt': 'a a b' });
  const order = [];
  const runner = ({ times, rows = ROWS, ...rest }) => ({
    ...rest,
    async run(_, output) {
      order.push(rest.form ?? rest.name);
      vi.advanceTimersByTime(times.shift());
      writeFileSync(output, rows);
    },
  });
  const plan = { work: 'Words', input: join(folder, 'input.txt'), format: 'csv', rounds: 3, targets };
  const bench = { scratch: (name) => join(folder, name) };
  const findings = [];
  for await (const finding of compare(bench, { ...plan, ours: [runner(ours)], theirs: theirs.map(runner) })) {
    findings.push(finding);
  }
  return { findings, order };
}

const smelt = (rows = ROWS) => ({ name: 'Smelt', times: [90, 10, 20], rows });

test("sets medians of interleaved runs against a peer's fastest form", async () => {
  const forms = [
    { name: 'Peer', form: 'slow', times: [500] },
    { name: 'Peer', form: 'quick', times: [30, 39, 400] },
  ];
  const { findings, order } = await outcomeOf(smelt(), forms, { Peer: 2 });
  expect(order).toEqual(['Smelt', 'slow', 'quick', 'Smelt', 'quick', 'Smelt', 'quick']);
  expect(findings).toMatchObject([{ smelt: '20 ms', against: 'Peer (quick) 39 ms: **1.95x**', outcome: 'missed' }]);
});

test('fails on one wrong row, a missing row, or no rows at all', async () => {
  const peer = (rows) => [{ name: 'Peer', times: [1, 1, 1], rows }];
  await expect(outcomeOf(smelt(), peer('a,2\nb,3\n'))).rejects.toThrow('Smelt has "b,1" where Peer has "b,3"');
  await expect(outcomeOf(smelt(), peer('a,2\n'))).rejects.toThrow('Smelt has "b,1" where Peer has ""');
  await expect(outcomeOf(smelt(''), peer(''))).rejects.toThrow('Smelt gave no rows');
});

test('gives no figure for a peer that is absent', async () => {
  const { findings } = await outcomeOf(smelt(), [{ name: 'Peer', absence: async () => 'it needs Java' }], { Peer: 2 });
  expect(findings).toMatchObject([{ against: 'Peer: it needs Java', outcome: 'not run' }]);
});
