import { expect, test } from 'vitest';
import { PendingWrites } from '../../shared/worker/pending-writes.ts';

/** Each write ends only when the test says so. */
function heldWrites() {
  const ends = new Map();
  const write = (blob) => new Promise((resolve, reject) => ends.set(blob, { resolve, reject }));
  const writes = new PendingWrites({ write });
  for (const [blob, slot] of Object.entries({ a: 1, b: 1, c: 2 })) writes.add(blob, slot, Buffer.alloc(1));
  return { writes, ends };
}

const stateOf = (promise) =>
  Promise.race([promise.then(() => 'settled'), new Promise((resolve) => setImmediate(resolve, 'waiting'))]);

test('writes go side by side, and a slot is free once its own have ended', async () => {
  const { writes, ends } = heldWrites();
  expect([...ends.keys()]).toEqual(['a', 'b', 'c']);
  const [first, all] = [writes.settle((_, slot) => slot === 1), writes.settle()];
  ends.get('b').resolve();
  expect(await stateOf(first)).toBe('waiting');
  ends.get('a').resolve();
  expect([await stateOf(first), await stateOf(all)]).toEqual(['settled', 'waiting']);
  ends.get('c').resolve();
  await all;
});

test('a write that failed fails every later wait, but only once the awaited writes have ended', async () => {
  const { writes, ends } = heldWrites();
  ends.get('a').reject(new Error('away'));
  const all = writes.settle();
  expect(await stateOf(all)).toBe('waiting');
  await expect(writes.settle(() => false)).rejects.toThrow('away');
  for (const blob of ['b', 'c']) ends.get(blob).resolve();
  await expect(all).rejects.toThrow('away');
});
