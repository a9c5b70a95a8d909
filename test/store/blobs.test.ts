import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { describe, expect, test } from 'vitest';
import { readExtent, writeExtent } from '../../shared/store/extent.ts';
import { withBlobsIn } from '../../shared/store/in-bucket.ts';
import { MAX_BLOB_BYTES } from '../../shared/store/store.ts';
import { newBucket } from '../support/s3.ts';
import { describeStores, newBinding, testStore } from '../support/stores.ts';

/** Changes a blob's stored bytes behind the store's back. */
async function tamper(binding, name, change) {
  if (binding.bucket) {
    const { client, get, keys } = binding.bucket;
    const key = (await keys()).find((each) => each.endsWith(`/${name}.blob`));
    const checksum = 'x-amz-meta-smelt-checksum';
    const headers = { [checksum]: (await client.call({ method: 'HEAD', key }))[checksum] };
    return client.call({ method: 'PUT', key, headers, body: change(await get(key)) });
  }
  if (binding.embedded) {
    const path = join(binding.embedded, 'blobs', `${name}.blob`);
    return writeFileSync(path, change(readFileSync(path)));
  }
  const client = new MongoClient(binding.uri, { promoteBuffers: true });
  const blobs = client.db().collection('blobs');
  await blobs.updateOne({ _id: name }, { $set: { bytes: change((await blobs.findOne({ _id: name })).bytes) } });
  await client.close();
}

const newPlace = async (kind) =>
  kind === 'bucket' ? { ...(await newBinding('embedded')), bucket: await newBucket() } : newBinding(kind);

const storeAt = async (binding) => withBlobsIn(await testStore(binding), binding.bucket?.binding);

describe.each(['embedded', 'mongodb', 'bucket'])('blobs (%s)', (kind) => {
  test.each([0, 1, 5000, MAX_BLOB_BYTES])('%i bytes go from shared memory to shared memory', async (size) => {
    const { blobs, usage } = await storeAt(await newPlace(kind));
    const before = { ...usage };
    const bytes = randomBytes(size);
    const shared = new Uint8Array(new SharedArrayBuffer(size + 20));
    shared.set(bytes, 3);
    await blobs.write('a/b', shared.subarray(3, 3 + size));
    shared.fill(7);
    expect(await blobs.read('a/b', shared.subarray(10))).toBe(size);
    expect(bytes.equals(shared.subarray(10, 10 + size))).toBe(true);
    expect([shared[9], shared[10 + size]]).toEqual([7, 7]);
    expect(usage).toEqual({
      operations: before.operations + 2,
      bytesRead: before.bytesRead + size,
      bytesWritten: before.bytesWritten + size,
    });
  });

  test('many blobs at once, of any size and however well they compress, come back as they were', async () => {
    const { blobs } = await storeAt(await newPlace(kind));
    const contents = [40, 4000, 9000, MAX_BLOB_BYTES].flatMap((size) => {
      const noise = randomBytes(size);
      return [noise, Buffer.alloc(size, 'ab'), Buffer.from(noise).fill(0, size * 0.75)];
    });
    await Promise.all(contents.map((bytes, n) => blobs.write(`a/${n}`, Buffer.from(bytes))));
    const intact = contents.map(async (bytes, n) => {
      const into = Buffer.alloc(bytes.length);
      return (await blobs.read(`a/${n}`, into)) === bytes.length && into.equals(bytes);
    });
    expect(await Promise.all(intact)).toEqual(contents.map(() => true));
  });

  test('an extent spans blobs, and can be written again', async () => {
    const { blobs } = await storeAt(await newPlace(kind));
    const bytes = randomBytes(2 * MAX_BLOB_BYTES + 5);
    await writeExtent(blobs, 'x', bytes);
    expect((await readExtent(blobs, await writeExtent(blobs, 'x', bytes))).equals(bytes)).toBe(true);
  });

  test('a missing, short, altered or oversized blob is an error', async () => {
    const binding = await newPlace(kind);
    const { blobs } = await storeAt(binding);
    for (const name of ['short', 'empty', 'altered', 'long']) await blobs.write(name, Buffer.alloc(100, 'a'));
    await tamper(binding, 'short', (bytes) => bytes.subarray(0, -1));
    await tamper(binding, 'empty', (bytes) => bytes.subarray(0, 0));
    await tamper(binding, 'altered', (bytes) => bytes.fill('b', bytes.length >> 1, (bytes.length >> 1) + 1));
    await expect(blobs.read('none', Buffer.alloc(200))).rejects.toMatchObject({ reason: 'missing' });
    for (const name of ['short', 'empty', 'altered']) {
      await expect(blobs.read(name, Buffer.alloc(200))).rejects.toMatchObject({ reason: 'damaged' });
    }
    await expect(blobs.read('long', Buffer.alloc(99))).rejects.toMatchObject({ reason: 'damaged' });
  });

  test('folders are listed and removed by whole segments', async () => {
    const { blobs } = await storeAt(await newPlace(kind));
    const many = Array.from({ length: 300 }, (_, n) => `j/a/x/${n}`);
    const names = [...many, 'j/a', 'j/a-b/0', 'j/a0/0', 'j/b/only/0', 'j2/c'];
    await Promise.all(names.map((name) => blobs.write(name, Buffer.from(name))));
    expect((await blobs.list('j')).sort()).toEqual(['a', 'a-b', 'a0', 'b']);
    expect(await blobs.list('j/a/x')).toHaveLength(300);
    for (const folder of ['j/a', 'j/b/only', 'never/there']) await blobs.remove(folder);
    expect(await blobs.list('j/a')).toEqual([]);
    expect((await blobs.list('j')).sort()).toEqual(['a', 'a-b', 'a0']);
    expect(await blobs.read('j/a', Buffer.alloc(9))).toBe(3);
  });

  test.each(['', '..', 'a/../b', '/a', 'a/', 'a.b'])('the name %j is refused', async (name) => {
    const { blobs } = await storeAt(await newPlace(kind));
    const bytes = Buffer.alloc(1);
    for (const call of ['write', 'read', 'list', 'remove']) {
      await expect(blobs[call](name, bytes)).rejects.toThrow('not a valid blob name');
    }
  });
});

describeStores('a store that is given a bucket', (kind) => {
  test('keeps its earlier blobs, writes new ones only to the bucket, and then needs it', async () => {
    const [store, bucket] = await Promise.all([testStore(kind), newBucket()]);
    await store.blobs.write('j/old/0', Buffer.from('old'));
    const { blobs } = await withBlobsIn(store, bucket.binding);
    await blobs.write('j/new/0', Buffer.from('new'));
    expect(await store.blobs.list('j')).toEqual(['old']);
    expect((await blobs.list('j')).sort()).toEqual(['new', 'old']);
    expect(String(await readExtent(blobs, { name: 'j/old', size: 3 }))).toBe('old');
    const other = await withBlobsIn(await testStore('embedded'), bucket.binding);
    expect(await other.blobs.list('j')).toEqual([]);
    await expect(withBlobsIn(store, undefined)).rejects.toThrow('Bind the service smelt-blobs');
    await blobs.remove('j');
    expect([await blobs.list('j'), await bucket.keys()]).toEqual([[], []]);
  });

  test('does not come to depend on one that it cannot use', async () => {
    const [store, { binding }] = await Promise.all([testStore(kind), newBucket()]);
    await expect(withBlobsIn(store, { ...binding, bucket: 'not-there' })).rejects.toThrow('There is no bucket');
    expect(await withBlobsIn(store, undefined)).toBe(store);
  });
});
