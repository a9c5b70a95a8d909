import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { App } from '../../model/app.ts';
import { free } from '../../platform/free.ts';
import { type ObjectVersion, readBody, S3Client } from '../../store/s3/client.ts';
import { S3Error } from '../../store/s3/errors.ts';
import { MAX_BLOB_BYTES, StoreError } from '../../store/store.ts';
import { JobCredentials, readSecrets } from '../places/secrets.ts';
import { locate, type ObjectPage, objectName } from './object-list.ts';

/** Small objects cost a round trip each, so many are fetched at once. */
const REQUESTS_AT_ONCE = 32;
const MOST_KEPT = 4;
const KEEP_MS = 10_000;

type Instance = Pick<App, 'name' | 'connections' | 'store'>;

interface OpenPage extends ObjectPage {
  client: S3Client;
}

/**
 * Reads the blobs of extents that are objects, for all of a worker's tasks. It keeps the latest for a while, because
 * several short tasks may share one, and fetching it again would take a request for each of its objects.
 */
export class ObjectReader {
  readonly #kept = new Map<string, Promise<Buffer>>();
  readonly #forgetting = setTimeout(() => this.#kept.clear(), KEEP_MS).unref();

  constructor(private readonly app: Instance) {}

  async read(blob: string, into: Uint8Array): Promise<number> {
    const fetching = this.#kept.get(blob) ?? fetchBlob(this.app, blob);
    this.#kept.delete(blob);
    this.#kept.set(blob, fetching);
    for (const [oldest, bytes] of [...this.#kept].slice(0, -MOST_KEPT)) {
      this.#kept.delete(oldest);
      // Those who wait for these bytes began to do so earlier, so they copy them first.
      bytes.then(free, () => 'Its readers meet the error.');
    }
    try {
      return (await fetching).copy(into);
    } catch (error) {
      this.#kept.delete(blob);
      throw error;
    } finally {
      this.#forgetting.refresh();
    }
  }
}

async function fetchBlob(app: Instance, blob: string): Promise<Buffer> {
  const { page: name, start } = locate(blob);
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const page = await openPage(app, name, ended.signal);
  const pageBytes = page.objects.reduce((sum, { size }) => sum + size, 0);
  const bytes = Buffer.allocUnsafeSlow(Math.min(pageBytes - start, MAX_BLOB_BYTES));
  const inTurn = pLimit(REQUESTS_AT_ONCE);
  const reads: Promise<void>[] = [];
  // Where the object starts, counted from the start of the blob.
  let offset = -start;
  for (const object of page.objects) {
    const [from, to] = [Math.max(offset, 0), Math.min(offset + object.size, bytes.length)];
    if (from < to) reads.push(inTurn(readPart, page, object, from - offset, bytes.subarray(from, to)));
    offset += object.size;
  }
  // The first failure breaks off the other reads.
  await Promise.all(reads).finally(() => ended.abort());
  return bytes;
}

async function openPage(app: Instance, name: string, signal: AbortSignal): Promise<OpenPage> {
  const { blobs } = app.store;
  const buffer = Buffer.allocUnsafeSlow(MAX_BLOB_BYTES);
  const page: ObjectPage = JSON.parse(buffer.toString('utf8', 0, await blobs.read(name, buffer)));
  free(buffer);
  const server = new JobCredentials(app, await readSecrets(blobs, page)).serverOf(page.place);
  return { ...page, client: new S3Client({ ...server, region: page.region }, { isKnown: true, signal }) };
}

/** Fills `into` from the version of an object that was listed, starting at `position`. */
async function readPart(page: OpenPage, object: ObjectVersion, position: number, into: Uint8Array): Promise<void> {
  const { key, etag } = object;
  const headers = { Range: `bytes=${position}-${position + into.length - 1}`, 'If-Match': etag };
  const name = objectName(page.place, key);
  const changed = (how: string): StoreError =>
    new StoreError('changed', `${name} ${how} after the job had listed it. Run the job again once it is still.`);
  const isIntact = await page.client
    .send({ method: 'GET', key, headers }, async (response) => {
      // Not every server heeds If-Match.
      return (await readBody(response, into)) === into.length && sameTag(response.headers.etag, etag);
    })
    .catch((error) => {
      if (!(error instanceof S3Error) || error.reason === 'unavailable') throw error;
      if (error.reason === 'missing') throw changed('was deleted');
      // No other attempt would fare better, so the job fails as it does for any input that has changed.
      throw error.reason === 'changed'
        ? changed('was changed')
        : new StoreError('changed', `${name}: ${error.message}`);
    });
  if (!isIntact) throw changed('was changed');
}

/** Servers differ in whether a listing puts a tag in quotes. */
const sameTag = (a: string | undefined, b: string): boolean => a?.replaceAll('"', '') === b.replaceAll('"', '');
