// No power is cut here. The tests hold flushes back, and see what the store lets happen before each has ended.
import { fstatSync, fsync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pins } from '../../shared/jobs/pins.ts';
import { heartbeats } from '../../shared/model/heartbeat.ts';
import { leases } from '../../shared/model/leader.ts';
import { ledgers, reports } from '../../shared/model/ledger.ts';
import { joinsWrites } from '../../shared/store/store.ts';
import { folderWith } from '../support/files.ts';
import { ROOT, startSandbox } from '../support/sandbox.ts';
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

test('records that are written in one turn appear together, and not before the blobs', async () => {
  const store = await onSlowDisk();
  const { blobs, records, flushes, endAll, inodeOf } = store;
  expect(joinsWrites(store)).toBe(true);
  await blobs.write('a/0', bytes);
  const first = records.swap(ledgers, 'one', undefined, 'a/0');
  await Promise.resolve();
  const second = records.put(ledgers, 'other', 'one');
  await expect.poll(() => flushes.has(inodeOf('a'))).toBe(true);
  await severalTurns();
  expect(await records.list(ledgers)).toEqual([]);
  endAll();
  await Promise.race([first, second]);
  expect(await records.list(ledgers)).toHaveLength(2);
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

test('a writer that writes no record does not pile up folders to flush', async () => {
  const { blobs, flush } = await testStore('embedded');
  for (const n of upTo(600)) await blobs.write(`a/${n}/0`, bytes);
  vi.mocked(fsync).mockClear();
  await flush();
  expect(vi.mocked(fsync).mock.calls.length).toBeLessThan(300);
});

test('a job is done only once its mapper has flushed the result, which it reports in a message', async () => {
  const folder = folderWith({
    'note-flushes.cjs': `
      const fs = require('node:fs');
      const { fsync } = fs;
      fs.fsync = (file, end) => fsync(file, (error) => {
        fs.appendFileSync(__dirname + '/flushed', fs.fstatSync(file).ino + ' ');
        end(error);
      });`,
  });
  const manifest = readFileSync(join(ROOT, 'manifest.yml'), 'utf8')
    .replaceAll('path: dist', `path: ${join(ROOT, 'dist')}`)
    .replaceAll('exec node', `exec node --require ${join(folder, 'note-flushes.cjs')}`);
  writeFileSync(join(folder, 'manifest.yml'), manifest);
  const sandbox = await startSandbox({ args: ['--manifest', join(folder, 'manifest.yml')] });
  onTestFinished(() => sandbox.stop());
  // A much smaller result would be kept in the ledger itself.
  const body = upTo(20_000).join(' ');
  const { id } = await (await sandbox.api('/api/jobs?blueprint=words', { method: 'POST', body })).json();
  expect(await (await sandbox.api(`/api/jobs/${id}?wait=true`)).json()).toMatchObject({ state: 'done' });

  const inodes = readFileSync(join(folder, 'flushed'), 'utf8').split(' ').map(Number);
  const jobFolder = join(sandbox.data, 'store/blobs/jobs', id);
  const written = readdirSync(jobFolder, { recursive: true });
  expect(written).not.toEqual([]);
  expect(written.filter((path) => !inodes.includes(statSync(join(jobFolder, path)).ino))).toEqual([]);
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
