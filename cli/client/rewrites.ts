// A file may grow while it is copied, as a log does. Any other change would give a job a mix of two versions.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { fileStamp, isSettled } from '../../shared/store/local-file.ts';
import { InputChanged } from '../errors.ts';

const TAIL_BYTES = 1024;
const CHECKSUM_PIECE_BYTES = 1 << 20;

/** The CRC-32 of a range of a file, or of as much of the range as the file holds. */
function checksumOf(descriptor: number, from: number, to: number): number {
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

/** Reads a file from its start to the size that it was listed with, and throws `InputChanged` if it is rewritten. */
export class CheckedReader {
  private position = 0;
  private checksum = 0;
  /** Left out if the file was written so lately that another write might not change its stamp. */
  private readonly stamp?: string;
  private readonly isResized: boolean;

  constructor(
    private readonly descriptor: number,
    private readonly listed: { name: string; size: number; tail?: number },
  ) {
    const stats = fstatSync(descriptor, { bigint: true });
    if (isSettled(stats)) this.stamp = fileStamp(stats);
    this.isResized = Number(stats.size) !== listed.size;
  }

  get done(): boolean {
    return this.position === this.listed.size;
  }

  /** Returns how many bytes it read. The last are held back unless all are of one version, so no job ends on a mix. */
  read(into: Buffer): number {
    const { name, size } = this.listed;
    const read = readSync(this.descriptor, into, 0, Math.min(into.length, size - this.position), this.position);
    this.checksum = crc32(into.subarray(0, read), this.checksum);
    this.position += read;
    if (read === 0 || (this.done && this.wasRewritten())) {
      throw new InputChanged(`${name} changed while it was being sent. Run this again once it is still.`);
    }
    return read;
  }

  /** Only a file that may have been written meanwhile is read a second time. */
  private wasRewritten(): boolean {
    const { descriptor } = this;
    const { size, tail } = this.listed;
    if (this.isResized && tail !== undefined && tailChecksum(descriptor, size) !== tail) return true;
    if (fileStamp(fstatSync(descriptor, { bigint: true })) === this.stamp) return false;
    return checksumOf(descriptor, 0, size) !== this.checksum;
  }
}
