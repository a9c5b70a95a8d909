import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../shared/columns/bytes.ts';
import { StoredFields } from '../../shared/columns/stored-fields.ts';
import { plainValue, StoredValue, writeValue } from '../../shared/columns/value-codec.ts';
import { JoinedRows } from '../../shared/operators/join/joined-rows.ts';

const long = 'a-name-of-more-than-sixteen-bytes';
const name = fc.constantFrom(
  '',
  'a',
  'ab',
  'id',
  'left.a',
  'é\0',
  'twelve-bytes',
  'twelve-bytez',
  `${long}1`,
  `${long}2`,
);
const cell = fc.oneof(fc.string({ unit: 'binary' }), fc.integer(), fc.constant(null), fc.constant({ a: ['x', 1.5] }));
const record = fc.dictionary(name, cell, { noNullPrototype: true });

function stored(value) {
  const out = new ByteWriter();
  writeValue(out, value);
  return new StoredValue().pointAt(out, 0, out.length);
}

test('the names of one object after another are found, and a change of them is noticed', () => {
  const check = (records) => {
    const fields = new StoredFields();
    let before = { list: fields.names, names: '[]' };
    for (const each of records) {
      const { bytes, view, end } = stored(each);
      fields.read(bytes, view, 0);
      const now = { list: fields.names, names: JSON.stringify(Object.keys(each)) };
      expect(JSON.stringify(fields.names)).toBe(now.names);
      expect(fields.starts[fields.names.length]).toBe(end - 1);
      expect(now.list === before.list).toBe(now.names === before.names);
      before = now;
    }
  };
  fc.assert(fc.property(fc.array(record), check), { seed: 1 });
});

test('a joined row loses no cell, whatever names its sides have', () => {
  const check = (pairs) => {
    const rightNames = [...new Set(pairs.flatMap(([, right]) => Object.keys(right)))];
    const rows = new JoinedRows({ left: ['id'], right: ['id'] }, () => rightNames);
    for (const [left, right] of pairs) {
      const row = plainValue(rows.pair({ ...left, id: 1 }, stored({ ...right, id: 1 })));
      expect(row).toMatchObject({ ...right, id: 1 });
      expect(Object.values(row).slice(0, Object.keys({ ...left, id: 1 }).length)).toEqual(
        Object.values({ ...left, id: 1 }),
      );
    }
  };
  fc.assert(fc.property(fc.array(fc.tuple(record, record)), check), { seed: 2 });
});
