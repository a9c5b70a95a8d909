// What a database says about its collections, and the rules for which of them a job may use.
import type { Db, Document } from 'mongodb';
import { InputError } from '../../model/failure.ts';
import type { CollectionPlace, OutputPlace } from '../../model/place.ts';
import { suggest } from '../../platform/validation/suggest.ts';
import { CODES, hasCode } from '../../store/mongodb/errors.ts';

export interface CollectionInfo {
  type: 'collection' | 'view' | 'timeseries';
  /** It stays with a collection that is renamed, and differs for a new one of the same name. A view has none. */
  uuid?: string;
  options: Document;
}

/** Starts the name of a collection in which a result is written aside. */
export const DRAFT_PREFIX = 'smelt.draft.';

/** A validator with only a comment accepts every document. It costs nothing, and follows a collection that is renamed. */
const MARK = 'Written by Smelt, whose jobs may replace it.';

const STORE_COLLECTION = /^(blobs$|records\.|queue\.)/;
/** Every MongoDB store has this queue, whatever host name it is reached by. */
const STORE_SIGN = 'queue.probe';
/** These hold users' credentials, and a log of what is written to every other database. */
const SERVER_DATABASES = ['admin', 'local', 'config'];

/** A user whose rights are to single collections may list only their names and types. */
const NAMES_ONLY = { nameOnly: true, authorizedCollections: true } as const;

export async function findCollection(db: Db, name: string): Promise<CollectionInfo | undefined> {
  const list = (options: object): Promise<Document[]> => db.listCollections({ name }, options).toArray();
  const [found] = await list({ nameOnly: false }).catch((error) => {
    if (!hasCode(error, CODES.unauthorized)) throw error;
    return list(NAMES_ONLY);
  });
  return found && { type: found.type, uuid: found.info?.uuid?.toString('hex'), options: found.options ?? {} };
}

export const markedOptions = ({ validator, ...options }: Document = {}): Document => ({
  ...options,
  validator: { ...validator, $comment: MARK },
});

export const isMarked = ({ options }: CollectionInfo): boolean => options.validator?.$comment === MARK;

async function checkNotReserved(db: Db, { name, collection }: CollectionPlace): Promise<void> {
  if (SERVER_DATABASES.includes(db.databaseName.toLowerCase()) || collection.startsWith('system.')) {
    throw new InputError(`${name} is one of MongoDB's own collections, which a job cannot use.`);
  }
  if (
    collection.startsWith(DRAFT_PREFIX) ||
    (STORE_COLLECTION.test(collection) && (await findCollection(db, STORE_SIGN)))
  ) {
    throw new InputError(`${name} is one of Smelt's own collections, which a job cannot use.`);
  }
}

/** A command that is checked as any read is, and looks at no document. `{ $expr: false }` would scan them all. */
export const emptyFind = (find: string): Document => ({
  find,
  filter: { _id: { $in: [] } },
  limit: 1,
  singleBatch: true,
});

/** Throws `InputError` unless the collection is there and may be read. */
export async function findInput(db: Db, place: CollectionPlace): Promise<CollectionInfo> {
  await checkNotReserved(db, place);
  // A collection that the user may not read is also left out of the list, so this error must come first.
  await db.command(emptyFind(place.collection));
  const found = await findCollection(db, place.collection);
  if (found) return found;
  const names = (await db.listCollections({}, NAMES_ONLY).toArray()).map(({ name }) => name);
  const others = names.filter((name) => !STORE_COLLECTION.test(name) && !/^(system|smelt)\./.test(name)).sort();
  const hint = others.length > 0 ? suggest(place.collection, others) : `The database ${db.databaseName} has none.`;
  throw new InputError(`There is no collection ${place.name}. ${hint}`);
}

/** Gives the collection that is in an output's place now, if any. Throws `InputError` unless the job may write there. */
export async function findTarget(db: Db, place: OutputPlace<CollectionPlace>): Promise<CollectionInfo | undefined> {
  const { name, collection, mode = 'replace', overwrite } = place;
  await checkNotReserved(db, place);
  const found = await findCollection(db, collection);
  if (!found) return undefined;
  const kind = found.options.capped
    ? 'capped collection'
    : { view: 'view', timeseries: 'time series', collection: '' }[found.type];
  if (kind) throw new InputError(`${name} is a ${kind}, which cannot take a result. Name another collection.`);
  if (mode !== 'replace') return found;
  if (!overwrite && !isMarked(found)) {
    throw new InputError(
      `${name} exists, and Smelt did not write it. To replace it, add --overwrite. To keep its other documents, add ` +
        '--output-mode merge.',
    );
  }
  if (await isSharded(db, collection)) {
    throw new InputError(
      `${name} is sharded, and a replacement would not be. Add --output-mode merge, or name another.`,
    );
  }
  return found;
}

async function isSharded(db: Db, collection: string): Promise<boolean> {
  return (await db.command({ collStats: collection })).sharded === true;
}
