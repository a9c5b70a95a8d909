import { MessageChannel } from 'node:worker_threads';

const { port1: bin } = new MessageChannel();
bin.close();

/** Frees memory that nobody else uses, at once, by sending it to a closed port. The garbage collector would let it pile up. */
export function free(memory: ArrayBufferLike): void {
  bin.postMessage(null, [memory as ArrayBuffer]);
}
