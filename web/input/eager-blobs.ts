import type { Blobs } from '../../shared/store/store.ts';

/**
 * Blobs whose writes return at once, so that a small upload's bytes and its first records travel together. Nothing may
 * make the blobs reachable before `stored` has resolved.
 */
export class EagerBlobs implements Blobs {
  readonly #copies = new Map<string, Buffer>();
  readonly #writes: Promise<void>[] = [];

  constructor(private readonly blobs: Blobs) {}

  /** What was written, in base64, by name. */
  get copies(): Record<string, string> {
    return Object.fromEntries([...this.#copies].map(([name, bytes]) => [name, bytes.toString('base64')]));
  }

  async write(name: string, bytes: Uint8Array): Promise<void> {
    const copy = Buffer.from(bytes);
    this.#copies.set(name, copy);
    const write = this.blobs.write(name, copy);
    write.catch(() => '`stored` reports the failure.');
    this.#writes.push(write);
  }

  async stored(): Promise<void> {
    await Promise.all(this.#writes);
  }

  read(name: string, into: Uint8Array): Promise<number> {
    return this.stored().then(() => this.blobs.read(name, into));
  }

  list(folder: string): Promise<string[]> {
    return this.stored().then(() => this.blobs.list(folder));
  }

  remove(folder: string): Promise<void> {
    return Promise.allSettled(this.#writes).then(() => this.blobs.remove(folder));
  }
}
