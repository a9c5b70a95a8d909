import { blobName, type Extent } from '../../shared/store/extent.ts';
import { type Blobs, MAX_BLOB_BYTES } from '../../shared/store/store.ts';

const MOST_BUFFERS = 64;
const SPARE_BUFFERS = 8;
const WRITES_AT_ONCE = 3;
/** A body known to be this small has a buffer of its own, so it never waits behind large ones. */
const SMALL_BYTES = 64 * 1024;

/** Bounds the memory of all uploads together: one that finds no buffer waits its turn, and so does its sender. */
class BufferPool {
  readonly #spare: Buffer[] = [];
  readonly #waiting: ((buffer: Buffer) => void)[] = [];
  #lent = 0;

  async take(): Promise<Buffer> {
    if (this.#lent === MOST_BUFFERS) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#lent++;
    return this.#spare.pop() ?? Buffer.allocUnsafeSlow(MAX_BLOB_BYTES);
  }

  give(buffer: Buffer): void {
    if (buffer.length < MAX_BLOB_BYTES) return;
    const next = this.#waiting.shift();
    if (next) {
      next(buffer);
    } else {
      this.#lent--;
      if (this.#spare.length < SPARE_BUFFERS) this.#spare.push(buffer);
    }
  }
}

const pool = new BufferPool();

/** Stores a stream of bytes as one extent while it arrives, copying each byte once. Always call `end` or `abort`. */
export class ExtentWriter {
  /** Bytes taken in, stored or not. */
  received = 0;
  #storedBytes = 0;
  #buffer?: Buffer;
  #filled = 0;
  #blobCount = 0;
  /** Each resolves once its blob and all before it are stored. */
  readonly #writes: Promise<void>[] = [];

  /** `mostBytes`, if given, must not be passed. */
  constructor(
    private readonly blobs: Blobs,
    readonly name: string,
    private readonly mostBytes = Number.POSITIVE_INFINITY,
  ) {}

  /** The part that can be read already. */
  get stored(): Extent {
    return { name: this.name, size: this.#storedBytes };
  }

  async write(chunk: Buffer): Promise<void> {
    for (let at = 0; at < chunk.length; ) {
      this.#buffer ??= this.mostBytes <= SMALL_BYTES ? Buffer.allocUnsafe(this.mostBytes) : await pool.take();
      const copied = chunk.copy(this.#buffer, this.#filled, at);
      if (copied === 0) throw new RangeError(`More than the announced ${this.mostBytes} bytes were written.`);
      at += copied;
      this.#filled += copied;
      this.received += copied;
      if (this.#filled < MAX_BLOB_BYTES) continue;
      this.#flush();
      if (this.#writes.length >= WRITES_AT_ONCE) await this.#writes.shift();
    }
  }

  async end(): Promise<Extent> {
    this.#flush();
    await this.#writes.at(-1);
    return this.stored;
  }

  /** Resolves once nothing more will be written. */
  async abort(): Promise<void> {
    if (this.#buffer) pool.give(this.#buffer);
    this.#buffer = undefined;
    await Promise.allSettled(this.#writes);
  }

  #flush(): void {
    const buffer = this.#buffer;
    if (!buffer) return;
    const bytes = buffer.subarray(0, this.#filled);
    this.#buffer = undefined;
    this.#filled = 0;
    const write = this.blobs.write(blobName(this.name, this.#blobCount++), bytes).finally(() => pool.give(buffer));
    const inOrder = Promise.all([this.#writes.at(-1), write]).then(() => {
      this.#storedBytes += bytes.length;
    });
    // A failure is thrown by the next `write` or `end` that waits on it.
    inOrder.catch(() => {});
    this.#writes.push(inOrder);
  }
}
