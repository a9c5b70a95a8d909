// A sandbox's apps share a disk with the command, so they read a large input where it lies and keep no copy.
import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { StoreError } from './store.ts';

/** A file in one state. */
export interface StampedFile {
  path: string;
  stamp: string;
}

/** The most time in which two writes can get one ctime: where a file system keeps fractions of a second, and where not. */
const TICK_MS = { fine: 50, coarse: 2000 };

/** The same for two processes only if they see one file in one state, whatever machines they are on. */
export const fileStamp = ({ ino, ctimeNs }: BigIntStats): string => `${ino}-${ctimeNs}`;

/** Whether this process can read the file, and any write from now on would change its stamp. */
export function canReadInPlace({ path, stamp }: StampedFile, size: number): boolean {
  const now = Date.now();
  try {
    const stats = withFile(path, (descriptor) => fstatSync(descriptor, { bigint: true }));
    const tickMs = stats.ctimeNs % 1_000_000_000n === 0n ? TICK_MS.coarse : TICK_MS.fine;
    return stats.isFile() && fileStamp(stats) === stamp && stats.size >= size && now - tickMs > stats.ctimeMs;
  } catch {
    return false;
  }
}

/** Fills `into`, or throws. A write sets the ctime before it changes a byte, so the stamp is checked after the read. */
export function readInPlace({ path, stamp }: StampedFile, position: number, into: Uint8Array): void {
  let cause = 'has changed';
  try {
    const isIntact = (descriptor: number): boolean =>
      readSync(descriptor, into, 0, into.length, position) === into.length &&
      fileStamp(fstatSync(descriptor, { bigint: true })) === stamp;
    if (withFile(path, isIntact)) return;
  } catch (error) {
    cause = `has become unreadable (${(error as NodeJS.ErrnoException).code})`;
  }
  const remedy = 'Start a new job with smelt run, adding --copy if the job is to keep its input';
  throw new StoreError('changed', `${path} was read in place, and ${cause} since it was given. ${remedy}.`);
}

function withFile<Result>(path: string, use: (descriptor: number) => Result): Result {
  // Opening a pipe must not block.
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
