import pLimit from 'p-limit';
import { checkBlobName, checksumOf, damagedBlob, sealBlob } from '../checks.ts';
import type { Blobs, Usage } from '../store.ts';
import { readBody, type S3Client } from './client.ts';
import { ignoreMissing } from './errors.ts';

const REQUESTS_AT_ONCE = 8;
const CHECKSUM = 'x-amz-meta-smelt-checksum';
/** Some servers cannot hold both the key `a/b` and keys below `a/b/`. No blob's name has a dot. */
const SUFFIX = '.blob';

/** One object for each blob, below `prefix`. Blobs that were written to `earlier` can still be read and removed. */
export class BucketBlobs implements Blobs {
  readonly #inTurn = pLimit(REQUESTS_AT_ONCE);

  constructor(
    private readonly client: S3Client,
    private readonly prefix: string,
    private readonly earlier: Blobs,
    private readonly usage: Usage,
  ) {}

  async write(name: string, bytes: Uint8Array): Promise<void> {
    const headers = { [CHECKSUM]: String(sealBlob(name, bytes)), 'Content-Type': 'application/octet-stream' };
    await this.#request(() =>
      this.client.call({ method: 'PUT', key: this.#keyOf(name, SUFFIX), headers, body: bytes }),
    );
    this.usage.bytesWritten += bytes.length;
  }

  async read(name: string, into: Uint8Array): Promise<number> {
    const key = this.#keyOf(name, SUFFIX);
    const found = await this.#request(() =>
      this.client.send({ method: 'GET', key }, async (response) => ({
        checksum: Number(response.headers[CHECKSUM]),
        length: await readBody(response, into),
      })),
    ).catch(ignoreMissing);
    if (!found) return this.earlier.read(name, into);
    const { length, checksum } = found;
    if (length > into.length || checksumOf(into.subarray(0, length)) !== checksum) throw damagedBlob(name);
    this.usage.bytesRead += length;
    return length;
  }

  async list(folder: string): Promise<string[]> {
    const prefix = this.#keyOf(folder, '/');
    const segments = new Set(await this.earlier.list(folder));
    for await (const { objects, folders } of this.client.list(prefix, '/')) {
      this.usage.operations++;
      for (const { key } of objects) segments.add(key.slice(prefix.length, -SUFFIX.length));
      for (const inner of folders) segments.add(inner.slice(prefix.length, -1));
    }
    return [...segments];
  }

  /** Objects are deleted one by one, since not every server can delete many in one request. */
  async remove(folder: string): Promise<void> {
    for await (const { objects } of this.client.list(this.#keyOf(folder, '/'))) {
      this.usage.operations++;
      // Only a few wait for a turn at a time, so that reads and writes do not queue behind a whole page.
      await pLimit(REQUESTS_AT_ONCE).map(objects, ({ key }) =>
        this.#request(() => this.client.call({ method: 'DELETE', key })).catch(ignoreMissing),
      );
    }
    await this.earlier.remove(folder);
  }

  #keyOf(name: string, ending: string): string {
    checkBlobName(name);
    return `${this.prefix}${name}${ending}`;
  }

  #request<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.usage.operations++;
    return this.#inTurn(operation);
  }
}
