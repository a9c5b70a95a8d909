import { setMaxListeners } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Store, StoreError, type StoreOptions } from '../store.ts';
import { EmbeddedBlobs } from './blobs.ts';
import { Database } from './database.ts';
import { EmbeddedQueues } from './queues.ts';
import { EmbeddedRecords } from './records.ts';

/** A store in one folder, which any number of processes on this machine may share. */
export function openEmbedded(folder: string, { queueBytes }: StoreOptions): Store {
  const usage = { operations: 0, bytesRead: 0, bytesWritten: 0 };
  const [blobFolder, bellFolder] = [resolve(folder, 'blobs'), resolve(folder, 'bells')];
  let database: Database;
  try {
    for (const path of [blobFolder, bellFolder]) mkdirSync(path, { recursive: true, mode: 0o700 });
    chmodSync(folder, 0o700);
    database = new Database(folder, usage);
  } catch (cause) {
    const message = `Cannot open the store in ${folder}: ${(cause as Error).message}. Choose another folder with --data.`;
    throw new StoreError('unsuitable', message, { cause });
  }
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  return {
    kind: 'embedded',
    usage,
    records: new EmbeddedRecords(database),
    queues: new EmbeddedQueues(database, bellFolder, queueBytes, closing.signal),
    blobs: new EmbeddedBlobs(blobFolder, usage),
    async close() {
      closing.abort();
      await database.close();
    },
  };
}
