import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../shared/store/open.ts';
import { startReplicaSet } from '../support/mongo-clusters.ts';
import { MongoServer, withNewDatabase } from '../support/mongod.ts';
import { testStore } from '../support/stores.ts';
import { listen, news, upTo } from './listen.ts';

const things = { name: 'things' };
const PATIENT = { queueBytes: 1 << 20, keepTrying: () => true };

/** Counts up by swaps and announces each step. A call that fails, or a swap that is lost, fails the test. */
async function countTo(store, last, onStep) {
  let version: string | undefined;
  for (const n of upTo(last)) {
    onStep(n);
    [version] = await Promise.all([store.records.swap(things, 'n', version, n), store.queues.publish(news, n)]);
    expect(version).toBeDefined();
  }
}

describe('a lone server', () => {
  let server: MongoServer;
  beforeAll(async () => {
    server = await MongoServer.start();
  });
  afterAll(() => server.stop());

  const open = () => testStore({ uri: withNewDatabase(server.uri) });
  const refuse = async (failCommands, errorCode) => {
    await server.command({ configureFailPoint: 'failCommand', mode: 'alwaysOn', data: { failCommands, errorCode } });
    onTestFinished(() => server.command({ configureFailPoint: 'failCommand', mode: 'off' }));
  };

  test('without capped collections is refused, with the remedy', async () => {
    await refuse(['create'], 115);
    await expect(open()).rejects.toMatchObject({
      reason: 'unsuitable',
      message: expect.stringMatching(/lacks capped collections.*Bind a real MongoDB/),
    });
  });

  test('that is full says so, and still lets blobs be removed', async () => {
    const { blobs } = await open();
    await blobs.write('a/0', Buffer.alloc(1));
    await refuse(['update'], 14031);
    await expect(blobs.write('a/1', Buffer.alloc(1))).rejects.toMatchObject({ reason: 'full' });
    await blobs.remove('a');
    expect(await blobs.list('a')).toEqual([]);
  });

  test('acknowledges no write before its journal has it', async () => {
    const { records } = await open();
    await records.put(things, 'n', 0);
    const pause = (mode) => server.command({ configureFailPoint: 'pauseJournalFlusherBeforeFlush', mode });
    const { count } = await pause('alwaysOn');
    onTestFinished(() => pause('off'));
    await server.command({
      waitForFailPoint: 'pauseJournalFlusherBeforeFlush',
      timesEntered: count + 1,
      maxTimeMS: 60_000,
    });
    let acknowledged = false;
    const written = records.put(things, 'n', 1).then(() => {
      acknowledged = true;
    });
    await expect.poll(async () => (await records.get(things, 'n')).value).toBe(1);
    await server.command({ ping: 1 });
    expect(acknowledged).toBe(false);
    await pause('off');
    await written;
  });

  test('that is killed has kept all it acknowledged, and tails carry on, even one begun meanwhile', async () => {
    const uri = withNewDatabase(server.uri);
    const [store, starting] = [await testStore({ uri }), await openStore({ uri }, PATIENT)];
    onTestFinished(() => starting.close());
    const { heard } = await listen(store);
    await countTo(store, 30, () => {});
    await server.kill();
    const [late] = await Promise.all([listen(starting), server.launch()]);
    expect((await store.records.get(things, 'n')).value).toBe(29);
    await store.queues.publish(news, 30);
    await expect.poll(() => heard).toEqual(upTo(31));
    await expect.poll(() => late.heard).toEqual([30]);
  });

  test('that is frozen fails a call, and does not hang it', async () => {
    const store = await open();
    const { heard } = await listen(store);
    server.signal('SIGSTOP');
    const failure = await store.records.get(things, 'n').catch((error) => error);
    server.signal('SIGCONT');
    expect(failure).toMatchObject({ reason: 'unavailable' });
    await expect.poll(() => store.records.list(things)).toEqual([]);
    await store.queues.publish(news, 'thawed');
    await expect.poll(() => heard).toEqual(['thawed']);
  });
});

test("the death of a replica set's primary fails no call and loses no message", { timeout: 600_000 }, async () => {
  const set = await startReplicaSet();
  onTestFinished(() => set.stop());
  const primary = await set.primary();
  // However slow the election, the test is of what happens after it.
  const store = await openStore({ uri: withNewDatabase(set.uri) }, PATIENT);
  onTestFinished(() => store.close());
  const { heard } = await listen(store);
  await countTo(store, 20, (n) => n === 10 && setTimeout(() => primary.kill(), 10));
  expect((await store.records.list(things))[0].value).toBe(19);
  await expect.poll(() => heard).toEqual(upTo(20));
});
