import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { type Db, type Document, MongoClient } from 'mongodb';
import { seededRandom } from '../../shared/platform/random.ts';
import { formatSize } from '../../shared/platform/units.ts';
import { collectionUrl, withNewDatabase } from '../../test/support/mongod.ts';
import { serverCommand } from '../../test/support/mongod-install.ts';
import { aim, type Bench, type Case, MB } from '../case.ts';
import { prose } from '../inputs/text.ts';
import { formatCount, formatRatio, formatTime, median, timed } from '../measure.ts';
import { REVENUE_COMMAND } from '../peers/map-reduce-command.ts';
import { aboutScalingOn, placeScaling } from '../place-scaling.ts';
import { ownBlueprint } from '../smelt.ts';

const MAP_REDUCE_TARGET = 5;
/** An emulated server runs JavaScript so slowly that its race gets this share of the documents. */
const EMULATED_SHARE = 0.05;
const DOCUMENTS_AN_INSERT = 10_000;
const ORDERS_A_CUSTOMER = 100;
const TEXT_BYTES_A_DOCUMENT = 16 << 10;

const IN_ID_ORDER = { sort: { _id: 1 }, raw: true } as const;

const isEmulated = (): boolean => serverCommand('mongod')[0].startsWith('qemu');

interface Database {
  db: Db;
  uri: string;
  /** The same server, with no database. */
  server: string;
  /** Which server it is, in words. */
  where: string;
}

async function newDatabase(bench: Bench): Promise<Database> {
  const server = await bench.mongoServer();
  const uri = withNewDatabase(server);
  const client = new MongoClient(uri);
  bench.defer(() => client.close());
  const { version } = await client.db().command({ buildInfo: 1 });
  return { db: client.db(), uri, server, where: `${isEmulated() ? 'emulated ' : ''}MongoDB ${version}` };
}

/** Fills the collection `orders`, and returns the sum of the field `cents`. */
async function insertOrders(db: Db, count: number): Promise<number> {
  const random = seededRandom(7);
  const below = (limit: number): number => Math.floor(random() * limit);
  let cents = 0;
  for (let start = 0; start < count; start += DOCUMENTS_AN_INSERT) {
    const orders = Array.from({ length: Math.min(DOCUMENTS_AN_INSERT, count - start) }, () => ({
      customer: `user${below(count / ORDERS_A_CUSTOMER)}@example.com`,
      at: new Date(Date.UTC(2024, 0, 1 + below(365))),
      status: below(10) === 0 ? 'refunded' : 'paid',
      quantity: 1 + below(20),
      cents: below(100_000),
    }));
    for (const order of orders) cents += order.cents;
    await db.collection('orders').insertMany(orders);
  }
  return cents;
}

const documentsOf = (db: Db, name: string): Promise<Document[]> => db.collection(name).find().sort('_id').toArray();

const million: Case = {
  name: 'million-documents',
  about: '`group` and `mongoMapReduce`, from a million documents to a collection',
  async *run(bench) {
    const { db, uri, where } = await newDatabase(bench);
    const count = bench.scaled(1_000_000);
    const cents = await insertOrders(db, count);
    const paid = await db.collection('orders').countDocuments(REVENUE_COMMAND.query);
    const smelt = await bench.sandbox();
    for (const [name, args, field, expected] of [
      ['group', ['group', '-p', 'by=customer', '-p', 'sum=cents'], 'sum(cents)', cents],
      ['mongoMapReduce', [ownBlueprint('revenue-map-reduce.ts')], 'orders', paid],
    ] as const) {
      const ms = await timed(() =>
        smelt.cli('run', ...args, collectionUrl(uri, 'orders'), '-o', collectionUrl(uri, name)),
      );
      const total = (await documentsOf(db, name)).reduce((sum, { value }) => sum + value[field], 0);
      assert.equal(total, expected, `${name} gave a wrong total.`);
      yield { work: `\`${name}\`, ${formatCount(count)} documents on ${where}`, smelt: formatTime(ms) };
    }
  },
};

const mapReduce: Case = {
  name: 'map-reduce',
  about: "`mongoMapReduce` against the server's own `mapReduce`, from a collection to a collection",
  async *run(bench) {
    const { db, uri, where } = await newDatabase(bench);
    const count = bench.scaled(1_000_000 * (isEmulated() ? EMULATED_SHARE : 1));
    await insertOrders(db, count);
    const smelt = await bench.sandbox();
    const places = [collectionUrl(uri, 'orders'), '-o', collectionUrl(uri, 'ours')];
    const [ours, theirs, reads]: number[][] = [[], [], []];
    // The first round warms both, and is not counted.
    for (let round = 0; round <= bench.rounds; round++) {
      ours.push(await timed(() => smelt.cli('run', ownBlueprint('revenue-map-reduce.ts'), ...places)));
      theirs.push(await timed(() => db.command({ mapReduce: 'orders', ...REVENUE_COMMAND, out: 'theirs' })));
      reads.push(await timed(() => db.collection('orders').find(REVENUE_COMMAND.query, IN_ID_ORDER).toArray()));
      assert.deepEqual(await documentsOf(db, 'ours'), await documentsOf(db, 'theirs'));
    }
    const [ms, serverMs, readMs] = [ours, theirs, reads].map((times) => median(times.slice(1)));
    yield {
      work: `\`mongoMapReduce\`, ${formatCount(count)} documents on ${where}`,
      smelt: formatTime(ms),
      against: `the server's \`mapReduce\` ${formatTime(serverMs)}: **${formatRatio(serverMs / ms)}**`,
      ...aim(`${MAP_REDUCE_TARGET}x`, serverMs / ms >= MAP_REDUCE_TARGET),
    };
    yield {
      work: 'A plain `find` of the same documents in the order of their ids, with no work done on them',
      smelt: formatTime(readMs),
      against: `the server's \`mapReduce\` ${formatTime(serverMs)}: ${formatRatio(serverMs / readMs)}`,
    };
  },
};

const scaling: Case = {
  name: 'collection-scaling',
  about: aboutScalingOn('a collection'),
  async *run(bench) {
    const { db, uri, server, where } = await newDatabase(bench);
    const text = readFileSync(prose(bench.scaled(384 * MB)));
    const texts: Document[] = [];
    for (let start = 0; start < text.length; ) {
      const end = text.indexOf('\n', start + TEXT_BYTES_A_DOCUMENT) + 1 || text.length;
      texts.push({ text: text.toString('utf8', start, end) });
      start = end;
    }
    await db.collection('texts').insertMany(texts);
    yield await placeScaling(bench, {
      work: `\`words\`, ${formatSize(text.length)} in ${formatCount(texts.length)} documents on ${where}`,
      server,
      connection: uri,
      input: 'texts',
      readOutput: (name) => documentsOf(db, name),
    });
  },
};

export const collectionCases = [million, mapReduce, scaling];
