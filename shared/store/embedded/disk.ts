import { statfsSync } from 'node:fs';
import { StoreError } from '../store.ts';

/** Blobs leave this much free, so that records can still be written to fail a job, or to delete one. */
const RESERVE_BYTES = 64 << 20;

export function isNearlyFull(folder: string): boolean {
  const { bavail, blocks, bsize } = statfsSync(folder);
  return bavail * bsize < Math.min(RESERVE_BYTES, (blocks * bsize) / 10);
}

export const diskFull = (folder: string, cause?: unknown): StoreError =>
  new StoreError(
    'full',
    `The disk that holds ${folder} is full. Free some space, or delete jobs with: smelt delete ID`,
    {
      cause,
    },
  );

export const errorCode = (error: unknown): unknown => (error as NodeJS.ErrnoException).code;

/** LMDB reports a write that a full disk cut short as a plain I/O error, so the disk itself is asked too. */
export function writeFailure(folder: string, cause: unknown): StoreError {
  const { message } = cause as Error;
  return /no space left|quota exceeded/i.test(message) || isNearlyFull(folder)
    ? diskFull(folder, cause)
    : new StoreError('unavailable', `Cannot write to the store in ${folder}: ${message}. Check its disk.`, { cause });
}
