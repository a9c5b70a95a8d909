import { expect, test } from 'vitest';
import { builtinDescriptor } from '../../shared/blueprints/builtins/index.ts';
import { CollectionWriter } from '../../shared/connectors/mongodb/writer.ts';
import { type TestDatabase, testDatabase } from '../support/collections.ts';

function writerFor({ reach }: TestDatabase, keys: unknown[], options = {}) {
  const { place, server } = reach('totals');
  const rows = keys.map((key) => ({ key, value: 1 }));
  return new CollectionWriter({
    job: { id: 'job', descriptor: builtinDescriptor('words') },
    place: { ...place, result: 'result', overwrite: false, ...options },
    index: 0,
    server,
    table: { rows: rows.length, bytes: 1, keyColumns: 1, columns: ['word'] },
    async *readRows({ from, to }) {
      yield rows.slice(from, to);
    },
    signal: new AbortController().signal,
  } as never);
}

const contents = async ({ db }: TestDatabase) => ({
  names: (await db.listCollections().toArray()).map(({ name }) => name),
  totals: await db.collection('totals').find().sort({ _id: 1 }).toArray(),
});

const OLD = [
  { _id: 'a', value: 0, note: 'mine' },
  { _id: 'z', value: 0 },
] as never[];

test.each([
  [
    'replace',
    [
      { _id: null, value: 1 },
      { _id: 'a', value: 1 },
    ],
  ],
  [
    'merge',
    [
      { _id: null, value: 1 },
      { _id: 'a', value: 1, note: 'mine' },
      { _id: 'z', value: 0 },
    ],
  ],
])('%s shows nothing before the commit, and any step may be repeated or come late', async (mode, totals) => {
  const database = await testDatabase();
  const target = await database.db.createCollection('totals', { validator: { value: { $type: 'number' } } });
  await target.insertMany(OLD);
  await target.createIndex({ value: -1 });
  const writer = writerFor(database, [null, 'a'], { mode, overwrite: true });
  const part = { index: 0, from: 0, to: 2 };

  const [{ draft }, again] = await Promise.all([writer.begin(), writer.begin()]);
  expect(again.draft).toEqual(draft);
  await writer.write(draft, { ...part, to: 1 });
  await Promise.all([writer.write(draft, part), writer.write(draft, part)]);
  expect((await contents(database)).totals).toEqual(OLD);
  await Promise.all([writer.commit(draft), writer.commit(draft)]);
  await writer.commit(draft);
  await Promise.all([writer.discard(), writer.discard()]);
  await expect(writer.write(draft, { ...part, to: 1 })).rejects.toThrow('was dropped');

  expect(await contents(database)).toEqual({ names: ['totals'], totals });
  expect(await target.indexExists('value_-1')).toBe(true);
  await expect(target.insertOne({ value: 'text' })).rejects.toThrow('failed validation');
});

test.each([
  ['keys that repeat', [5, 5n], async () => {}, "1 of the result's 2 rows repeat"],
  ['a row that is too large', ['x'.repeat(18 << 20), 'b'], async () => {}, 'at most 16 MB'],
  ['a draft that someone drops', ['a', 'b'], (db) => db.dropCollection('smelt.draft.job.0'), 'was dropped'],
  [
    'a collection that someone makes meanwhile',
    ['a', 'b'],
    (db) => db.createCollection('totals'),
    'Smelt did not write it',
  ],
])('%s fails the job, and leaves nothing behind', async (_, keys, interfere, message) => {
  const database = await testDatabase();
  const writer = writerFor(database, keys);
  const { draft } = await writer.begin();
  await interfere(database.db);
  const finished = writer.write(draft, { index: 0, from: 0, to: 2 }).then(() => writer.commit(draft));
  await expect(finished).rejects.toThrow(message);
  const { names, totals } = await contents(database);
  expect([names.filter((name) => name !== 'totals'), totals]).toEqual([[], []]);
});
