import { Binary, Decimal128, Long, MaxKey, MinKey, ObjectId, Timestamp, UUID } from 'mongodb';
import { expect, test, vi } from 'vitest';
import { builtins } from '../../shared/blueprints/builtins/index.ts';
import { mapReduce, ObjectId as SmeltObjectId } from '../../shared/blueprints/index.ts';
import { findInput } from '../../shared/connectors/mongodb/catalog.ts';
import { divide } from '../../shared/connectors/mongodb/divide.ts';
import { CollectionReader } from '../../shared/connectors/mongodb/reader.ts';
import { rowsFrom, testDatabase } from '../support/collections.ts';

const numbers = (input = {}) => mapReduce({ input: { records: 'table', ...input }, map: ({ n }, emit) => emit(n) });
const valuesOf = (rows) => rows.map(({ value }) => value);
const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);
const readerOf = (reached) => new CollectionReader(reached, new AbortController().signal);

const ID_MAKERS: ((n: number) => unknown)[] = [
  (n) => n,
  (n) => n + 0.5,
  (n) => Long.fromBigInt(2n ** 60n + BigInt(n)),
  (n) => Decimal128.fromString(`${n}.25`),
  (n) => `${n % 2 ? 'Key' : 'key'}${n}`,
  () => new ObjectId(),
  (n) => new Date(n),
  (n) => new Binary(Buffer.from(String(n))),
  () => new UUID(),
  (n) => new Timestamp({ t: n + 1, i: 1 }),
  (n) => ({ a: n % 3, b: [n] }),
  (n) =>
    new Map([
      ['z', -n],
      ['1', n],
    ]),
];
const LONE_IDS = [null, true, false, Number.NaN, new MinKey(), new MaxKey()];

test.each([
  ['a plain collection', {}],
  ['one with a collation', { collation: { locale: 'en', strength: 2, numericOrdering: true } }],
  ['a clustered one', { clusteredIndex: { key: { _id: 1 }, unique: true } }],
])('each document of %s is read once and in order, whatever the type of its id', async (_, options) => {
  const { db, reach } = await testDatabase();
  const collection = await db.createCollection<never>('mixed', options);
  const documents = upTo(150).map((n) => ({
    _id: n < LONE_IDS.length ? LONE_IDS[n] : ID_MAKERS[n % ID_MAKERS.length](n),
    n,
  }));
  await collection.insertMany(documents as never[], { forceServerObjectId: true });
  const inOrder = (await collection.find().sort({ _id: 1 }).toArray()).map(({ n }) => n);

  expect((await readerOf(reach('mixed')).list({}, 200)).ranges.length).toBeGreaterThan(10);
  for (const chunkSize of [1, 1000]) {
    expect(valuesOf(await rowsFrom(reach('mixed'), numbers(), { chunkSize, seed: chunkSize }))).toEqual(inOrder);
  }
});

test.each(['many', 'totals'])('the check of the input %s looks at no document', async (name) => {
  const { db, reach } = await testDatabase();
  await db.collection('many').insertMany(upTo(300).map((n) => ({ n })));
  await db.createCollection('totals', { viewOn: 'many', pipeline: [{ $group: { _id: '$n' } }] });
  await db.setProfilingLevel('all');
  await findInput(db, reach(name).place);
  const finds = await db.collection('system.profile').find({ 'command.find': name }).toArray();
  expect(finds.map(({ docsExamined }) => docsExamined)).toEqual([0]);
});

test("ranges are cut at a sample of the index of ids, and not of the server's uneven random cursor", async () => {
  const { db } = await testDatabase();
  const collection = db.collection('many');
  await collection.insertMany(upTo(4000).map((n) => ({ n })));
  const aggregate = vi.spyOn(collection, 'aggregate');
  const { ranges } = await divide(collection, true, {});
  expect(ranges.length).toBeGreaterThan(20);
  const [pipeline, options] = aggregate.mock.lastCall ?? [];
  const plan = JSON.stringify(await collection.aggregate(pipeline, { hint: options?.hint }).explain('queryPlanner'));
  expect(plan).toContain('PROJECTION_COVERED');
  expect(plan).not.toContain('sampleFromRandomCursor');
});

test('the server applies the filter, and sends only the fields that are needed', async () => {
  const { db, reach } = await testDatabase();
  await db
    .collection('orders')
    .insertMany(upTo(300).map((n) => ({ n, at: new Date(n), 'Sale Price': n, note: 'paid' })));
  const orders = reach('orders');
  const early = numbers({ filter: { at: { $lt: new Date(200) } } });
  const filter = '{"n": {"$mod": [2, 0]}}';
  expect(valuesOf(await rowsFrom(orders, early, { chunkSize: 2000 }, { filter }))).toEqual(upTo(100).map((n) => 2 * n));
  await db.collection('orders').createIndex({ note: 'text' });
  expect(await rowsFrom(orders, numbers({ filter: { $text: { $search: 'paid' } } }))).toHaveLength(300);
  await expect(rowsFrom(orders, numbers({ filter: { n: { $near_to: 1 } } }))).rejects.toThrow('unknown operator');

  const names = mapReduce({ input: 'table', map: (document, emit) => emit(Object.keys(document).join()) });
  expect(valuesOf(await rowsFrom(orders, names, {}, { fields: 'note', filter: '{"n": 1}' }))).toEqual(['_id,note']);
  expect((await readerOf(orders).list({ columns: ['n', 'at.x'] })).read.projection).toEqual({ _id: 1, n: 1, at: 1 });
  const group = builtins.get('group');
  const [{ value }] = await rowsFrom(orders, group, {}, { sum: 'sale_price' });
  expect(value).toEqual({ count: 300, 'sum(sale_price)': 44_850 });
  await expect(rowsFrom(orders, group, {}, { sum: 'price' })).rejects.toThrow(/no.* "price".*"Sale Price"/s);
});

test("group's keys and dates keep their types, and equal numbers are one key", async () => {
  const { db, reach } = await testDatabase();
  const [hex, large] = ['ff'.repeat(12), 9_007_199_254_740_993n];
  const fives = [5, Long.fromNumber(5), Decimal128.fromString('5.0')];
  const keys = [...fives, '5', 0, false, Long.fromBigInt(large), new ObjectId(hex), hex, new Date(7), null, [1]];
  await db.collection('typed').insertMany(keys.map((k, n) => ({ k, n, at: new Date(n) })));
  const rowsOf = async (params) =>
    (await rowsFrom(reach('typed'), builtins.get('group'), {}, params)).map(({ key, value }) => [key, value]);
  const others = ['5', 0, false, large, new SmeltObjectId(hex), hex, new Date(7), null, '[1]'];
  expect(await rowsOf({ by: 'k', max: 'at', order: 'max(at)' })).toEqual(
    [5, ...others].map((key, n) => [key, { count: n === 0 ? 3 : 1, 'max(at)': new Date(n + 2) }]),
  );
  expect((await rowsOf({ by: 'n,k', where: 'n between 3 and 5', order: 'n desc' })).map(([key]) => key)).toEqual([
    [5, false],
    [4, 0],
    [3, '5'],
  ]);
});

test('a view, a time series, an empty collection and one of many batches are read whole', async () => {
  const { db, reach } = await testDatabase();
  await db.collection('long').insertMany(upTo(12).map((n) => ({ n, text: 'x'.repeat(300_000) })));
  const pipeline = [{ $sort: { n: -1 } }, { $project: { _id: 0 } }];
  await db.createCollection('view', { viewOn: 'long', pipeline });
  expect(valuesOf(await rowsFrom(reach('view'), numbers()))).toEqual(upTo(12).reverse());
  const series = await db.createCollection('series', { timeseries: { timeField: 'at' } });
  await series.insertMany(upTo(5).map((n) => ({ n, at: new Date(n) })));
  expect(valuesOf(await rowsFrom(reach('series'), numbers())).sort()).toEqual(upTo(5));
  await db.createCollection('empty');
  expect(await rowsFrom(reach('empty'), numbers())).toEqual([]);
});

test('a step that reads text gets each document as a small file', async () => {
  const { db, reach } = await testDatabase();
  await db.collection<never>('notes').insertMany([
    { _id: 'a', body: 'red fox', tags: ['red'], n: 1 },
    { _id: 'b', body: 'Fox' },
  ] as never[]);
  const rowsOf = async (name, params = {}) =>
    (await rowsFrom(reach('notes'), builtins.get(name), {}, params)).map(({ key, value }) => [key, value]);
  expect(await rowsOf('words')).toEqual([
    ['fox', 2],
    ['red', 2],
  ]);
  expect(await rowsOf('phrases')).toEqual([['red fox', 1]]);
  expect(await rowsOf('grep', { pattern: 'Fox' })).toEqual([[['notes/b', 1], '{"_id":"b","body":"Fox"}']]);
});

test('a collection that is dropped during the job fails it', async () => {
  const { db, reach } = await testDatabase();
  await db.collection('brief').insertMany(upTo(20).map((n) => ({ n })));
  const dropping = mapReduce({ input: 'table', map: () => db.dropCollection('brief') });
  await expect(rowsFrom(reach('brief'), dropping, { chunkSize: 100 })).rejects.toThrow('was dropped or replaced');
});

test('files are refused by a step whose filter could not be applied to them', async () => {
  const { db, reach } = await testDatabase();
  await db.collection('some').insertOne({ n: 1 });
  const batches = [[{ name: 'more.jsonl', bytes: Buffer.from('{"n":2}\n') }]];
  expect(valuesOf(await rowsFrom(reach('some'), numbers(), { batches }))).toEqual([1, 2]);
  await expect(rowsFrom(reach('some'), numbers({ filter: { n: 1 } }), { batches })).rejects.toThrow('was given files');
});
