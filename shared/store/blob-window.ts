import { type BlobIo, readRange } from './blob-io.ts';
import { blobName, blobSlices, type Extent } from './extent.ts';
import { MAX_BLOB_BYTES } from './store.ts';

const NOTHING: Buffer = Buffer.alloc(0);
/** How far to read ahead in a file that is read in place, where there is no blob boundary to read up to. */
const IN_PLACE_AHEAD_BYTES = 1 << 18;

/** A read buffer over stored bytes. It is filled to the end of a blob, so reading forwards fetches each blob once. */
export class BlobWindow {
  /** Up to this position of the extents, the blob after the one in hand is fetched ahead. */
  wantedUpTo = 0;
  private buffer = NOTHING;
  private extents: readonly Extent[] = [];
  private from = 0;
  private to = 0;

  constructor(private readonly io: BlobIo) {}

  /** Bytes `from` to `to` of the extents, laid end to end. Valid until the next read. */
  read(extents: readonly Extent[], from: number, to: number): Buffer {
    if (from === to) return NOTHING;
    const startsInside = extents === this.extents && from >= this.from && from < this.to;
    if (!startsInside || to > this.to) this.move(extents, from, to, startsInside ? this.to - from : 0);
    return this.buffer.subarray(from - this.from, to - this.from);
  }

  private move(extents: readonly Extent[], from: number, to: number, keptBytes: number): void {
    const [last] = blobSlices(extents, to - 1, to);
    const end = to + Math.min(last.blobSize - last.end, last.inPlace ? IN_PLACE_AHEAD_BYTES : MAX_BLOB_BYTES);
    const old = this.buffer;
    if (old.length < end - from) this.buffer = Buffer.allocUnsafe(end - from + Math.min(old.length, MAX_BLOB_BYTES));
    if (keptBytes > 0) old.copy(this.buffer, 0, from - this.from, this.to - this.from);
    // A read that fails must not leave the window claiming bytes that it has overwritten.
    this.extents = [];
    readRange(this.io, extents, from + keptBytes, end, this.buffer.subarray(keptBytes));
    this.extents = extents;
    this.from = from;
    this.to = end;
    if (end >= this.wantedUpTo || last.inPlace || end >= extents.reduce((sum, { size }) => sum + size, 0)) return;
    const [next] = blobSlices(extents, end, end + 1);
    if (!next.inPlace) this.io.prefetch?.([next]);
  }
}

/** Writes an extent piece by piece. It can be read once closed. */
export class BlockingExtentWriter {
  readonly extent: Extent;
  /** The blob being filled. It grows as needed, since most extents are tiny. */
  private blob = NOTHING;

  constructor(
    private readonly io: BlobIo,
    name: string,
  ) {
    this.extent = { name, size: 0 };
  }

  append(bytes: Buffer): void {
    const needed = Math.min(this.extent.size + bytes.length, MAX_BLOB_BYTES);
    if (needed > this.blob.length) this.blob = Buffer.concat([this.blob], Math.min(needed * 2, MAX_BLOB_BYTES));
    for (let at = 0; at < bytes.length; ) {
      const copied = bytes.copy(this.blob, this.extent.size % MAX_BLOB_BYTES, at);
      at += copied;
      this.extent.size += copied;
      if (this.extent.size % MAX_BLOB_BYTES === 0) this.write(this.blob);
    }
  }

  close(): void {
    const restBytes = this.extent.size % MAX_BLOB_BYTES;
    if (restBytes > 0) this.write(this.blob.subarray(0, restBytes));
  }

  private write(bytes: Buffer): void {
    this.io.write(blobName(this.extent.name, Math.ceil(this.extent.size / MAX_BLOB_BYTES) - 1), bytes);
  }
}
