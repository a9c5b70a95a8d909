// No power is cut here. The tests hold flushes back, and see what the store lets happen before each has ended.
import { fstatSync, fsync, statSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pins } from '../../shared/jobs/pins.ts';
import { heartbeats } from '../../shared/model/heartbeat.ts';
import { leases } from '../../shared/model/leader.ts';
import { ledgers, reports } from '../../shared/model/ledger.ts';
import { newBinding, testStore } from '../support/stores.ts';
import { listen, news, upTo } from './listen.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, fsync: vi.fn(fs.fsync) };
});

vi.mock('node:os', async (original) => {
  const os = await original();
  return { ...os, uptime: vi.fn(os.uptime) };
});

const bytes = Buffer.alloc(10);

/** A store whose flushes end only when told. `flushes` holds, by inode, what ends each. */
async function onSlowDisk() {
  const binding = await newBinding('embedded');
  const store = await testStore(binding);
  const flushes = new Map();
  vi.mocked(fsync).mockImplementation((file, end) => flushes.set(fstatSync(file).ino, end));
  const endAll = (error = null) => {
    vi.mocked(fsync).mockReset();
    for (const end of flushes.values()) end(error);
  };
  onTestFinished(() => endAll());
  return { ...store, flushes, endAll, inodeOf: (path) => statSync(join(binding.embedded, 'blobs', path)).ino };
}

async function severalTurns() {
  for (const _ of upTo(10)) await nextTurn();
}

test.each([
  [ledgers, 'a/b/0.blob'],
  [ledgers, 'a/b'],
  [ledgers, 'a'],
  [ledgers, '.'],
  [reports, 'a/b/0.blob'],
])('a record in %j waits for the flush of %s', async (collection, path) => {
  const { blobs, records, flushes, endAll, inodeOf } = await onSlowDisk();
  await blobs.write('a/b/0', bytes);
  const writes = ['one', 'other'].map((id) => records.put(collection, id, 'a/b/0'));
  await expect.poll(() => flushes.has(inodeOf(path))).toBe(true);
  for (const [inode, end] of flushes) if (inode !== inodeOf(path)) end(null);
  await severalTurns();
  expect(await records.list(collection)).toEqual([]);
  endAll();
  await Promise.all(writes);
  expect(await records.list(collection)).toHaveLength(2);
});

test('heartbeats, the lease and messages do not wait for blobs', async () => {
  const store = await onSlowDisk();
  const { heard } = await listen(store);
  await store.blobs.write('a/0', bytes);
  for (const collection of [heartbeats, leases]) {
    expect(await store.records.swap(collection, 'a', undefined, 1)).toBeDefined();
  }
  await store.queues.publish(news, 'sent');
  await expect.poll(() => heard).toEqual(['sent']);
});

test('a writer of blobs runs ahead of the disk, but only so far', async () => {
  const { blobs, flushes, endAll } = await onSlowDisk();
  const writing = (async () => {
    for (const n of upTo(100)) await blobs.write(`a/${n}`, bytes);
  })();
  await expect.poll(() => flushes.size).toBeGreaterThan(8);
  await severalTurns();
  expect(flushes.size).toBe(9);
  endAll();
  await writing;
});

test('a temporary store flushes no blob and no folder', async () => {
  vi.mocked(fsync).mockClear();
  const { blobs, records } = await testStore({ ...(await newBinding('embedded')), temporary: true });
  await blobs.write('a/0', bytes);
  await records.put(ledgers, 'a', 'a/0');
  expect(fsync).not.toHaveBeenCalled();
});

test('timers run between commits', async () => {
  const { records } = await testStore();
  let rang = false;
  setTimeout(() => {
    rang = true;
  });
  for (let n = 0; n < 1000 && !rang; n++) await records.put(ledgers, 'a', n);
  expect(rang).toBe(true);
});

test('once a flush has failed, the process writes no record', async () => {
  const { blobs, records, endAll } = await onSlowDisk();
  await blobs.write('a/0', bytes);
  endAll(new Error('EIO: i/o error'));
  for (const collection of [ledgers, ledgers, heartbeats]) {
    await expect(records.put(collection, 'a', 'a/0')).rejects.toThrow(/EIO.*Check the disk/);
  }
});

test('what is never flushed lasts until the machine restarts, and is not trusted afterwards', async () => {
  const binding = await newBinding('embedded');
  const collections = [ledgers, leases, heartbeats, reports, pins];
  const contentOf = ({ records, queues }) =>
    Promise.all([queues.depth(news), ...collections.map(async (each) => (await records.list(each)).length)]);
  const first = await testStore(binding);
  await first.queues.publish(news, 1);
  for (const collection of collections) await first.records.put(collection, 'a', 1);
  await first.close();
  const second = await testStore(binding);
  expect(await contentOf(second)).toEqual([1, 1, 1, 1, 1, 1]);

  // While the store is in use, this can only mean that the clock was set.
  vi.mocked(uptime).mockReturnValue(1);
  onTestFinished(() => void vi.mocked(uptime).mockReset());
  const third = await testStore(binding);
  await third.queues.publish(news, 2);
  expect(await contentOf(second)).toEqual([2, 1, 1, 1, 1, 1]);

  await Promise.all([second.close(), third.close()]);
  writeFileSync(join(binding.embedded, 'transient.mdb'), Buffer.alloc(20_000, 'torn'));
  expect(await contentOf(await testStore(binding))).toEqual([0, 1, 1, 0, 0, 0]);
});
