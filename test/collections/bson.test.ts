import fc from 'fast-check';
import { BSON, Decimal128 } from 'mongodb';
import { expect, test } from 'vitest';
import { fromExtendedJson, toDriver } from '../../shared/connectors/mongodb/values.ts';
import { DocumentReader } from '../../shared/formats/bson/decode.ts';
import { toExtendedJson } from '../../shared/formats/bson/extended-json.ts';
import { Decimal, ObjectId } from '../../shared/model/data.ts';

const encoded = (document) => Buffer.from(BSON.serialize(document));
const decoded = (document) => new DocumentReader(encoded(document)).document();

test('every BSON type is written back as the bytes that it was read from', () => {
  const { Binary, BSONRegExp, Code, Long, MaxKey, MinKey, Timestamp, UUID } = BSON;
  const document = new Map<string, unknown>([
    ['numbers', [1, -1.5, 2 ** 40, Number.NaN, Long.fromNumber(5), Long.MIN_VALUE, Decimal128.fromString('-Infinity')]],
    ['é\x01', ['', 'a\0한', null, true, { nested: [[], {}] }]],
    ['__proto__', [new Date(-1), new Date(2e12), new BSON.ObjectId(), new Timestamp({ t: 2 ** 32 - 1, i: 7 })]],
    [
      '_bsontype',
      [Buffer.from([0, 255]), new Binary(Buffer.from('old'), 2), new UUID(), new Binary(Buffer.alloc(0), 128)],
    ],
    ['rare', [new BSONRegExp('a/b', 'ix'), new Code('f()'), new Code('g()', { a: 1 }), new MinKey(), new MaxKey()]],
  ]);
  expect(encoded(toDriver(decoded(document), false))).toEqual(encoded(document));
});

test('a Decimal128 is spelt as the driver spells it', () => {
  const texts = fc.stringMatching(/^-?(0|[1-9]\d{0,16})(\.\d{1,17})?(E-?\d{1,3})?$/);
  const property = fc.property(texts, (text) => {
    const number = Decimal128.fromString(text);
    expect(decoded({ number }).number).toEqual(new Decimal(number.toString()));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a filter keeps its types and all its conditions', () => {
  const id = '0123456789abcdef01234567';
  const filter = {
    a: { $regex: 'a', $ne: 'ab' },
    b: [2n ** 60n, new ObjectId(id), new BSON.ObjectId(id), /x/gi, new Date(5)],
  };
  expect(fromExtendedJson(toExtendedJson(filter))).toEqual({
    a: filter.a,
    b: [BSON.Long.fromBigInt(2n ** 60n), filter.b[2], filter.b[2], new BSON.BSONRegExp('x', 'i'), new Date(5)],
  });
  expect(() => toExtendedJson({ a: undefined })).toThrow('cannot hold undefined');
  expect(() => fromExtendedJson('{"a":{"$date":"yesterday"}}')).toThrow('a date that cannot be read');
});
