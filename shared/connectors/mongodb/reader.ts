import { BSON, type Db, type Document, type RunCommandCursor, Timestamp } from 'mongodb';
import { InputError } from '../../model/failure.ts';
import type { ClusterTime, CollectionPlace, FollowPosition } from '../../model/place.ts';
import { hasCode } from '../../store/mongodb/errors.ts';
import type { Reached } from '../places/parse.ts';
import { findCollection, findInput } from './catalog.ts';
import { withServer } from './client.ts';
import { divide, MAX_KEY } from './divide.ts';
import type { CollectionListing, CollectionQuery, IdRange } from './listing.ts';
import { projectionFor, projectionOf } from './projection.ts';
import { EXPIRED_CODES, followPositionOf, takeSnapshot } from './snapshot.ts';
import { EXACT_TYPES, fromExtendedJson } from './values.ts';

/** Enough to make a request worth its time. A worker holds the batch that it maps and the one that it is fetching. */
const BATCH_BYTES = 1 << 20;
const MOST_BATCH_DOCUMENTS = 10_000;

/** Whole documents as BSON, laid end to end. */
export interface DocumentBatch {
  bytes: Uint8Array;
  isLast: boolean;
}

/** Reads a collection for one attempt, one range of ids at a time. It runs in an instance's main thread. */
export class CollectionReader {
  #cursor: RunCommandCursor | undefined;
  #uuid: string | undefined;
  #ahead: Promise<DocumentBatch> | undefined;

  constructor(
    private readonly reached: Reached<CollectionPlace>,
    signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.#closeCursor());
  }

  /** Divides the collection into ranges of about `splitBytes`, and fixes all that their readers must agree on. */
  list(query: CollectionQuery, splitBytes?: number, asOf?: ClusterTime): Promise<CollectionListing> {
    const { place } = this.reached;
    return withServer(this.reached, async (server) => {
      const { type, uuid } = await findInput(server.db, place);
      const collection = server.db.collection(place.collection);
      const isPlain = type === 'collection';
      const [snapshot, projection, { ranges, documentBytes }] = await Promise.all([
        asOf ?? takeSnapshot(server, place.collection),
        projectionFor(collection, isPlain, query),
        divide(collection, isPlain, query, splitBytes),
      ]);
      const batchSize = Math.ceil(Math.min(MOST_BATCH_DOCUMENTS, BATCH_BYTES / documentBytes));
      const { filter, limit, sort = isPlain ? { _id: 1 } : undefined } = query;
      return { read: { filter, sort, limit, projection, batchSize, uuid, snapshot }, ranges };
    });
  }

  /** Where a stream that begins now is to start following the collection. What comes before that must be listed. */
  followFrom(): Promise<FollowPosition> {
    return withServer(this.reached, (server) => followPositionOf(server, this.reached.place));
  }

  /** Has the server apply a step's filter and fields to documents that have already been read. */
  select({ filter = '{}', fields }: CollectionQuery, bytes: Uint8Array): Promise<Uint8Array> {
    const documents: Document[] = [];
    for (let at = 0; at < bytes.length; )
      at = BSON.deserializeStream(bytes, at, 1, documents, documents.length, EXACT_TYPES);
    // The first two stages give one document whatever the collection holds. Running on it brings in its collation.
    const pipeline = [
      { $limit: 1 },
      { $facet: { any: [{ $count: 'documents' }] } },
      { $project: { given: { $literal: documents } } },
      { $unwind: '$given' },
      { $replaceRoot: { newRoot: '$given' } },
      { $match: fromExtendedJson(filter) },
      ...(fields ? [{ $project: projectionOf(fields) }] : []),
    ];
    return withServer(this.reached, async ({ db }) =>
      Buffer.concat(
        await db.collection(this.reached.place.collection).aggregate<Buffer>(pipeline, { raw: true }).toArray(),
      ),
    );
  }

  /** Starts to read a range, which ends the reading of the one before. Resolves to false if the snapshot has expired. */
  open({ snapshot, ...read }: CollectionListing['read'], range: IdRange): Promise<boolean> {
    this.#uuid = read.uuid;
    return withServer(this.reached, async ({ db }) => {
      const start = async (readConcern?: object): Promise<void> => {
        this.#closeCursor();
        const filter = fromExtendedJson(read.filter ?? '{}');
        // The server refuses a range that starts where it ends.
        const isLastId = range.min === MAX_KEY;
        const command = {
          find: this.reached.place.collection,
          filter: isLastId ? { $and: [filter, { _id: new BSON.MaxKey() }] } : filter,
          ...findOptions(read, isLastId ? {} : range),
          readConcern,
        };
        // The driver's own `find` sends only the level of a read concern, and so would read at the present time.
        const options = { raw: true, ignoreUndefined: true, readPreference: db.readPreference };
        this.#cursor = db.runCursorCommand(command, options).setBatchSize(read.batchSize);
        await this.#cursor.hasNext();
      };
      try {
        await start(snapshot && { level: 'snapshot', atClusterTime: new Timestamp(snapshot) });
        return true;
      } catch (error) {
        if (!snapshot || !hasCode(error, ...EXPIRED_CODES)) throw error;
        await start();
        return false;
      }
    });
  }

  /** Gives the range's next documents, and meanwhile fetches those after them. */
  async next(): Promise<DocumentBatch> {
    const batch = await (this.#ahead ?? this.#fetch());
    this.#ahead = batch.isLast ? undefined : this.#fetch();
    this.#ahead?.catch(() => 'The next call meets the error.');
    return batch;
  }

  #fetch(): Promise<DocumentBatch> {
    const cursor = this.#cursor as RunCommandCursor;
    return withServer(this.reached, async ({ db }) => {
      const documents = (await cursor.hasNext()) ? cursor.readBufferedDocuments() : [];
      const isLast = documents.length === 0 || cursor.id?.isZero() === true;
      if (isLast) await this.#checkUnchanged(db);
      return { bytes: Buffer.concat(documents), isLast };
    });
  }

  /** A collection that has been dropped reads as an empty one, with no error. */
  async #checkUnchanged(db: Db): Promise<void> {
    const { name, collection } = this.reached.place;
    const found = await findCollection(db, collection);
    if (!found || found.uuid !== this.#uuid) {
      throw new InputError(`${name} was dropped or replaced while the job was reading it. Run the job again.`);
    }
  }

  #closeCursor(): void {
    this.#cursor?.close().catch(() => 'The server drops an idle cursor by itself.');
    this.#ahead = undefined;
  }
}

/**
 * `min` and `max` are positions in the index of ids, so they follow its order across types. `$gte` and `$lt` would compare
 * within one type, and lose all other documents.
 */
function findOptions(
  { sort, limit, projection, batchSize }: CollectionListing['read'],
  { min, max }: Partial<IdRange>,
): Document {
  const bound = (base64: string): Document => BSON.deserialize(Buffer.from(base64, 'base64'), EXACT_TYPES);
  return {
    batchSize,
    limit,
    projection,
    sort,
    ...(min || max ? { hint: { _id: 1 } } : { allowDiskUse: true }),
    ...(min && { min: bound(min) }),
    ...(max && { max: bound(max) }),
  };
}
