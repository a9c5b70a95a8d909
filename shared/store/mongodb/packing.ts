import { promisify } from 'node:util';
import { type BrotliOptions, brotliCompress, brotliDecompress, constants } from 'node:zlib';
import { free } from '../../platform/free.ts';
import { MAX_BLOB_BYTES } from '../store.ts';

/** A blob's bytes as they are sent to MongoDB and stored there. */
export interface Packed {
  bytes: Uint8Array;
  /** Set if `bytes` are Brotli: their length once unpacked. */
  size?: number;
}

/**
 * Brotli's fastest quality shrinks text to about 40% in half the time of deflate, and wastes no time on compressed
 * data.
 */
const QUICKEST = {
  params: { [constants.BROTLI_PARAM_QUALITY]: 0, [constants.BROTLI_PARAM_LGWIN]: Math.log2(MAX_BLOB_BYTES) },
};

/** Options that make zlib write its output to one buffer, which saves a copy. */
const inOnePiece = (size: number): BrotliOptions => ({ chunkSize: size + Buffer.poolSize, maxOutputLength: size });

const compress = promisify(brotliCompress);
const decompress = promisify(brotliDecompress);

/**
 * Compresses on the thread pool. Bytes that do not shrink are returned as they are. Otherwise the caller may `free` the
 * result.
 */
export async function pack(bytes: Uint8Array): Promise<Packed> {
  const packed = await compress(bytes, { ...QUICKEST, chunkSize: (bytes.length >> 1) + Buffer.poolSize });
  if (packed.length < bytes.length) return { bytes: packed, size: bytes.length };
  free(packed);
  return { bytes };
}

/** Fills the start of `into`, and returns that part. Rejects if the bytes do not fit, and may if they are damaged. */
export async function unpack({ bytes, size }: Packed, into: Uint8Array): Promise<Uint8Array> {
  const unpacked = size === undefined ? bytes : await decompress(bytes, inOnePiece(size));
  const { length } = unpacked;
  into.set(unpacked);
  if (unpacked !== bytes) free(unpacked);
  return into.subarray(0, length);
}
