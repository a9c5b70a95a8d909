import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { fileStamp } from '../../shared/platform/file-stamp.ts';

/** Few enough that the bytes are still near the processor when they are copied on. */
const READ_BYTES = 256 << 10;
/** A client takes a longer silence for a dead server. */
const LONGEST_MS = 10_000;

/** A range of a file that the client can see too. The stamp shows that both mean the same file. */
interface LocalRange {
  path: string;
  stamp: string;
  from: number;
  to: number;
}

/**
 * As much of the range as can be read here in a short while, which may be nothing. The client sends the rest, and so
 * meets any error itself. A chunk is valid only until the next is asked for.
 */
export function* localBytes({ path, stamp, from, to }: LocalRange, signal: AbortSignal): Generator<Buffer> {
  const deadline = performance.now() + LONGEST_MS;
  let file: number | undefined;
  try {
    // Opening a pipe must not block.
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(file, { bigint: true });
    if (!stats.isFile() || fileStamp(stats) !== stamp) return;
    const chunk = Buffer.allocUnsafe(READ_BYTES);
    for (let at = from; at < to && !signal.aborted && performance.now() < deadline; ) {
      const read = readSync(file, chunk, 0, Math.min(READ_BYTES, to - at), at);
      if (read === 0) return;
      at += read;
      yield chunk.subarray(0, read);
    }
  } catch {
    return;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
