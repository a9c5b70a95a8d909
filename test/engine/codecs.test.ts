import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteReader, ByteWriter } from '../../shared/columns/bytes.ts';
import { keyEnd, readKey, writeKey } from '../../shared/columns/key-codec.ts';
import { writeNumberText } from '../../shared/columns/number-text.ts';
import { isPlainAscii } from '../../shared/columns/string-codec.ts';
import { toJson } from '../../shared/columns/text.ts';
import { readValue, writeValue } from '../../shared/columns/value-codec.ts';
import { jsonLines } from '../../shared/formats/json/format.ts';
import { storedRows } from '../../shared/formats/json/stored-rows.ts';
import { Decimal, ObjectId } from '../../shared/model/data.ts';
import { AppendingBuffer } from '../../shared/shuffle/appending-buffer.ts';
import { Merger } from '../../shared/shuffle/merger.ts';
import { rowsOf } from '../../shared/shuffle/result-table.ts';
import { readBlocks } from '../../shared/shuffle/run.ts';
import { HEADER_BYTES, KeySorter } from '../../shared/shuffle/sort.ts';
import { SpillSpace } from '../../shared/shuffle/spill-space.ts';
import { MemoryIo, readWhole } from '../../shared/store/blob-io.ts';
import { jsonKeys, keys, values } from './data.ts';

const runs = { seed: 1, numRuns: 2000 };

function stored(write, thing) {
  const out = new ByteWriter(1);
  write(out, thing);
  return out.written();
}

const kind = (key) => (key === null ? 0 : typeof key === 'number' ? 1 : typeof key === 'string' ? 2 : 3);
function compare(a, b) {
  if (kind(a) !== kind(b) || a === null) return Math.sign(kind(a) - kind(b));
  if (typeof a === 'number') return a < b ? -1 : Number(a > b);
  const [first, second] = [a, b].map((key) => (typeof key === 'string' ? [...key].map((c) => c.codePointAt(0)) : key));
  for (let i = 0; i < Math.min(first.length, second.length); i++)
    if (compare(first[i], second[i])) return compare(first[i], second[i]);
  return Math.sign(first.length - second.length);
}

describe('keys', () => {
  test('come back the same, and their end can be found', () => {
    fc.assert(
      fc.property(keys, (key) => {
        const bytes = stored(writeKey, key);
        const followed = Buffer.concat([bytes, Buffer.from([0xff, 1, 0])]);
        expect(readKey(new ByteReader().seek(followed, 0))).toEqual(key);
        expect(keyEnd(followed, 0)).toBe(bytes.length);
      }),
      runs,
    );
  });

  test('sort by their bytes as they do by their values', () => {
    fc.assert(
      fc.property(jsonKeys, jsonKeys, (a, b) => {
        expect(Buffer.compare(stored(writeKey, a), stored(writeKey, b))).toBe(compare(a, b));
      }),
      runs,
    );
  });

  test('of other kinds sort by value, and all numbers together', () => {
    const decimal = (text) => new Decimal(text);
    const sorted = [
      ...[decimal('-1E+400'), -(2n ** 63n), -(2n ** 63n) + 1n, -2, decimal('-1.25'), -1n, 0, 0n, decimal('1e-400')],
      ...[
        decimal('0.1'),
        decimal('0.10000000000000000001'),
        0.5,
        9n,
        10,
        10n,
        decimal('10'),
        2n ** 53n,
        2n ** 53n + 1n,
      ],
      ...['', [], new Uint8Array([0]), new Uint8Array([0, 0]), new Uint8Array([200])],
      ...[
        new ObjectId('0f'.repeat(12)),
        new ObjectId('A0'.repeat(12)),
        false,
        true,
        new Date(-1),
        new Date(0),
        new Date(9),
      ],
    ];
    const bytes = sorted.map((key) => stored(writeKey, key));
    for (let at = 1; at < bytes.length; at++) expect(Buffer.compare(bytes[at - 1], bytes[at]), `key ${at}`).toBe(-1);
    expect(stored(writeKey, decimal('150.0E-2'))).toEqual(stored(writeKey, decimal('1.5')));
    expect(stored(writeKey, decimal('-0.00'))).toEqual(stored(writeKey, decimal('0')));
  });

  test.each([[Number.NaN], [{}], [[undefined]], [new Date(Number.NaN)]])('refuse %o', (key) => {
    expect(() => stored(writeKey, key)).toThrow('A key must be');
  });

  test('are merged stably, and their repeats known', () => {
    const lists = fc
      .array(jsonKeys, { minLength: 1, maxLength: 40, size: 'max' })
      .chain((pool) => fc.array(fc.array(fc.constantFrom(...pool), { maxLength: 30 }), { maxLength: 9 }));
    fc.assert(
      fc.property(
        lists,
        fc.oneof(fc.nat(9), fc.integer({ min: 365, max: 385 })),
        fc.constantFrom(1, 60, 1000),
        (given, prefix, blockBytes) => {
          const io = new MemoryIo();
          const rows = given.map((list, run) =>
            list.sort(compare).map((key) => ({ key: ['p'.repeat(prefix), key], value: run })),
          );
          const blocks = rows.map((list, run) => {
            const buffer = new AppendingBuffer(new SpillSpace(io, () => `run${run}`, blockBytes));
            for (const { key, value } of list) buffer.write(key, value);
            return buffer.finish().flatMap((written) => readBlocks(io, written));
          });
          const merged = [];
          for (const merger = new Merger(io, blocks); !merger.top.done; merger.advance())
            merged.push([
              merger.top.bytes.toString('hex', merger.top.keyStart, merger.top.valueStart),
              merger.top.value(),
              merger.repeats,
            ]);
          const expected = rows.flat().sort((a, b) => compare(a.key, b.key));
          expect(merged).toEqual(
            expected.map(({ key, value }, i) => [
              stored(writeKey, key).toString('hex'),
              value,
              i > 0 && compare(key, expected[i - 1].key) === 0,
            ]),
          );
        },
      ),
      runs,
    );
  });

  function checkSort(sorter, all) {
    const out = new ByteWriter();
    const starts = all.map((key) => {
      out.reserve(HEADER_BYTES);
      out.length += HEADER_BYTES;
      const start = out.length;
      writeKey(out, key);
      out.view.setInt32(start - 4, out.length, true);
      return start;
    });
    const sorted = Int32Array.from(starts);
    const taken = [];
    sorter.sort(out.view, sorted, all.length, (from, to) => {
      expect(sorted[from]).toBeGreaterThan(0);
      taken.push(...sorted.subarray(from, to));
    });
    const places = new Map(starts.map((start, at) => [start, at]));
    const order = taken.map((start) => places.get(Math.abs(start)));
    expect(taken.map((start) => start < 0)).toEqual(
      order.map((at, i) => i > 0 && compare(all[at], all[order[i - 1]]) === 0),
    );
    expect(order).toEqual([...all.keys()].sort((a, b) => compare(all[a], all[b])));
  }

  test('are sorted stably, and their repeats marked', () => {
    const sorter = new KeySorter();
    const many = fc
      .array(jsonKeys, { minLength: 1, maxLength: 200, size: 'max' })
      .chain((pool) => fc.array(fc.constantFrom(...pool), { maxLength: 600, size: 'max' }));
    const property = fc.property(many, fc.constantFrom(-1, 0, 9), (given, prefix) =>
      checkSort(
        sorter,
        given.map((key) => (prefix < 0 ? key : ['p'.repeat(prefix), key])),
      ),
    );
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test('that come in order stay so, unless the last repeats or is out of place', () => {
    const ascending = Array.from({ length: 1000 }, (_, n) => n);
    for (const last of [1000, 999, 3]) checkSort(new KeySorter(), [...ascending, last]);
  });

  test('are sorted where thousands start alike, or are equal', () => {
    const starts = fc.constantFrom('', 'a', 'https://example.com/', 'https://example.org/', 'z');
    const key = fc.oneof(
      { weight: 4, arbitrary: fc.tuple(starts, fc.nat(3000)).map((parts) => parts.join('')) },
      fc.constantFrom('https://example.net', 'yes'),
    );
    checkSort(new KeySorter(), fc.sample(key, { seed: 1, numRuns: 10_000 }));
  });
});

describe('values', () => {
  test('come back the same', () => {
    fc.assert(
      fc.property(values, (value) => {
        const bytes = stored(writeValue, value);
        const reader = new ByteReader().seek(bytes, 0);
        expect(readValue(reader)).toEqual(value);
        expect(reader.at).toBe(bytes.length);
      }),
      runs,
    );
  });

  test.each([
    [undefined, 'undefined'],
    [Number.NaN, 'NaN'],
    [() => 1, 'a function'],
    [{ at: new Date(Number.NaN) }, 'an invalid Date'],
    [[new Map()], 'Map'],
    [new (class Point {})(), 'Point'],
  ])('refuse what would not: %o', (value, named) => {
    expect(() => stored(writeValue, value)).toThrow(named);
  });

  test('refuse one that contains itself', () => {
    const circular = [];
    circular.push(circular);
    expect(() => stored(writeValue, circular)).toThrow('contains itself');
  });
});

test('a number is written out as String writes it', () => {
  const decimal = fc.stringMatching(/^-?[019]{1,11}\.[0159]{0,8}$/).map(Number);
  const property = fc.property(fc.oneof(decimal, fc.integer(), fc.double({ noNaN: true })), (number) => {
    const out = new ByteWriter(0);
    writeNumberText(out, number);
    expect(out.written().toString()).toBe(String(number));
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test('plain ASCII is told from all other bytes, whatever follows it', () => {
  const byte = fc.oneof(
    { arbitrary: fc.integer({ min: 0x20, max: 0x7f }), weight: 12 },
    { arbitrary: fc.nat(255), weight: 1 },
  );
  fc.assert(
    fc.property(fc.array(byte), fc.uint8Array({ maxLength: 4 }), (bytes, after) => {
      const out = new ByteWriter();
      for (const each of [0, ...bytes, ...after]) out.byte(each);
      expect(isPlainAscii(out.view, 1, 1 + bytes.length)).toBe(bytes.every((each) => each >= 0x20 && each < 0x80));
    }),
    runs,
  );
});

test('stored rows are read as the records that their JSON Lines give', () => {
  const recordsOf = (format, bytes) => {
    const read: unknown[] = [];
    const reader = format.readRecords({ bytes, file: 'result.jsonl', line: 7 });
    while (reader.next()) read.push([reader.line, reader.text(), reader.record]);
    return read;
  };
  fc.assert(
    fc.property(fc.array(fc.tuple(keys, values), { minLength: 1, maxLength: 4 }), (rows) => {
      const io = new MemoryIo();
      const buffer = new AppendingBuffer(new SpillSpace(io, () => 'run', 1 << 20));
      for (const [key, value] of rows) buffer.write(key, value);
      const block = readWhole(io, readBlocks(io, buffer.finish()[0])[0]);
      const text = rowsOf(block).map((row) => `${toJson({ ...row })}\n`);
      expect(recordsOf(storedRows, block)).toEqual(recordsOf(jsonLines, Buffer.from(text.join(''))));
    }),
    runs,
  );
});
