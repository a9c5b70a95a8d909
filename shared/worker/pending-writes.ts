import type { Blobs } from '../store/store.ts';

/** The blobs that one task has handed over, and that are being stored side by side while it works on. */
export class PendingWrites {
  private readonly writes = new Map<string, { slot: number; ended: Promise<unknown> }>();
  private failure: { error: unknown } | undefined;

  constructor(private readonly blobs: Blobs) {}

  /** `bytes` lie in the slot, and must stay as they are until the write has ended. */
  add(blob: string, slot: number, bytes: Uint8Array): void {
    const ended = this.blobs
      .write(blob, bytes)
      .catch((error) => {
        this.failure ??= { error };
      })
      .finally(() => this.writes.delete(blob));
    this.writes.set(blob, { slot, ended });
  }

  /** Waits for the writes that match, or else for all. Rejects if any write of the task has failed. */
  async settle(matches: (blob: string, slot: number) => boolean = () => true): Promise<void> {
    await Promise.all([...this.writes].flatMap(([blob, { slot, ended }]) => (matches(blob, slot) ? ended : [])));
    if (this.failure) throw this.failure.error;
  }
}
