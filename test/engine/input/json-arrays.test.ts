import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { mapReduce } from 'smelt-mapreduce';
import { file, run } from 'smelt-mapreduce/testing';
import { expect, test } from 'vitest';
import { ArrayLines } from '../../../shared/formats/json/array.ts';
import { InputError } from '../../../shared/model/failure.ts';
import { pairsOf, refusalOf } from '../../support/builtins.ts';
import { placedRecords, records } from './support.ts';

const TABLE = { records: 'table' } as const;

function linesOf(text: string, pieceBytes: number): string {
  const bytes = Buffer.from(text);
  const lines = new ArrayLines('in', true);
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieceBytes)
    pieces.push(Buffer.from(lines.add(bytes.subarray(at, at + pieceBytes))));
  lines.end();
  return Buffer.concat(pieces).toString();
}

test('any array gives its elements, however it is spaced and cut', () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\[]{},\né') });
  const element = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.dictionary(text, text));
  const property = fc.property(fc.array(element), fc.nat(2), fc.integer({ min: 1, max: 30 }), (array, indent, size) => {
    const lines = linesOf(JSON.stringify(array, null, indent), size)
      .split('\n')
      .filter(Boolean);
    expect(lines.map((line) => JSON.stringify(JSON.parse(line)))).toEqual(array.map((each) => JSON.stringify(each)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('any text is read or refused, in the same way however it is cut', () => {
  const soup = fc.string({ unit: fc.constantFrom(...'"\\[]]{},1 \r\n'), maxLength: 20, size: 'max' });
  const outcome = (text, size) => {
    try {
      return linesOf(`[${text}]`, size);
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      return error.message;
    }
  };
  const property = fc.property(
    soup,
    fc.integer({ min: 1, max: 5 }),
    (text, size) => outcome(text, size) === outcome(text, 99),
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('an element is on the line where it starts, or on the next that is free', async () => {
  const pretty = '\ufeff[\r\n {\r\n  "a": 1\r\n },\r\n\r\n {"a": 2}, {a: 3}\r\n]';
  expect(await placedRecords({ in: pretty }, TABLE)).toEqual([
    ['in', 2, { a: 1 }],
    ['in', 6, { a: 2 }],
    ['in', 7, { bad: expect.stringContaining('not JSON') }],
  ]);
});

test('an array on one line may be longer than a record may, and packed', async () => {
  const text = JSON.stringify(Array.from({ length: 500 }, (_, a) => ({ a })));
  expect(await records({ in: gzipSync(text) }, TABLE, { limits: { recordBytes: 100 } })).toHaveLength(500);
  expect(await pairsOf('words', { in: '[{"a":"b"}]' })).toEqual([
    ['a', 1],
    ['b', 1],
  ]);
});

test.each([
  ['[{"a":1},\n{"a":2},', /^in:2: the JSON array is cut off/],
  ['[{"a":1}] x', /^in:1: there is more after/],
])('%j is refused, even where bad records may be skipped', async (text, message) => {
  expect(await refusalOf('group', { in: text }, { by: 'a' }, { skipBad: 9 })).toMatch(message);
});

test('Extended JSON gives plain cells', async () => {
  const cells = [
    ['{"$numberLong":"9007199254740993"}', '9007199254740993'],
    ['{"$oid":"00000000000000000000000a"}', '00000000000000000000000a'],
    ['{"$date":{"$numberLong":"86400000"}}', '1970-01-02T00:00:00.000Z'],
    ['{"$date":"2025-03-01T12:00:00+02:00"}', '2025-03-01T10:00:00.000Z'],
    ['{"$oid":"a","b":1}', '{"$oid":"a","b":1}'],
  ];
  const text = cells.map(([k]) => `{"k":${k},"v":{"$numberDouble":"1.234"}}`).join('\n');
  const pairs = await pairsOf('group', { in: text }, { by: 'k', sum: 'v', decimal: 'comma' });
  expect(pairs).toEqual(cells.map(([, key]) => [key, { count: 1, 'sum(v)': 1.234 }]));
});

test('a needed field may first appear after many megabytes, but must appear', async () => {
  const early = '{"ok":1}\n'.repeat(200_000);
  expect(await pairsOf('group', { in: `${early}{"error":"disk"}` }, { by: 'error' })).toEqual([
    [null, { count: 200_000 }],
    ['disk', { count: 1 }],
  ]);
  const errors = mapReduce({
    input: { ...TABLE, columns: ['error'] },
    map: ({ error }, emit) => error && emit(error, 1),
  });
  expect((await run(errors, [file('in', `${early}{"error":"disk"}`)])).rows).toHaveLength(1);
  await expect(run(errors, [file('in', '{"ok":1}')])).rejects.toThrow(/no column "error".*"ok"/);
});
