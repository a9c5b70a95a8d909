import type { FileExtent, StampedFile } from './local-file.ts';
import { type Blobs, MAX_BLOB_BYTES, StoreError } from './store.ts';

/** Bytes of any length, kept as the blobs `name/0`, `name/1` and so on. All but the last are full. */
export interface Extent {
  name: string;
  size: number;
  /** The number of its first blob, if not 0: extents can share a name. */
  firstBlob?: number;
  /** Only in a job's input: there are no blobs, and the bytes are the start of this file. */
  file?: StampedFile;
}

/** The part of one blob that a read needs. */
export interface BlobSlice {
  blob: string;
  blobSize: number;
  start: number;
  end: number;
  /** Where the slice starts, if its extent is a file. */
  inPlace?: { extent: FileExtent; position: number };
}

export const blobName = (extentName: string, index: number): string => `${extentName}/${index}`;

/** Where bytes `from` to `to` of the extents, laid end to end, are kept. */
export function* blobSlices(extents: readonly Extent[], from: number, to: number): Generator<BlobSlice> {
  let base = 0;
  for (const extent of extents) {
    const { name, size, firstBlob = 0, file } = extent;
    const last = Math.min(to - base, size);
    for (let at = Math.max(from - base, 0); at < last; ) {
      const index = Math.floor(at / MAX_BLOB_BYTES);
      const blobStart = index * MAX_BLOB_BYTES;
      const blobSize = Math.min(MAX_BLOB_BYTES, size - blobStart);
      const end = Math.min(blobSize, last - blobStart);
      const inPlace = file && { extent: extent as FileExtent, position: at };
      yield { blob: blobName(name, firstBlob + index), blobSize, start: at - blobStart, end, inPlace };
      at = blobStart + end;
    }
    base += size;
  }
  if (to > base) throw new RangeError(`A read up to byte ${to} passes the ${base} bytes that are stored.`);
}

export function checkBlobSize(slice: BlobSlice, size: number): void {
  if (size !== slice.blobSize) {
    throw new StoreError('damaged', `Blob ${slice.blob} has ${size} bytes, not ${slice.blobSize}. Run the job again.`);
  }
}

/** Reads an extent that is small enough to hold whole, to the start of `into`. */
export async function readExtent(
  blobs: Blobs,
  extent: Extent,
  into: Buffer = Buffer.allocUnsafe(extent.size),
): Promise<Buffer> {
  const bytes = into.subarray(0, extent.size);
  let at = 0;
  for (const slice of blobSlices([extent], 0, extent.size)) {
    checkBlobSize(slice, await blobs.read(slice.blob, bytes.subarray(at)));
    at += slice.blobSize;
  }
  return bytes;
}

export async function writeExtent(blobs: Blobs, name: string, bytes: Uint8Array): Promise<Extent> {
  const extent = { name, size: bytes.length };
  let at = 0;
  for (const slice of blobSlices([extent], 0, extent.size)) {
    await blobs.write(slice.blob, bytes.subarray(at, at + slice.blobSize));
    at += slice.blobSize;
  }
  return extent;
}
