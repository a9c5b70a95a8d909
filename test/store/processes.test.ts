import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { describeStores, newBinding, testStore } from '../support/stores.ts';
import { listen, news, upTo } from './listen.ts';

const counters = { name: 'counters' };
const PEER = ['--import', 'tsx', fileURLToPath(new URL('peer.ts', import.meta.url))];
const peerArguments = (binding, queueBytes, ...rest) => [...PEER, JSON.stringify(binding), queueBytes, ...rest];

/** `ended` gives the totals that the peer printed. It and `atWork` reject, with its stderr, if it fails. */
function startPeer(binding, role, name, count) {
  const child = spawn(process.execPath, peerArguments(binding, 1 << 20, role, name, count));
  const kill = () => void child.kill('SIGKILL');
  onTestFinished(kill);
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (text) => {
      printed[stream] += text;
    });
  }
  const ended = once(child, 'close').then(([status, signal]) => {
    if (status !== 0 && signal !== 'SIGKILL')
      throw new Error(`${name} ended with ${status ?? signal}: ${printed.stderr}`);
    return printed.stdout.match(/\d+/g)?.map(Number) ?? [];
  });
  return { kill, ended, atWork: () => Promise.race([once(child.stdout, 'data'), ended]) };
}

/** Blocks this process while the peer runs, so that nothing here can read in between. */
function runPeer(binding, queueBytes, role, count) {
  const { status } = spawnSync(process.execPath, peerArguments(binding, queueBytes, role, 'a', count));
  expect(status).toBe(0);
}

describeStores('several processes', (kind) => {
  test('racing swaps lose no update', async () => {
    const binding = await newBinding(kind);
    const each = kind === 'embedded' ? 300 : 15;
    const ended = await Promise.all(['a', 'b', 'c'].map((name) => startPeer(binding, 'count', name, each).ended));
    expect(ended.flat().sort((a, b) => a - b)).toEqual(upTo(3 * each).map((n) => n + 1));
  });

  test('every listener gets every message of every writer, in one order', async () => {
    const binding = await newBinding(kind);
    const [one, other] = [await listen(await testStore(binding)), await listen(await testStore(binding))];
    await Promise.all(['a', 'b', 'c'].map((name) => startPeer(binding, 'publish', name, 100).ended));
    await expect.poll(() => [one.heard.length, other.heard.length]).toEqual([300, 300]);
    expect(one.heard).toEqual(other.heard);
    for (const name of 'abc') expect(one.heard.filter(([from]) => from === name).map(([, n]) => n)).toEqual(upTo(100));
  });

  test("a read sees another process's commit at once", async () => {
    const binding = await newBinding(kind);
    const { records } = await testStore(binding);
    expect(await records.get(counters, 'total')).toBeUndefined();
    runPeer(binding, 4096, 'count', 1);
    expect((await records.get(counters, 'total')).value.total).toBe(1);
  });

  test('a listener that is overrun is told, and carries on', async () => {
    const binding = await newBinding(kind);
    const store = await testStore(binding, 4096);
    const { heard } = await listen(store);
    await store.queues.publish(news, 'first');
    await expect.poll(() => heard).toEqual(['first']);
    runPeer(binding, 4096, 'publish', kind === 'embedded' ? 1000 : 150);
    await store.queues.publish(news, 'last');
    await expect.poll(() => heard.at(-1)).toBe('last');
    const [before, after] = [heard.slice(1, heard.indexOf('gap')), heard.slice(heard.indexOf('gap') + 1, -1)];
    expect(heard).toContain('gap');
    expect(before.map(([, n]) => n)).toEqual(upTo(before.length));
    expect(after.map(([, n]) => n)).toEqual(upTo(kind === 'embedded' ? 1000 : 150).slice(-after.length));
  });
});

describe('the embedded store', () => {
  test('keeps what it acknowledged, and frees its lock, whenever a writer is killed', async () => {
    const binding = await newBinding('embedded');
    const acknowledged = [];
    for (const round of upTo(6)) {
      const killAtWork = async (name, n) => {
        const { atWork, kill, ended } = startPeer(binding, 'count', `${name}${round}`, Infinity);
        await atWork();
        await sleep(round + 7 * n);
        kill();
        acknowledged.push(...(await ended));
      };
      await Promise.all(['a', 'b', 'c'].map(killAtWork));
    }
    expect(new Set(acknowledged).size).toBe(acknowledged.length);
    const { records, blobs } = await testStore(binding);
    const { value, version } = await records.get(counters, 'total');
    expect(value.total).toBeGreaterThanOrEqual(Math.max(...acknowledged));
    expect(await blobs.read(value.blob, Buffer.alloc(20_000))).toBe(20_000);
    for (const writer of await blobs.list('counted')) {
      for (const n of await blobs.list(`counted/${writer}`)) {
        expect(await blobs.read(`counted/${writer}/${n}`, Buffer.alloc(20_000))).toBe(20_000);
      }
    }
    expect(await records.swap(counters, 'total', version, 0)).toBeDefined();
  });

  test('loses no write while another process opens it', async () => {
    const binding = await newBinding('embedded');
    const store = await testStore(binding);
    const { heard } = await listen(store);
    const opener = startPeer(binding, 'reopen', 'opener', Infinity);
    await opener.atWork();
    let version: string | undefined;
    for (const n of upTo(1500)) {
      version = await store.records.swap(counters, 'total', version, n);
      expect(version).toBeDefined();
      await store.queues.publish(news, n);
    }
    await expect.poll(() => heard).toEqual(upTo(1500));
    opener.kill();
    await opener.ended;
  });

  test('opens while its last user closes it', async () => {
    const binding = await newBinding('embedded');
    await Promise.all(['a', 'b'].map((name) => startPeer(binding, 'reopen', name, 150).ended));
    await (await testStore(binding)).records.put(counters, 'total', 1);
  });

  test('is private to its owner', async () => {
    const { embedded } = await newBinding('embedded');
    await testStore({ embedded: `${embedded}/new` });
    expect(statSync(`${embedded}/new`).mode & 0o777).toBe(0o700);
  });

  test('names the remedy when its folder cannot be made', async () => {
    await expect(testStore({ embedded: `${fileURLToPath(import.meta.url)}/store` })).rejects.toThrow('--data');
  });

  test('does not keep a large file resident', async () => {
    const { records } = await testStore('embedded');
    const ids = upTo(3000).map(String);
    for (const id of ids) await records.put(counters, id, '.'.repeat(50_000));
    const before = process.memoryUsage.rss();
    for (const id of ids) await records.get(counters, id);
    expect(process.memoryUsage.rss() - before).toBeLessThan(75e6);
  });
});
