import { setTimeout as sleep } from 'node:timers/promises';
import { openAsClass, type RootDatabase } from 'lmdb';

/** What `openAsClass` returns. The package declares its constructor as a method. */
type FileClass = { new (name: null, options: { isRoot: true }): RootDatabase; prototype: RootDatabase };

const OPEN_TRIES = 50;
const MOST_PAUSE_MS = 10;

/**
 * A lock that processes share, and that a process frees by dying. Node has none, so it is the write lock of an LMDB
 * file to which nothing is ever written.
 */
export class Lock {
  private constructor(
    readonly path: string,
    private readonly file: RootDatabase,
  ) {}

  /**
   * The last process to close an LMDB file destroys its mutexes, even if another process is just opening it. That open
   * then fails, and the process must close the file before anyone can create the mutexes again.
   */
  static async open(path: string): Promise<Lock> {
    for (let tries = 1; ; tries++) {
      // Unlike `open`, this leaves something to close after a failure.
      let File: FileClass | undefined;
      try {
        File = openAsClass({ path, noSync: true, maxReaders: 1024 }) as unknown as FileClass;
        return new Lock(path, new File(null, { isRoot: true }));
      } catch (error) {
        await File?.prototype.close.call({ isRoot: true });
        if (tries === OPEN_TRIES) throw error;
        await sleep(Math.random() * MOST_PAUSE_MS);
      }
    }
  }

  /** `action` must not return a promise. */
  hold<Result>(action: () => Result): Result {
    return this.file.transactionSync(action);
  }

  /** Runs `action` once among all the processes that have the lock open. After all have closed it, it can run again. */
  once(action: () => void): void {
    this.hold(() => {
      // LMDB counts the reader slots ever taken, and starts again from 0 when it finds the file unused.
      if ((this.file.getStats() as { numReaders: number }).numReaders > 0) return;
      action();
      this.file.useReadTransaction().done();
    });
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
