import { blobName, type Extent } from '../../shared/store/extent.ts';
import { type Blobs, MAX_BLOB_BYTES } from '../../shared/store/store.ts';

const MOST_BUFFERS = 32;
const SPARE_BUFFERS = 4;
const WRITES_AT_ONCE = 3;
/** A body known to be this small has a buffer of its own, so it never waits behind large ones. */
const SMALL_BYTES = 64 * 1024;
/** How long an upload may keep a part-filled buffer that others are waiting for. */
const HOLD_MS = 1000;

/** Bounds the memory of all uploads together: one that finds no buffer waits its turn, and so does its sender. */
class BufferPool {
  readonly #spare: Buffer[] = [];
  readonly #waiting: ((buffer: Buffer) => void)[] = [];
  #lent = 0;

  get isShort(): boolean {
    return this.#waiting.length > 0;
  }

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
  #holding?: NodeJS.Timeout;
  /** The folder of the blob that keeps the filled part of a buffer that was given up. */
  #parked?: Promise<string>;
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
      this.#buffer ??= this.mostBytes <= SMALL_BYTES ? Buffer.allocUnsafe(this.mostBytes) : await this.#borrow();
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
    if (this.#parked) await this.#borrow();
    this.#flush();
    await this.#writes.at(-1);
    return this.stored;
  }

  /** Resolves once nothing more will be written. */
  async abort(): Promise<void> {
    clearInterval(this.#holding);
    if (this.#buffer) pool.give(this.#buffer);
    this.#buffer = undefined;
    await Promise.allSettled([...this.#writes, this.#parked]);
  }

  async #borrow(): Promise<Buffer> {
    const parked = await this.#parked;
    this.#parked = undefined;
    const buffer = await pool.take();
    this.#buffer = buffer;
    if (parked) await this.blobs.read(blobName(parked, 0), buffer).then(() => this.blobs.remove(parked));
    this.#holding = setInterval(() => pool.isShort && this.#park(buffer), HOLD_MS);
    return buffer;
  }

  /** Only an extent's last blob may be short, so a slow sender's bytes wait in one of their own. */
  #park(buffer: Buffer): void {
    const folder = `${this.name}/parked-${this.received}`;
    this.#parked = this.#store(blobName(folder, 0), buffer).then(() => folder);
    // A failure is thrown by the next `write` or `end`.
    this.#parked.catch(() => {});
  }

  /** Writes the filled part of the buffer, and gives it up. */
  #store(blob: string, buffer: Buffer): Promise<void> {
    clearInterval(this.#holding);
    this.#buffer = undefined;
    return this.blobs.write(blob, buffer.subarray(0, this.#filled)).finally(() => pool.give(buffer));
  }

  #flush(): void {
    if (!this.#buffer) return;
    const length = this.#filled;
    const write = this.#store(blobName(this.name, this.#blobCount++), this.#buffer);
    this.#filled = 0;
    const inOrder = Promise.all([this.#writes.at(-1), write]).then(() => {
      this.#storedBytes += length;
    });
    // A failure is thrown by the next `write` or `end` that waits on it.
    inOrder.catch(() => {});
    this.#writes.push(inOrder);
  }
}
