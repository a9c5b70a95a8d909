import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LIMBS, NO_LIMBS, NumberColumn, unitsOf } from '../../../shared/columns/number-column.ts';
import { isMissing, readNumber } from '../../../shared/columns/number-parse.ts';
import { toJson } from '../../../shared/columns/text.ts';
import { firstOpenLine } from '../../../shared/formats/csv/quotes.ts';
import { CsvSplitter } from '../../../shared/formats/csv/splitter.ts';
import { parseJson } from '../../../shared/formats/json/parse.ts';
import { everyChunkSize } from '../../support/builtins.ts';
import { placedRecords, records } from './support.ts';

const CSV = { records: 'csv' } as const;
const chunkSize = fc.integer({ min: 1, max: 40 });

describe('csv-spectrum', () => {
  const folder = new URL('../../../node_modules/csv-spectrum/', import.meta.url);
  const read = (path) => readFileSync(new URL(path, folder));

  test.each(readdirSync(new URL('csvs', folder)))('%s', async (name) => {
    const files = { [name]: read(`csvs/${name}`) };
    let expected = JSON.parse(read(`json/${name.replace('.csv', '.json')}`));
    // This answer is not in a list, and has another telephone number than its file.
    if (name === 'location_coordinates.csv') expected = [{ ...expected, 'Contact Phone Number': '2095257564' }];
    for (const size of everyChunkSize(files)) expect(await records(files, CSV, { chunkSize: size })).toEqual(expected);
  });
});

describe('CSV', () => {
  test('any table comes back as it was written, with its lines', () => {
    const cell = fc.string({
      unit: fc.constantFrom('x', 'é', '1', ' ', ',', ';', '\t', '"', '\n', '\r\n', '\r'),
      maxLength: 5,
    });
    const rows = fc.array(
      fc.tuple(
        cell.map((text) => `${text}x`),
        cell,
        cell,
      ),
      { maxLength: 8 },
    );
    const style = fc.tuple(fc.constantFrom(',', ';', '\t', '|'), fc.constantFrom('\n', '\r\n', '\r'), fc.boolean());
    const property = fc.asyncProperty(rows, style, chunkSize, async (table, [delimiter, end, quotesAll], size) => {
      const write = (text) =>
        quotesAll || /^[ "]| $|[\r\n]/.test(text) || text.includes(delimiter)
          ? `"${text.replaceAll('"', '""')}"`
          : text;
      let content = ['a', 'b', 'c'].map(write).join(delimiter);
      const expected = table.map(([a, b, c]) => {
        const line = content.split(/\r\n|\r|\n/).length + 1;
        content += end + [a, b, c].map(write).join(delimiter);
        return ['in', line, { a, b, c }];
      });
      const format = { ...CSV, columns: ['a'], quotes: true };
      expect(await placedRecords({ in: content }, format, { chunkSize: size, stopsOften: true })).toEqual(expected);
    });
    return fc.assert(property, { seed: 5, numRuns: 400 });
  });

  test('even broken text gives the same rows and faults at any chunk size', () => {
    const soup = fc.string({
      unit: fc.constantFrom('x', ' ', ',', '"', '"', '\n', '\r', '\\', '#', '1'),
      maxLength: 40,
      size: 'max',
    });
    const property = fc.asyncProperty(soup, chunkSize, async (body, size) => {
      const read = (options) =>
        placedRecords({ in: `a,b\n${body}` }, { ...CSV, delimiter: ',', headerRow: 1 }, options).catch(String);
      expect(await read({ chunkSize: size })).toEqual(await read({}));
    });
    return fc.assert(property, { seed: 5, numRuns: 1000 });
  });

  test('a line that is passed over as closed is a whole row', () => {
    const unit = fc.constantFrom('x', 'x', ' ', ',', ',', '"', '"', '""', '\n', '\r', '\ufeff', '\\');
    let passed = 0;
    const property = fc.property(fc.string({ unit, maxLength: 30, size: 'max' }), (text) => {
      const bytes = Buffer.from(text);
      const { start, lineEnds } = firstOpenLine(bytes, 0, ','.charCodeAt(0));
      expect(lineEnds).toBe(bytes.toString('latin1', 0, start).split(/\r\n|\r|\n/).length - 1);
      const rows = new CsvSplitter(bytes, ',');
      while (rows.rowEnd < start && rows.split()) {
        expect([rows.unclosed, rows.ranOut, rows.nextLine - rows.line]).toEqual([false, false, 1]);
        if (rows.text().includes('"')) passed++;
      }
    });
    fc.assert(property, { seed: 5, numRuns: 5000 });
    expect(passed).toBeGreaterThan(1000);
  });

  test('quotes far apart are followed', async () => {
    const content = `k,v\n${`${'a,b\n'.repeat(100)}c,"x\ny,z"\n`.repeat(3)}`;
    for (let size = 390; size < 840; size++) {
      expect(await records({ in: content }, CSV, { chunkSize: size })).toHaveLength(303);
    }
  });

  test('a quoted field may outlast the look ahead, and an arrival', async () => {
    const note = 'x,y\n'.repeat(400_000);
    const content = `k,v\n${'a,1\n'.repeat(3)}b,"${note}"\nc,2`;
    const read = await records({ in: content }, { ...CSV, columns: ['k'] }, { arrivalBytes: 300_000 });
    expect(read.map(({ k, v }) => [k, v.length])).toEqual([...Array(3).fill(['a', 1]), ['b', note.length], ['c', 1]]);
  });

  const clean = [
    { city: 'Oslo', sales: '3' },
    { city: 'Rome', sales: '4' },
  ];

  test.each([
    ['a title', 'Sales report\ncity,sales\nOslo,3\nRome,4\n'],
    ['a padded title and a gap', 'Sales report,\n,\ncity,sales\nOslo,3\nRome,4\n'],
    ['a title with a comma', 'Sales, by city\n\ncity;sales\nOslo;3\nRome;4\n'],
    ['a title that is a column name', 'city\ncity,sales\nOslo,3\nRome,4\n'],
    ['comments', '# Exported: 1 May, noon\n# Source: tills\ncity,sales\nOslo,3\nRome,4\n'],
    ['a sep line', 'sep=:\r\ncity:sales\r\nOslo:3\r\nRome:4\r\n'],
    ['empty rows', '\ncity,sales\n\nOslo,3\n  \n,\n"",""\n\t\nRome,4\n,\n'],
    ['padding', ' city , sales \n Oslo , "3" \n"Rome", 4\n'],
    ['delimiters that end the rows', 'city,sales\nOslo,3,\nRome,4,,\n'],
    ['comments between rows', 'city,sales\nOslo,3\n#late\n# so, they, say\n# padded,\nRome,4\n'],
    ['notes below', 'city,sales\nOslo,3\nRome,4\n,\nPrinted on 6 May,\nSource: tills,\nEnd\n'],
    ['files joined with cat', '\ufeff"city",sales\nOslo,3\n\ufeff"City",Sales\nRome,4\n'],
  ])('%s changes nothing', async (_, content) => {
    for (const columns of [undefined, ['city'], ['sales', 'city']]) {
      for (const size of [undefined, 1, 9]) {
        expect(await records({ in: content }, { ...CSV, columns }, { chunkSize: size })).toEqual(clean);
      }
    }
  });

  test('files may differ in column order, case and delimiter', async () => {
    const files = {
      a: 'city,sales\nOslo,3',
      empty: '',
      blank: 'sep=;\n;;\n',
      header: 'city,sales',
      b: 'SALES\tCity \n4\tRome',
    };
    expect(await records(files, CSV, { stopsOften: true })).toEqual(clean);
    expect(await records({ b: files.b }, { ...CSV, columns: ['city', 'sales'] })).toEqual([clean[1]]);
  });

  test('a stream keeps its header, and may repeat it in any order', async () => {
    const batches = ['', 'city;sales\n', 'Oslo;3\n', 'Sales;City\n4;Rome\n', '3;Oslo'].map((log) => ({ log }));
    expect(await placedRecords(batches, { records: 'table' })).toEqual([
      ['log', 2, clean[0]],
      ['log', 4, clean[1]],
      ['log', 5, clean[0]],
    ]);
  });

  test.each([
    [
      'stray quotes',
      'a,b\n5" nail,x\n"Big" Jim,y"\n',
      [
        { a: '5" nail', b: 'x' },
        { a: '"Big" Jim', b: 'y"' },
      ],
    ],
    [
      'quotes after backslashes',
      'a,b\n"12\\"","C:\\"\n"\\"x\\" \\\\",y\n',
      [
        { a: '12"', b: 'C:\\' },
        { a: '"x" \\', b: 'y' },
      ],
    ],
    ["R's row names", '"a"\t"b"\n"r"\tx\t1\n', [{ 'column 1': 'r', a: 'x', b: '1' }]],
    [
      'a blank line after every row',
      'a,b,c\n\nx,y,1\n\nz,w,\n',
      [
        { a: 'x', b: 'y', c: '1' },
        { a: 'z', b: 'w', c: '' },
      ],
    ],
    [
      'a text whose second line is like a row',
      'id,text\n1,"So\n1,000 thanks"\n',
      [{ id: '1', text: 'So\n1,000 thanks' }],
    ],
    ['a short row', 'a,b,c\n1,2\n', [{ a: '1', b: '2', c: '' }]],
    ['unnamed and twin columns', ',a,a\n0,1,2\n', [{ 'column 1': '0', a: '1', 'a 3': '2' }]],
    ['a row of group names', 'Who,,Year\nname,town,2024\nAl,Oslo,3\n', [{ name: 'Al', town: 'Oslo', 2024: '3' }]],
    ['a repeated header beyond ASCII', ',Имя\n0,Ира\n,ИМЯ\n', [{ 'column 1': '0', Имя: 'Ира' }]],
    ['one column', 'name\nname\na;b\nc\n', [{ name: 'name' }, { name: 'a;b' }, { name: 'c' }]],
    ['__proto__', '__proto__,b\nx,y\n', [JSON.parse('{"__proto__":"x","b":"y"}')]],
  ])('reads %s', async (_, content, expected) => {
    expect(await records({ in: content }, CSV)).toEqual(expected);
  });

  test('a bad row is one record, and the rows after it are sound', async () => {
    const content = 'k,v\na,1,5\nnote\nb,"open\nc,2\nd,"x"\n';
    expect(await placedRecords({ in: content }, { ...CSV, columns: ['k'] })).toEqual([
      ['in', 2, { bad: expect.stringMatching(/3 fields, but the header has 2.*delimiter/) }],
      ['in', 3, { bad: expect.stringContaining('1 field,') }],
      ['in', 4, { bad: expect.stringMatching(/none closes it.*quotes/) }],
      ['in', 5, { k: 'c', v: '2' }],
      ['in', 6, { k: 'd', v: 'x' }],
    ]);
  });

  test.each([
    ['a;b,c\nx;y,z\n', /parameter delimiter/, { delimiter: ';' }, [{ a: 'x', 'b,c': 'y,z' }]],
    ['Oslo,3\nRome,4\n', /in:1: .*row of data.*header=/, { header: ['city', 'sales'] }, clean],
    ['From,tills\n\ncity,sales\nOslo,3\nRome,4\n', /line 3.*header-row/, { headerRow: 3 }, clean],
    [
      'city,sales\nOslo,3\nRome,4\n\nStaff,\nname,town\nAl,Ur\n',
      /in:6: a second table|in:1: .*line 6/,
      { lastRow: 4 },
      clean,
    ],
    [
      'city,sales\nOslo,3\nRome,4\n\na,b,c,d,e\n1,2,3,4,5\n6,7,8,9,0\n',
      /in:5: .*lines 1 to 3.*last-row/,
      { lastRow: 3 },
      clean,
    ],
    ['2025-01-05,x\n2025-01-06,y\n', /in:1: .*row of data/, { headerRow: 1 }, [{ '2025-01-05': '2025-01-06', x: 'y' }]],
    ['k\tv\n"a\t1\nb"\t2\n', /in:2: a quote joins.*parameter quotes/, { quotes: true }, [{ k: 'a\t1\nb', v: '2' }]],
  ])(
    'where %j is ambiguous, the message names the parameter that settles it',
    async (content, message, settled, rows) => {
      for (const size of [undefined, 1]) {
        await expect(records({ in: content }, CSV, { chunkSize: size })).rejects.toThrow(message);
        expect(await records({ in: content }, { ...CSV, ...settled }, { chunkSize: size })).toEqual(rows);
      }
    },
  );

  test('a needed column is never taken from a row of data, or from one of two', async () => {
    const read = (content) => records({ in: content }, { ...CSV, columns: ['town'] });
    await expect(read('name,kind\nOslo,town\n')).rejects.toThrow(
      'in:1: there is no column "town". The columns are "name", "kind".',
    );
    await expect(read('town,town\na,b\n')).rejects.toThrow('columns 1 and 2 are both named "town"');
    await expect(read(Buffer.from('t\xf6wn,v\na,1\n', 'latin1'))).rejects.toThrow('encoding');
  });
});

describe('numbers', () => {
  const read = (text, decimal, currency?) => {
    const { units, scale } = readNumber(text, { decimal, currency }, 'v');
    return Number(`${units}e-${scale}`);
  };

  test.each([
    ['1,234.5', 1234.5],
    ['1.234,5', 1234.5],
    ['1\u00a0234,5', 1234.5],
    ["1'234.5", 1234.5],
    ['1,234,567', 1234567],
    ['1.234.567', 1234567],
    ['12,34,567.5', 1234567.5],
    ['0,125', 0.125],
    ['1234,567', 1234.567],
    ['+.5', 0.5],
    ['(12.50)', -12.5],
    ['12-', -12],
    ['−3', -3],
    ['1.5E+3', 1500],
    ['2,5e-2', 0.025],
  ])('%s needs no help', (text, value) => expect(read(text, 'unknown')).toBe(value));

  test('1,234 and 1.234 go by the style, or are refused', () => {
    expect([read('1,234', 'point'), read('1,234', 'comma'), read('1.234', 'comma'), read('1.234', 'plain')]).toEqual([
      1234, 1.234, 1234, 1.234,
    ]);
    for (const [text, style] of [
      ['1,234', 'plain'],
      ['1.234', 'unknown'],
      ['1.5', 'comma'],
      ['1,5', 'point'],
    ]) {
      expect(() => read(text, style)).toThrow('parameter decimal');
    }
  });

  test('a column keeps to one currency', () => {
    expect([read('-$1,200.50', 'point', '$'), read('($3)', 'point', '$'), read('3,5 €', 'comma', '€')]).toEqual([
      -1200.5, -3, 3.5,
    ]);
    expect(() => read('€3', 'point', '$')).toThrow('currency');
    expect([read('EUR 12.50', 'point', 'EUR'), read('R$ 3,5', 'comma', 'R$'), read(' $ - ', 'point', '$')]).toEqual([
      12.5, 3.5, 0,
    ]);
    expect(() => read('EUR 3', 'point', 'USD')).toThrow('currency');
  });

  test.each([
    'lots',
    'NaN',
    'inf',
    '#DIV/0!',
    '12 kg',
    '12 PCS',
    '5%',
    '0x10',
    '1.2.3',
    '1,23,4',
    '--1',
    '.',
    '-',
    '1e',
    '2024-05-01',
  ])('%s is not one', (text) => expect(() => read(text, 'plain')).toThrow('is not a number'));

  test('the byte reader agrees with the full one, whatever it has read before', () => {
    const outcome = (read) => {
      try {
        const { units, scale } = read() ?? { units: -1, scale: -1 };
        return [BigInt(units), scale];
      } catch (error) {
        return error.message;
      }
    };
    const text = fc.oneof(
      fc.string({ unit: fc.constantFrom(...'0011599.,-'), maxLength: 22 }),
      fc.string({ unit: fc.constantFrom(...'001159.,eE-( )$€\u00a0'), maxLength: 6 }),
      fc.stringMatching(/^(EUR ?[19]{1,3}|[19]{1,3} ?EUR|NA|#DIV\/0!)$/),
      fc.stringMatching(/^[-(]?\$?[019]{1,3}([,. ][05]{3}){0,5}([.,][07]{0,27})?(e-?[0-3]?\d)?\)?$/),
    );
    const style = fc.record({
      decimal: fc.constantFrom('point', 'comma', 'plain', 'unknown'),
      currency: fc.constantFrom('$', 'EUR', undefined),
    });
    const column = new NumberColumn('v');
    let inLimbs = 0;
    const property = fc.property(fc.array(text, { maxLength: 30, size: 'max' }), style, (texts, style) => {
      // The twin of each has the same form, or nearly so, and other digits.
      for (const written of texts.flatMap((each) => [each, each.replace(/\d/g, (digit) => (digit * 3 + 5) % 10)])) {
        const bytes = Buffer.from(`7${written}7`);
        const cells = { bytes, starts: Int32Array.of(0, 0, 1), ends: Int32Array.of(0, 0, bytes.length - 1) };
        const found = outcome(() => {
          column.parse(cells, style, 2, 3);
          const scale = column.scales[2];
          if (scale === NO_LIMBS) return column.others[2];
          inLimbs++;
          return { units: unitsOf(column.limbs, 2 * LIMBS, scale), scale };
        });
        expect(found).toEqual(outcome(() => (isMissing(written) ? null : readNumber(written, style, 'v'))));
      }
    });
    fc.assert(property, { seed: 5, numRuns: 400 });
    expect(inLimbs).toBeGreaterThan(1500);
  });
});

describe('JSON Lines', () => {
  test('any value comes back, and large integers stay exact', () => {
    const large = fc
      .bigInt({ min: 2n ** 53n, max: 10n ** 30n })
      .chain((n) => fc.constantFrom(n, -n, String(n), `"${n}\\`));
    const plain = fc
      .jsonValue({ maxDepth: 2 })
      .map((value) => JSON.parse(JSON.stringify(value, (_, item) => (Math.abs(item) > 2 ** 52 ? 1 : item))));
    const property = fc.property(
      fc.array(fc.oneof(large, plain, fc.dictionary(fc.string(), large, { noNullPrototype: true }))),
      (value) => {
        expect(parseJson(toJson(value))).toEqual(value);
      },
    );
    fc.assert(property, { seed: 5, numRuns: 300 });
  });

  test('blank lines are passed over, and a bad line is one record', async () => {
    expect(await placedRecords({ in: '\ufeff{"a":1}\r\n \r\n{a:2}\r\n[3]' }, { records: 'table' })).toEqual([
      ['in', 1, { a: 1 }],
      ['in', 3, { bad: expect.stringContaining('not JSON') }],
      ['in', 4, [3]],
    ]);
  });

  test('a document that is no array says how to convert it', () =>
    expect(records({ in: '{\n "a": 1\n}' }, { records: 'table', columns: ['a'] })).rejects.toThrow(/^in:1: .*jq -c/));
});
