// Finds the moment as of which a collection is read, and from which it is followed.
import { MongoServerError } from 'mongodb';
import { InputError } from '../../model/failure.ts';
import type { ClusterTime, CollectionPlace, FollowPosition } from '../../model/place.ts';
import { CODES, hasCode } from '../../store/mongodb/errors.ts';
import { emptyFind, findInput } from './catalog.ts';
import type { Server } from './client.ts';

/** The snapshot waits until a majority has the latest write, which a replica set that lacks one never does. */
const SNAPSHOT_WAIT_MS = 10_000;

/** The server no longer has the documents, the indexes or the shards' ranges as they were at that time. */
export const EXPIRED_CODES = [CODES.snapshotTooOld, CODES.snapshotUnavailable, CODES.staleChunkHistory];

/** Throws `InputError` if the collection cannot be followed. */
export async function followPositionOf(server: Server, place: CollectionPlace): Promise<FollowPosition> {
  const { type, options } = await findInput(server.db, place);
  if (type !== 'collection') {
    throw new InputError(
      `${place.name} is a view or a time series, which cannot be followed. Name a plain collection.`,
    );
  }
  if (options.capped) return { id: null };
  const time = await takeSnapshot(server, place.collection);
  if (time) return { time };
  throw new InputError(
    `${place.name} cannot be followed. That takes a capped collection, or a replica set of MongoDB 5.0 or later with a ` +
      'majority of its members up. A lone server can run as a replica set of one.',
  );
}

/** Picks a time at which every task can read the collection, and which is after all the writes acknowledged so far. */
export async function takeSnapshot(
  { db, primary, replicated }: Server,
  find: string,
): Promise<ClusterTime | undefined> {
  if (!replicated) return undefined;
  const { $clusterTime } = await primary.command({ ping: 1 });
  try {
    const readConcern = { level: 'snapshot', afterClusterTime: $clusterTime?.clusterTime };
    const { cursor } = await db.command({ ...emptyFind(find), readConcern, maxTimeMS: SNAPSHOT_WAIT_MS });
    return cursor.atClusterTime && { t: cursor.atClusterTime.t, i: cursor.atClusterTime.i };
  } catch (error) {
    // Servers before 5.0 have no snapshots, and no server has them of capped collections.
    if (error instanceof MongoServerError && hasCode(error, CODES.invalidOptions, CODES.timeLimit, ...EXPIRED_CODES))
      return undefined;
    throw error;
  }
}
