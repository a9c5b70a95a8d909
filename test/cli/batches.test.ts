import { PassThrough, Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { wholeLines } from '../../cli/jobs/batches.ts';

const never = new AbortController().signal;

test('batches hold every byte once, and all but the last end at a line end', async () => {
  const piece = fc.string({ unit: fc.constantFrom('a', 'é', '\n', '\r\n', '"'), minLength: 1 });
  const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
    const batches: string[] = [];
    for await (const batch of wholeLines(Readable.from(pieces), 'in', never)) batches.push(`${batch}`);
    expect(batches.join('')).toBe(pieces.join(''));
    expect(batches.slice(0, -1).filter((batch) => !batch.endsWith('\n'))).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 200 });
});

test('a row with a quoted line end stays whole, and a stray quote holds nothing back for good', async () => {
  const source = new PassThrough();
  const batches = wholeLines(source, 'in', never);
  const next = async (text: string) => source.write(text) && `${(await batches.next()).value}`;
  expect(await next('k,note\na,"x\n')).toBe('k,note\n');
  expect(await next('y"\n')).toBe('a,"x\ny"\n');
  expect(await next('a 5" nail\nunfin')).toBe('a 5" nail\n');
});

test('finishing early leaves out a line that is only partly written', async () => {
  const source = new PassThrough();
  const finish = new AbortController();
  const batches = wholeLines(source, 'in', finish.signal);
  source.write('one\ntw');
  expect(`${(await batches.next()).value}`).toBe('one\n');
  finish.abort();
  expect((await batches.next()).done).toBe(true);
});
