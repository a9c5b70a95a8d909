// A process that takes new memory for each block of a large result spends a third of its time collecting garbage, even if it
// frees that memory at once. So a few buffers are kept and lent out again.
import { free } from './free.ts';

const MOST_SPARES = 4;
/** Smaller memory is cheap to take anew, and larger is too much to keep. */
const KEPT_BYTES = { least: 1 << 16, most: 2 << 20 };

const spares: ArrayBuffer[] = [];
const lent = new WeakSet<ArrayBufferLike>();

/** Gives memory of at least this size, which may hold anything. Only the pages that are written take up room. */
export function borrow(size: number): Buffer {
  if (size < KEPT_BYTES.least || size > KEPT_BYTES.most) return Buffer.allocUnsafeSlow(size);
  const memory = spares.pop() ?? Buffer.allocUnsafeSlow(KEPT_BYTES.most).buffer;
  lent.add(memory);
  return Buffer.from(memory);
}

/** Keeps all the memory behind some bytes if it was borrowed, and otherwise frees it. Nobody may use it afterwards. */
export function giveBack(bytes: Uint8Array): void {
  if (lent.delete(bytes.buffer) && spares.length < MOST_SPARES) spares.push(bytes.buffer as ArrayBuffer);
  else free(bytes);
}
