import { BSON, type Collection, type Document } from 'mongodb';
import { CODES, hasCode } from '../../store/mongodb/errors.ts';
import type { CollectionQuery, IdRange } from './listing.ts';
import { EXACT_TYPES, fromExtendedJson } from './values.ts';

/** A task can stop only between ranges, and each range costs it two requests. Small documents go by their number. */
const SPLIT = { bytes: 2 << 20, documents: 20_000 };
/** A small collection is still shared out, since the code that maps it may be slow. */
const SMALL = { splits: 32, leastDocuments: 100 };
const MOST_SPLITS = 10_000;
/** With this many sampled ids for each range, few ranges are more than twice as large as the mean. */
const SAMPLES_PER_SPLIT = 4;
/**
 * The server's quick way to sample can miss a sixth of a collection altogether, which then goes to one task. A walk of the
 * index of ids misses nothing. It is taken if it is short, or if the documents are so large that it is a small part of the job.
 */
const INDEX_WALK = { shortDocuments: 50_000, mostDocuments: 5_000_000, largeBytes: 2 << 10 };
/** How many documents show the size of the rest. */
const MEASURED_DOCUMENTS = 100;
/** A filter that takes longer than this to count has no index that narrows it much. */
const COUNT_MS = 250;
/** These operators must use an index of their own, so they cannot be read along that of the ids. */
const NEEDS_OWN_INDEX = /"\$(text|near|nearSphere)":/;

/** A range leaves out its end, even if it names none. So a document whose id is MaxKey needs a range of its own. */
export const MAX_KEY = Buffer.from(BSON.serialize({ _id: new BSON.MaxKey() })).toString('base64');

/**
 * Cuts a collection into ranges at the ids of a random sample. Any ids in order would give ranges that hold each document
 * once, so the sample and the estimates decide only how even the ranges are. A view has no index, and is one range.
 */
export async function divide(
  collection: Collection,
  isPlain: boolean,
  { filter = '{}', sort, limit }: CollectionQuery,
  splitBytes?: number,
): Promise<{ ranges: IdRange[]; documentBytes: number }> {
  const [measured] = await collection
    .aggregate([{ $limit: MEASURED_DOCUMENTS }, { $group: { _id: null, bytes: { $avg: { $bsonSize: '$$ROOT' } } } }])
    .toArray();
  const documentBytes: number = measured?.bytes ?? 1;
  const whole = (documents: number): IdRange[] => [{ size: Math.ceil(documents * documentBytes) || 1 }];
  // Counting a view would run all of its pipeline.
  if (!isPlain) return { ranges: [{ size: SPLIT.bytes }], documentBytes };

  const count = await collection.estimatedDocumentCount();
  const usual = Math.min(
    SPLIT.documents,
    SPLIT.bytes / documentBytes,
    Math.max(SMALL.leastDocuments, count / SMALL.splits),
  );
  const perSplit = Math.ceil(splitBytes ? splitBytes / documentBytes : usual);
  const splits = Math.min(MOST_SPLITS, Math.ceil(count / perSplit));
  if (splits <= 1 || sort || limit || NEEDS_OWN_INDEX.test(filter)) {
    return { ranges: whole(Math.min(count, limit ?? count)), documentBytes };
  }
  const matches = filter === '{}' ? undefined : await countIfFew(collection, fromExtendedJson(filter), perSplit);
  if (matches !== undefined) return { ranges: whole(matches), documentBytes };

  const { shortDocuments, mostDocuments, largeBytes } = INDEX_WALK;
  const walksIndex = count <= (documentBytes >= largeBytes ? mostDocuments : shortDocuments);
  const bounds = await sampleBounds(collection, splits, walksIndex);
  const size = Math.ceil((count * documentBytes) / (bounds.length + 1));
  const ranges = [...bounds, MAX_KEY].map((max, at) => ({ min: bounds[at - 1], max, size }));
  return { ranges: [...ranges, { min: MAX_KEY, size: 1 }], documentBytes };
}

/** The number of documents that match, if they are few and quickly found. The server then reads them by its best index. */
async function countIfFew(collection: Collection, filter: Document, most: number): Promise<number | undefined> {
  try {
    const command = { count: collection.collectionName, query: filter, limit: most + 1, maxTimeMS: COUNT_MS };
    const { n } = await collection.db.command(command);
    return n <= most ? n : undefined;
  } catch (error) {
    if (!hasCode(error, CODES.timeLimit)) throw error;
  }
}

/** Distinct ids in the order of their index. The server sorts them, since only it knows the collection's collation. */
async function sampleBounds(collection: Collection, splits: number, walksIndex: boolean): Promise<string[]> {
  const pipeline = [
    // The server takes its quick way whenever it can sample first, which a limit prevents.
    ...(walksIndex ? [{ $limit: 2 * INDEX_WALK.mostDocuments }] : []),
    { $sample: { size: splits * SAMPLES_PER_SPLIT } },
    { $group: { _id: '$_id' } },
    // The first range starts at MinKey already, and the last at MaxKey.
    { $match: { _id: { $not: { $type: ['minKey', 'maxKey'] } } } },
    { $sort: { _id: 1 } },
  ];
  const ids = await collection
    .aggregate<Buffer>(pipeline, { raw: true, allowDiskUse: true, ...(walksIndex && { hint: { _id: 1 } }) })
    .toArray();
  const step = Math.max(1, Math.round(ids.length / splits));
  // JavaScript would move a field named "1" to the front of a compound id, and so give the id another place in the order.
  const isExact = (id: Buffer): boolean => id.equals(BSON.serialize(BSON.deserialize(id, EXACT_TYPES)));
  return ids.filter((id, at) => at > 0 && at % step === 0 && isExact(id)).map((id) => id.toString('base64'));
}
