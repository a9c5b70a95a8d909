import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { PrivateValues } from '../../cli/client/api.ts';
import type { JobView } from '../../shared/jobs/view.ts';
import { newBucket } from '../../test/support/s3.ts';
import type { Cluster } from './cluster.ts';
import type { Dice } from './dice.ts';
import { textLines, wordResults } from './expected.ts';
import { endedWhileChecking, removeJob, untilNone } from './jobs.ts';

const OBJECTS = 6;
const LINES_AN_OBJECT = 1000;
const OUTPUT = 'words.jsonl';
const OLD = 'What the object held before the job.\n';

/**
 * A job from objects, of which every other one is gzipped, to an object. Until it ends, a reader must see the old object or
 * all of the new one. Afterwards the bucket must hold no other new object, and no unfinished upload.
 */
export async function bucketWorkload({ api, s3 }: Cluster, dice: Dice): Promise<void> {
  const texts = Array.from({ length: OBJECTS }, () => textLines(dice, LINES_AN_OBJECT));
  const inputs = texts.map((lines, n) => [`texts/${n}`, n % 2 === 0 ? lines.join('\n') : gzipSync(lines.join('\n'))]);
  const objects = { ...Object.fromEntries(inputs), [OUTPUT]: OLD };
  const bucket = await newBucket(objects, s3);
  const expected = wordResults(texts.flat())
    .result.map(([key, value]) => `${JSON.stringify({ key, value })}\n`)
    .join('');
  const output = async (): Promise<string> => String(await bucket.get(OUTPUT));

  const query = {
    blueprint: 'words',
    place: new PrivateValues([bucket.url('texts/')]),
    output: new PrivateValues([bucket.url(OUTPUT)]),
    overwrite: true,
    'chunk-size': dice.pick(['16K', '64K']),
  };
  const { id } = await api.create<JobView>('/jobs', { query });
  await endedWhileChecking(api, id, async () =>
    assert([OLD, expected].includes(await output()), `Job ${id} showed half a replacement.`),
  );
  assert((await output()) === expected, `Job ${id} left the wrong rows in ${OUTPUT}.`);
  assert.deepEqual(await bucket.keys(), Object.keys(objects), `Job ${id} left other objects.`);
  await untilNone(() => bucket.uploads(OUTPUT), `Job ${id} left an unfinished upload.`);
  await removeJob(api, id);
}
