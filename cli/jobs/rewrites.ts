// A file may grow while it is copied, as a log does. Any other change would give a job a mix of two versions.
import { closeSync, fstatSync, openSync } from 'node:fs';
import { checksumOf, fileStamp, isSettled } from '../../shared/store/local-file.ts';

const TAIL_BYTES = 1024;

const tailChecksum = (descriptor: number, size: number): number =>
  checksumOf(descriptor, Math.max(0, size - TAIL_BYTES), size);

/** A checksum of the end of a file as it is listed. It tells a file that has grown since from one that was written anew. */
export function tailOf(path: string, size: number): number {
  const descriptor = openSync(path, 'r');
  try {
    return tailChecksum(descriptor, size);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Call this before copying the first `size` bytes of a file. The function that it returns takes the CRC-32 of the copy,
 * and says whether the file was rewritten. Only a file that may have been written meanwhile is read a second time.
 */
export function watchForRewrite(descriptor: number, size: number, tail?: number): (copied: number) => boolean {
  const before = fstatSync(descriptor, { bigint: true });
  const settled = isSettled(before);
  return (copied) => {
    if (tail !== undefined && Number(before.size) !== size && tailChecksum(descriptor, size) !== tail) return true;
    if (settled && fileStamp(fstatSync(descriptor, { bigint: true })) === fileStamp(before)) return false;
    return checksumOf(descriptor, 0, size) !== copied;
  };
}
