import { expect, test } from 'vitest';
import { borrow, giveBack } from '../../shared/platform/spare-memory.ts';

test('memory is lent again once it has been given back, and never to two at once', () => {
  const [first, second] = [borrow(100_000), borrow(100_000)];
  expect(second.buffer).not.toBe(first.buffer);
  giveBack(first.subarray(5, 10));
  const third = borrow(1 << 20);
  expect(third.buffer).toBe(first.buffer);
  expect(third.length).toBeGreaterThanOrEqual(1 << 20);
  expect(borrow(100_000).buffer).not.toBe(first.buffer);
});

test('memory that is too large to keep is freed', () => {
  const large = borrow(8 << 20);
  expect(large.length).toBe(8 << 20);
  giveBack(large);
  expect(large.length).toBe(0);
});
