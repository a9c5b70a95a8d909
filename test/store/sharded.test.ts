import { afterAll, beforeAll, expect, test } from 'vitest';
import { mapReduce } from '../../shared/blueprints/index.ts';
import { CollectionReader } from '../../shared/connectors/mongodb/reader.ts';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { rowsFrom, testDatabase } from '../support/collections.ts';
import { startShardedCluster } from '../support/mongo-clusters.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

let cluster: Awaited<ReturnType<typeof startShardedCluster>>;
let sandbox: TestSandbox;
beforeAll(async () => {
  cluster = await startShardedCluster();
  sandbox = await startSandbox({ mongodb: `${cluster.router.uri}smelt` });
}, 600_000);
afterAll(async () => {
  await sandbox?.stop();
  await cluster?.stop();
});

test('a job runs through mongos, with the blob collection sharded', { timeout: 600_000 }, async () => {
  const { router } = cluster;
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

test('a sharded collection is read once, as of one moment, and can be merged into', { timeout: 600_000 }, async () => {
  const { router } = cluster;
  const { db, url, reach } = await testDatabase(`${router.uri}shop`);
  await router.command({ shardCollection: 'shop.orders', key: { n: 'hashed' } });
  await router.command({ shardCollection: 'shop.totals', key: { _id: 'hashed' } });
  const orders = db.collection<never>('orders');
  const numbers = Array.from({ length: 100 }, (_, n) => n);
  await orders.insertMany(
    numbers.map((n) => ({ _id: n % 2 ? n : `id${n}`, n, kind: n % 2 ? 'odd' : null })) as never[],
  );

  const run = (...flags: string[]) =>
    sandbox.cli(['run', 'group', url('orders'), '-p', 'by=kind', '-o', url('totals'), ...flags]);
  expect((await run('--overwrite')).stderr).toContain('is sharded');
  expect(await run('--output-mode', 'merge', '--chunk-size', '1K')).toMatchObject({ status: 0 });
  const totals = await db.collection('totals').find().sort({ _id: 1 }).toArray();
  expect(totals).toEqual([null, 'odd'].map((_id) => ({ _id, value: { count: 50 } })));

  let emptied: Promise<unknown>;
  const emptying = mapReduce({
    input: 'table',
    async map({ n }, emit) {
      emptied ??= orders.deleteMany();
      await emptied;
      emit(n);
    },
  });
  const rows = await rowsFrom(reach('orders'), emptying, { chunkSize: 300 });
  expect(rows.map(({ value }) => value as number).sort((a, b) => a - b)).toEqual(numbers);

  // A snapshot from long ago stands for one that has expired.
  await orders.insertOne({ n: 1 } as never);
  const reader = new CollectionReader(reach('orders'), new AbortController().signal);
  const { read, ranges } = await reader.list({});
  expect(await reader.open({ ...read, snapshot: { t: 1, i: 1 } }, ranges[0])).toBe(false);
  expect((await reader.next()).bytes.length).toBeGreaterThan(0);

  await (await db.createCollection('capped', { capped: true, size: 4096 })).insertOne({ n: 1 });
  expect(await rowsFrom(reach('capped'), emptying)).toHaveLength(1);
});
