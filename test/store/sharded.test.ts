import { expect, onTestFinished, test } from 'vitest';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { startShardedCluster } from '../support/mongo-clusters.ts';
import { startSandbox } from '../support/sandbox.ts';

test('a job runs through mongos, with the blob collection sharded', { timeout: 600_000 }, async () => {
  const { router, stop } = await startShardedCluster();
  onTestFinished(stop);
  const sandbox = await startSandbox({ mongodb: `${router.uri}smelt` });
  onTestFinished(() => sandbox.stop());
  await router.command({ createIndexes: 'blobs', indexes: [{ key: { _id: 'hashed' }, name: 'hashed' }] }, 'smelt');
  await router.command({ shardCollection: 'smelt.blobs', key: { _id: 'hashed' } });

  const input = 'a bb ccc ccc\n'.repeat(800_000);
  const { stdout, stderr } = await sandbox.cli(['run', 'words', '--format', 'csv', '--chunk-size', '512K'], { input });
  expect(stdout.trim().split(/\r?\n/), stderr).toEqual(['word,count', 'ccc,1600000', 'a,800000', 'bb,800000']);

  const { cursor } = await router.command({ aggregate: 1, pipeline: [{ $shardedDataDistribution: {} }], cursor: {} });
  const { shards } = cursor.firstBatch.find(({ ns }) => ns === 'smelt.blobs');
  expect(shards.map(({ shardName }) => shardName).sort()).toEqual(['config', 'shard']);
  const blobs = shards.reduce((count, { numOwnedDocuments }) => count + numOwnedDocuments, 0);
  expect(blobs).toBeGreaterThan(input.length / MAX_BLOB_BYTES);
});
