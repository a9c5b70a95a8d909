import type { MongoBinding } from '../../platform/binding.ts';
import type { Store, StoreOptions } from '../store.ts';
import { MongoBlobs } from './blobs.ts';
import { Connection } from './connection.ts';
import { MongoQueues } from './queues.ts';
import { MongoRecords } from './records.ts';

/** Needs no transactions and no change streams, so a lone server does as well as a replica set or `mongos`. */
export async function openMongo(binding: MongoBinding, options: StoreOptions): Promise<Store> {
  const connection = new Connection(binding, options);
  try {
    const { replicated } = await connection.connect();
    const queues = new MongoQueues(connection, options.queueBytes);
    const blobs = new MongoBlobs(connection);
    // A server without capped collections is refused now, not in the middle of a job.
    await Promise.all([queues.cap({ name: 'probe' }), blobs.create()]);
    // Just after an election, a majority read can miss an acknowledged write. A lone server has no such moment.
    const records = new MongoRecords(connection, replicated ? 'linearizable' : 'majority');
    return {
      kind: 'mongodb',
      usage: connection.usage,
      queues,
      records,
      blobs,
      // The server acknowledges a blob only once it is durable.
      flush: () => Promise.resolve(),
      close: () => connection.close(),
    };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
