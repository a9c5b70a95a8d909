import { randomBytes } from 'node:crypto';
import { BLOBS_SERVICE_NAME, type S3Binding } from '../platform/binding.ts';
import { type Collection, type Store, StoreError, type StoreOptions, type Usage } from './store.ts';

/** Each store has a folder of its own in here, so that several can share a bucket without sweeping each other's blobs. */
export const BUCKET_FOLDER = 'smelt-blobs';

/** Its one record says that the store has blobs in a bucket, and in which folder. */
const bucketFolders: Collection<{ folder: string }> = { name: 'bucket' };
const ONLY = 'current';

/** The store, with its new blobs in `bucket`. With no bucket, it is refused if some of its blobs are in one. */
export async function withBlobsIn(
  store: Store,
  bucket: S3Binding | undefined,
  { keepTrying }: Pick<StoreOptions, 'keepTrying'> = {},
): Promise<Store> {
  const { records } = store;
  const stored = (await records.get(bucketFolders, ONLY))?.value;
  if (!bucket && !stored) return store;
  if (!bucket) {
    const remedy = `Bind the service ${BLOBS_SERVICE_NAME} to every app, or name it in the sandbox's settings`;
    throw new StoreError('unsuitable', `This store keeps its blobs in a bucket. ${remedy}, then restart.`);
  }

  const [{ S3Client }, { BucketBlobs }] = await Promise.all([import('./s3/client.ts'), import('./s3/blobs.ts')]);
  const client = new S3Client(bucket);
  const folder = stored?.folder ?? `${BUCKET_FOLDER}/${randomBytes(8).toString('hex')}/`;
  const blobs = new BucketBlobs(client, folder, store.blobs, store.usage as Usage);
  try {
    // A bucket that is of no use is refused now, before the store comes to depend on it.
    const probe = `probe/${randomBytes(8).toString('hex')}`;
    if (!stored) await blobs.write(`${probe}/0`, Buffer.alloc(1));
    await blobs.remove(probe);
  } catch (error) {
    if (!(error instanceof StoreError && error.reason === 'unavailable' && keepTrying?.(error))) throw error;
    return withBlobsIn(store, bucket, { keepTrying });
  }
  const isSettled = stored || (await records.swap(bucketFolders, ONLY, undefined, { folder }));
  return isSettled ? { ...store, blobs } : withBlobsIn(store, bucket, { keepTrying });
}
