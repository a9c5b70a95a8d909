import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { open, type RootDatabase } from 'lmdb';
import type { Usage } from '../store.ts';
import { discardAfterRestart } from './boot.ts';
import { writeFailure } from './disk.ts';
import { Lock } from './lock.ts';

export type Tree = RootDatabase<string, Buffer>;

/**
 * The store's two database files. `transient` survives the end of any process, but is emptied after the machine
 * restarts.
 */
type Name = 'records' | 'transient';

type Change<Result> = (tree: Tree) => Result;

/** The size of the memory map, which uses address space only. It is large so that no process ever has to resize it. */
const MAP_BYTES = 2 ** 36;
/** Roughly the most of the file that may count towards this process's resident memory. */
const RESIDENT_BYTES = 16 << 20;
/** What the kernel maps around one page fault. */
const FAULT_BYTES = 64 << 10;

/**
 * One LMDB tree, shared by every process. Calls are synchronous: each takes less time than a hand-over to a thread.
 *
 * LMDB's own lock is not enough. Opening a file sets the shared number of the newest transaction to what the opener
 * read a moment before (`mdb_env_open2`), which undoes a commit that came in between. So opening, closing and writing
 * all hold a second lock.
 */
export class Database {
  #tree: Tree;
  #touchedBytes = 0;
  #group: { changes: Change<unknown>[]; results: Promise<unknown[]> } | undefined;

  /** A `durable` commit is on the disk before anyone sees it. Any other is never flushed. */
  static async open(folder: string, name: Name, durable: boolean, usage: Usage): Promise<Database> {
    const path = join(folder, `${name}.mdb`);
    const lock = await Lock.open(join(folder, 'locks', `${name}.mdb`));
    if (name === 'transient') lock.once(() => discardAfterRestart(path));
    return new Database(path, name, durable, lock, usage);
  }

  private constructor(
    private readonly path: string,
    private readonly name: Name,
    private readonly durable: boolean,
    readonly lock: Lock,
    private readonly usage: Usage,
  ) {
    this.#tree = lock.hold(() => this.#openTree());
  }

  /**
   * Calls `reader` on a snapshot with every commit so far. It must finish with any range that it opens before it
   * returns.
   */
  read<Result>(reader: (tree: Tree) => Result): Result {
    const tree = this.#use();
    try {
      return reader(tree);
    } finally {
      // lmdb would keep this snapshot until the next timer, and hide other processes' commits behind it.
      tree.resetReadTxn();
    }
  }

  /**
   * `change` runs under the lock that all processes share, so do as much as possible before calling this.
   *
   * A durable commit blocks this thread until the disk has it. So all the changes to `records` in one turn of the event
   * loop share a commit, and timers get their turn before the next.
   */
  async write<Result>(change: Change<Result>): Promise<Result> {
    if (this.name === 'transient') return this.writeNow(change);
    if (!this.#group) {
      const changes: Change<unknown>[] = [];
      const results = nextTurn().then(() => {
        this.#group = undefined;
        return this.#commit(changes);
      });
      this.#group = { changes, results };
    }
    const index = this.#group.changes.push(change) - 1;
    return (await this.#group.results)[index] as Result;
  }

  /** As `write`, but in a commit of its own, which has ended when this returns. */
  writeNow<Result>(change: Change<Result>): Result {
    return this.#commit([change])[0];
  }

  count(direction: 'bytesRead' | 'bytesWritten', text: string): void {
    this.usage[direction] += text.length;
    this.#touchedBytes += text.length;
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#group?.results]);
    this.lock.hold(() => this.#closeTree());
    await this.lock.close();
  }

  #commit<Result>(changes: Change<Result>[]): Result[] {
    const tree = this.#use(changes.length);
    try {
      return this.lock.hold(() => tree.transactionSync(() => changes.map((change) => change(tree))));
    } catch (error) {
      throw writeFailure(dirname(this.path), error);
    }
  }

  /** A page that has been touched stays resident while it is mapped, so a large file is mapped afresh now and then. */
  #use(operations = 1): Tree {
    this.usage.operations += operations;
    this.#touchedBytes += operations * FAULT_BYTES;
    if (this.#touchedBytes < RESIDENT_BYTES) return this.#tree;
    this.#touchedBytes = 0;
    if (statSync(this.path).size <= RESIDENT_BYTES) return this.#tree;
    this.lock.hold(() => {
      this.#closeTree();
      this.#tree = this.#openTree();
    });
    return this.#tree;
  }

  #openTree(): Tree {
    const flushing = { noSync: !this.durable, overlappingSync: false };
    return open(this.path, {
      keyEncoding: 'binary',
      encoding: 'string',
      mapSize: MAP_BYTES,
      maxReaders: 1024,
      ...flushing,
    });
  }

  #closeTree(): void {
    // With no asynchronous writes under way, this has closed by the time it returns.
    void this.#tree.close();
  }
}
