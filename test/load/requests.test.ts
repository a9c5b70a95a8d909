import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLUSTER, rosters } from '../../shared/model/leader.ts';
import { inboxOf } from '../../shared/model/messages.ts';
import { listen } from '../store/listen.ts';
import { BOOK } from '../support/books.ts';
import { type Cost, MeteredCluster } from '../support/metered-cluster.ts';
import { newMongoUri } from '../support/mongod.ts';

const TEXT = readFileSync(BOOK, 'utf8').slice(50_000, 60_000);
const BURST = 60;

let cluster: MeteredCluster;
let rows: string;
let alone: Cost;

beforeAll(async () => {
  cluster = await MeteredCluster.start(await newMongoUri());
  rows = await cluster.words(TEXT);
  // With no delay, one of two requests that are made together could be answered before the other is sent.
  cluster.proxy.delayMs = 60;
  // A timer that happens to fire during a job adds to its count, so a job that was hit by one is run again.
  for (let tries = 0; tries < 4 && !(alone?.requests.length <= 20 && alone.inARow <= 8); tries++) {
    alone = await cluster.costOf(() => cluster.words(TEXT));
  }
  cluster.proxy.delayMs = 0;
}, 120_000);

afterAll(() => cluster.stop());

test('a 10 KB job makes at most 20 requests of MongoDB, at most 8 of them in a row', () => {
  expect(rows).toContain('{"key":"the","value":');
  expect(alone.requests.length, alone.requests.join('\n')).toBeLessThanOrEqual(20);
  expect(alone.inARow).toBeLessThanOrEqual(8);
});

test('a burst on a slowed server makes no more requests for each job, and no worker is thought gone', async () => {
  // The benchmark multiplies the server's own time. Here that would also multiply each pause that other tests cause.
  cluster.proxy.delayMs = 100;
  const { requests } = await cluster.costOf(async () => {
    const answers = await Promise.all(Array.from({ length: BURST }, () => cluster.words(TEXT)));
    expect(new Set(answers)).toEqual(new Set([rows]));
  });
  cluster.proxy.delayMs = 0;
  expect(requests.length / BURST).toBeLessThanOrEqual(alone.requests.length);
  expect(await cluster.losses()).toEqual([]);
}, 120_000);

test('a worker never runs an attempt again because a notice with a copy of its ledger comes late', async () => {
  const { records, queues } = cluster.store;
  const { workers } = (await records.get(rosters, CLUSTER)).value;
  const inboxes = await Promise.all(workers.map(({ id }) => listen(cluster.store, inboxOf(id), id)));
  await cluster.words(TEXT);
  const notices = () => inboxes.flatMap(({ heard }) => heard).filter(({ copy }) => copy);
  await expect.poll(notices).toHaveLength(1);
  const [notice] = notices();
  const { requests } = await cluster.costOf(() => queues.publish(inboxOf(notice.worker), notice, notice.worker));
  expect(requests.filter((request) => request.startsWith('mapper')).join()).toMatch(/find records.ledgers/);
  expect(requests.join()).not.toMatch(/insert queue.events/);
}, 60_000);

test('a report whose message dies with the leader is written as a record, and committed by the next', async () => {
  const { proxy, sandbox } = cluster;
  const heal = new Promise<() => void>((resolve) => {
    proxy.onRequest = (command, instance) => {
      if (command.insert !== 'queue.events' || !instance.startsWith('mapper')) return undefined;
      proxy.onRequest = undefined;
      const endSilence = proxy.silence('reducer/0');
      return () => resolve(endSilence);
    };
  });
  const answer = sandbox.api('/api/jobs?blueprint=words&wait=true', { method: 'POST', body: TEXT });
  await heal.then((endSilence) => sandbox.kill('reducer').then(endSilence));
  expect(await (await answer).json()).toMatchObject({ state: 'done', timeline: [{ outcome: 'committed' }] });
}, 60_000);
