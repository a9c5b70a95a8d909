import fc from 'fast-check';
import { Decimal } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import { cells, toJson } from '../../shared/columns/text.ts';
import { findRows, readRows } from '../../shared/jobs/results.ts';
import { exportParts } from '../../shared/shuffle/export.ts';
import { keys, strings, values } from './data.ts';
import { resultOf } from './result-of.ts';

async function all(pieces) {
  const gathered = [];
  for await (const piece of pieces) gathered.push(piece);
  return gathered;
}

const render = async (parts) => Buffer.concat(await Promise.all((await all(parts)).map((part) => part.render())));

const exported = async (rows, options, making) =>
  (await render(exportParts(...(await resultOf(rows, making)), options))).toString();

describe('a result', () => {
  const rows = Array.from({ length: 60 }, (_, i) => [`key ${i}`, i]);

  test('is read from any row, either way, and searched', () =>
    fc.assert(
      fc.asyncProperty(fc.nat(), fc.nat(59), fc.boolean(), async (seed, from, reverse) => {
        const result = await resultOf(rows, { seed });
        const numbers = reverse ? [...rows.keys()].slice(0, from + 1).reverse() : [...rows.keys()].slice(from);
        const read = (await all(readRows(...result, { from, reverse }))).flat();
        expect(read.map((row) => row.value)).toEqual(numbers);
        const found = (await all(findRows(...result, '3', { from, reverse }))).flat();
        expect(found.map((hit) => hit.number)).toEqual(numbers.filter((n) => String(n).includes('3')));
        expect(result[1]).toMatchObject({ rows: 60, total: 1770 });
      }),
      { seed: 1, numRuns: 60 },
    ));

  test('needs no blob if it is small', async () => {
    const noBlobs = { read: () => Promise.reject(new Error('A blob was read.')) };
    const read = async (rows) => (await all(readRows(noBlobs, (await resultOf(rows))[1]))).flat();
    expect(await read(rows)).toEqual(rows.map(([key, value]) => ({ key, value })));
    await expect(read([['long', 'x'.repeat(20_000)]])).rejects.toThrow('A blob was read.');
  });

  test('is cut short by top', async () => {
    expect(await exported(rows, { format: 'csv', top: 2 }, { seed: 2 })).toBe('key,value\nkey 0,0\nkey 1,1\n');
    expect(await exported(rows, { format: 'jsonl', top: 0 })).toBe('');
  });
});

describe('JSON Lines', () => {
  test('holds any key as JSON does', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(
          fc.tuple(fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constant('\ud800\0')), fc.maxSafeInteger()),
        ),
        async (rows) => {
          expect(await exported(rows, { format: 'jsonl' })).toBe(
            rows.map(([key, value]) => `${JSON.stringify({ key, value })}\n`).join(''),
          );
        },
      ),
      { seed: 1 },
    ));

  test('holds counts of every size beside long, empty and escaped keys, up to any top', async () => {
    const keys = ['', 'a', 'long'.repeat(50), 'say "hi"', 'é'];
    const rows = [0, 9, 10, 127, 128, 2 ** 53 - 1, -1, 0.5].flatMap((count) => keys.map((key) => [key, count]));
    const lines = rows.map(([key, value]) => `${JSON.stringify({ key, value })}\n`);
    for (const top of [1, 3, 4, 5, 33, 40, 99])
      expect(await exported(rows, { format: 'jsonl', top })).toBe(lines.slice(0, top).join(''));
  });

  test('loses no digit', async () => {
    expect(
      await exported([[[2n ** 64n, new Decimal('0.10000000000000000001'), Uint8Array.of(1)]]], { format: 'jsonl' }),
    ).toBe('{"key":null,"value":[18446744073709551616,0.10000000000000000001,{"base64":"AQ=="}]}\n');
  });
});

describe('rows of any kind', () => {
  const records = fc.dictionary(fc.constantFrom('a', 'b', 'é', '=', '__proto__'), values);
  const counts = fc.tuple(strings, fc.nat(12));
  const rows = fc.array(fc.oneof(counts, fc.tuple(keys, fc.oneof(values, records))), { minLength: 1 });
  const anyRows = fc.oneof(rows, fc.array(counts, { minLength: 1 }));

  function csvCell(text) {
    const safe = /^[=+\-@\t\r]/.test(text) && !/^[-+](\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? `'${text}` : text;
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  }

  test('are exported with the texts that they have once decoded', () =>
    fc.assert(
      fc.asyncProperty(anyRows, async (given) => {
        const [blobs, table] = await resultOf(given);
        const decoded = (await all(readRows(blobs, table))).flat();
        const text = (format) => render(exportParts(blobs, table, { format }));
        const lines = [table.columns, ...decoded.map((row) => cells(row, table))];
        expect(await text('jsonl')).toEqual(Buffer.from(decoded.map((row) => `${toJson(row)}\n`).join('')));
        expect(await text('csv')).toEqual(
          Buffer.from(lines.map((texts) => `${texts.map(csvCell).join() || '""'}\n`).join('')),
        );
      }),
      { seed: 1, numRuns: 500 },
    ));

  test('have a lone empty cell quoted', async () => {
    expect(await exported([[''], [null], ['a']], { format: 'csv' })).toBe('value\n""\n""\na\n');
  });
});

describe('CSV', () => {
  test.each([
    ['=1+1', "'=1+1"],
    ['+x', "'+x"],
    ['-x', "'-x"],
    ['@SUM(A1)', "'@SUM(A1)"],
    ['\tx', '"\'\tx"'],
    ['\rx', '"\'\rx"'],
    ['a;=1', '"a;=1"'],
    ['-1.5', '-1.5'],
    ['say "hi", then\ngo', '"say ""hi"", then\ngo"'],
    ['café', 'café'],
  ])('writes %j as %j, in a key, a value and a heading', async (text, cell) => {
    expect(await exported([[text, 1]], { format: 'csv' })).toBe(`key,value\n${cell},1\n`);
    expect(await exported([[{ [text]: text }]], { format: 'csv' })).toBe(`${cell}\n${cell}\n`);
  });

  test('has a column for each part of a key and for each field of any row', async () => {
    const rows = [
      [['a', 1], { count: 2 }],
      [['b'], { mean: 0.5, count: 1 }],
    ];
    expect(await exported(rows, { format: 'csv', bom: true }, { columns: { key: ['town'] } })).toBe(
      '\ufefftown,key2,count,mean\na,1,2,\nb,,1,0.5\n',
    );
  });
});
