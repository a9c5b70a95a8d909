import type { AddressInfo } from 'node:net';
import { io } from 'socket.io-client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startNotifier } from '../../notifier/server.ts';
import { removeJob } from '../../shared/jobs/cleanup.ts';
import { issueTicket, readSigningKey } from '../../shared/jobs/tickets.ts';
import { progress } from '../../shared/model/messages.ts';
import type { Store } from '../../shared/store/store.ts';
import { testStore } from '../support/stores.ts';
import { holder, type TestWeb, testApp, testWeb } from '../support/web.ts';

async function testNotifier(store: Store, route = 'notifier.example.com') {
  const VCAP_APPLICATION = JSON.stringify({ application_uris: ['notifier.apps.internal', route] });
  const { server, stop } = await startNotifier(testApp('notifier', store, { VCAP_APPLICATION }));
  onTestFinished(stop);
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function connect(url: string, { ticket, path }: { ticket?: unknown; path?: string }) {
  const socket = io(url, { path, transports: ['websocket'], auth: { ticket }, reconnection: false, forceNew: true });
  onTestFinished(() => void socket.close());
  const heard: Record<string, unknown[]> = { job: [], 'job-gone': [], cluster: [], connect_error: [] };
  for (const event of Object.keys(heard)) socket.on(event, (value) => heard[event].push(value));
  return { socket, heard };
}

const admission = async ({ api }: TestWeb) => (await api.post('/api/tickets').expect(200)).body;

describe('the notifier', () => {
  test('publishes its route, which tickets and the content security policy then name', async () => {
    const web = await testWeb(await testStore());
    expect((await admission(web)).url).toBeNull();
    const url = await testNotifier(web.store, 'shared.example.com/live');
    const secure = { 'X-Forwarded-Proto': 'https' };
    const { body } = await web.api.post('/api/tickets').set(secure);
    expect(body).toMatchObject({ url: 'https://shared.example.com', path: '/live/socket.io' });
    const policy = (await web.stranger.get('/').set(secure)).get('Content-Security-Policy');
    expect(policy).toMatch(/default-src 'none'.*connect-src 'self' wss:\/\/shared\.example\.com$/);
    const { socket, heard } = connect(url, body);
    socket.emit('watch-cluster');
    await expect.poll(() => heard.cluster).toMatchObject([{ store: 'embedded', leader: null }]);
    expect((await fetch(`${url}/healthz`)).status).toBe(200);
  });

  test('admits no ticket that is missing, forged, old or from another store', async () => {
    const store = await testStore();
    const url = await testNotifier(store);
    const key = await readSigningKey(store);
    const old = issueTicket(key, { token: 'admin' }, Date.now() - 61_000);
    const prolonged = `${Date.now() + 60_000}.${old.split('.').slice(1).join('.')}`;
    const foreign = issueTicket(await readSigningKey(await testStore()), { token: 'admin' }, Date.now());
    for (const ticket of [undefined, {}, '', old, prolonged, foreign]) {
      const { socket, heard } = connect(url, { ticket });
      socket.emit('watch-cluster');
      await expect
        .poll(() => heard.connect_error)
        .toMatchObject([{ message: expect.stringContaining('/api/tickets') }]);
      expect(heard.cluster).toEqual([]);
    }
  });

  test('gives each watcher the true state, then changes, with or without news of them', async () => {
    const web = await testWeb(await testStore());
    const urls = [await testNotifier(web.store), await testNotifier(web.store)];
    const { id } = (await web.api.post('/api/jobs?blueprint=words&open=true')).body;
    const watch = async (url: string) => {
      const watcher = connect(url, await admission(web));
      watcher.socket.emit('watch-job', id);
      await expect.poll(() => watcher.heard.job).toHaveLength(1);
      return watcher.heard;
    };
    const [first, second, elsewhere] = [await watch(urls[0]), await watch(urls[0]), await watch(urls[1])];
    await web.api.post(`/api/jobs/${id}/input`).send('oak');
    for (const heard of [first, second, elsewhere]) {
      await expect.poll(() => heard.job).toMatchObject([{ id, input: { batches: 0 } }, { input: { batches: 1 } }]);
    }
    await removeJob(web.store, id);
    await web.store.queues.publish(progress, { type: 'job', job: id, settled: true });
    await expect.poll(() => first['job-gone']).toEqual([id]);
  });

  test('shows a job only to those who may see it, and disconnects a revoked token', async () => {
    const web = await testWeb(await testStore());
    const url = await testNotifier(web.store);
    const [ada, bob] = [await holder(web, 'ada', 'runner'), await holder(web, 'bob', 'runner')];
    const { id } = (await ada.post('/api/jobs?blueprint=words&open=true')).body;
    const [owner, other] = await Promise.all(
      [ada, bob].map(async (api) => connect(url, await admission({ ...web, api }))),
    );
    for (const { socket } of [owner, other]) socket.emit('watch-job', id).emit('watch-cluster');
    await expect.poll(() => owner.heard).toMatchObject({ job: [{ id }], cluster: [{ jobs: [{ id }] }] });
    await expect.poll(() => other.heard).toMatchObject({ job: [], 'job-gone': [id], cluster: [{ jobs: [] }] });
    await ada.put(`/api/jobs/${id}/share`).expect(200);
    await expect.poll(() => other.heard.job).toMatchObject([{ id, shared: true }]);
    const unused = await admission({ ...web, api: bob });
    await web.api.delete('/api/tokens/bob').expect(204);
    await expect.poll(() => other.socket.connected).toBe(false);
    const late = connect(url, unused);
    await expect.poll(() => late.heard.connect_error).toHaveLength(1);
    expect(owner.socket.connected).toBe(true);
  });

  test('disconnects the holder of SMELT_TOKEN once web starts with another, and keeps a named token', async () => {
    const web = await testWeb(await testStore());
    const url = await testNotifier(web.store);
    const admin = connect(url, await admission(web));
    const ada = connect(url, await admission({ ...web, api: await holder(web, 'ada', 'viewer') }));
    await expect.poll(() => admin.socket.connected && ada.socket.connected).toBe(true);
    await testWeb(web.store, { SMELT_TOKEN: 'another-long-and-random-token' });
    await expect.poll(() => admin.socket.connected).toBe(false);
    expect(ada.socket.connected).toBe(true);
  });

  test('reads a job far less often than it has watchers or news', async () => {
    const web = await testWeb(await testStore());
    const url = await testNotifier(web.store);
    const { id } = (await web.api.post('/api/jobs?blueprint=words&open=true')).body;
    const admitted = await admission(web);
    const watchers = Array.from({ length: 100 }, () => connect(url, admitted));
    await expect.poll(() => watchers.every(({ socket }) => socket.connected)).toBe(true);
    const get = vi.spyOn(web.store.records, 'get');
    for (const { socket } of watchers) socket.emit('watch-job', id);
    const news = () => web.store.queues.publish(progress, { type: 'job', job: id, settled: false });
    await Promise.all(watchers.map(news));
    await expect.poll(() => watchers.every(({ heard }) => heard.job.length === 1)).toBe(true);
    expect(get.mock.calls.filter(([{ name }]) => name === 'jobs').length).toBeLessThan(50);
  });
});
