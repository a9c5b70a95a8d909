import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import type { Usage } from '../store.ts';
import { writeFailure } from './disk.ts';

export type Tree = RootDatabase<string, Buffer>;

/** Address space only. It is generous, so that no process has to follow another's resizing. */
const MAP_BYTES = 2 ** 36;

/**
 * One LMDB tree, shared by every process. Calls are synchronous: each takes less time than a hand-over to a thread.
 *
 * A commit reaches the operating system and is not flushed, so it outlasts any process but not a power cut.
 */
export class Database {
  readonly #tree: Tree;

  constructor(
    private readonly folder: string,
    readonly usage: Usage,
  ) {
    this.#tree = open({
      path: join(folder, 'records.mdb'),
      keyEncoding: 'binary',
      encoding: 'string',
      noSync: true,
      mapSize: MAP_BYTES,
      maxReaders: 1024,
    });
  }

  /** `look` sees every commit so far, and must finish with any range that it opens. */
  read<Result>(look: (tree: Tree) => Result): Result {
    this.usage.operations++;
    try {
      return look(this.#tree);
    } finally {
      // lmdb would keep this snapshot until the next timer, and hide other processes' commits behind it.
      this.#tree.resetReadTxn();
    }
  }

  /** `change` runs under the lock that all processes share, so whatever can be prepared should be, beforehand. */
  write<Result>(change: (tree: Tree) => Result): Result {
    this.usage.operations++;
    try {
      return this.#tree.transactionSync(() => change(this.#tree));
    } catch (error) {
      throw writeFailure(this.folder, error);
    }
  }

  close(): Promise<void> {
    return this.#tree.close();
  }
}
