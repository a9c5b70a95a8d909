import { type Collection, MongoServerError } from 'mongodb';
import pLimit from 'p-limit';
import { free } from '../../platform/free.ts';
import { checkBlobName, checksumOf, damagedBlob, missingBlob, sealBlob } from '../checks.ts';
import { type Blobs, MAX_BLOB_BYTES } from '../store.ts';
import { Batcher } from './batcher.ts';
import { BLOB_CONNECTIONS, type Connection } from './connection.ts';
import { type Packed, pack, unpack } from './packing.ts';

interface BlobDocument extends Packed {
  _id: string;
  /** The checksum of the bytes before compression. */
  checksum: number;
}

/** Keeps each deletion well inside the socket's time limit. */
const REMOVE_BATCH = 256;

/** `0` is the character after `/`. */
function namesIn(folder: string): { $gt: string; $lt: string } {
  checkBlobName(folder);
  return { $gt: `${folder}/`, $lt: `${folder}0` };
}

/** One document for each blob, always addressed by `_id`, so that the collection can be sharded on its hash. */
export class MongoBlobs implements Blobs {
  readonly #documents: Collection<BlobDocument>;
  /** Every request takes a turn. A blob is packed only in its turn, so waiting writes hold no second copy. */
  readonly #inTurn = pLimit(BLOB_CONNECTIONS);
  /** A task starts by reading a small block of each of many runs. Together they are no larger than one blob may be. */
  readonly #reads = new Batcher<string, BlobDocument[]>(
    (operation) => this.#inTurn(() => this.connection.run(operation)),
    (names) => this.#documents.find({ _id: { $in: names } }).toArray(),
    MAX_BLOB_BYTES,
  );

  constructor(private readonly connection: Connection) {
    // A reader learns a blob's name only after a majority has stored it, so the primary's own copy is safe to read.
    this.#documents = connection.db.collection('blobs', { readConcern: { level: 'local' }, promoteBuffers: true });
  }

  /** Blobs come compressed, and a second try at that would only slow the server. */
  async create(): Promise<void> {
    const storageEngine = { wiredTiger: { configString: 'block_compressor=none' } };
    await this.connection.run(() =>
      this.connection.db.createCollection(this.#documents.collectionName, { storageEngine }).catch((error) => {
        // It is there already, or a hosted server refuses the option. Then the first write makes a plain one.
        if (!(error instanceof MongoServerError)) throw error;
      }),
    );
  }

  write(name: string, bytes: Uint8Array): Promise<void> {
    return this.#inTurn(async () => {
      const document = { checksum: sealBlob(name, bytes), ...(await pack(bytes)) };
      await this.connection.run(() => this.#documents.replaceOne({ _id: name }, document, { upsert: true }));
      this.connection.usage.bytesWritten += document.bytes.length;
      if (document.bytes !== bytes) free(document.bytes);
    });
  }

  async read(name: string, into: Uint8Array): Promise<number> {
    checkBlobName(name);
    const found = (await this.#reads.add(name, into.length)).find(({ _id }) => _id === name);
    if (!found) throw missingBlob(name);
    const bytes = await unpack(found, into).catch(() => undefined);
    if (!bytes || checksumOf(bytes) !== found.checksum) throw damagedBlob(name);
    this.connection.usage.bytesRead += found.bytes.length;
    return bytes.length;
  }

  async list(folder: string): Promise<string[]> {
    const segment = { $arrayElemAt: [{ $split: ['$_id', '/'] }, folder.split('/').length] };
    const pipeline = [{ $match: { _id: namesIn(folder) } }, { $group: { _id: segment } }];
    const groups = await this.#request(() => this.#documents.aggregate<{ _id: string }>(pipeline).toArray());
    return groups.map(({ _id }) => _id);
  }

  async remove(folder: string): Promise<void> {
    const filter = { _id: namesIn(folder) };
    for (let more = true; more; ) {
      const batch = await this.#request(() =>
        this.#documents
          .find(filter, { projection: { _id: 1 }, limit: REMOVE_BATCH, batchSize: REMOVE_BATCH })
          .toArray(),
      );
      if (batch.length === 0) return;
      await this.#request(() => this.#documents.deleteMany({ _id: { $in: batch.map(({ _id }) => _id) } }));
      more = batch.length === REMOVE_BATCH;
    }
  }

  #request<Result>(operation: () => Promise<Result>): Promise<Result> {
    return this.#inTurn(() => this.connection.run(operation));
  }
}
