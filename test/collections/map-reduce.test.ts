// The judge is the server's own mapReduce command.
import fc from 'fast-check';
import { Binary, BSON, Code, Decimal128, Long, MinKey, ObjectId, Timestamp, UUID } from 'mongodb';
import { expect, test } from 'vitest';
import { mongoMapReduce } from '../../shared/blueprints/index.ts';
import { toDriver } from '../../shared/connectors/mongodb/values.ts';
import { rowsFrom, type TestDatabase, testDatabase } from '../support/collections.ts';

/** Documents as sorted text that shows each type. The server keeps an int only within a document that is passed on whole. */
const shown = (documents) =>
  documents
    .map((document) =>
      BSON.EJSON.stringify(
        BSON.deserialize(BSON.serialize(document), { promoteLongs: false, bsonRegExp: true }),
        (_, value) => value,
        0,
        { relaxed: false },
      ),
    )
    .sort();

async function expectAsOnServer({ db, reach }: TestDatabase, options, run = {}) {
  const { scope = {} } = options;
  const sent = Object.entries(scope).map(([name, value]) => [
    name,
    typeof value === 'function' ? new Code(String(value)) : value,
  ]);
  const command = { mapReduce: 'input', ...options, scope: Object.fromEntries(sent), out: { inline: 1 } };
  const { results } = await db.command(command, { promoteLongs: false, serializeFunctions: true });
  const rows = await rowsFrom(reach('input'), mongoMapReduce(options), run);
  expect(results.length).toBeGreaterThan(0);
  expect(shown(rows.map(({ key, value }) => ({ _id: toDriver(key, true), value: toDriver(value, true) })))).toEqual(
    shown(results),
  );
}

test("the manual's kinds of example", async () => {
  const database = await testDatabase();
  const orders = Array.from({ length: 30 }, (_, n) => ({
    _id: n,
    cust_id: ['Ant', 'Busby', 'Cam', 'Don'][n % 4] + (n === 29 ? ' alone' : ''),
    ord_date: new Date(Date.UTC(2020, 2, 1 + n)),
    price: n * 1.1,
    items: Array.from({ length: n % 3 }, (_, item) => ({
      sku: ['oranges', 'apples', 'pears'][(n + item) % 3],
      qty: n + item,
    })),
  }));
  await database.db.collection<never>('input').insertMany(orders as never[]);
  const total = {
    map: 'function() { emit(this.cust_id, this.price); };',
    reduce: 'function(id, prices) { return Array.sum(prices); }',
  };
  const examples = [
    total,
    { ...total, query: { cust_id: /^[AB]/, price: { $gt: 3 } }, sort: { price: -1 }, limit: 5 },
    {
      ...total,
      map: 'emit(this.cust_id, rate(this.price) + fee.amount)',
      scope: { rate: new Function('n', 'return n * 2'), fee: { amount: 1 } },
    },
    {
      map: 'function() { emit({ day: this.ord_date.getUTCDay(), big: this.price > 9 }, this._id) }',
      reduce: 'function(k, v) { return v.join() }',
    },
    { map: 'function() { for (name in this) emit(name, null) }', reduce: 'function() {}' },
    {
      map: `function() {
        for (var idx = 0; idx < this.items.length; idx++) emit(this.items[idx].sku, { count: 1, qty: this.items[idx].qty });
      }`,
      reduce: `function(keySKU, countObjVals) {
        reducedVal = { count: 0, qty: 0 };
        countObjVals.forEach(function(each) { reducedVal.count += each.count; reducedVal.qty += each.qty; });
        return reducedVal;
      }`,
      finalize: 'function (key, reducedVal) { reducedVal.avg = reducedVal.qty / reducedVal.count; return reducedVal; }',
      query: { ord_date: { $gte: new Date('2020-03-05') } },
    },
  ];
  for (const options of examples) await expectAsOnServer(database, options, { chunkSize: 500, seed: 1 });
});

const EXPRESSIONS = `this.long + 1; '' + this.long; String(this.big); this.big.floatApprox; this.big.top; this.long == 5; this.long
  this.decimal + 1; this.decimal * 2; this.id + ''; String(this.id); this.id.str; this.id.getTimestamp(); this.id instanceof ObjectId
  this.id.equals(ObjectId(this.id.str)); new ObjectId(this.id.str); ObjectId().str.length; this.bytes.hex(); this.bytes.len; this.bytes.type
  String(this.bytes); String(this.uuid); this.uuid; String(this.stamp); this.stamp.t; this.least instanceof MinKey; MaxKey; MinKey()
  tojson(this); JSON.stringify(this); tojson({a: 1, b: [1, 'x'], c: {}}); tojsononeline({a: 1, b: [1, 'x'], c: {d: 2}}); tojson([])
  String(NumberInt(3.7)); NumberInt('4') + 1; NumberInt(3); NumberLong(); NumberLong('9007199254740993'); new NumberLong(7) instanceof NumberLong
  NumberDecimal(1.5); NumberDecimal('2.10'); NumberDecimal('-.5'); NumberDecimal('NaN'); NumberLong(5).compare(NumberLong(6))
  Array.sum([]); Array.avg([1, 2]); Array.sum(['a', 'b']); Array.sum([this.long]); Array.stdDev([1, 2, 4]); Array.unique([1, '1', 2])
  Array.contains([this.long], 5); Array.isArray(this.nested.list); [] instanceof Array; new Array(2).length; Array.from('ab'); Array(1, 2)
  Object.keySet(this.nested); Object.keys(this); Object.merge({a: 1}, {b: 2}); Object.extend({a: 1}, {a: 2}); new Object(); {} instanceof Object
  undefined; {b: [undefined]}; NaN; -1 / 0; new Date(NaN); this.nested; this.pattern.test('A'); this.date.getTime()
  hex_md5('a'); ISODate('2020-01-02'); ISODate('20200102T03:04'); ISODate('2020-01-02T03:04:05.678+01:30'); this.date instanceof Date
  isNumber(this.long); isObject(this.id); isString('a'); BinData(0, 'aGk='); HexData(128, 'ff'); MD5(hex_md5('a')); UUID(hex_md5('a'))
  DBRef('a', 1); Timestamp(1, 2); new String('a'); assert.eq(1, 1); typeof print; typeof printjson`;

test("the server's globals and types", async () => {
  const database = await testDatabase();
  await database.db.collection('input').insertOne({
    long: Long.fromNumber(5),
    big: Long.fromString('9007199254740993'),
    decimal: Decimal128.fromString('1.50'),
    id: new ObjectId(),
    bytes: new Binary(Buffer.from('hi')),
    uuid: new UUID(),
    stamp: new Timestamp({ t: 1, i: 2 }),
    least: new MinKey(),
    pattern: /a/i,
    date: new Date(5),
    nested: { x: 1, list: [1] },
  });
  const emits = EXPRESSIONS.split(/[;\n] +/).map((expression) => `emit(${JSON.stringify(expression)}, ${expression});`);
  await expectAsOnServer(database, { map: emits.join('\n'), reduce: 'function(k, v) { return v[0] }' });
});

test('seeded random collections, whose keys are equal as they are on the server', async () => {
  const database = await testDatabase();
  const decimals = ['5.00', '0.5', '0.1', '-0', '9007199254740993', 'NaN'].map((text) => Decimal128.fromString(text));
  const longs = ['0', '5', '9007199254740993', '9007199254740992'].map((text) => Long.fromString(text));
  const others = [
    0,
    5,
    0.5,
    0.1,
    2 ** 53,
    Number.NaN,
    '5',
    '',
    'é',
    'É',
    null,
    true,
    false,
    new Date(5),
    new ObjectId(),
    new UUID(),
  ];
  const leaf = fc.constantFrom<unknown>(...decimals, ...longs, ...others, new Binary(Buffer.from('5')));
  const key = fc.oneof(
    leaf,
    leaf,
    fc.array(leaf, { maxLength: 1 }),
    fc.dictionary(fc.constantFrom('a', 'b'), fc.constantFrom(5, longs[1])),
  );
  const document = fc.record(
    { key, amount: fc.double({ min: -1e9, max: 1e9, noNaN: true }) },
    { requiredKeys: ['amount'] },
  );
  for (const seed of [1, 2, 3]) {
    const collection = database.db.collection<never>('input');
    await collection.deleteMany();
    await collection.insertMany(
      fc.sample(document, { seed, numRuns: 200 }).map((each, _id) => ({ _id, ...each })) as never[],
    );
    const options = {
      map: 'function() { emit(this.key, { ids: [this._id], sum: this.amount + 1 }) }',
      reduce: `function(key, values) {
        return { ids: [].concat.apply([], values.map(function(v) { return v.ids })), sum: Array.sum(values.map(function(v) { return v.sum })) }
      }`,
      finalize: 'function(key, value) { value.key = key; return value }',
    };
    await expectAsOnServer(database, options, { chunkSize: 1000, seed });
  }
});

test('values that pass 16 MB for one key are reduced in parts', async () => {
  const { db, reach } = await testDatabase();
  await db.collection('input').insertOne({});
  const job = mongoMapReduce({
    map: 'for (var i = 0; i < 40; i++) emit(1, { count: 1, most: 1, text: "x".repeat(1 << 20) })',
    reduce: (_key, values) => ({
      count: values.reduce((sum, { count }) => sum + count, 0),
      most: Math.max(values.length, ...values.map(({ most }) => most)),
    }),
  });
  expect(await rowsFrom(reach('input'), job)).toEqual([{ key: 1, value: { count: 40, most: 17 } }]);
});

test.each([
  [{ reduce: undefined }, 'needs both map and reduce'],
  [{ map: 'function() { emit(' }, 'map is not valid JavaScript'],
  [{ finalise: 'x' }, 'finalize'],
  [{ collation: { locale: 'en' } }, 'Remove collation'],
  [{ limit: 0 }, 'limit'],
  [{ out: { merge: 'a', reduce: 'b' } }, 'exactly one'],
])('%o is refused', (options, message) => {
  expect(() => mongoMapReduce({ map: 'emit(1, 1)', reduce: '(k, v) => 1', ...options } as never)).toThrow(message);
});
