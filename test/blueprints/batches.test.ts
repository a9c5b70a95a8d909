import { Decimal, mapReduce, pipeline, sum } from 'smelt-mapreduce';
import { file, run, runStream } from 'smelt-mapreduce/testing';
import { describe, expect, test } from 'vitest';

const SALES = 'city,note,amount\nOslo,"a ""b""",1.50\nRome,,\n"Oslo",c,"1,000.25"\n';
const SALES_JSON = '{"city":"Oslo","amount":1.50}\n{"city":"Rome"}\n{"note":[{}],"City":"Oslo","amount":"1000.25"}\n';
const COLUMNS = { city: 'text', amount: 'number' } as const;

const pairs = ({ rows }) => rows.map(({ key, value }) => [key, value]);

/** A pipeline in which `first` reads the input and feeds `second`. */
const feeding = (first, second) =>
  pipeline({
    steps: { first: { use: first }, second: { use: second } },
    topics: {
      raw: { consumers: ['first.in'] },
      passed: { producers: ['first.out'], consumers: ['second.in'] },
      result: { producers: ['second.out'] },
    },
  });

const exceptRome = mapReduce({
  input: 'csv',
  map(row, emit) {
    if (row.city !== 'Rome') emit(row);
  },
});

const cells = mapReduce({
  input: { records: 'table', columns: COLUMNS },
  scan: (emit) => ({
    scanBatch(batch) {
      const [city, amount] = [batch.text('city'), batch.number('amount')];
      for (let row = 0; row < batch.size; row++)
        emit([batch.file, batch.lines[row]], [city.get(row), amount.exact(row)]);
    },
  }),
});

describe('typed columns', () => {
  test.each([
    ['sales.csv', SALES, 2],
    ['sales.jsonl', SALES_JSON, 1],
  ])('scanBatch gets the cells and the place of each row of %s', async (name, content, first) => {
    expect(pairs(await run(cells, [file(name, content)]))).toEqual([
      [
        [name, first],
        ['Oslo', 1.5],
      ],
      [
        [name, first + 1],
        ['Rome', null],
      ],
      [
        [name, first + 2],
        ['Oslo', 1000.25],
      ],
    ]);
  });

  test('a number that a double cannot hold is exact', async () => {
    const { rows } = await run(cells, [file('in.csv', 'city,amount\nOslo,0.12345678901234567890123\n')]);
    expect(rows[0].value).toEqual(['Oslo', new Decimal('0.12345678901234567890123')]);
  });

  test('a short row has empty cells, and nothing of the row before', async () => {
    const second = mapReduce({
      input: { records: 'csv', columns: ['a'] },
      map: (row, emit) => emit(row.c),
    });
    expect((await run(second, [file('in.csv', 'a,b,c\n1,2,3\n4,5\n')])).rows.map(({ value }) => value)).toEqual([
      '3',
      '',
    ]);
  });

  test('map gets only those columns, with numbers parsed, and bad numbers can be skipped', async () => {
    const typed = mapReduce({ input: { records: 'csv', columns: COLUMNS }, map: (row, emit) => emit(row) });
    const { rows, skipped } = await run(typed, [file('in.csv', `${SALES}Bern,,lots\n`)], { skipBad: 1 });
    expect(rows.map(({ value }) => value)).toEqual([
      { city: 'Oslo', amount: 1.5 },
      { city: 'Rome', amount: null },
      { city: 'Oslo', amount: 1000.25 },
    ]);
    expect(skipped).toMatchObject([{ file: 'in.csv', line: 5, text: 'Bern,,lots' }]);
  });

  test('a column name is never run as code', async () => {
    const names = ['__proto__', '"]: process.exit(), ["', '\\'];
    const header = names.map((name) => `"${name.replaceAll('"', '""')}"`).join(',');
    const entries = mapReduce({
      input: { records: 'csv', columns: names },
      map: (row, emit) => emit(Object.entries(row)),
    });
    const { rows } = await run(entries, [file('in.csv', `${header}\n1,2,3\n`)]);
    expect(rows[0].value).toEqual(names.map((name, index) => [name, String(index + 1)]));
  });

  test.each([
    [{ input: { records: 'csv', columns: { city: 'town' } }, map() {} }, 'A column is "text", "number" or "date"'],
    [{ scan: () => ({ scanBatch() {} }) }, 'scanBatch needs a table'],
    [{ scan: () => ({}) }, 'either scan or scanBatch'],
    [
      { input: { records: 'csv', columns: ['city'] }, scan: () => ({ scanBatch: (batch) => batch.number('city') }) },
      'does not have the type "number"',
    ],
  ])('a mistake is named: %#', async (definition, message) => {
    await expect(run(mapReduce(definition), [file('in.csv', SALES)])).rejects.toThrow(message);
  });
});

describe('group after another step', () => {
  const TABLE = 'city,amount\nOslo,1\nRome,5\nRome,6\nOslo,2\n';
  const LINES = '{"city":"Oslo","amount":1}\n{"city":"Rome","amount":5}\n{"city":"Oslo","amount":2}\n';
  const OSLO = [['Oslo', { count: 2, 'sum(amount)': 3 }]];
  const params = { by: 'city', sum: 'amount' };
  const grep = { ...params, text: 'Oslo' };

  test('takes the fields of records, or the lines that grep found', async () => {
    expect(pairs(await run(feeding(exceptRome, 'group'), [file('in.csv', TABLE)], { params }))).toEqual(OSLO);
    expect(pairs(await run(feeding('grep', 'group'), [file('in.jsonl', LINES)], { params: grep }))).toEqual(OSLO);
    const withHeader = { params: { ...grep, 'line-header': 'city,amount' } };
    expect(pairs(await run(feeding('grep', 'group'), [file('in.csv', TABLE)], withHeader))).toEqual(OSLO);
  });

  test.each([
    ['as a batch', COLUMNS],
    ['as records, since the types differ', { city: 'text', amount: 'text' }],
  ])('takes the rows that a scanner filters, %s', async (_, columns) => {
    const filter = mapReduce({
      input: { records: 'table', columns },
      scan: (emit) => ({ scanBatch: (batch) => emit(batch.filter((row) => batch.text('city').get(row) !== 'Rome')) }),
    });
    const long = '0.1234567890123456789012345678';
    const content = `${TABLE}Bern,${long}\nBern,\n`;
    const outcome = await run(feeding(filter, 'group'), [file('in.csv', content)], { params });
    expect(pairs(outcome)).toEqual([['Bern', { count: 2, 'sum(amount)': new Decimal(long) }], ...OSLO]);
    const placed = await run(feeding(filter, cells), [file('in.csv', content)]);
    expect(placed.rows.map(({ key }) => key[1])).toEqual([2, 5, 6, 7]);
    await expect(run(feeding(filter, 'group'), [file('in.csv', TABLE)], { params: { by: 'town' } })).rejects.toThrow(
      'no column "town"',
    );
  });

  test('still groups by the key or the value of a row', async () => {
    const outcome = await run(feeding('grep', 'group'), [file('in.csv', TABLE)], {
      params: { text: 'Oslo', by: 'key.0' },
    });
    expect(pairs(outcome)).toEqual([['in.csv', { count: 2 }]]);
  });

  test('asks for the header of lines of CSV', async () => {
    await expect(run(feeding('grep', 'group'), [file('in.csv', TABLE)], { params: grep })).rejects.toThrow(
      /^in\.csv:2: .*line-header=/,
    );
  });

  test.each([undefined, 1, 2, 3])('refuses a column that no record has, with seed %s', async (seed) => {
    const options = { seed, chunkSize: seed && 8 };
    const message =
      'There is no column "town" in the records that reach the step second. Their columns are "city", "amount".';
    await expect(
      run(feeding(exceptRome, 'group'), [file('in.csv', TABLE)], { ...options, params: { by: 'town' } }),
    ).rejects.toThrow(message);
    await expect(
      run(feeding('grep', 'group'), [file('in.jsonl', LINES)], { ...options, params: { text: 'Oslo', by: 'town' } }),
    ).rejects.toThrow(message);
  });

  test('takes a column that only the last record has, and a filter that passes nothing', async () => {
    const passOn = mapReduce({ input: 'jsonl', map: (record, emit) => emit(record) });
    const batches = [[file('a.jsonl', '{"n":1}\n')], [file('b.jsonl', '{"tag":"x"}\n')]];
    expect(pairs(await runStream(feeding(passOn, 'group'), batches, { params: { by: 'tag' } }))).toEqual([
      [null, { count: 1 }],
      ['x', { count: 1 }],
    ]);
    const none = await run(feeding(exceptRome, 'group'), [file('in.csv', 'city,amount\nRome,1\n')], { params });
    expect(none.rows).toEqual([]);
  });

  test('names the line of a bad number in its file', async () => {
    await expect(
      run(feeding(exceptRome, 'group'), [file('in.csv', `${TABLE}Oslo,lots\n`)], { params }),
    ).rejects.toThrow(/^in\.csv:6: "lots"/);
    const lines = `${LINES}{"city":"Rome"}\n{"city":"Oslo","amount":"lots"}\n`;
    await expect(run(feeding('grep', 'group'), [file('in.jsonl', lines)], { params: grep })).rejects.toThrow(
      /^in\.jsonl:5: "lots"/,
    );
  });

  test('refuses NaN, where it would be no number', async () => {
    const nan = mapReduce({ map: (_, emit) => emit({ amount: Number.NaN }) });
    await expect(run(feeding(nan, 'group'), ['x'], { params: { sum: 'amount' } })).rejects.toThrow('NaN');
  });
});

describe('a scanner after another step', () => {
  test('gets each line under its own inlet', async () => {
    const parity = mapReduce({
      outlets: ['odd', 'even'],
      map: (line, emit) => emit.to(Number(line) % 2 === 1 ? 'odd' : 'even')(line),
    });
    const totals = mapReduce({
      inlets: ['odd', 'even'],
      input: 'text',
      scan: (emit, context) => ({
        scan({ bytes }) {
          const numbers = bytes.toString().trim().split('\n');
          for (const number of numbers) emit(context.inlet, Number(number));
          return numbers.length;
        },
      }),
      combine: sum,
    });
    const both = pipeline({
      steps: { parity: { use: parity }, totals: { use: totals } },
      topics: {
        raw: { consumers: ['parity.in'] },
        odd: { producers: ['parity.odd'], consumers: ['totals.odd'] },
        even: { producers: ['parity.even'], consumers: ['totals.even'] },
        result: { producers: ['totals.out'] },
      },
    });
    expect(pairs(await run(both, [file('in.txt', '1\n3\n20\n5\n40\n')]))).toEqual([
      ['even', 60],
      ['odd', 9],
    ]);
  });

  test('gets the number that each line has in its file', async () => {
    const numbered = mapReduce({
      scan: (emit) => ({
        scan({ bytes, line }) {
          const lines = bytes.toString().trim().split('\n');
          for (const [index, text] of lines.entries()) emit(line + index, text);
          return lines.length;
        },
      }),
    });
    const outcome = await run(feeding('grep', numbered), [file('in.txt', 'a1\na2\nb\na4\n')], {
      params: { text: 'a' },
    });
    expect(pairs(outcome)).toEqual([
      [1, 'a1'],
      [2, 'a2'],
      [4, 'a4'],
    ]);
  });
});
