// Reads what happens to a collection after a position: by a change stream, or by a tail if the collection is capped.
import { BSON, type ChangeStreamOptions, type Collection, type Document, Timestamp } from 'mongodb';
import type { CollectionPlace, FollowPosition } from '../../model/place.ts';
import { pause } from '../../platform/background.ts';
import { CODES, hasCode } from '../../store/mongodb/errors.ts';
import type { Reached } from '../places/parse.ts';
import { withServer } from './client.ts';
import { EXACT_TYPES } from './values.ts';

/** What has happened up to a position. Documents are BSON. */
export interface CollectionEvents {
  position: FollowPosition;
  inserted: Buffer[];
  /** The `{ _id }` of each document that was changed or removed. */
  changed: Buffer[];
  /** Why some documents before the position will never be known. */
  gap?: string;
}

/** Is given the events in order, and about once a second if there are none. It resolves to whether it wants more. */
export type EventTaker = (events: CollectionEvents) => Promise<boolean>;

const AWAIT_MS = 1000;
const CURSOR_OPTIONS = { batchSize: 10_000, maxAwaitTimeMS: AWAIT_MS };
/** A batch of this size can still be sent back to the server in one command, to be filtered. */
const BATCH_BYTES = 1 << 20;

const DOCUMENT_EVENTS = ['insert', 'update', 'replace', 'delete'];
const isInsert = { $eq: ['$operationType', 'insert'] };
/** The driver leaves a field undecoded only if it is an array. */
const CHANGE_PIPELINE = [
  { $match: { operationType: { $in: [...DOCUMENT_EVENTS, 'invalidate'] } } },
  { $project: { operationType: 1, raw: [{ $cond: [isInsert, '$fullDocument', '$documentKey'] }] } },
];

type Change = { _id: { _data: string }; operationType: string; raw: [Buffer] };

/** Resolves once `take` wants no more or has been told of a gap, or if the server ends the cursor. */
export function watchCollection(
  reached: Reached<CollectionPlace>,
  from: FollowPosition,
  take: EventTaker,
  signal: AbortSignal,
): Promise<void> {
  return withServer(reached, async ({ primary, replicated }) => {
    // What only a minority has can still be rolled back.
    const readConcern = replicated ? ({ level: 'majority' } as const) : undefined;
    const collection = primary.collection(reached.place.collection, { readConcern });
    if ('id' in from) return tail(collection, from.id, take, signal);
    try {
      await readChanges(collection, from, take);
    } catch (error) {
      if (!hasCode(error, CODES.changeStreamFatal, CODES.changeStreamHistoryLost)) throw error;
      const { t, i } = (await primary.command({ ping: 1 })).operationTime;
      const gap = "The server's oplog no longer reaches back to where the stream had read";
      await take({ position: { time: { t, i } }, inserted: [], changed: [], gap });
    }
  });
}

async function readChanges(
  collection: Collection,
  from: Exclude<FollowPosition, { id: unknown }>,
  take: EventTaker,
): Promise<void> {
  const start: ChangeStreamOptions =
    'time' in from
      ? { startAtOperationTime: new Timestamp({ t: from.time.t, i: from.time.i + 1 }) }
      : { startAfter: { _data: from.token } };
  const options = { ...CURSOR_OPTIONS, ...start, fieldsAsRaw: { raw: true } };
  const stream = collection.watch<Document, Change>(CHANGE_PIPELINE, options);
  try {
    for (let position: FollowPosition = from; ; ) {
      const events: Omit<CollectionEvents, 'position'> = { inserted: [], changed: [] };
      let bytes = 0;
      do {
        const before = position;
        const change = await stream.tryNext();
        const token = (change?._id ?? stream.resumeToken) as Change['_id'] | null;
        if (token) position = { token: token._data };
        if (!change) break;
        if (change.operationType === 'invalidate') {
          // The gap is a batch of its own, so that dropping it loses no document.
          if (bytes > 0 && !(await take({ ...events, position: before }))) return;
          await take({ position, inserted: [], changed: [], gap: 'It was dropped, renamed or replaced' });
          return;
        }
        events[change.operationType === 'insert' ? 'inserted' : 'changed'].push(change.raw[0]);
        bytes += change.raw[0].length;
      } while (stream.bufferedCount() > 0 && bytes < BATCH_BYTES);
      if (!(await take({ ...events, position }))) return;
    }
  } finally {
    await stream.close();
  }
}

/** A tail cannot start in the middle, so it passes over the documents up to the one with the id `after`. */
async function tail(
  collection: Collection,
  after: string | null,
  take: EventTaker,
  signal: AbortSignal,
): Promise<void> {
  const cursor = collection.find<Buffer>({}, { ...CURSOR_OPTIONS, tailable: true, awaitData: true, raw: true });
  let awaited = after === null ? undefined : Buffer.from(after, 'base64');
  try {
    for (let id = after; !signal.aborted; ) {
      const inserted: Buffer[] = [];
      let bytes = 0;
      do {
        const document = await cursor.tryNext();
        if (!document) break;
        if (!awaited) {
          inserted.push(document);
          bytes += document.length;
        } else if (hasId(document, awaited)) awaited = undefined;
      } while (cursor.bufferedCount() > 0 && bytes < BATCH_BYTES);

      const isThere = (key: Buffer): Promise<unknown> =>
        collection.findOne(BSON.deserialize(key, EXACT_TYPES), { readConcern: { level: 'local' } });
      // This is asked after each batch, since the tail of a busy collection never comes to an end.
      if (awaited && !(await isThere(awaited))) {
        await take({ ...(await afterLoss(collection, awaited)), inserted, changed: [] });
        return;
      }
      if (inserted.length > 0) id = idOf(inserted[inserted.length - 1]);
      if (!(await take({ position: { id }, inserted, changed: [] }))) return;
      // The server ends the tail of an empty collection at once.
      if (cursor.closed) return void (await pause(AWAIT_MS, signal));
    }
  } finally {
    await cursor.close();
  }
}

/**
 * Says where to go on once the last document that was read is gone. If it was overwritten, all that are left are new, and
 * have later ids. If it was removed, or the ids are in no order, some may have been counted, so all are passed over.
 */
async function afterLoss(collection: Collection, key: Buffer): Promise<Pick<CollectionEvents, 'position' | 'gap'>> {
  const { _id } = BSON.deserialize(key, EXACT_TYPES);
  const gone = 'The last document that the stream had read is gone from it';
  const mayBeCounted = await collection.findOne({ _id: { $not: { $gt: _id } } });
  const newest = mayBeCounted && (await collection.findOne<Buffer>({}, { sort: { $natural: -1 }, raw: true }));
  if (!newest) return { position: { id: null }, gap: `${gone}, and later ones may be too` };
  return { position: { id: idOf(newest) }, gap: `${gone}, so it cannot tell which of the others it has counted` };
}

const idOf = (document: Buffer): string =>
  Buffer.from(BSON.serialize({ _id: BSON.deserialize(document, EXACT_TYPES)._id })).toString('base64');

/** The server stores a document's id as its first field, after the four bytes of its length. */
const hasId = (document: Buffer, key: Buffer): boolean =>
  document.subarray(4, key.length - 1).equals(key.subarray(4, -1));
