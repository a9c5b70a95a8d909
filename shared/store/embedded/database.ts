import { statSync } from 'node:fs';
import { join } from 'node:path';
import { open, type RootDatabase } from 'lmdb';
import type { Usage } from '../store.ts';
import { writeFailure } from './disk.ts';

export type Tree = RootDatabase<string, Buffer>;

/** Address space only. It is generous, so that no process has to follow another's resizing. */
const MAP_BYTES = 2 ** 36;
/** Roughly the most of the file that may count towards this process's resident memory. */
const RESIDENT_BYTES = 16 << 20;
/** What the kernel maps around one page fault. */
const FAULT_BYTES = 64 << 10;

const MDB_BAD_TXN = -30782;

const openTree = (path: string): Tree =>
  open({ path, keyEncoding: 'binary', encoding: 'string', noSync: true, mapSize: MAP_BYTES, maxReaders: 1024 });

/**
 * One LMDB tree, shared by every process. Calls are synchronous: each takes less time than a hand-over to a thread.
 *
 * A commit reaches the operating system and is not flushed, so it outlasts any process but not a power cut.
 */
export class Database {
  readonly #path: string;
  #tree: Tree;
  #touchedBytes = 0;

  constructor(
    private readonly folder: string,
    private readonly usage: Usage,
  ) {
    this.#path = join(folder, 'records.mdb');
    this.#tree = openTree(this.#path);
  }

  /** `look` sees every commit so far, and must finish with any range that it opens. */
  read<Result>(look: (tree: Tree) => Result): Result {
    const tree = this.#use();
    try {
      return look(tree);
    } finally {
      // lmdb would keep this snapshot until the next timer, and hide other processes' commits behind it.
      tree.resetReadTxn();
    }
  }

  /** `change` runs under the lock that all processes share, so whatever can be prepared should be, beforehand. */
  write<Result>(change: (tree: Tree) => Result, mayRepeat = true): Result {
    const tree = this.#use();
    try {
      return tree.transactionSync(() => change(tree));
    } catch (error) {
      if (!mayRepeat || (error as { code?: unknown }).code !== MDB_BAD_TXN) throw writeFailure(this.folder, error);
      // Rarely, when other writers have been killed, LMDB gives up a transaction. It has then written nothing.
      this.#reopen();
      return this.write(change, false);
    }
  }

  count(direction: 'bytesRead' | 'bytesWritten', text: string): void {
    this.usage[direction] += text.length;
    this.#touchedBytes += text.length;
  }

  close(): Promise<void> {
    return this.#tree.close();
  }

  /** A page that has been touched stays resident while it is mapped, so a large file is mapped afresh now and then. */
  #use(): Tree {
    this.usage.operations++;
    this.#touchedBytes += FAULT_BYTES;
    if (this.#touchedBytes < RESIDENT_BYTES) return this.#tree;
    this.#touchedBytes = 0;
    if (statSync(this.#path).size > RESIDENT_BYTES) this.#reopen();
    return this.#tree;
  }

  #reopen(): void {
    // With no asynchronous writes under way, this has closed by the time it returns.
    void this.#tree.close();
    this.#tree = openTree(this.#path);
  }
}
