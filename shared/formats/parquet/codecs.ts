import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { snappyUncompress } from 'hyparquet/src/snappy.js';
import type { CompressionCodec } from 'hyparquet/src/types.js';
import { zstdDecoder } from '../archives/decoders.ts';
import { CannotRead, unreadable } from '../faults.ts';
import { lz4Block, lz4Frames } from './lz4.ts';

/** Gives exactly `size` bytes in memory of their own, or throws. */
export type Decompress = (codec: CompressionCodec, packed: Buffer, size: number) => Buffer;

type Decoder = (packed: Buffer, into: Buffer) => unknown;

function byZlib(unpack: typeof gunzipSync): Decoder {
  return (packed, into) => {
    const room = into.length + 64;
    copyWhole(unpack(packed, { chunkSize: room, maxOutputLength: room }), into);
  };
}

function copyWhole(bytes: Buffer, into: Buffer): void {
  if (bytes.length !== into.length) throw new Error('a page is not as long as its header says');
  bytes.copy(into);
}

/** Loads what the codecs of one file need. */
export async function decompressorFor(codecs: ReadonlySet<CompressionCodec>): Promise<Decompress> {
  const decoders: Partial<Record<CompressionCodec, Decoder>> = {
    UNCOMPRESSED: copyWhole,
    SNAPPY: snappyUncompress,
    GZIP: byZlib(gunzipSync),
    BROTLI: byZlib(brotliDecompressSync),
    LZ4_RAW: lz4Block,
    LZ4: lz4Frames,
    ZSTD: codecs.has('ZSTD') ? await zstdDecoder() : undefined,
  };
  const unknown = [...codecs].filter((codec) => !decoders[codec]);
  if (unknown.length > 0) {
    const what = `a Parquet file that is compressed with ${unknown[0] ?? 'an unknown codec'}`;
    throw new CannotRead(unreadable(what, 'Write it with Snappy, zstd or gzip'));
  }
  return (codec, packed, size) => {
    const bytes = Buffer.allocUnsafeSlow(size);
    decoders[codec]?.(packed, bytes);
    return bytes;
  };
}
