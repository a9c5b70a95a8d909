import { free } from '../platform/free.ts';
import type { SizedBlob } from '../store/blob-io.ts';
import type { Blobs } from '../store/store.ts';

/** Blobs that are being fetched, or wait to be taken, stay within these limits. */
const MOST_AHEAD = { bytes: 4 << 20, blobs: 64 };

/** Fetches the blobs that a task has said it will read, while it works on earlier ones. */
export class Prefetcher {
  private waiting: SizedBlob[] = [];
  private readonly started = new Map<string, { size: number; bytes: Promise<Uint8Array | undefined> }>();

  constructor(private readonly blobs: Blobs) {}

  /** See `BlobIo.prefetch`. */
  expect(blobs: readonly SizedBlob[]): void {
    const names = new Set(blobs.map(({ blob }) => blob));
    for (const blob of this.started.keys()) if (!names.has(blob)) this.started.delete(blob);
    this.waiting = blobs.filter(({ blob }) => !this.started.has(blob));
    this.startMore();
  }

  /** Reads as `Blobs.read` does. A blob that could not be fetched ahead is read again, which gives the error. */
  async read(blob: string, into: Buffer): Promise<number> {
    const started = this.started.get(blob);
    this.started.delete(blob);
    if (!started) this.waiting = this.waiting.filter((each) => each.blob !== blob);
    this.startMore();
    const bytes = await started?.bytes;
    if (!bytes) return this.blobs.read(blob, into);
    into.fill(bytes, 0, bytes.length);
    const { length } = bytes;
    free(bytes);
    return length;
  }

  private startMore(): void {
    let heldBytes = [...this.started.values()].reduce((sum, { size }) => sum + size, 0);
    while (this.waiting.length > 0 && this.started.size < MOST_AHEAD.blobs) {
      const { blob, blobSize: size } = this.waiting[0];
      heldBytes += size;
      if (heldBytes > MOST_AHEAD.bytes) return;
      this.waiting.shift();
      const into = Buffer.allocUnsafeSlow(size);
      const bytes = this.blobs.read(blob, into).then(
        (length) => into.subarray(0, length),
        () => undefined,
      );
      this.started.set(blob, { size, bytes });
    }
  }
}
