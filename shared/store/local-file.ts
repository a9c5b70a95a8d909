// A sandbox's apps share a disk with the command, so they read a large input where it lies and keep no copy.
import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { BlobIo } from './blob-io.ts';
import { checksumOf } from './checks.ts';
import type { BlobSlice, Extent } from './extent.ts';
import { type Blobs, MAX_BLOB_BYTES, StoreError } from './store.ts';

/** A file, with a stamp that identifies one version of it. */
export interface StampedFile {
  path: string;
  stamp: string;
}

/**
 * The longest interval in which two writes can get the same ctime, on file systems with and without fractions of a
 * second.
 */
const TICK_MS = { fine: 50, coarse: 2000 };

/**
 * Identifies a version of a file. Two processes get the same stamp only if they see the same version of the same file.
 */
export const fileStamp = ({ ino, ctimeNs }: BigIntStats): string => `${ino}-${ctimeNs}`;

/** Whether any write from now on would change the file's stamp. Ask before the file is read. */
export function isSettled(stats: BigIntStats, now = Date.now()): boolean {
  const tickMs = stats.ctimeNs % 1_000_000_000n === 0n ? TICK_MS.coarse : TICK_MS.fine;
  return now - tickMs > stats.ctimeMs;
}

/** An extent whose bytes are the start of a file. */
export type FileExtent = Extent & { file: StampedFile };

/** Whether this process can read the file, and any write from now on would change its stamp. */
export function canReadInPlace({ path, stamp }: StampedFile, size: number): boolean {
  const now = Date.now();
  try {
    const stats = withFile(path, (descriptor) => fstatSync(descriptor, { bigint: true }));
    return stats.isFile() && fileStamp(stats) === stamp && stats.size >= size && isSettled(stats, now);
  } catch {
    return false;
  }
}

const checksumsBlob = ({ name }: Extent): string => `${name}/checksums`;

/**
 * Stores a checksum for each blob that a copy of the file would have. A new mode, owner or link changes the stamp too,
 * and the checksums then show that the bytes are the same. Nothing is stored if the file has changed or gone already.
 */
export async function saveChecksums(blobs: Blobs, extent: FileExtent): Promise<void> {
  const checksums = Buffer.alloc(4 * Math.ceil(extent.size / MAX_BLOB_BYTES));
  const piece = Buffer.allocUnsafe(MAX_BLOB_BYTES);
  const file = await open(extent.file.path, READ_FLAGS).catch(() => undefined);
  if (!file) return;
  try {
    for (let index = 0, at = 0; at < extent.size; index++, at += MAX_BLOB_BYTES) {
      const { bytesRead } = await file.read(piece, 0, Math.min(MAX_BLOB_BYTES, extent.size - at), at);
      checksums.writeUInt32LE(checksumOf(piece.subarray(0, bytesRead)), 4 * index);
    }
    if (fileStamp(await file.stat({ bigint: true })) === extent.file.stamp) {
      await blobs.write(checksumsBlob(extent), checksums);
    }
  } finally {
    await file.close();
  }
}

/** Fills `into` with a slice of a file, or throws if the file is no longer as it was given. */
export function readInPlace(io: BlobIo, slice: Required<BlobSlice>, into: Uint8Array): void {
  const { extent, position } = slice.inPlace;
  const { path, stamp } = extent.file;
  const read = (descriptor: number): boolean => {
    const isFilled = readSync(descriptor, into, 0, into.length, position) === into.length;
    // A write sets a file's times before it changes a byte, so they are checked after the read.
    const stats = fstatSync(descriptor, { bigint: true });
    if (fileStamp(stats) === stamp) return isFilled;
    if (Number(stats.size) !== extent.size) return false;
    const piece = Buffer.allocUnsafe(slice.blobSize);
    const start = position - slice.start;
    const bytes = piece.subarray(0, readSync(descriptor, piece, 0, piece.length, start));
    bytes.copy(into, 0, slice.start, slice.end);
    return checksumOf(bytes) === savedChecksum(io, extent, start / MAX_BLOB_BYTES);
  };
  let cause = 'has changed';
  try {
    if (withFile(path, read)) return;
  } catch (error) {
    if (error instanceof StoreError) throw error;
    cause = `has become unreadable (${(error as NodeJS.ErrnoException).code})`;
  }
  const remedy = 'Start a new job with smelt run, adding --copy if the job is to keep its input';
  throw new StoreError('changed', `${path} was read in place, and ${cause} since it was given. ${remedy}.`);
}

function savedChecksum(io: BlobIo, extent: Extent, index: number): number | undefined {
  try {
    return Buffer.from(io.read(checksumsBlob(extent)).subarray(4 * index, 4 * index + 4)).readUInt32LE();
  } catch (error) {
    if (!(error instanceof StoreError && error.reason === 'missing')) throw error;
  }
}

/** Opening a pipe must not block. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

function withFile<Result>(path: string, use: (descriptor: number) => Result): Result {
  const descriptor = openSync(path, READ_FLAGS);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
