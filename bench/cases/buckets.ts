import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { formatSize } from '../../shared/platform/units.ts';
import { minioCommand, newBucket, startS3Server, type TestBucket } from '../../test/support/s3.ts';
import { type Bench, type Case, MB } from '../case.ts';
import { english } from '../inputs/text.ts';
import { formatTime, timed } from '../measure.ts';
import { aboutScalingOn, placeScaling } from '../place-scaling.ts';

/** Starts a server, and shares the lines of an English text out among objects below `texts/`. */
async function bucketOfTexts(
  bench: Bench,
  bytes: number,
  count: number,
): Promise<{ bucket: TestBucket; file: string; work: string }> {
  const server = await startS3Server();
  bench.defer(() => server.stop());
  const file = english(bytes);
  const text = readFileSync(file);
  const cutAt = (n: number): number =>
    n === 0 ? 0 : text.indexOf('\n', Math.floor((n * text.length) / count)) + 1 || text.length;
  const objects = Array.from({ length: count }, (_, n) => [`texts/${n}.txt`, text.subarray(cutAt(n), cutAt(n + 1))]);
  const emulated = minioCommand()[0].startsWith('qemu') ? 'emulated ' : '';
  const work = `\`words\`, ${formatSize(bytes)} in ${count.toLocaleString('en')} objects on ${emulated}MinIO`;
  return { bucket: await newBucket(Object.fromEntries(objects), server.uri), file, work };
}

const objects: Case = {
  name: 'objects',
  about: 'A job from 10,000 objects to an object',
  async *run(bench) {
    const { bucket, file, work } = await bucketOfTexts(bench, bench.scaled(128 * MB), bench.scaled(10_000));
    const smelt = await bench.sandbox();
    const ms = await timed(() => smelt.cli('run', 'words', bucket.url('texts/'), '-o', bucket.url('words.csv')));
    assert.equal(String(await bucket.get('words.csv')), await smelt.cli('run', 'words', file, '--format', 'csv'));
    yield { work, smelt: formatTime(ms) };
  },
};

const scaling: Case = {
  name: 'bucket-scaling',
  about: aboutScalingOn('a bucket'),
  async *run(bench) {
    const { bucket, work } = await bucketOfTexts(bench, bench.scaled(1024 * MB), 32);
    const server = await bench.mongoServer();
    yield await placeScaling(bench, {
      work,
      server,
      connection: bucket.url(),
      input: 'texts/',
      readOutput: bucket.get,
    });
  },
};

export const bucketCases = [objects, scaling];
