import { type BlobSlice, blobName, blobSlices, checkBlobSize, type Extent } from './extent.ts';
import { readInPlace } from './local-file.ts';
import { MAX_BLOB_BYTES, StoreError } from './store.ts';

/** How the engine reaches blobs. Calls block, because `emit` and the values of `reduce` are synchronous. */
export interface BlobIo {
  /** The bytes are valid only until the next call on this object. */
  read(blob: string): Uint8Array;
  /** Copies `bytes`. */
  write(blob: string, bytes: Uint8Array): void;
  /** Says which blobs will be read next, in order, so that their round trips can overlap. It replaces any earlier list. */
  prefetch?(blobs: readonly SizedBlob[]): void;
}

export type SizedBlob = Pick<BlobSlice, 'blob' | 'blobSize'>;

export function prefetchWhole(io: BlobIo, extents: readonly Extent[]): void {
  if (extents.length > 1) io.prefetch?.(extents.flatMap((extent) => [...blobSlices([extent], 0, extent.size)]));
}

/** Copies bytes `from` to `to` of the extents, laid end to end, to the start of `into`. */
export function readRange(
  io: BlobIo,
  extents: readonly Extent[],
  from: number,
  to: number,
  into: Buffer = Buffer.allocUnsafe(to - from),
): Buffer {
  let at = 0;
  for (const slice of blobSlices(extents, from, to)) {
    const end = at + slice.end - slice.start;
    if (slice.inPlace) {
      readInPlace(io, { ...slice, inPlace: slice.inPlace }, into.subarray(at, end));
    } else {
      const bytes = io.read(slice.blob);
      checkBlobSize(slice, bytes.length);
      // `set` and `copy` are several times slower than this when they read shared memory.
      into.fill(bytes.subarray(slice.start, slice.end), at, end);
    }
    at = end;
  }
  return into.subarray(0, at);
}

export const readWhole = (io: BlobIo, extent: Extent): Buffer => readRange(io, [extent], 0, extent.size);

export function writeWhole(io: Pick<BlobIo, 'write'>, name: string, bytes: Uint8Array, firstBlob = 0): Extent {
  for (let index = 0; index * MAX_BLOB_BYTES < bytes.length; index++) {
    const part = bytes.subarray(index * MAX_BLOB_BYTES, (index + 1) * MAX_BLOB_BYTES);
    io.write(blobName(name, firstBlob + index), part);
  }
  return { name, size: bytes.length, ...(firstBlob > 0 && { firstBlob }) };
}

/** Blobs held in memory. */
export class MemoryIo implements BlobIo {
  readonly blobs = new Map<string, Uint8Array>();

  read(blob: string): Uint8Array {
    const bytes = this.blobs.get(blob);
    if (!bytes) throw new StoreError('missing', `Blob ${blob} is missing.`);
    return bytes;
  }

  write(blob: string, bytes: Uint8Array): void {
    this.blobs.set(blob, new Uint8Array(bytes));
  }

  /** Does what `writeWhole` does, but with no copy, so the bytes must not change. */
  hold(name: string, bytes: Uint8Array): Extent {
    return writeWhole({ write: (blob, part) => this.blobs.set(blob, part) }, name, bytes);
  }
}
