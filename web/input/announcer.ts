import type { ExtentWriter } from './extent-writer.ts';

/** Each announcement costs a task, so they come less often once the mappers have plenty to do. */
const FIRST_STEP_BYTES = 16 * 2 ** 20;
const LARGEST_STEP_BYTES = 64 * 2 ** 20;
const TICK_MS = 200;
/** Bytes that come too slowly to make a step soon are announced this often. */
const TRICKLE_MS = 1000;

/** Calls `announce` as stored bytes pile up, beside the upload and one call at a time, so that mapping can overlap it. */
export class Announcer {
  readonly #timer = setInterval(() => this.#onTick(), TICK_MS);
  #announcedBytes = 0;
  #announcedAt: number;
  #running?: Promise<void>;
  #failure?: { error: unknown };

  /** With `quietMs`, it also announces at the first tick and then that often, whether or not bytes have come. */
  constructor(
    private readonly writer: ExtentWriter,
    private readonly announce: () => Promise<void>,
    private readonly quietMs?: number,
  ) {
    this.#announcedAt = quietMs === undefined ? performance.now() : Number.NEGATIVE_INFINITY;
  }

  /** Call with each chunk. Throws what an announcement threw. */
  check(): void {
    this.rethrow();
    const step = Math.min(Math.max(FIRST_STEP_BYTES, this.#announcedBytes), LARGEST_STEP_BYTES);
    if (this.writer.stored.size - this.#announcedBytes >= step) this.#start();
  }

  /** Resolves once no announcement is under way, and none will start. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#running;
  }

  rethrow(): void {
    if (this.#failure) throw this.#failure.error;
  }

  #onTick(): void {
    const grown = this.writer.stored.size > this.#announcedBytes;
    const waitMs = grown ? TRICKLE_MS : this.quietMs;
    if (waitMs !== undefined && performance.now() - this.#announcedAt >= waitMs) this.#start();
  }

  #start(): void {
    if (this.#running || this.#failure) return;
    this.#announcedBytes = this.writer.stored.size;
    this.#announcedAt = performance.now();
    this.#running = this.announce()
      .catch((error) => {
        this.#failure = { error };
      })
      .finally(() => {
        this.#running = undefined;
      });
  }
}
