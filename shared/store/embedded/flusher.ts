import { closeSync, fsync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { StoreError } from '../store.ts';
import { errorCode } from './disk.ts';

/** Bounds how far writers run ahead of the disk, and so how long a record can wait for the blobs of other jobs. */
const MOST_PENDING = 8;
/** Each folder is held open while it is flushed, so no more than this are left for one flush. */
const MOST_CHANGED_FOLDERS = 128;

const flushFile = promisify(fsync);

/** Flushes this process's files to the disk on the thread pool, so that their writers do not have to wait. */
export class Flusher {
  readonly #pending = new Set<Promise<void>>();
  /** Flushed only when someone waits or they are many, since one flush serves all the files in a folder. */
  readonly #changedFolders = new Set<string>();
  #failure: StoreError | undefined;

  /** Unless the files are `lasting`, it does nothing. */
  constructor(private readonly lasting: boolean) {}

  /** Starts flushing a file that has been written. Resolves once there is room for another pending flush. */
  async add(path: string, root: string): Promise<void> {
    this.#start(path);
    this.addEntry(path, root);
    await [...this.#pending].at(-1 - MOST_PENDING);
  }

  /** Notes that `path` was made or removed. All folders up to `root` count: another process may have just made one. */
  addEntry(path: string, root: string): void {
    for (let entry = path; entry !== root; entry = dirname(entry)) this.#changedFolders.add(dirname(entry));
    if (this.#changedFolders.size >= MOST_CHANGED_FOLDERS) this.#startFolders();
  }

  /** Resolves once all that was added before this call is on the disk. */
  async flush(): Promise<void> {
    this.#startFolders();
    await Promise.all(this.#pending);
    this.check();
  }

  /**
   * Throws if any flush has ever failed. The system may have dropped those bytes, and any later record could refer to
   * them.
   */
  check(): void {
    if (this.#failure) throw this.#failure;
  }

  #startFolders(): void {
    for (const folder of this.#changedFolders) this.#start(folder);
    this.#changedFolders.clear();
  }

  #start(path: string): void {
    if (!this.lasting) return;
    const flush = flushPath(path)
      .catch((cause: Error) => {
        // What has been removed meanwhile needs no flush.
        if (errorCode(cause) === 'ENOENT') return;
        const message = `Cannot flush ${path}: ${cause.message}. Check the disk, then restart Smelt.`;
        this.#failure ??= new StoreError('unavailable', message, { cause });
      })
      .finally(() => this.#pending.delete(flush));
    this.#pending.add(flush);
  }
}

async function flushPath(path: string): Promise<void> {
  const file = openSync(path, 'r');
  await flushFile(file).finally(() => closeSync(file));
}
