import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** V8 starts a full collection once buffers have grown by about twice this. */
const MOST_NEW_BUFFER_BYTES = 3 << 20;

let gc: NodeJS.GCFunction | undefined;
let leastBufferBytes = Number.POSITIVE_INFINITY;

/** Collects this thread's garbage now: all of it, or only the young objects. */
export function collect(kind: 'all' | 'young'): void {
  if (!gc) setFlagsFromString('--expose-gc');
  gc ??= runInNewContext('gc') as NodeJS.GCFunction;
  if (kind === 'all') gc();
  else gc({ type: 'minor' });
}

/**
 * Frees the buffers that sockets and drivers have left behind, if there are many. A thread that only moves bytes makes too
 * few objects to set off a young collection. V8 would then run a full one for every few blobs, which costs more than mapping them.
 */
export function freeSpentBuffers(): void {
  const bytes = getHeapStatistics().external_memory;
  leastBufferBytes = Math.min(leastBufferBytes, bytes);
  if (bytes < leastBufferBytes + MOST_NEW_BUFFER_BYTES) return;
  collect('young');
  leastBufferBytes = bytes;
}
