import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Binary, Decimal128, Long, ObjectId, UUID } from 'mongodb';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../../cli/sandbox/ports.ts';
import { testDatabase } from '../support/collections.ts';
import { MongoServer, newMongoUri } from '../support/mongod.ts';
import { scratchFolder, startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { describeStores, testStore } from '../support/stores.ts';

const EXACT = { promoteLongs: false, sort: { _id: 1 } } as const;

function blueprintFile(definition: string): string {
  const folder = scratchFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const source = `import { mapReduce, mongoMapReduce } from 'smelt-mapreduce';\nexport default ${definition};`;
  writeFileSync(join(folder, 'job.js'), source);
  return join(folder, 'job.js');
}

const namesIn = async (db) => (await db.listCollections().toArray()).map(({ name }) => name).sort();

describeStores('jobs on collections', (kind) => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ mongodb: kind === 'mongodb' ? await newMongoUri() : undefined });
  });
  afterAll(() => sandbox.stop());

  async function post(query: Record<string, string>) {
    const answer = await sandbox.api(`/api/jobs?wait=true&${new URLSearchParams({ blueprint: 'group', ...query })}`, {
      method: 'POST',
    });
    const body = await answer.json();
    return answer.ok ? (body.failure?.message ?? body.state) : `${answer.status} ${body.detail}`;
  }

  test('types are kept from a collection to a collection', async () => {
    const { db, url } = await testDatabase();
    const typed = [
      Long.fromString('9007199254740993'),
      Decimal128.fromString('1.5'),
      new Binary(Buffer.from([0, 1])),
      new UUID(),
    ];
    const ids = [...typed, new ObjectId(), new Date(7), Long.fromNumber(5), 'text', true, null];
    const documents = ids.map((_id) => ({ _id, value: { all: ids, price: Decimal128.fromString('1.50') } }));
    await db.collection<never>('source').insertMany(documents as never[], { forceServerObjectId: true });
    const copy = blueprintFile(
      "mapReduce({ input: 'table', map: (doc, emit) => emit(doc._id, doc.value), combine: (a) => a })",
    );
    const { status, stderr } = await sandbox.cli([
      'run',
      copy,
      url('source'),
      '-o',
      url('copy'),
      '--chunk-size',
      '600',
    ]);
    expect(status, stderr).toBe(0);
    expect(await db.collection('copy').find({}, EXACT).toArray()).toEqual(
      await db.collection('source').find({}, EXACT).toArray(),
    );
    expect(await namesIn(db)).toEqual(['copy', 'source']);
  });

  test("mongoMapReduce's outputs leave the documents that the server's do", async () => {
    const { db, url } = await testDatabase();
    await db
      .collection<never>('orders')
      .insertMany([5, Long.fromNumber(5), 'b', { a: 1 }].map((k, _id) => ({ _id, k })) as never[]);
    const functions = {
      map: 'function () { emit(this.k, this._id) }',
      reduce: 'function (k, v) { return v.length > 1 ? "r(" + v + ")" : v[0] }',
      finalize: 'function (k, v) { return typeof v == "string" ? "f" + v : v }',
    };
    const members = Object.entries(functions).map(([name, source]) => `${name}: ${source}`);
    for (const mode of ['reduce', 'merge', 'replace']) {
      for (const name of [mode, 'judge']) {
        await db.collection(name).drop();
        await db.collection<never>(name).insertMany([
          { _id: Long.fromNumber(5), value: 'old', note: 1 },
          { _id: 'z', value: 2 },
        ] as never[]);
      }
      await db.command({ mapReduce: 'orders', ...functions, out: { [mode]: 'judge' } });
      const job = blueprintFile(`mongoMapReduce({ ${members}, out: { ${mode}: '${mode}' } })`);
      const { status, stderr } = await sandbox.cli([
        'run',
        job,
        url('orders'),
        ...(mode === 'replace' ? ['--overwrite'] : []),
      ]);
      expect(status, stderr).toBe(0);
      const read = (name: string) =>
        db
          .collection(name)
          .find({}, { ...EXACT, promoteValues: false })
          .toArray();
      expect(await read(mode), mode).toEqual(await read('judge'));
    }
  });

  test('bad places are refused before any work, and only what Smelt wrote is replaced unasked', async () => {
    const { db, url } = await testDatabase();
    await db.collection('orders').insertMany([
      { city: 'Oslo', kind: 'a' },
      { city: 'Oslo', kind: 'a' },
    ]);
    await db.collection('theirs').insertOne({});
    await db.createCollection('view', { viewOn: 'orders', pipeline: [] });
    const place = url('orders');
    expect(await post({ place: url('order') })).toMatch(/^400 There is no collection .*orders/);
    expect(await post({ place, output: url('theirs') })).toMatch(/^400 .*Smelt did not write it/);
    expect(await post({ place, output: url('view'), overwrite: 'true' })).toMatch(/^400 .* is a view/);
    expect(await post({ place, output: place, 'output-mode': 'merge' })).toMatch(/^400 .*own input/);
    expect(await post({ place, output: url('new'), 'output-mode': 'reduce' })).toMatch(/^400 Only a mongoMapReduce/);
    expect(await post({ place, 'p.filter': '{city: 1}' })).toMatch(/^400 .*must be a JSON object/);
    expect(await post({ place: place.replace(/smelt_test_\w+\.orders/, 'local.oplog.rs') })).toMatch(
      /^400 .*MongoDB's own/,
    );

    const output = url('totals');
    for (const by of ['city', 'city,kind']) expect(await post({ place, output, 'p.by': by })).toBe('done');
    expect(await db.collection('totals').find().toArray()).toEqual([
      { _id: { city: 'Oslo', kind: 'a' }, value: { count: 2 } },
    ]);
    expect(await post({ place: output, output })).toMatch(/^400 .*own input/);
    expect(await post({ place: output, output, overwrite: 'true' })).toBe('done');
    expect(await db.collection('totals').find().toArray()).toEqual([{ _id: null, value: { count: 1 } }]);
    expect(await namesIn(db)).toEqual(['orders', 'system.views', 'theirs', 'totals', 'view']);
  });

  test.runIf(kind === 'embedded')(
    "a server that cannot be reached, and a store's collections, are refused",
    async () => {
      const uri = await newMongoUri();
      await testStore({ uri });
      const { url } = await testDatabase(uri);
      expect(await post({ place: url('records.tokens') })).toMatch(/^400 .*Smelt's own/);
      expect(await post({ output: url('blobs'), overwrite: 'true' })).toMatch(/^400 .*Smelt's own/);
      const place = `mongodb://127.0.0.1:${await freePort()}/shop.orders`;
      expect(await post({ place })).toMatch(/^400 .*shop.orders: MongoDB is not available/);
    },
  );

  test('a job that is cancelled while it writes leaves no draft', async () => {
    const { db, url } = await testDatabase();
    for (const name of ['orders', 'totals'])
      await db.collection<never>(name).insertOne({ _id: 1, value: 'old' } as never);
    const stuck = blueprintFile(
      "mongoMapReduce({ map: 'emit(1, 1)', reduce: 'function (k, v) { while (v.length > 1) sleep(50) }' })",
    );
    const { stdout } = await sandbox.cli([
      'run',
      stuck,
      url('orders'),
      '-o',
      url('totals'),
      '--output-mode',
      'reduce',
      '--detach',
    ]);
    await vi.waitFor(async () => expect(await namesIn(db)).toHaveLength(3), 20_000);
    await sandbox.cli(['cancel', stdout.trim()]);
    expect(await namesIn(db)).toEqual(['orders', 'totals']);
    expect(await db.collection('totals').findOne()).toEqual({ _id: 1, value: 'old' });
  });
});

test('credentials without the rights are refused before any work, and are never shown', async () => {
  const server = await MongoServer.start(['--auth']);
  onTestFinished(() => server.stop());
  await server.command({ createUser: 'root', pwd: 'hunter2', roles: ['root'] });
  const { db } = await testDatabase(`mongodb://root:hunter2@${server.host}/shop?authSource=admin`);
  await db.collection('orders').insertOne({ city: 'Oslo' });
  for (const role of ['read', 'readWrite']) await db.command({ createUser: role, pwd: 'hunter2', roles: [role] });
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.stop().then());
  async function run(user: string, input: string) {
    const at = (name: string) => `mongodb://${user}@${server.host}/${name}`;
    const { stdout, stderr } = await sandbox.cli(['run', 'group', at(input), '-o', at('shop.totals')]);
    expect(stdout + stderr).not.toContain('hunter');
    return stderr;
  }
  expect(await run('read:hunter3', 'shop.orders')).toContain('refused the credentials');
  expect(await run('read:hunter2', 'shop.orders')).toContain('shop.totals: MongoDB gives no permission');
  expect(await run('read:hunter2', 'other.orders?authSource=shop')).toContain(
    'other.orders: MongoDB gives no permission',
  );
  for (let time = 0; time < 2; time++) expect(await run('readWrite:hunter2', 'shop.orders')).toContain('made 1 row');
});
