// A sandbox's apps share a disk with the command, so they read a large input where it lies and keep no copy.
import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { StoreError } from './store.ts';

/** A file, with a stamp that identifies one version of it. */
export interface StampedFile {
  path: string;
  stamp: string;
  /**
   * Shows that the contents are the same if the stamp changes, as it does when the file's mode, owner or links change.
   */
  fingerprint?: string;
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

const CHECKSUM_PIECE_BYTES = 1 << 20;

/** The CRC-32 of a range of a file, or of as much of the range as the file holds. */
export function checksumOf(descriptor: number, from: number, to: number): number {
  const piece = Buffer.allocUnsafe(Math.min(to - from, CHECKSUM_PIECE_BYTES));
  let checksum = 0;
  for (let at = from; at < to; ) {
    const read = readSync(descriptor, piece, 0, Math.min(piece.length, to - at), at);
    if (read === 0) break;
    checksum = crc32(piece.subarray(0, read), checksum);
    at += read;
  }
  return checksum;
}

const SAMPLES = 16;
const SAMPLE_BYTES = 4096;

/**
 * Combines the mtime, which a write changes, with samples from across the file, which reveal a rewrite that restored
 * the mtime.
 */
function fingerprintOf(descriptor: number, { ino, size, mtimeNs }: BigIntStats): string {
  const samples = Array.from({ length: SAMPLES }, (_, index) => {
    const from = Math.floor((Math.max(0, Number(size) - SAMPLE_BYTES) * index) / (SAMPLES - 1));
    return checksumOf(descriptor, from, from + SAMPLE_BYTES);
  });
  return [ino, size, mtimeNs, crc32(samples.join())].join('-');
}

/** The file with its fingerprint, if this process can read it and any write from now on would change its stamp. */
export function admitInPlace({ path, stamp }: StampedFile, size: number): StampedFile | undefined {
  const now = Date.now();
  try {
    return withFile(path, (descriptor) => {
      const stats = fstatSync(descriptor, { bigint: true });
      if (!stats.isFile() || fileStamp(stats) !== stamp || stats.size < size || !isSettled(stats, now))
        return undefined;
      return { path, stamp, fingerprint: fingerprintOf(descriptor, stats) };
    });
  } catch {
    return undefined;
  }
}

/** Fills `into`, or throws. A write sets a file's times before it changes a byte, so they are checked after the read. */
export function readInPlace({ path, stamp, fingerprint }: StampedFile, position: number, into: Uint8Array): void {
  let cause = 'has changed';
  try {
    const isIntact = (descriptor: number): boolean => {
      if (readSync(descriptor, into, 0, into.length, position) !== into.length) return false;
      const stats = fstatSync(descriptor, { bigint: true });
      return fileStamp(stats) === stamp || fingerprintOf(descriptor, stats) === fingerprint;
    };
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
