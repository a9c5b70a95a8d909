import type { BlobWindow } from '../store/blob-window.ts';
import type { Extent } from '../store/extent.ts';

/** The bytes of one file, read from front to back. Positions count from the file's start. */
export interface Content {
  /** False if more may yet be uploaded. */
  readonly whole: boolean;
  /** Makes the bytes up to `to` readable. Returns `to`, or the end of the bytes if that comes sooner. */
  reach(to: number): Promise<number>;
  /** Returns bytes that have been reached and not yet released. They are valid until the next call. */
  read(from: number, to: number): Buffer;
  /** Promises that nothing before `position` will be read again. */
  release(position: number): void;
}

/** A file that lies in the store, from `start` of the extents. */
export class StoredContent implements Content {
  constructor(
    private readonly window: BlobWindow,
    readonly extents: readonly Extent[],
    readonly start: number,
    readonly size: number,
    readonly whole = true,
  ) {}

  async reach(to: number): Promise<number> {
    return Math.min(to, this.size);
  }

  read(from: number, to: number): Buffer {
    return this.window.read(this.extents, this.start + from, this.start + to);
  }

  release(): void {}

  /** Some of the bytes, read through the same window. */
  part(from: number, size: number): StoredContent {
    if (from + size > this.size) throw new RangeError('unexpected end of file');
    return new StoredContent(this.window, this.extents, this.start + from, size);
  }
}

/** A file that is being unpacked or decoded. It holds only what is reached and not released. */
export class StreamedContent implements Content {
  readonly whole = true;
  private readonly pieces: AsyncIterator<Buffer>;
  private buffer: Buffer = Buffer.alloc(0);
  /** The positions of the buffer's first byte, of the first still wanted, and of the end of those it holds. */
  private base = 0;
  private released = 0;
  private end = 0;
  private ended = false;

  constructor(pieces: AsyncIterable<Buffer>) {
    this.pieces = pieces[Symbol.asyncIterator]();
  }

  async reach(to: number): Promise<number> {
    while (this.end < to && !this.ended) {
      const piece = await this.pieces.next();
      if (piece.done) this.ended = true;
      else this.append(piece.value);
    }
    return Math.min(to, this.end);
  }

  read(from: number, to: number): Buffer {
    return this.buffer.subarray(from - this.base, to - this.base);
  }

  release(position: number): void {
    this.released = position;
  }

  /** Reads and discards the rest. Damage may only show at the end, and an archive's next entry starts there. */
  async drain(): Promise<void> {
    while (!this.ended) this.ended = (await this.pieces.next()).done === true;
  }

  async close(): Promise<void> {
    await this.pieces.return?.();
  }

  private append(piece: Buffer): void {
    if (this.end - this.base + piece.length > this.buffer.length) {
      const kept = this.read(this.released, this.end);
      const needed = kept.length + piece.length;
      if (needed > this.buffer.length) this.buffer = Buffer.allocUnsafe(needed + (kept.length >> 1));
      kept.copy(this.buffer);
      this.base = this.released;
    }
    this.end += piece.copy(this.buffer, this.end - this.base);
  }
}

const PIECE_BYTES = 1 << 18;

/** Reads a file that has fully arrived, in pieces. Each piece is a copy, so the caller may keep it. */
export async function* piecesOf(content: Content): AsyncGenerator<Buffer> {
  for (let at = 0; ; ) {
    const end = await content.reach(at + PIECE_BYTES);
    if (end === at) return;
    const piece = Buffer.from(content.read(at, end));
    content.release(end);
    at = end;
    yield piece;
  }
}
