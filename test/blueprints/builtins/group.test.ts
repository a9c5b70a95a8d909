import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Decimal } from '../../../shared/model/data.ts';
import { filesOf, pairsOf, refusalOf, runBuiltin } from '../../support/builtins.ts';

const SUM = { by: 'k', sum: 'v' };
const sums = async (content, params = {}) =>
  (await pairsOf('group', { 'in.csv': content }, { ...SUM, ...params })).map(([key, value]) => [key, value['sum(v)']]);

/** A decimal, with or without an exponent, in units of 10 ** -40. */
function units(written) {
  const [, whole, fraction = '', exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(String(written));
  return BigInt(whole + fraction) * 10n ** BigInt(40 + Number(exponent) - fraction.length);
}

test('CSV and JSON Lines give what plain bigint arithmetic gives', () => {
  const number = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,3})(\.\d{1,3})?$/),
    fc.stringMatching(/^-?9\d{14}$/),
    fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,25})?(e-?\d)?$/),
    fc.constant(''),
  );
  const rows = fc.array(
    fc.tuple(fc.constantFrom('a', '', 'é', '"', '__proto__'), fc.constantFrom('1', '1.0'), number),
    { maxLength: 60, size: 'max' },
  );
  const property = fc.asyncProperty(
    rows,
    fc.integer({ min: 1, max: 2000 }),
    fc.boolean(),
    async (table, seed, isJson) => {
      const lines = isJson
        ? table.map(([k, j, v]) => `{"k":${JSON.stringify(k)},"j":${j},"v":${v || null}}`)
        : ['k,j,v', ...table.map(([k, j, v]) => `${k === '"' ? '""""' : k},${j},${v}`)];
      const params = { by: 'k,j', sum: 'v', min: 'v', max: 'v', mean: 'v' };
      const pairs = await pairsOf('group', { in: lines.join('\n') }, params, { chunkSize: seed, seed });
      expect(pairs.map(([key]) => key.join()).sort()).toEqual([...new Set(table.map(([k, j]) => `${k},${j}`))].sort());
      for (const [[k, j], value] of pairs) {
        const group = table.filter((row) => row[0] === k && row[1] === j);
        const numbers = group.flatMap(([, , v]) => (v ? [units(v)] : [])).sort((a, b) => (a < b ? -1 : 1));
        const sum = numbers.reduce((a, b) => a + b, 0n);
        const figures = ['sum', 'min', 'max'].map((name) => value[`${name}(v)`]);
        expect(value.count).toBe(group.length);
        if (numbers.length === 0) expect([...figures, value['mean(v)']]).toEqual([null, null, null, null]);
        else {
          expect(figures.map(units)).toEqual([sum, numbers[0], numbers.at(-1)]);
          expect(value['mean(v)']).toBe(Number(`${(sum * 10n ** 80n) / BigInt(numbers.length)}e-120`));
        }
      }
    },
  );
  return fc.assert(property, { seed: 5, numRuns: 150 });
});

test('a sum is a Decimal only where a double cannot hold it', async () => {
  const content = `k,v\na,0.1\na,0.2\nb,9007199254740992\nb,1\nc,1e30\nc,1\nc,-1e30\nd,1e21\n${'e,999999999999999\n'.repeat(11)}`;
  expect(await sums(content)).toEqual([
    ['a', 0.3],
    ['b', new Decimal('9007199254740993')],
    ['c', 1],
    ['d', 1e21],
    ['e', new Decimal('10999999999999989')],
  ]);
});

test('long runs of long numbers stay exact, among many keys', async () => {
  const rows = Array.from({ length: 60_000 }, (_, row) =>
    row % 3 === 0 ? `key number ${row},1` : `a,${row === 7 ? '-' : ''}999999999.999999999999999999999999`,
  );
  const pairs = await pairsOf('group', { in: `k,v\n${rows.join('\n')}` }, { ...SUM, min: 'v' });
  expect(pairs[0][1]).toEqual({
    count: 40_000,
    'sum(v)': new Decimal('39997999999999.999999999999999999960002'),
    'min(v)': new Decimal('-999999999.999999999999999999999999'),
  });
  expect(pairs.slice(1).map(([, value]) => value.count)).toEqual(Array(20_000).fill(1));
});

test('more keys than memory holds still add up', async () => {
  const content = `k,v\n${Array.from({ length: 900 }, (_, row) => `${row % 300},1.5`).join('\n')}`;
  for (const seed of [undefined, 1, 2]) {
    const pairs = await pairsOf('group', { in: content }, SUM, { seed });
    expect(pairs.map(([, value]) => value)).toEqual(Array(300).fill({ count: 3, 'sum(v)': 4.5 }));
  }
});

describe('CSV as people save it', () => {
  test.each([
    ['thousands commas', 'k,v\na,"1,200"\na,34.5\n'],
    ['thousands points', 'k;v\na;1.200\na;34,5\n'],
    ['thousands points beside another column', 'k;v;w\na;1.200;0,5\na;3,45E+1;1\n'],
    ['quoted decimal commas', 'k,v\na,1200\na,"34,5"\n'],
    ['currency', 'k,v\na,"$1,300.00"\na,($65.50)\n'],
    ['currency on some rows', 'k,v\na,1200.00\na,$34.50\n'],
    ['a title, padding and case', 'Report\n\n V \t K \n1200 \t a\n\t\n34.5\ta \n'],
    ['an empty cell', 'k,v\na,1234.5\na,\n'],
    ['UTF-16, as Excel saves Unicode text', Buffer.from('\ufeffk\tv\r\na\t1234.5\r\n', 'utf16le')],
  ])('%s', async (_, content) => expect(await sums(content)).toEqual([['a', 1234.5]]));

  test('1.234 in a file that shows no decimal mark needs the parameter', async () => {
    expect(await refusalOf('group', { 'in.csv': 'k;v\na;1.234\n' }, SUM)).toMatch(
      /in.csv:2.*1\.234.*parameter decimal/,
    );
    expect(await sums('k;v\na;1.234\n', { decimal: 'comma' })).toEqual([['a', 1234]]);
    expect(await sums('k;v\na;1.234\n', { decimal: 'point' })).toEqual([['a', 1.234]]);
    expect(await sums('k,v\na,1.234\n')).toEqual([['a', 1.234]]);
  });

  test('a cell of any length is blank or refused', async () => {
    const long = (character) => `k,v\na,1\na,"${character.repeat(5000)}"\n`;
    expect(await sums(long(' '))).toEqual([['a', 1]]);
    expect(await refusalOf('group', { in: long('7') }, SUM)).toMatch(/in:3.*is not a number/);
  });

  test('the standard parameters reach the reader', async () => {
    expect(await sums('a;1.5\na;2\n', { header: 'k,v' })).toEqual([['a', 3.5]]);
    expect(
      await sums('x y\nk v\n"a 2\nTotal 2', { delimiter: 'space', 'header-row': 2, quotes: false, totals: 'keep' }),
    ).toEqual([
      ['"a', 2],
      ['Total', 2],
    ]);
  });

  test('a name is one key however its accents are stored', async () => {
    expect(await sums('k,v\ncafe\u0301,1\ncafé,2\n')).toEqual([['café', 3]]);
  });

  test('a column with a comma in its name goes in quotes, and by may be left out', async () => {
    expect(await pairsOf('group', { in: 'k;Price, net\na;1\nb;2' }, { max: '"price, net"' })).toEqual([
      [null, { count: 2, 'max(price, net)': 2 }],
    ]);
  });
});

describe('JSON Lines', () => {
  test('fields may be nested, absent or of any type, and mix with CSV', async () => {
    const lines = ['{"u":{"id":1.50},"V":"2"}', '{"u":{"id":true},"v":1}', '{"v":3}', '{"u":{"id":""}}'];
    expect(await pairsOf('group', { a: lines.join('\n'), b: 'u.id,v\n1.50,5' }, { by: 'u.id', sum: 'v' })).toEqual([
      [null, { count: 1, 'sum(v)': 3 }],
      ['', { count: 1, 'sum(v)': null }],
      ['1.50', { count: 2, 'sum(v)': 7 }],
      ['true', { count: 1, 'sum(v)': 1 }],
    ]);
  });

  test('a field that no record has lists the real ones', async () => {
    expect(await refusalOf('group', { in: '{"city":1}\n{"v":2}' }, { by: 'town' })).toMatch(/"town".*"city", "v"/);
  });
});

test('a bad row is shown with its place, and leaves no trace when skipped', async () => {
  const files = { 'in.csv': 'k,v,w\na,1,1\n"a\n",1,1\nb,5,lots\nc\n', 'in.jsonl': '{"k":"a","v":1,"w":1}\n7\n{"k":' };
  const params = { by: 'k', sum: 'v,w' };
  expect(await refusalOf('group', files, params)).toMatch(/in.csv:5.*"lots" in the column "w" is not a number/);
  const { results, progress } = await runBuiltin('group', files, params, { skipBad: 4 });
  expect(results.result.map(({ key, value }) => [key, value['sum(v)']])).toEqual([
    ['a', 2],
    ['a\n', 1],
  ]);
  expect(progress.skippedRecords.shown.map(({ file, line, text }) => `${file}:${line} ${text}`)).toEqual([
    'in.csv:5 b,5,lots',
    'in.csv:6 c',
    'in.jsonl:2 7',
    'in.jsonl:3 {"k":',
  ]);
});

test('a stream gives the rows of one upload', async () => {
  const batches = ['k,v\na,0.1\n', 'a,0.2\nb,1\n', 'k,v\nb,2'].map((log) => filesOf({ log }, { continues: true }));
  expect(await pairsOf('group', {}, { by: 'k', mean: 'v' }, { batches })).toEqual([
    ['a', { count: 2, 'mean(v)': 0.15 }],
    ['b', { count: 2, 'mean(v)': 1.5 }],
  ]);
});

test("a stream's rows that come under a new name are not taken for a header", async () => {
  const batches = [filesOf({ 'a.csv': 'city,land\nRome,Italy\n' }), filesOf({ 'b.csv': 'Oslo,Norway\n' })];
  await expect(pairsOf('group', {}, {}, { batches })).rejects.toThrow(/b.csv.*may be a row of data/);
});

describe('the order of rows', () => {
  const whole = Array.from({ length: 120 }, () => 'a\t0');
  const table = (rows) => ({ 'in.tsv': `k\tv\n${rows.join('\n')}\n` });

  test('1.234 and a decimal comma below many whole numbers are refused, until decimal is set', async () => {
    const files = table([...whole, 'a\t1.234', 'a\t2,5']);
    expect(await refusalOf('group', files, SUM)).toMatch(/"2,5".*"1\.234".*Set the parameter decimal/);
    expect(await pairsOf('group', files, { ...SUM, decimal: 'comma' })).toEqual([
      ['a', { count: 122, 'sum(v)': 1236.5 }],
    ]);
  });

  test('never changes a figure', async () => {
    const number = fc.constantFrom('7', '1.234', '1,234', '2,5', '2.5', '1.234,5', '1,234.5', '0.125', '1.234.567', '');
    const rows = fc.array(fc.tuple(number, number), { minLength: 1, maxLength: 3 });
    let compared = 0;
    const property = fc.asyncProperty(
      rows,
      fc.constantFrom('\t', ';', '|'),
      fc.nat(),
      async (cells, delimiter, seed) => {
        const lines = cells.map((pair) => ['a', ...pair].join(delimiter));
        const filler = whole.map(() => ['a', 0, 0].join(delimiter));
        const orders = [lines, lines.toReversed()].flatMap((some) =>
          Array.from({ length: some.length + 1 }, (_, above) => [
            ...some.slice(0, above),
            ...filler,
            ...some.slice(above),
          ]),
        );
        const figures = [];
        for (const order of orders) {
          const files = { 'in.txt': [['k', 'v', 'other'].join(delimiter), ...order].join('\n') };
          await pairsOf('group', files, { ...SUM, min: 'v', max: 'v' }, { chunkSize: seed % 2 ? 300 : undefined }).then(
            (pairs) => figures.push(JSON.stringify(pairs)),
            (error) => expect(error.message).toMatch(/parameter decimal/),
          );
        }
        if (figures.length > 1) compared++;
        expect(new Set(figures).size).toBeLessThanOrEqual(1);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 120 });
    expect(compared).toBeGreaterThan(30);
  });
});
