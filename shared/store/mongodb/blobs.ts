import { type Collection, MongoServerError } from 'mongodb';
import { checkBlobName, checksumOf, damagedBlob, missingBlob, sealBlob } from '../checks.ts';
import type { Blobs } from '../store.ts';
import type { Connection } from './connection.ts';

interface BlobDocument {
  _id: string;
  checksum: number;
  bytes: Uint8Array;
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

  constructor(private readonly connection: Connection) {
    // A name is learnt only after a majority has its blob, so the primary's own copy is safe to read.
    this.#documents = connection.db.collection('blobs', { readConcern: { level: 'local' }, promoteBuffers: true });
  }

  /** Blobs are short-lived, and compressing them halves the server's speed. */
  async create(): Promise<void> {
    const storageEngine = { wiredTiger: { configString: 'block_compressor=none' } };
    await this.connection.run(() =>
      this.connection.db.createCollection(this.#documents.collectionName, { storageEngine }).catch((error) => {
        // It is there already, or a hosted server refuses the option. Then the first write makes a plain one.
        if (!(error instanceof MongoServerError)) throw error;
      }),
    );
  }

  async write(name: string, bytes: Uint8Array): Promise<void> {
    const document = { checksum: sealBlob(name, bytes), bytes };
    await this.connection.run(() => this.#documents.replaceOne({ _id: name }, document, { upsert: true }));
    this.connection.usage.bytesWritten += bytes.length;
  }

  async read(name: string, into: Uint8Array): Promise<number> {
    checkBlobName(name);
    const found = await this.connection.run(() => this.#documents.findOne({ _id: name }));
    if (!found) throw missingBlob(name);
    const { bytes, checksum } = found;
    if (bytes.length > into.length || checksumOf(bytes) !== checksum) throw damagedBlob(name);
    into.set(bytes);
    this.connection.usage.bytesRead += bytes.length;
    return bytes.length;
  }

  async list(folder: string): Promise<string[]> {
    const segment = { $arrayElemAt: [{ $split: ['$_id', '/'] }, folder.split('/').length] };
    const pipeline = [{ $match: { _id: namesIn(folder) } }, { $group: { _id: segment } }];
    const groups = await this.connection.run(() => this.#documents.aggregate<{ _id: string }>(pipeline).toArray());
    return groups.map(({ _id }) => _id);
  }

  async remove(folder: string): Promise<void> {
    const filter = { _id: namesIn(folder) };
    for (let more = true; more; ) {
      const batch = await this.connection.run(() =>
        this.#documents
          .find(filter, { projection: { _id: 1 }, limit: REMOVE_BATCH, batchSize: REMOVE_BATCH })
          .toArray(),
      );
      if (batch.length === 0) return;
      await this.connection.run(() => this.#documents.deleteMany({ _id: { $in: batch.map(({ _id }) => _id) } }));
      more = batch.length === REMOVE_BATCH;
    }
  }
}
