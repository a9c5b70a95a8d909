import type { BlobIo } from './blob-io.ts';

const HELD_BYTES = 6 << 20;

/** Holds written blobs in memory, as far as there is room, so that those which a task needs only itself are never stored. */
export class HeldIo implements BlobIo {
  private readonly held = new Map<string, Buffer>();
  private heldBytes = 0;

  constructor(private readonly store: BlobIo) {}

  read(blob: string): Uint8Array {
    return this.held.get(blob) ?? this.store.read(blob);
  }

  write(blob: string, bytes: Uint8Array): void {
    this.heldBytes += bytes.length;
    if (this.heldBytes > HELD_BYTES) this.store.write(blob, bytes);
    else this.held.set(blob, Buffer.from(bytes));
  }

  /** Gives up a blob, if it is held. */
  take(blob: string): Buffer | undefined {
    const bytes = this.held.get(blob);
    this.held.delete(blob);
    return bytes;
  }

  /** Stores the held blobs that are still needed. */
  keep(isNeeded: (blob: string) => boolean): void {
    for (const [blob, bytes] of this.held) if (isNeeded(blob)) this.store.write(blob, bytes);
  }
}
