import { setMaxListeners } from 'node:events';
import { chmodSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { EmbeddedBinding } from '../../platform/binding.ts';
import { type Store, StoreError, type StoreOptions } from '../store.ts';
import { EmbeddedBlobs } from './blobs.ts';
import { Database } from './database.ts';
import { Flusher } from './flusher.ts';
import { EmbeddedQueues } from './queues.ts';
import { EmbeddedRecords } from './records.ts';

/** A store in one folder, which any number of processes on this machine may share. */
export function openEmbedded(binding: EmbeddedBinding, options: StoreOptions): Promise<Store> {
  const folder = binding.embedded;
  return openIn(resolve(folder), !binding.temporary, options).catch((cause: Error) => {
    const message = `Cannot open the store in ${folder}: ${cause.message}. Choose another folder with --data.`;
    throw new StoreError('unsuitable', message, { cause });
  });
}

async function openIn(folder: string, lasting: boolean, { queueBytes }: StoreOptions): Promise<Store> {
  const usage = { operations: 0, bytesRead: 0, bytesWritten: 0 };
  const [blobFolder, wakeFolder] = [join(folder, 'blobs'), join(folder, 'bells')];
  const firstMade = mkdirSync(blobFolder, { recursive: true, mode: 0o700 });
  mkdirSync(wakeFolder, { recursive: true });
  chmodSync(folder, 0o700);
  const durable = await Database.open(folder, 'records', lasting, usage);
  const transient = await Database.open(folder, 'transient', false, usage);
  const flusher = new Flusher(lasting);
  // The files that were just opened may be new, and so may the folders that lead to them.
  for (const { lock } of [durable, transient]) await flusher.add(lock.path, dirname(firstMade ?? blobFolder));
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  return {
    kind: 'embedded',
    usage,
    records: new EmbeddedRecords(durable, transient, flusher),
    queues: new EmbeddedQueues(transient, wakeFolder, queueBytes, closing.signal),
    blobs: new EmbeddedBlobs(blobFolder, flusher, usage),
    flush: () => flusher.flush(),
    async close() {
      if (closing.signal.aborted) return;
      closing.abort();
      await Promise.allSettled([flusher.flush()]);
      await Promise.all([durable.close(), transient.close()]);
    },
  };
}
