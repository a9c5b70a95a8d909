import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Decimal } from '../../../shared/model/data.ts';
import { pairsOf, refusalOf } from '../../support/builtins.ts';

const table = (header, rows) => ({ 'in.tsv': `${[header, ...rows].join('\n')}\n` });
const keysOf = async (files, params, options?) => (await pairsOf('group', files, params, options)).map(([key]) => key);
const figuresOf = async (files, params, options?) => (await pairsOf('group', files, params, options))[0][1];

describe('keys', () => {
  test('that are numbers go by value, and stay as written', async () => {
    const keys = [
      '',
      '-1e3',
      '-10',
      '-9.5',
      '-9',
      '-0.01',
      '0',
      '1e-7',
      '.5',
      '1',
      '+1',
      '1.0',
      '9',
      '10',
      '010',
      '10.5',
    ];
    keys.push('12345678901234567890', '12345678901234567891', '\x02', '\x039', '-', '1-2', '1a', 'a', 'e');
    const json = {
      'in.jsonl': keys
        .toReversed()
        .map((k) => JSON.stringify({ k, j: '7' }))
        .join('\n'),
    };
    expect(await keysOf(json, { by: 'k' })).toEqual(keys);
    expect(await keysOf(json, { by: 'j,k' })).toEqual(keys.map((key) => ['7', key]));
  });

  test('of any numerals come in ascending order', () => {
    const numerals = fc.uniqueArray(fc.stringMatching(/^[-+]?\d{1,4}(\.\d{0,3})?(e-?\d)?$/), {
      minLength: 1,
      maxLength: 30,
    });
    const property = fc.asyncProperty(numerals, async (written) => {
      const keys = await keysOf(
        table(
          'k\tv',
          written.map((key) => `${key}\t1`),
        ),
        { by: 'k' },
      );
      expect(keys.toSorted()).toEqual(written.toSorted());
      expect(keys.map((key) => Number(key) + 0)).toEqual(keys.map((key) => Number(key) + 0).sort((a, b) => a - b));
    });
    return fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('dates', () => {
  const dates = (...cells) =>
    table(
      'when\tv',
      cells.map((cell, row) => `${cell}\t${100 - row}`),
    );

  test('are read as people spell them', async () => {
    const spellings = {
      '2025-03-04T00:00': [
        '2025/3/4',
        '4 March 2025',
        'Mar 4th, 2025',
        '04-MAR-25',
        'Tuesday, March 4, 2025',
        '20250304',
        '4. März 2025',
        '4 de marzo de 2025',
        '2025年3月4日',
      ],
      '2025-03-04T15:05': [
        '2025-03-04 15:05',
        '2025-03-04T16:05:59.123456+01:00',
        'March 4, 2025 at 3:05 p.m.',
        'Tue, 04 Mar 2025 15:05:00 GMT',
        '04/Mar/2025:10:05:22 -0500',
        'Tue Mar  4 07:05:00 PST 2025',
        'Tue Mar 04 2025 16:05:00 GMT+0100 (Central European Standard Time)',
        '1741100700',
        '1741100700000',
        '20250304T150500Z',
      ],
      '2025-03-14T00:30': ['14.03.2025 0:30', '14/3/25 12:30 AM'],
    };
    expect(await pairsOf('group', dates(...Object.values(spellings).flat()), { by: 'minute(when)' })).toEqual(
      Object.entries(spellings).map(([minute, all]) => [minute, { count: all.length }]),
    );
  });

  test('in figures follow the order that their file shows, however late, and are otherwise asked about', async () => {
    const doubtful = Array(150).fill('03/04/2025');
    const params = { by: 'month(when)' };
    expect(await keysOf(dates(...doubtful, '13/04/2025'), params, { chunkSize: 100 })).toEqual(['2025-04']);
    expect(await keysOf(dates(...doubtful, '03/13/2025'), params)).toEqual(['2025-03']);
    expect(await refusalOf('group', dates('05/05/2025', '03/04/2025'), params, { skipBad: 9 })).toMatch(
      /^in.tsv:3: "03\/04\/2025" in the column "when".*date-order/,
    );
    expect(await keysOf(dates('03/04/2025'), { ...params, 'date-order': 'mdy' })).toEqual(['2025-03']);
    expect(await refusalOf('group', dates('13/04/2025', '04/13/2025'), params)).toMatch(/in.tsv:3.*not a date.*dmy/);
    expect(await refusalOf('group', dates('25-03-04'), params)).toMatch(/more than one date/);
  });

  test.each(['2025-02-29', '2025-03-04 25:00:00', 'soon', '7', '4 Smarch 2025'])('%s is a bad record', async (cell) => {
    const files = dates('2025-03-04', cell, '');
    expect(await refusalOf('group', files, { by: 'year(when)' })).toMatch(/in.tsv:3.*is not a date.*parameter missing/);
    expect(await keysOf(files, { by: 'year(when)', missing: cell })).toEqual([null, '2025']);
    expect(await keysOf(files, { by: 'year(when)' }, { skipBad: 1 })).toEqual([null, '2025']);
  });

  test('with no zone are in the time zone, and others are moved to it', async () => {
    const files = dates('2025-03-31', '2025-03-31 23:30', '2025-04-01T02:00:00Z', '2025-04-01T04:00:00Z');
    expect(await pairsOf('group', files, { by: 'quarter(when)', 'time-zone': 'America/New_York' })).toEqual([
      ['2025-Q1', { count: 3 }],
      ['2025-Q2', { count: 1 }],
    ]);
  });

  test('have extremes by time, which do not mix with numbers', async () => {
    const files = dates('2 Jan 2025', '2025-01-01 23:00:00-05:00', '', 'Dec 31, 2024 9:00 PM');
    expect(await figuresOf(files, { min: 'when', max: 'when' }, { chunkSize: 1 })).toEqual({
      count: 4,
      'min(when)': '2024-12-31T21:00:00',
      'max(when)': '2025-01-01 23:00:00-05:00',
    });
    expect(await refusalOf('group', dates('2025-01-01', '7'), { min: 'when' })).toMatch(/both dates and numbers/);
  });
});

test('percentiles are exact where doubles are not', async () => {
  const files = table(
    'k\tv',
    ['9007199254740996', '9007199254740995', '9007199254740997', '0.1', '0.2', ''].map((v) => `a\t${v}`),
  );
  expect(await figuresOf(files, { median: 'v', percentile: '12.5:v,80:v', distinct: 'v' })).toEqual({
    count: 6,
    'distinct(v)': 5,
    'median(v)': new Decimal('9007199254740995'),
    'p12.5(v)': 0.15,
    'p80(v)': new Decimal('9007199254740996.2'),
  });
});

test('one group whose values outgrow memory has exact figures', async () => {
  const files = table(
    'k\tv',
    Array.from({ length: 201 }, (_, row) => `a\t${(row * 7) % 101}`),
  );
  const sorted = Array.from({ length: 201 }, (_, row) => (row * 7) % 101).sort((a, b) => a - b);
  for (const seed of [1, 2, 3]) {
    expect(
      await figuresOf(files, { distinct: 'v', median: 'v', percentile: '99:v' }, { seed, chunkSize: 300 }),
    ).toEqual({
      count: 201,
      'distinct(v)': 101,
      'median(v)': sorted[100],
      'p99(v)': sorted[198],
    });
  }
});

describe('where', () => {
  const rows = [
    '{"k":"a","user":{"id":9007199254740993},"ok":true,"net price":1,"at":"2025-03-04"}',
    '{"k":"b","user":{"id":9007199254740992},"ok":false,"note":"","at":"2024-03-04"}',
  ];

  test.each([
    ['user.id = 9007199254740993', 'a'],
    ['ok = TRUE', 'a'],
    ['"net price" is not null', 'a'],
    ["note = ''", 'a,b'],
    ["year(at) = 2024 or month(at) in ('2020-01')", 'b'],
    ["at >= date '2025-01-01'", 'a'],
    [`k like '${'%a'.repeat(50)}' or not not k = 'b'`, 'b'],
  ])('%s', async (where, keys) => {
    expect((await keysOf({ 'in.jsonl': rows.join('\n') }, { by: 'k', where })).join()).toBe(keys);
  });

  test('a name that is no column lists the real ones', async () => {
    expect(await refusalOf('group', table('kind\tv', ['a\t1']), { where: 'kind = member' })).toMatch(
      /no column "member".*"kind", "v"/,
    );
  });
});

test.each([
  [{ where: 'a >' }, /for where.*Expected expression/],
  [{ where: 'process.exit(1)' }, /must be comparisons/],
  [{ where: 'a = 1; drop table b' }, /must be comparisons/],
  [{ where: "a = 'open" }, /Unclosed quote/],
  [{ where: 'a = null' }, /is null/],
  [{ where: '('.repeat(20_000) }, /will not do for where/],
  [{ where: 'month(a) = 3' }, /like '2025-03'/],
  [{ where: "a < '03/04/2025'" }, /form '2025-03-04'/],
  [{ where: "a > '2025-01-01'", sum: 'a' }, /both as numbers and as dates/],
  [{ percentile: '101:a' }, /0 to 100/],
  [{ order: 'cuont desc' }, /Did you mean "count"/],
  [{ 'time-zone': 'Mars/Olympus' }, /will not do for time-zone/],
])('the parameters %j are refused', async (params, message) => {
  await expect(async () => pairsOf('group', table('a\tb', ['1\t2']), params)).rejects.toThrow(message);
});
