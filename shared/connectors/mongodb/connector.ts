// The compute thread's half of reading a collection. The main thread's half is reader.ts.

import { chunksOf } from '../../formats/bson/format.ts';
import { InputError } from '../../model/failure.ts';
import type { Prepared } from '../../model/input-cursor.ts';
import type { Chunk, InputOptions } from '../../model/input-options.ts';
import { readWhole, writeWhole } from '../../store/blob-io.ts';
import type { Extent } from '../../store/extent.ts';
import type { Connector, ConnectorContext, ListRequest, Split } from '../connector.ts';
import { firstCursor } from '../upload/prepare.ts';
import { DOCUMENT_LIST, type DocumentSplit, listDocuments, readDocuments } from './followed.ts';
import { type CollectionListing, EXPIRED_COUNTER, type IdRange } from './listing.ts';

/** `place` is the collection's index among the job's input places. */
type StoredListing = CollectionListing & { place: number };

interface CollectionSplit extends Split {
  listing: StoredListing;
  range: IdRange;
}

/** The last segment of the name of a collection's split list, by which it is told from those of the files. */
const LIST_NAME = '/collection';

/** Reads the collections that feed an input, in the order in which they were named, and then the input's `files`. */
export function withCollections(
  context: ConnectorContext,
  input: string,
  format: InputOptions,
  files: Connector,
): Connector {
  const places = [...(context.job.places?.inputs ?? []).entries()];
  const collections = places.flatMap(([index, place]) =>
    place.kind === 'mongodb' && place.input === input ? [index] : [],
  );
  const listFiles = async (request: ListRequest): Promise<Prepared> => {
    const prepared = await files.listSplits(request);
    if (prepared.span) checkUnfiltered(format);
    return prepared;
  };
  return {
    ...files,
    async listSplits(request) {
      const { cursor = firstCursor(), through, closes } = request;
      const listed = cursor.collections ?? 0;
      if (listed < collections.length) return listCollection(context, collections[listed], format, request);
      if (!context.job.stream || places.length === 0 || cursor.batch > through) return listFiles(request);
      if (context.batch(cursor.batch).documents) return listDocuments(context, input, request, cursor);
      // The next batch may be one of documents.
      return listFiles({ ...request, through: cursor.batch, closes: closes && cursor.batch === through });
    },
    readSplitList(list, ...rest) {
      if (list.name.endsWith(DOCUMENT_LIST)) return JSON.parse(readWhole(context.io, list).toString());
      return list.name.endsWith(LIST_NAME) ? readListing(context, list) : files.readSplitList(list, ...rest);
    },
    open(split) {
      if ('changedBytes' in split) return readDocuments(context, split as DocumentSplit, format);
      return 'listing' in split ? readRange(context, split as CollectionSplit, format) : files.open(split);
    },
  };
}

function checkUnfiltered({ filter, sort, limit }: InputOptions): void {
  if (filter === undefined && sort === undefined && limit === undefined) return;
  throw new InputError(
    'The step has a filter, a query, a sort, a limit or a list of fields. Only a MongoDB server can apply those, and the ' +
      'step was given files. Run it on a collection, or leave them out.',
  );
}

async function listCollection(
  { job, io, places }: ConnectorContext,
  place: number,
  { filter, fields, schema, sort, limit }: InputOptions,
  { cursor = firstCursor(), folder, followStartOf }: ListRequest,
): Promise<Prepared> {
  if (job.stream && (sort || limit)) {
    throw new InputError('A stream reads documents as they come, so its step can have no sort and no limit.');
  }
  const reader = places.collection(place);
  const start = job.stream ? (followStartOf?.(place) ?? (await reader.followFrom())) : undefined;
  const query = { filter, fields, columns: schema && Object.keys(schema), sort, limit };
  // The tail of a capped collection reads all of it, from its start.
  const listing: CollectionListing | undefined =
    start && !('time' in start) ? undefined : await reader.list(query, job.chunkSize, start?.time);
  const followFrom = start && { ...cursor.followFrom, [place]: start };
  return {
    cursor: { ...cursor, collections: (cursor.collections ?? 0) + 1, followFrom },
    starved: false,
    span: listing && {
      index: writeWhole(io, folder + LIST_NAME, Buffer.from(JSON.stringify({ place, ...listing }))),
      size: listing.ranges.reduce((sum, { size }) => sum + size, 0),
    },
    chunks: listing?.ranges.length ?? 0,
    files: 0,
    skipped: [],
    skippedCount: 0,
  };
}

function readListing({ io }: ConnectorContext, list: Extent): CollectionSplit[] {
  const listing: StoredListing = JSON.parse(readWhole(io, list).toString());
  return listing.ranges.map((range) => ({ size: range.size, listing, range }));
}

async function* readRange(
  { job, places, count }: ConnectorContext,
  { listing, range }: CollectionSplit,
  format: InputOptions,
): AsyncGenerator<Chunk> {
  const place = job.places?.inputs[listing.place];
  const name = place?.kind === 'mongodb' ? place.collection : '';
  const reader = places.collection(listing.place);
  if (!(await reader.open(listing.read, range))) {
    // Without the snapshot, a stream would count twice the documents that have been inserted since.
    if (job.stream) {
      const remedy = "Add mappers, or raise the server's minSnapshotHistoryWindowInSeconds, and resume the stream";
      throw new InputError(`The server's snapshot of ${place?.name} expired before all of it was read. ${remedy}.`);
    }
    count?.(EXPIRED_COUNTER);
  }
  for (let isLast = false; !isLast; ) {
    const batch = await reader.next();
    isLast = batch.isLast;
    yield* chunksOf(Buffer.from(batch.bytes.buffer, batch.bytes.byteOffset, batch.bytes.length), name, format);
  }
}
