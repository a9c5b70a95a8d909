import { closeSync, mkdirSync, openSync, readvSync, renameSync, rmSync, writevSync } from 'node:fs';
import { readdir, rm, rmdir } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { checkBlobName, checksumOf, damagedBlob, missingBlob, sealBlob } from '../checks.ts';
import type { Blobs, Usage } from '../store.ts';
import { diskFull, errorCode, isNearlyFull, writeFailure } from './disk.ts';
import type { Flusher } from './flusher.ts';

/** The length, then the checksum, each in 32 bits. */
const HEADER_BYTES = 8;
const SUFFIX = '.blob';

/**
 * One file for each blob, renamed into place once it is whole, and flushed in the background.
 *
 * Reads and writes are synchronous, which costs less CPU than the thread pool and takes well under a millisecond.
 * Each first lets the event loop turn, so that a long run of them cannot hold up heartbeats or requests.
 */
export class EmbeddedBlobs implements Blobs {
  readonly #header = Buffer.alloc(HEADER_BYTES);

  constructor(
    private readonly root: string,
    private readonly flusher: Flusher,
    private readonly usage: Usage,
  ) {}

  async write(name: string, bytes: Uint8Array): Promise<void> {
    await nextTurn();
    this.#header.writeUInt32LE(bytes.length, 0);
    this.#header.writeUInt32LE(sealBlob(name, bytes), 4);
    if (isNearlyFull(this.root)) throw diskFull(this.root);
    const path = this.#pathOf(name);
    const draft = `${path}.${process.pid}`;
    try {
      const file = create(draft);
      try {
        if (writevSync(file, [this.#header, bytes]) < HEADER_BYTES + bytes.length) throw new Error('No space left');
      } finally {
        closeSync(file);
      }
      renameSync(draft, path + SUFFIX);
    } catch (error) {
      // The draft's folder was removed meanwhile: the same as if the removal had come just after this write.
      if (errorCode(error) === 'ENOENT') return;
      rmSync(draft, { force: true });
      throw writeFailure(this.root, error);
    }
    this.usage.operations++;
    this.usage.bytesWritten += bytes.length;
    await this.flusher.add(path + SUFFIX, this.root);
  }

  async read(name: string, into: Uint8Array): Promise<number> {
    await nextTurn();
    let file: number;
    try {
      file = openSync(this.#pathOf(name) + SUFFIX, 'r');
    } catch (error) {
      throw errorCode(error) === 'ENOENT' ? missingBlob(name) : error;
    }
    try {
      const length = readvSync(file, [this.#header, into]) - HEADER_BYTES;
      if (
        length !== this.#header.readUInt32LE(0) ||
        checksumOf(into.subarray(0, length)) !== this.#header.readUInt32LE(4)
      ) {
        throw damagedBlob(name);
      }
      this.usage.operations++;
      this.usage.bytesRead += length;
      return length;
    } finally {
      closeSync(file);
    }
  }

  async list(folder: string): Promise<string[]> {
    this.usage.operations++;
    const entries = await readdir(this.#pathOf(folder)).catch((error) => {
      if (errorCode(error) === 'ENOENT') return [];
      throw error;
    });
    const segments = entries.map((entry) => entry.replace(SUFFIX, ''));
    return [...new Set(segments)].filter((segment) => !segment.includes('.'));
  }

  async remove(folder: string): Promise<void> {
    this.usage.operations++;
    const path = this.#pathOf(folder);
    await rm(path, { recursive: true, force: true, maxRetries: 5 });
    // Folders left empty go too, up to the first that is not. Those at the top stay, since every job needs them.
    try {
      for (let parent = dirname(path); parent.includes(sep, this.root.length + 1); parent = dirname(parent))
        await rmdir(parent);
    } catch {}
    this.flusher.addEntry(path, this.root);
  }

  #pathOf(name: string): string {
    checkBlobName(name);
    return join(this.root, name);
  }
}

/** Creates a file and its parent folders. It retries if another process removes those folders while they are empty. */
function create(path: string): number {
  for (;;) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      return openSync(path, 'w');
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
    }
  }
}
