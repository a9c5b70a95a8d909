// Arbitrary keys and values, rich in what storing or exporting them must treat with care.
import fc from 'fast-check';
import { Binary, BsonValue, Decimal, DocumentKey, ObjectId } from '../../shared/model/data.ts';

const units = fc.constantFrom('\0', '\x01', '\x02', 'a', 'b', 'é', '\ufeff', '\ud7ff', '\ud83d', '\ude00', '\uffff');
export const strings = fc.oneof(
  fc.string({ unit: units, maxLength: 80, size: 'max' }),
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...'ab1.-=@",;\\\t\r\n #한') }),
  fc.string({ unit: units, maxLength: 2 }),
);
const numbers = fc
  .oneof(fc.integer({ min: -200, max: 200 }), fc.maxSafeInteger(), fc.double({ noNaN: true, noDefaultInfinity: true }))
  .map((n) => n + 0);
const keysOf = (...others) =>
  fc.letrec((tie) => ({
    key: fc.oneof(
      { maxDepth: 2 },
      strings,
      numbers,
      fc.constant(null),
      fc.array(tie('key'), { maxLength: 3 }),
      ...others,
    ),
  })).key;
/** Keys of the kinds that JSON has. */
export const jsonKeys = keysOf();
const typed = fc.oneof(
  fc.date({ noInvalidDate: true }),
  fc.uint8Array({ minLength: 12, maxLength: 12 }).map((bytes) => new ObjectId(Buffer.from(bytes).toString('hex'))),
  fc.tuple(fc.uint8Array(), fc.integer({ min: 1, max: 255 })).map(([bytes, subtype]) => new Binary(bytes, subtype)),
  fc.constant(new BsonValue('{"$timestamp":{"t":1,"i":2}}')),
  fc.tuple(strings, jsonKeys).map(([name, key]) => new DocumentKey({ [name]: key, at: [{ on: new Date(5) }] })),
);
const decimals = fc.stringMatching(/^-?(0|[1-9]\d{0,20})\.\d{0,20}[1-9]$/).map((text) => new Decimal(text));
export const keys = keysOf(typed, fc.oneof(fc.boolean(), fc.bigInt(), fc.uint8Array(), decimals));
export const values = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    strings,
    numbers,
    fc.constantFrom(null, true, false, new Decimal('-0.10000000000000000001')),
    fc.bigInt(),
    fc.uint8Array(),
    typed,
    fc.array(tie('value'), { maxLength: 3 }),
    fc
      .array(fc.tuple(fc.oneof(strings, fc.constant('__proto__')), tie('value')), { maxLength: 3 })
      .map(Object.fromEntries),
  ),
})).value;
