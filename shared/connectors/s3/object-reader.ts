import pLimit from 'p-limit';
import type { App } from '../../model/app.ts';
import { free } from '../../platform/free.ts';
import { type ObjectVersion, readBody, S3Client } from '../../store/s3/client.ts';
import { S3Error } from '../../store/s3/errors.ts';
import { MAX_BLOB_BYTES, StoreError } from '../../store/store.ts';
import { JobCredentials, readSecrets } from '../places/secrets.ts';
import { locate, neighbour, type ObjectPage, objectName } from './object-list.ts';

/** Small objects cost a round trip each, so many are fetched at once. */
const REQUESTS_AT_ONCE = 16;
/** How many blobs are fetched ahead of a task that reads forwards, and how many of those one worker holds in all. */
const BLOBS_AHEAD = 2;
const MOST_HELD = 4;

interface OpenPage extends ObjectPage {
  client: S3Client;
}

/** Serves the blobs of extents that are objects. One serves all of a worker's tasks. */
export class ObjectReader {
  readonly #inTurn = pLimit(REQUESTS_AT_ONCE);
  readonly #ahead = new Map<string, Promise<Buffer>>();
  /** The blobs that would come next, for each of the latest reads. */
  #expected: string[] = [];

  constructor(private readonly app: Pick<App, 'name' | 'connections' | 'store'>) {}

  async read(blob: string, into: Uint8Array): Promise<number> {
    const fetched = this.#ahead.get(blob);
    this.#ahead.delete(blob);
    const page = await this.#open(locate(blob).page);
    const reading = fetched ?? this.#fetch(page, blob);
    if (this.#expected.includes(blob)) this.#fetchAhead(page, blob);
    this.#expected = [neighbour(blob, 1), ...this.#expected].slice(0, MOST_HELD);
    const bytes = await reading;
    const length = bytes.copy(into);
    free(bytes);
    return length;
  }

  #fetchAhead(page: OpenPage, after: string): void {
    for (let distance = 1; distance <= BLOBS_AHEAD; distance++) {
      const blob = neighbour(after, distance);
      if (this.#ahead.has(blob)) continue;
      const fetching = this.#fetch(page, blob);
      // A failure is not kept for a later attempt to meet.
      fetching.catch(() => this.#ahead.delete(blob));
      this.#ahead.set(blob, fetching);
    }
    for (const oldest of [...this.#ahead.keys()].slice(0, -MOST_HELD)) this.#ahead.delete(oldest);
  }

  async #open(name: string): Promise<OpenPage> {
    const { blobs } = this.app.store;
    const buffer = Buffer.allocUnsafeSlow(MAX_BLOB_BYTES);
    const page: ObjectPage = JSON.parse(buffer.toString('utf8', 0, await blobs.read(name, buffer)));
    free(buffer);
    const server = new JobCredentials(this.app, await readSecrets(blobs, page)).serverOf(page.place);
    return { ...page, client: new S3Client({ ...server, region: page.region }, true) };
  }

  /** A blob past the end of the page is empty. */
  async #fetch(page: OpenPage, blob: string): Promise<Buffer> {
    const { start } = locate(blob);
    const bytes = Buffer.allocUnsafeSlow(MAX_BLOB_BYTES);
    const reads: Promise<void>[] = [];
    // Where the object starts, counted from the start of the blob.
    let offset = -start;
    for (const object of page.objects) {
      const [from, to] = [Math.max(offset, 0), Math.min(offset + object.size, MAX_BLOB_BYTES)];
      const position = from - offset;
      if (from < to) reads.push(this.#inTurn(() => readPart(page, object, position, bytes.subarray(from, to))));
      offset += object.size;
    }
    await Promise.all(reads);
    return bytes.subarray(0, Math.max(0, offset));
  }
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
