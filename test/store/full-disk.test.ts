import { statfsSync, writevSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { testStore } from '../support/stores.ts';

// Filling a real disk needs a mount of one's own, and so needs root.
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync), writevSync: vi.fn(fs.writevSync) };
});

const full = { reason: 'full', message: expect.stringContaining('smelt delete') };

test('blobs stop short of a full disk, so that records can still be written', async () => {
  const { blobs, records } = await testStore();
  vi.mocked(statfsSync).mockReturnValue({ bsize: 4096, blocks: 1e6, bavail: 1000 });
  await expect(blobs.write('a/b', Buffer.alloc(10))).rejects.toMatchObject(full);
  expect(await records.swap({ name: 'things' }, 'a', undefined, 1)).toBeDefined();
  vi.mocked(statfsSync).mockReset();
  await blobs.write('a/b', Buffer.alloc(10));
});

test('a write that is cut short leaves no blob', async () => {
  const { blobs } = await testStore();
  vi.mocked(writevSync).mockReturnValueOnce(9);
  await expect(blobs.write('a/b', Buffer.alloc(10))).rejects.toMatchObject(full);
  expect(await blobs.list('a')).toEqual([]);
});
