import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BSON } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CollectionReader } from '../../shared/connectors/mongodb/reader.ts';
import { watchCollection } from '../../shared/connectors/mongodb/watch.ts';
import { documentsIn } from '../../shared/formats/bson/format.ts';
import { testDatabase } from '../support/collections.ts';
import { type ReplicaSet, startReplicaSet } from '../support/mongo-clusters.ts';
import { newMongoUri, withNewDatabase } from '../support/mongod.ts';
import { scratchFolder, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores } from '../support/stores.ts';

let set: ReplicaSet;
beforeAll(async () => {
  set = await startReplicaSet(1);
});
afterAll(() => set?.stop());

const SUMS = { blueprint: 'group', 'p.by': 'city', 'p.sum': 'n' };
const orders = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, n) => ({ _id: from + n, city: `c${(from + n) % 3}`, n: from + n }));

function totals(documents) {
  const sums = {};
  for (const { city, n } of documents)
    sums[city] = { count: (sums[city]?.count ?? 0) + 1, 'sum(n)': (sums[city]?.['sum(n)'] ?? 0) + n };
  return sums;
}

const valuesIn = async (collection) =>
  Object.fromEntries((await collection.find().toArray()).map(({ _id, value }) => [_id, value]));

test('a collection on a replica set is read as it was when it was listed', async () => {
  const { db, reach } = await testDatabase(withNewDatabase(set.uri));
  const source = db.collection<never>('orders');
  await source.insertMany(orders(0, 3) as never[]);
  const reader = new CollectionReader(reach('orders'), new AbortController().signal);
  const { read, ranges } = await reader.list({});
  await source.deleteMany();
  await source.insertMany(orders(3, 5) as never[]);
  expect(await reader.open(read, ranges[0])).toBe(true);
  expect([...documentsIn(Buffer.from((await reader.next()).bytes))]).toEqual(orders(0, 3));
});

test('a range is read as it is now once the snapshot has expired, and the reader says so', async () => {
  const { db, reach } = await testDatabase(withNewDatabase(set.uri));
  await db.collection<never>('orders').insertMany(orders(0, 3) as never[]);
  const reader = new CollectionReader(reach('orders'), new AbortController().signal);
  const { read, ranges } = await reader.list({});
  const anHourBefore = { t: read.snapshot.t - 3600, i: 1 };
  expect(await reader.open({ ...read, snapshot: anHourBefore }, ranges[0])).toBe(false);
  expect([...documentsIn(Buffer.from((await reader.next()).bytes))]).toEqual(orders(0, 3));
});

test('a tail tells that it has lost its position, even in a collection that is never idle', async () => {
  const { db, reach } = await testDatabase();
  const source = await db.createCollection<never>('log', { capped: true, size: 100_000 });
  const gone = { id: Buffer.from(BSON.serialize({ _id: -1 })).toString('base64') };
  await source.insertMany(orders(0, 1) as never[]);
  const gaps = [];
  const take = async ({ gap }) => {
    await source.insertMany(orders(gaps.push(gap), gaps.length + 1) as never[]);
    return gaps.length < 5;
  };
  await watchCollection(reach('log'), gone, take, new AbortController().signal);
  expect(gaps).toEqual([expect.stringContaining('is gone')]);
});

describeStores('a stream that follows a collection', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox?.stop());

  const post = async (path: string, body?: string) =>
    (await sandbox.api(`/api${path}`, { method: 'POST', body })).json();
  const open = (query) => post(`/jobs?open=true&${new URLSearchParams(query)}`);
  const view = async (id: string) => (await sandbox.api(`/api/jobs/${id}`)).json();
  const pauseOf = async (id: string) => {
    await expect.poll(async () => (await view(id)).state).toBe('paused');
    return (await view(id)).failure.message;
  };
  const rowsOf = async (id: string, result = 'result') => {
    const answer = await sandbox.api(`/api/jobs/${id}/result?format=jsonl&result=${result}`);
    const rows = answer.ok ? (await answer.text()).split('\n').filter(Boolean) : [];
    return Object.fromEntries(rows.map((line) => JSON.parse(line)).map(({ key, value }) => [key, value]));
  };

  test('counts each document once, keeps its output up to date, and pauses at a change and at a drop', async () => {
    const { db, url } = await testDatabase(withNewDatabase(set.uri));
    const [source, target] = [db.collection<never>('orders'), db.collection('totals')];
    const insert = (from, to) => source.insertMany(orders(from, to) as never[]);
    await insert(0, 300);
    const flags = ['-p', 'by=city', '-p', 'sum=n', '--follow', '--detach', '-o', url('totals')];
    const started = sandbox.cli(['run', 'group', url('orders'), ...flags]);
    // Some of these come before the snapshot, and some after it.
    let count = 300;
    for (let isUp = false; !isUp; count += 2) isUp = (await insert(count, count + 2)) && !!(await target.findOne());
    const id = (await started).stdout.trim();
    await sandbox.kill('reducer');
    await insert(count, count + 10);
    count += 10;
    await expect.poll(() => valuesIn(target)).toEqual(totals(orders(0, count)));

    await source.updateOne({ _id: 4 } as never, { $set: { n: 0 } } as never);
    expect(await pauseOf(id)).toMatch(/changed or removed.*\{"_id":4\}/s);
    await insert(count, ++count);
    await post(`/jobs/${id}/resume?skip-bad=1`);
    await expect.poll(() => valuesIn(target)).toEqual(totals(orders(0, count)));

    await source.drop();
    await insert(count, ++count);
    expect(await pauseOf(id)).toMatch(/lost its position.*dropped/);
    await post(`/jobs/${id}/resume?drop-batch=true`);
    await expect.poll(() => rowsOf(id)).toEqual(totals(orders(0, count)));
    expect(await post(`/jobs/${id}/close?wait=true`)).toMatchObject({ state: 'done' });
    expect(await valuesIn(target)).toEqual(totals(orders(0, count)));
    expect((await db.listCollections().toArray()).map(({ name }) => name).sort()).toEqual(['orders', 'totals']);
  });

  test('gives each step the documents that its own filter matches, from one snapshot', async () => {
    const { db, url } = await testDatabase(withNewDatabase(set.uri));
    const folder = scratchFolder();
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(
      join(folder, 'two.js'),
      `import { mapReduce, pipeline, sum } from 'smelt-mapreduce';
      const step = (input) => ({ use: mapReduce({ input, map: (doc, emit) => emit(Object.keys(doc).join(), 1), combine: sum }) });
      export default pipeline({
        steps: { all: step('table'), some: step({ records: 'table', filter: { city: 'c0' }, fields: ['n'] }) },
        topics: { in: { consumers: ['all.in', 'some.in'] }, all: { producers: ['all.out'] }, some: { producers: ['some.out'] } },
      });`,
    );
    const source = db.collection<never>('orders');
    await source.insertMany(orders(0, 3) as never[]);
    const id = (
      await sandbox.cli(['run', join(folder, 'two.js'), url('orders'), '--follow', '--detach'])
    ).stdout.trim();
    let count = 3;
    for (let more = 3; more > 0; count += 3) {
      await source.insertMany(orders(count, count + 3) as never[]);
      if ((await view(id)).progress?.through > 0) more--;
    }
    await expect.poll(() => rowsOf(id, 'all')).toEqual({ '_id,city,n': count });
    expect(await rowsOf(id, 'some')).toEqual({ '_id,n': count / 3 });
    await post(`/jobs/${id}/cancel`);
  });

  test('tails a capped collection on a lone server, and pauses if documents were overwritten unread', async () => {
    const { db, url } = await testDatabase();
    const source = await db.createCollection<never>('log', { capped: true, size: 100_000, max: 20 });
    const { id } = await open({ ...SUMS, place: url('log') });
    const whileAway = async (from, to) => {
      await sandbox.scale('reducer', 0);
      await source.insertMany(orders(from, to) as never[]);
      await sandbox.scale('reducer', 1);
    };
    await source.insertMany(orders(0, 15) as never[]);
    await expect.poll(() => rowsOf(id)).toEqual(totals(orders(0, 15)));
    await whileAway(15, 25);
    await post(`/jobs/${id}/input`, 'city,n\nc0,1000\n');
    const sent = [{ city: 'c0', n: 1000 }, ...orders(0, 25)];
    await expect.poll(() => rowsOf(id)).toEqual(totals(sent));
    await whileAway(25, 50);
    expect(await pauseOf(id)).toMatch(/lost its position/);
    await post(`/jobs/${id}/resume?drop-batch=true`);
    await expect.poll(() => rowsOf(id)).toEqual(totals([...sent, ...orders(30, 50)]));

    await sandbox.scale('reducer', 0);
    await source.deleteOne({ _id: 49 } as never);
    await sandbox.scale('reducer', 1);
    expect(await pauseOf(id)).toMatch(/cannot tell/);
    await post(`/jobs/${id}/resume?drop-batch=true`);
    await source.insertMany(orders(50, 51) as never[]);
    await expect.poll(() => rowsOf(id)).toEqual(totals([...sent, ...orders(30, 51)]));
    await post(`/jobs/${id}/cancel`);
  });

  test('writes only the rows that changed, and pauses while its output refuses one', async () => {
    const { db, url } = await testDatabase();
    const target = db.collection<{ _id: string }>('totals');
    const { id } = await open({ ...SUMS, output: url('totals'), 'chunk-size': '200' });
    const sent = [];
    const append = async (...records) => {
      sent.push(...records);
      await post(`/jobs/${id}/input?name=${sent.length}.jsonl`, records.map((each) => JSON.stringify(each)).join('\n'));
    };
    await append(...Array.from({ length: 30 }, (_, n) => ({ city: `c${n}`, n })));
    await expect.poll(() => valuesIn(target)).toEqual(totals(sent));
    await target.updateOne({ _id: 'c9' }, { $set: { value: 'untouched' } });
    await append({ city: 'c1', n: 5 }, { city: 'new', n: 1 });
    await expect.poll(() => valuesIn(target)).toEqual({ ...totals(sent), c9: 'untouched' });

    await target.insertOne({ _id: 'stray' });
    await append({ city: 'c2', n: 5 });
    await expect.poll(() => valuesIn(target)).toEqual(totals(sent));

    await expect.poll(async () => (await db.listCollections().toArray()).length).toBe(1);
    const { validator } = await target.options();
    await db.command({ collMod: 'totals', validator: { ...validator, _id: { $ne: 'banned' } } });
    await append({ city: 'banned', n: 1 });
    expect(await pauseOf(id)).toMatch(/validation/);
    await db.command({ collMod: 'totals', validator });
    await post(`/jobs/${id}/resume`);
    await expect.poll(() => valuesIn(target)).toEqual(totals(sent));
    await post(`/jobs/${id}/cancel`);
  });

  test('has no window in its output that has expired', async () => {
    const { db, url } = await testDatabase();
    const windows = { blueprint: 'group', 'p.time': 'at', 'p.window': '1m', 'p.retention': '1m' };
    const { id } = await open({ ...windows, output: url('minutes') });
    const starts = async () => (await db.collection('minutes').distinct('_id.window_start')).map((at) => at[15]);
    await post(`/jobs/${id}/input`, 'at\n2025-01-01 12:00\n2025-01-01 12:01\n');
    await expect.poll(starts).toEqual(['0', '1']);
    await post(`/jobs/${id}/input`, '2025-01-01 12:02\n2025-01-01 12:02\n');
    await expect.poll(starts).toEqual(['1', '2']);
    await post(`/jobs/${id}/cancel`);
    for (const query of [windows, { blueprint: 'group', 'p.time': 'at', 'p.session': '1m' }]) {
      expect((await open({ ...query, output: url('minutes'), 'output-mode': 'merge' })).detail).toMatch(/has expired/);
    }
  });

  test('is refused where it could not be exact', async () => {
    const { db, url } = await testDatabase();
    await db.createCollection('plain');
    await db.createCollection('log', { capped: true, size: 4096 });
    await db.createCollection('view', { viewOn: 'plain', pipeline: [] });
    expect((await open({ ...SUMS, place: url('plain') })).detail).toMatch(/cannot be followed.*replica set/);
    expect((await open({ ...SUMS, place: url('view') })).detail).toMatch(/is a view/);
    expect((await open({ ...SUMS, place: 's3://bucket/key' })).detail).toMatch(/not objects/);
  });
});
