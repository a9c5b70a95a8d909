import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { MongoClient, ObjectId } from 'mongodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/sandbox/ports.ts';
import { heartbeats } from '../../shared/model/heartbeat.ts';
import { databaseName } from '../../shared/store/mongodb/connection.ts';
import { openStore } from '../../shared/store/open.ts';
import { selfSigned } from '../support/certificate.ts';
import { newMongoUri } from '../support/mongod.ts';
import { startProxy, testStore } from '../support/stores.ts';
import { listen, news, upTo } from './listen.ts';

const things = { name: 'things' };

/** `store` reaches the database through `proxy`; `direct` and `db` do not. */
async function setUp() {
  const uri = await newMongoUri();
  const client = new MongoClient(uri);
  onTestFinished(() => client.close());
  const proxy = await startProxy(uri);
  return { uri, proxy, db: client.db(), direct: await testStore({ uri }), store: await testStore({ uri: proxy.uri }) };
}

describe('capped collections', () => {
  test('racing creators, even of different sizes, share one', async () => {
    const { uri, db } = await setUp();
    const stores = await Promise.all(upTo(4).map((n) => testStore({ uri }, 8192 * (n + 1))));
    await Promise.all(stores.map(({ queues }, n) => queues.publish(news, n)));
    expect(await db.collection('queue.news').isCapped()).toBe(true);
    expect(await stores[0].queues.depth(news)).toBe(4);
  });

  test('one that is dropped, and comes back with no cap, is repaired', async () => {
    const { db, store } = await setUp();
    const { heard } = await listen(store);
    // A drop that came while the first cursor was opening would be reported as two gaps.
    await store.queues.publish(news, 'before');
    await expect.poll(() => heard).toEqual(['before']);
    await db.collection('queue.news').drop();
    await store.queues.publish(news, 'after');
    await expect.poll(() => heard).toEqual(['before', 'gap', 'after']);
    expect(await db.collection('queue.news').isCapped()).toBe(true);
  });

  test('a broken cursor resumes where it was, though ids fall', async () => {
    const { db, proxy, store } = await setUp();
    const { heard } = await listen(store);
    for (const n of upTo(20)) {
      if (n % 5 === 4) proxy.cut();
      await db.collection('queue.news').insertOne({ _id: ObjectId.createFromTime(1000 - n), json: `${n}` });
      if (n % 5 === 2) await expect.poll(() => heard).toEqual(upTo(n + 1));
    }
    await expect.poll(() => heard).toEqual(upTo(20));
  });

  test('the server does not compress blobs again', async () => {
    const { db } = await setUp();
    expect((await db.collection('blobs').options()).storageEngine.wiredTiger.configString).toMatch('compressor=none');
  });
});

describe('blobs', () => {
  test('text travels and is kept compressed, and what does not shrink stays as it is', async () => {
    const { db, direct } = await setUp();
    const text = readFileSync('web/assets/samples/moby-dick-3.txt');
    const noise = randomBytes(5000);
    await direct.blobs.write('noise', noise);
    const before = { ...direct.usage };
    await direct.blobs.write('text', text);
    const into = Buffer.alloc(text.length);
    await direct.blobs.read('text', into);
    expect(into.equals(text)).toBe(true);

    const keptBytes = async (_id) => (await db.collection('blobs').findOne({ _id })).bytes.length();
    expect(await keptBytes('noise')).toBe(noise.length);
    const packedBytes = await keptBytes('text');
    expect(packedBytes).toBeLessThan(text.length * 0.6);
    expect(direct.usage).toMatchObject({
      bytesRead: before.bytesRead + packedBytes,
      bytesWritten: before.bytesWritten + packedBytes,
    });
  });

  test.each([0, 99, 2 ** 40, null])('one of 100 bytes whose size says %j is damaged', async (size) => {
    const { db, direct } = await setUp();
    await direct.blobs.write('a', Buffer.alloc(100, 'a'));
    await db.collection('blobs').updateOne({ _id: 'a' }, { $set: { size } });
    await expect(direct.blobs.read('a', Buffer.alloc(200))).rejects.toMatchObject({ reason: 'damaged' });
  });
});

describe('a write whose reply is lost', () => {
  test('is found to have won', async () => {
    const { proxy, store, direct } = await setUp();
    proxy.loseReplyTo('created');
    const created = await store.records.swap(things, 'a', undefined, 'created');
    proxy.loseReplyTo('changed');
    const changed = await store.records.swap(things, 'a', created, 'changed');
    expect(await direct.records.get(things, 'a')).toEqual({ id: 'a', version: changed, value: 'changed' });
  });

  test('is not called lost, nor made again, when another has written since', async () => {
    const { proxy, store, direct } = await setUp();
    const version = await store.records.swap(things, 'a', undefined, 'first');
    proxy.loseReplyTo('mine', () => direct.records.put(things, 'a', 'theirs'));
    await expect(store.records.swap(things, 'a', version, 'mine')).rejects.toMatchObject({ reason: 'unavailable' });
    expect((await direct.records.get(things, 'a')).value).toBe('theirs');
  });

  test('publishes a message once, and stores a blob', async () => {
    const { proxy, store, direct } = await setUp();
    const { heard } = await listen(direct);
    proxy.loseReplyTo('only once');
    await store.queues.publish(news, 'only once');
    proxy.loseReplyTo('some bytes');
    await store.blobs.write('a', Buffer.from('some bytes'));
    await store.queues.publish(news, 'next');
    await expect.poll(() => heard).toEqual(['only once', 'next']);
    expect(await direct.blobs.read('a', Buffer.alloc(20))).toBe(10);
  });
});

describe('connecting', () => {
  const uriWith = async (options) => {
    const uri = await newMongoUri();
    return `${uri}${uri.includes('?') ? '&' : '?'}${options}`;
  };
  const expectLasting = (binding, remedy) =>
    expect(testStore(binding)).rejects.toMatchObject({ reason: 'unsuitable', message: expect.stringMatching(remedy) });

  test("trusts the binding's certificate authority, and needs it", async () => {
    const { tls, ca } = selfSigned();
    const { uri } = await startProxy(await newMongoUri(), { tls });
    const { records } = await testStore({ uri, ca });
    expect(await records.swap(things, 'a', undefined, 1)).toBeDefined();
    await expectLasting({ uri: `${uri}&tls=true` }, /not trusted.*self.signed.*"ca".*NODE_EXTRA_CA_CERTS/);
  });

  test('refuses a certificate that is for another host', async () => {
    const { tls, ca } = selfSigned('127.0.0.2');
    const { uri } = await startProxy(await newMongoUri(), { tls });
    await expectLasting({ uri, ca }, /not valid.*host name/);
  });

  test('refuses a server that speaks the protocol of MongoDB 4.2, and names the oldest that will do', async () => {
    const field = 'maxWireVersion\0';
    const alter = (reply) => reply.includes(field) && reply.writeInt32LE(8, reply.indexOf(field) + field.length);
    const { uri } = await startProxy(await newMongoUri(), { alter });
    await expectLasting({ uri }, /too old.*MongoDB 4\.4 or later/);
  });

  test.each([
    'minPoolSize=10',
    'compressors=snappy',
    'compressors=zstd,zlib&appName=a',
    'maxPoolSize=1&timeoutMS=5000',
  ])('works with %s in the URI', async (options) => {
    const store = await testStore({ uri: await uriWith(options) });
    const listeners = [await listen(store), await listen(store)];
    await store.queues.publish(news, 'hello');
    await expect.poll(() => listeners.map(({ heard }) => heard)).toEqual([['hello'], ['hello']]);
  });

  test.each([
    ['replicaSet=another', /replica set that it names/],
    ['tls=true&tlsCAFile=missing.pem', /missing\.pem.*Correct or remove/],
    ['loadBalanced=true', /load balanc.*Correct or remove/],
  ])('stops at %s in the URI, with the remedy', async (options, remedy) => {
    await expectLasting({ uri: await uriWith(options) }, remedy);
  });

  test.each([
    ['a wrong password', 'unsuitable', /refused the credentials/, 'hunter2%21', true],
    ['a server that is down', 'unavailable', /not available.*ECONNREFUSED/, 'hunter2', false],
    ['an unescaped password', 'unsuitable', /percent-encode/, 'hunter2/hunter2', false],
  ])('explains %s, and does not show the password', async (_case, reason, message, password, up) => {
    const host = up ? new URL(await newMongoUri()).host : `127.0.0.1:${await freePort()}`;
    const error = await testStore({ uri: `mongodb://me:${password}@${host}/db` }).catch((failure) => failure);
    expect(error).toMatchObject({ reason, message: expect.stringMatching(message) });
    expect(inspect(error, { depth: null })).not.toContain('hunter2');
  });

  test.each([
    [{ uri: 'mongodb://u:p@a:1,b:2/mine?replicaSet=rs', database: 'other' }, 'mine'],
    [{ uri: 'mongodb://a/?ssl=true', database: 'given' }, 'given'],
    [{ uri: 'mongodb://a/admin' }, 'smelt'],
    [{ uri: 'mongodb+srv://a.example.net' }, 'smelt'],
  ])('%j uses the database %s', (binding, name) => {
    expect(databaseName(binding)).toBe(name);
  });
});

test('records do not wait for blobs, however many of those are in transit', async () => {
  const proxy = await startProxy(await newMongoUri());
  const store = await testStore({ uri: proxy.uri });
  proxy.withhold('stuck/blob');
  let answered = 0;
  for (let blob = 0; blob < 40; blob++) store.blobs.read(`stuck/blob${blob}`, Buffer.alloc(1)).catch(() => answered++);
  await store.records.put(things, 'a', 1);
  expect((await store.records.get(things, 'a')).value).toBe(1);
  expect(answered).toBe(0);
});

test('heartbeats wait neither for blobs nor for other records', async () => {
  const { proxy, store } = await setUp();
  proxy.withhold('stuck');
  for (const n of upTo(40)) {
    store.blobs.read(`stuck/${n}`, Buffer.alloc(1)).catch(() => {});
    store.records.swap(things, `stuck${n}`, undefined, n).catch(() => {});
  }
  await store.records.put(heartbeats, 'worker', 1);
  expect(await store.records.list(heartbeats)).toMatchObject([{ value: 1 }]);
});

test('calls that are made together share requests, and each gets its own answer', async () => {
  const { proxy, store, direct } = await setUp();
  const { heard } = await listen(direct);
  await store.queues.publish(news, 'first');
  const sent = [];
  proxy.onRequest = (command) => void sent.push(...['update', 'find', 'insert'].filter((name) => name in command));
  await Promise.all(upTo(150).map((n) => store.records.put(things, `${n}`, n)));
  const found = await Promise.all(upTo(160).map((n) => store.records.get(things, `${n}`)));
  expect(found.map((each) => each?.value)).toEqual([...upTo(150), ...Array(10)]);
  expect(sent).toEqual(['update', 'update', 'find', 'find']);

  proxy.loseReplyTo('queue.news');
  await Promise.all(upTo(20).map((n) => store.queues.publish(news, n)));
  await store.queues.publish(news, 'last');
  await expect.poll(() => heard).toEqual(['first', ...upTo(20), 'last']);
  expect(sent.slice(4)).toEqual(['insert', 'insert', 'insert']);
});

test('names its instance to the server, so that a partition can hold up the writes of that one alone', async () => {
  const { proxy, store } = await setUp();
  const mapper = await openStore({ uri: proxy.uri }, { queueBytes: 4096, instance: 'mapper/2' });
  onTestFinished(() => mapper.close());
  const heal = proxy.silence('mapper/2');
  const late = mapper.records.swap(things, 'a', undefined, 'late');
  expect(await store.records.swap(things, 'a', undefined, 'first')).toBeDefined();
  heal();
  expect(await late).toBeUndefined();
});
