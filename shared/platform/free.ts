import { MessageChannel } from 'node:worker_threads';

const { port1: bin } = new MessageChannel();
bin.close();

/**
 * Frees all the memory behind some bytes at once, by sending it to a closed port. The garbage collector would let it
 * pile up. Nobody else may use that memory. A small buffer is left alone, as it may be in the pool that buffers share.
 *
 * Once a thread has done this, V8 checks each use of a typed array there, which slows the engine's loops by a tenth or more.
 */
export function free(bytes: Uint8Array): void {
  if (bytes.length >= Buffer.poolSize) bin.postMessage(null, [bytes.buffer as ArrayBuffer]);
}
