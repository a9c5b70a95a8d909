import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Announcer } from '../../web/input/announcer.ts';

const MB = 2 ** 20;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** The times of the announcements in the first 2.5 s, when this much is stored every 100 ms. */
async function announcements(stepBytes, quietMs?) {
  const stored = { size: 0 };
  const times = [];
  const startedAt = Date.now();
  const announcer = new Announcer({ stored }, async () => void times.push(Date.now() - startedAt), quietMs);
  while (Date.now() - startedAt < 2500) {
    await vi.advanceTimersByTimeAsync(100);
    stored.size += stepBytes;
    announcer.check();
  }
  await announcer.stop();
  return times;
}

test('slow bytes are announced once a second, and none never', async () => {
  expect(await announcements(MB)).toEqual([1000, 2000]);
  expect(await announcements(0)).toEqual([]);
});

test('quick bytes are announced in growing steps', async () => {
  expect(await announcements(8 * MB)).toEqual([200, 400, 800, 1600, 2400]);
});

test('a request that must show life does so at the first tick, with or without bytes', async () => {
  expect(await announcements(0, 2000)).toEqual([200, 2200]);
  expect(await announcements(MB, 2000)).toEqual([200, 1200, 2200]);
});
