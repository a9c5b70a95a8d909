import { text } from 'node:stream/consumers';
import { Decimal } from 'smelt-mapreduce';
import { describe, expect, test } from 'vitest';
import yauzl from 'yauzl';
import { XlsxWriter } from '../../shared/formats/xlsx/writer.ts';
import { exportParts } from '../../shared/shuffle/export.ts';
import { queryParquet } from '../support/duckdb.ts';
import { resultOf } from './result-of.ts';

/** Renders each part twice, as web does for a slow reader. */
async function exported(rows, options, making?) {
  const pieces = [];
  for await (const { render } of exportParts(...(await resultOf(rows, making)), options)) {
    pieces.push(await render());
    expect(await render()).toEqual(pieces.at(-1));
  }
  return Buffer.concat(pieces);
}

describe('Parquet, as DuckDB reads it', () => {
  test('has the narrowest type that holds each column exactly', async () => {
    const time = new Date('2025-03-01T10:00:00.500Z');
    const rows = [
      ['a', { whole: 1, part: 1, exact: 0.25, big: 2n ** 70n, flag: true, time, mixed: 1, key: [1] }],
      ['é\0', { whole: 2n ** 62n, part: 0.1, exact: new Decimal('9007199254740993.5'), mixed: 'x', none: null }],
    ];
    const file = await exported(rows, { format: 'parquet' });
    expect((await queryParquet(file, 'DESCRIBE t')).map(([name, type]) => `${name} ${type}`)).toEqual([
      'key VARCHAR',
      'whole BIGINT',
      'part DOUBLE',
      'exact DECIMAL(38,2)',
      'big DECIMAL(38,0)',
      'flag BOOLEAN',
      'time TIMESTAMP WITH TIME ZONE',
      'mixed VARCHAR',
      'key 9 VARCHAR',
      'none VARCHAR',
    ]);
    expect(await queryParquet(file, 'SELECT * REPLACE (epoch_ms(time) AS time) FROM t')).toEqual([
      ['a', '1', 1, '0.25', String(2n ** 70n), true, String(time.getTime()), '1', '[1]', null],
      ['é\0', String(2n ** 62n), 0.1, '9007199254740993.50', null, null, null, 'x', null, null],
    ]);
  });

  test.each([0, 70, undefined])('has the first %s rows of many blocks, typed by them all', async (top) => {
    const rows = Array.from({ length: 200 }, (_, row) => [`key ${row}`, row === 199 ? 0.5 : row]);
    const file = await exported(rows, { format: 'parquet', top }, { seed: 1 });
    expect(await queryParquet(file, 'SELECT key, value::DOUBLE FROM t')).toEqual(rows.slice(0, top));
  });
});

describe('a workbook', () => {
  async function sheetsOf(bytes: Buffer) {
    const zip = await yauzl.fromBufferPromise(bytes);
    const sheets = [];
    for await (const entry of zip.eachEntry()) {
      const xml = await text(await zip.openReadStreamPromise(entry));
      if (entry.fileName.includes('worksheets/')) sheets.push(xml.slice(xml.indexOf('<sheetData>')));
    }
    return sheets;
  }

  test('keeps text as text, and every digit of a long number', async () => {
    const values = ['=1+1', '007', ' <a>\x01_x0041_', 1.5, 10n ** 16n, true, new Date('2025-03-01T12:00Z')];
    const [sheet] = await sheetsOf(await exported([...values.entries()], { format: 'xlsx' }));
    const cells = [...sheet.matchAll(/<c r="B\d+"(?: s="\d")?(?: t="(\w+)")?>(.*?)<\/c>/g)];
    expect(cells.map(([, type = 'n', inner]) => [type, inner.replace(/<.*?>/g, '')])).toEqual([
      ['inlineStr', 'value'],
      ['inlineStr', '=1+1'],
      ['inlineStr', '007'],
      ['inlineStr', ' &lt;a&gt;_x0001__x005F_x0041_'],
      ['n', '1.5'],
      ['inlineStr', '10000000000000000'],
      ['b', '1'],
      ['n', '45717.5'],
    ]);
  });

  test('refuses a cell that is too long, before it gives a byte', async () => {
    const parts = exportParts(...(await resultOf([['a', 'x'.repeat(40_000)]])), { format: 'xlsx' });
    await expect((await parts.next()).value.render()).rejects.toThrow('"value" in row 1 has over 32767 characters');
  });

  test('goes on to a second sheet after the last row of the first', async () => {
    const rows = Array(1 << 20).fill([null]);
    rows[rows.length - 1] = [7];
    const writer = new XlsxWriter(['n']);
    writer.survey(rows);
    const sheets = await sheetsOf(Buffer.concat([writer.opening(), writer.block(0, rows), writer.closing()]));
    expect(sheets.map((xml) => xml.slice(xml.lastIndexOf('<row')))).toEqual([
      '<row r="1048576"></row></sheetData></worksheet>',
      '<row r="2"><c r="A2"><v>7</v></c></row></sheetData></worksheet>',
    ]);
  });
});
