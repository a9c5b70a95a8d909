import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { ObjectWriter } from '../../shared/connectors/s3/writer.ts';
import { newBucket } from '../support/s3.ts';

test('a result of several parts shows all at once, although an abandoned attempt has sent a part again', async () => {
  const bucket = await newBucket();
  const bytes = randomBytes(17 << 20);
  const writerOf = (...pieces: Buffer[]) =>
    new ObjectWriter({
      job: { id: 'job' },
      index: 0,
      place: { name: 'out', key: 'out' },
      server: bucket.binding,
      signal: new AbortController().signal,
      exportAs: () => pieces,
    } as never);
  const writer = writerOf(bytes.subarray(0, 1000), bytes.subarray(1000));
  await writer.begin();
  const { draft } = await writer.begin();
  const receipt = await writer.write(draft);
  await writerOf(Buffer.from('other bytes')).write(draft);
  expect([receipt.length, await bucket.keys()]).toEqual([2, []]);
  await writer.commit(draft, [receipt]);
  await writer.commit(draft, [receipt]);
  await writer.discard(draft);
  expect([(await bucket.get('out')).equals(bytes), await bucket.uploads('out')]).toEqual([true, []]);
});
