import fc from 'fast-check';
import { Decimal, mapReduce } from 'smelt-mapreduce';
import { file, run } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';
import { lz4Frames } from '../../../shared/formats/parquet/lz4.ts';
import { filesOf, pairsOf, refusalOf, runBuiltin } from '../../support/builtins.ts';
import { parquetOf, queryParquet } from '../../support/duckdb.ts';
import { placedRecords, records, zip } from './support.ts';

const TABLE = { records: 'table' } as const;
const SALES = `SELECT CASE WHEN i % 11 > 0 THEN 'shop ' || i % 5 END AS shop, 'note ' || i AS note,
  CASE WHEN i % 7 > 0 THEN (i * 0.37 - 500)::DECIMAL(12, 2) END AS amount, i::INTEGER AS n,
  {'town': 'town ' || i % 3, 'tags': CASE WHEN i % 4 > 0 THEN ['t' || i % 2, NULL] END} AS place FROM range(5000) r(i)`;
const PARAMS = { by: 'shop,place.town,place.tags.0', sum: 'amount,n' };

describe('what DuckDB writes', () => {
  test.each(['snappy', 'zstd', 'gzip', 'brotli', 'lz4', 'uncompressed'])('with %s gives its figures', async (codec) => {
    const version = codec.length % 2 === 0 ? 'V1' : 'V2';
    const bytes = await parquetOf(SALES, `COMPRESSION ${codec}, ROW_GROUP_SIZE 2048, PARQUET_VERSION ${version}`);
    const expected = await queryParquet(
      bytes,
      `SELECT [shop, place.town, place.tags[1]], count(*)::INTEGER, sum(amount)::DOUBLE, sum(n)::INTEGER
       FROM t GROUP BY shop, place.town, place.tags[1] ORDER BY shop NULLS FIRST, place.town, place.tags[1] NULLS FIRST`,
    );
    for (const options of [{}, { seed: codec.length, chunkSize: 5000 }]) {
      const { results, progress } = await runBuiltin('group', { 'a.parquet': bytes }, PARAMS, options);
      expect(results.result.map(({ key, value }) => [key, ...Object.values(value)])).toEqual(expected);
      expect(progress).toMatchObject({
        files: 1,
        tables: { shown: [{ format: 'parquet', rows: 5000 }] },
        missingValues: [{ count: 715 }],
      });
    }
  });

  test('gives each type its text', async () => {
    const cells = [
      ['true', 'true'],
      ['-5::TINYINT', '-5'],
      ['4000000000::UINTEGER', '4000000000'],
      ['18446744073709551615::UBIGINT', '18446744073709551615'],
      ['0.1::FLOAT', '0.1'],
      ['1e300::DOUBLE', '1e+300'],
      ['-0.05::DECIMAL(4, 2)', '-0.05'],
      ["'-12345678901234567890.1234567890'::DECIMAL(38, 10)", '-12345678901234567890.123456789'],
      ["DATE '1969-12-31'", '1969-12-31'],
      ["TIME '10:30:00.5'", '10:30:00.500'],
      ["TIMESTAMP '1969-12-31 23:59:59.000001'", '1969-12-31T23:59:59.000001'],
      ["TIMESTAMPTZ '2025-03-01 12:00:00+02'", '2025-03-01T10:00:00Z'],
      ["'00000000-0000-0000-0000-00000000000a'::UUID", '00000000-0000-0000-0000-00000000000a'],
      ['INTERVAL 3 DAY', 'P0M3DT0S'],
      ["'\\xFF'::BLOB", '/w=='],
      ["MAP {'a': [1.5, NULL]}", '{"a":[1.5,null]}'],
      ['[]::INTEGER[]', '[]'],
      ["''", ''],
      ['NULL::INTEGER', null],
    ];
    const bytes = await parquetOf(`SELECT ${cells.map(([sql], at) => `${sql} AS c${at}`).join()}`);
    const [[key]] = await pairsOf('group', { in: bytes }, { by: cells.map((_, at) => `c${at}`).join() });
    expect(key).toEqual(cells.map(([, text]) => text));
  });

  test('gives the same figures for numbers as for their text', async () => {
    const columns = [
      '(i - 900)::INTEGER',
      '(i - 900) * 987654321',
      'i * 987654321987 + 1',
      '(i % 9 * 0.37 - 1)::DECIMAL(9, 2)',
      '(i * 0.123456789012 - 99)::DECIMAL(18, 12)',
      '(i - 900) / 8',
      'CASE WHEN i = 1500 THEN 0.1::DOUBLE + 0.2::DOUBLE ELSE i / 100 END',
      'CASE WHEN i % 3 > 0 THEN -(i % 5) END',
    ];
    const names = columns.map((_, at) => `c${at}`).join();
    const params = { by: 'c7', where: 'c0 <> 7', sum: names, mean: names, min: names, max: names, median: names };
    const figuresOf = async (cast: string, more = {}) => {
      const sql = `SELECT ${columns.map((each, at) => `(${each})${cast} AS c${at}`)} FROM range(2000) r(i)`;
      return pairsOf('group', { in: await parquetOf(sql) }, { ...params, decimal: 'point', ...more });
    };
    for (const more of [{}, { missing: '-900' }]) {
      expect(await figuresOf('', more)).toEqual(await figuresOf('::VARCHAR', more));
    }
  });

  test('adds decimals exactly, and names the row of a bad number', async () => {
    const bytes = await parquetOf(
      "SELECT 9007199254740993.01::DECIMAL(38, 2) AS v, ['1', 'lots', 'NA'][i + 1] AS w FROM range(3) r(i)",
    );
    expect((await pairsOf('group', { in: bytes }, { sum: 'v' }))[0][1]['sum(v)']).toEqual(
      new Decimal('27021597764222979.03'),
    );
    expect(await refusalOf('group', { in: bytes }, { sum: 'w' })).toMatch(/^in:2: "lots"/);
    expect(await pairsOf('group', { in: bytes }, { sum: 'w' }, { skipBad: 1 })).toEqual([
      [null, { count: 2, 'sum(w)': 1 }],
    ]);
    expect(await refusalOf('group', { in: bytes }, { sum: 'x' })).toContain('no column "x". The columns are "v", "w"');
  });
});

test('a row is a record with every column, also in an archive', async () => {
  const bytes = await parquetOf('SELECT i AS "Row Id", [{\'a\': i}] AS list FROM range(2) r(i)');
  const rows = [0, 1].map((a) => ({ row_id: a, list: [{ a }] }));
  const format = { ...TABLE, columns: ['row_id'] };
  expect(await placedRecords({ in: bytes }, format, { chunkSize: 1 })).toEqual(
    rows.map((row, at) => ['in', at + 1, row]),
  );
  expect(await records({ in: zip({ 'a.parquet': bytes }) }, format)).toEqual(rows);
  expect((await records({ in: bytes }, { records: 'csv' }))[0]).toEqual({ 'Row Id': '0', list: '[{"a":0}]' });
});

test('a step that is interrupted maps each row once', async () => {
  const bytes = await parquetOf('SELECT i, nullif(i % 2, 0) AS odd FROM range(300) r(i)');
  for (const columns of [{ i: 'number', odd: 'number' }, ['i']]) {
    const blueprint = mapReduce({ input: { ...TABLE, columns }, map: ({ i }, emit, { line }) => emit(line, i) });
    const { rows } = await run(blueprint, [file('in', bytes)], { seed: 3 });
    expect(rows).toEqual(Array.from({ length: 300 }, (_, i) => ({ key: i + 1, value: i })));
  }
});

test("a folder's files may differ in columns, and its folders' names add some", async () => {
  const files = {
    't/day=a%2Fb/0.parquet': await parquetOf('SELECT 1 AS v'),
    't/day=c/0.parquet': await parquetOf('SELECT 2 AS v, 3 AS w'),
    't/_SUCCESS': '',
  };
  expect(await pairsOf('group', {}, { by: 'day', sum: 'v,w' }, { batches: [filesOf(files, { found: true })] })).toEqual(
    [
      ['a/b', { count: 1, 'sum(v)': 1, 'sum(w)': null }],
      ['c', { count: 1, 'sum(v)': 2, 'sum(w)': 3 }],
    ],
  );
});

describe('damage', () => {
  test('to a column that is not wanted does no harm, and a file that is cut off is refused', async () => {
    const bytes = await parquetOf(SALES);
    const [[start]] = await queryParquet(
      bytes,
      "SELECT data_page_offset::INTEGER FROM parquet_metadata(getvariable('file')) WHERE path_in_schema = 'note'",
    );
    const files = { 'a.parquet': Buffer.from(bytes).fill(0xff, start, start + 2000) };
    expect(await pairsOf('group', files, { sum: 'n' })).toHaveLength(1);
    expect(await refusalOf('group', files, { by: 'note' })).toMatch(
      /^a.parquet is a Parquet file that is cut off or damaged/,
    );
    expect(await refusalOf('group', { 'a.parquet': bytes.subarray(0, -9) })).toMatch(/^a.parquet .*no footer/);
  });

  test.each(['uncompressed, PARQUET_VERSION V2', 'lz4'])(
    'anywhere in a file (%s) gives rows, or a refusal by name',
    async (codec) => {
      const bytes = await parquetOf(SALES.replace('5000', '40'), `COMPRESSION ${codec}`);
      let refused = 0;
      const property = fc.asyncProperty(
        fc.noBias(fc.integer({ min: 5, max: bytes.length - 1 })),
        fc.nat(255),
        async (at, byte) => {
          const changed = Buffer.from(bytes).fill(byte, at, at + 1);
          await pairsOf('group', { 'a.parquet': changed }, { ...PARAMS, by: 'shop,note,place' }).catch(
            ({ failure }) => {
              expect([failure.kind, failure.message]).toEqual(['input', expect.stringMatching(/^a\.parquet/)]);
              refused++;
            },
          );
        },
      );
      await fc.assert(property, { seed: 1, numRuns: 150 });
      expect(refused).toBeGreaterThan(20);
    },
  );
});

test("LZ4 may be in Hadoop's frames", () => {
  const block = [0x14, 0x61, 1, 0, 0x10, 0x62];
  const frame = [0, 0, 0, 10, 0, 0, 0, block.length, ...block];
  const into = Buffer.alloc(20);
  lz4Frames(Buffer.from([...frame, ...frame]), into);
  expect(String(into)).toBe('aaaaaaaaab'.repeat(2));
});
