import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readNumber } from '../../../shared/columns/number-parse.ts';
import { figureAt } from '../../../shared/formats/csv/figures.ts';
import { describeTables } from '../../../shared/jobs/table-notes.ts';
import { refusalOf, runBuiltin } from '../../support/builtins.ts';
import { expectNoCrash } from './fuzz.ts';

const VARIED = [{}, ...[1, 7, 20, 45].map((chunkSize) => ({ chunkSize, seed: chunkSize }))];

async function read(text, params = {}, options = {}) {
  const { results, progress } = await runBuiltin('group', { 'a.csv': text }, { sum: 'v', ...params }, options);
  return { ...results.result[0].value, notes: describeTables(progress) };
}

describe('a total', () => {
  test.each([
    ['in any language', 'k,item,v\na,x,10.5\nb,y,20\nYhteensä,,30.5', 4, 2, 30.5],
    ['with no label', 'k,v\na,1\nb,2\n,3', 4, 2, 3],
    ['in a column of dates', 'day,v\n2025-01-01,1\n2025-01-02,2\nRazem,3', 4, 2, 3],
    ['in a column of ids', 'id,v\n1,5\n2,6\nÖsszesen,11', 4, 2, 11],
    ['of two columns, where no shape can tell', 'k,v\na,12.25\nb,30.5\nc,4\nToplam,46.75', 5, 3, 46.75],
    ['of rounded figures', 'k,item,v\na,x,33.33\nb,y,33.33\nc,z,33.33\nSumma,-,100.00', 5, 3, 99.99],
    ['of a filtered list', 'k,v\na,1\nb,2\nTotal,90', 4, 2, 3],
    ['of gains and losses', 'k,item,v\na,x,$50\nb,y,($80)\nNetto,,($30)\n\nPrinted on 6 May,,', 4, 2, -30],
    ['of one row', 'k,item,v\na,x,5\nSumma,,5', 3, 1, 5],
    [
      'at each level',
      'k,item,v\nNorth,,\na,x,1.25\nb,x,2\nS,,3.25\nc,x,4\nS,,4\nT,,7.25\nSouth,,\nd,x,8\nS,,8\nT,,8\nU,,15.25',
      5,
      4,
      15.25,
    ],
  ])('%s is refused by its line, or skipped, or kept', async (_, text, line, count, sum) => {
    for (const options of VARIED) {
      const refusal = await refusalOf('group', { 'a.csv': text }, { sum: 'v' }, options);
      expect(refusal).toMatch(new RegExp(`^a.csv:${line}: .*parameter totals`));
      const skipped = await read(text, { totals: 'skip' }, options);
      expect(skipped).toMatchObject({ count, 'sum(v)': sum });
      expect(skipped.notes[0]).toMatch(new RegExp(`Left out .*${line}(-\\d+)? \\(total\\)`));
    }
    expect((await read(text, { totals: 'keep' })).count).toBeGreaterThan(count);
  });

  test.each([
    ['equals the sum by chance', 'k,v\na,10\nb,20\nc,30', 60],
    ['is as full as the others', 'k,item,v\na,x,10.25\nb,y,20.5\nc,z,30.75', 61.5],
    ['lacks a cell', 'k,item,v\na,x,1\nb,y,2\nc,,4', 7],
    ['is a firm named Total', 'k,v\nShell,30\nBP,40\nTotal,50', 120],
  ])('is not a row that %s', async (_, text, sum) => {
    for (const totals of [{}, { totals: 'skip' }])
      expect(await read(text, totals)).toMatchObject({ count: 3, 'sum(v)': sum });
  });

  test('is found by a job that only counts, and in a packed file', async () => {
    const files = { 'a.gz': gzipSync('k;item;v\na;x;1,5\nb;y;2\nInsgesamt;;3,5\n') };
    expect(await refusalOf('group', files, { by: 'k' })).toMatch(/^a.gz:4: .*total/);
  });

  test('of a very long file is found by its label, by a job that only counts', async () => {
    const rows = `k,item,v\n${'a,x,1\n'.repeat(60_000)}`;
    for (const seed of [undefined, 1]) {
      expect(await refusalOf('group', { in: `${rows}Total,,60000` }, { by: 'k' }, { seed })).toMatch(/^in:60002: /);
    }
  });

  test.each([1, 2, 3])('of a long file is found however tasks share it (seed %i)', async (seed) => {
    const section = Array.from({ length: 4000 }, (_, row) => `key ${row},${row % 900 === 5 ? '' : 'item'},1.25\n`).join(
      '',
    );
    const options = { seed, chunkSize: 3000 };
    const grand = `k,item,v\n${section}${section}Summa,,10000\n`;
    expect(await refusalOf('group', { in: grand }, { sum: 'v' }, options)).toMatch(/^in:8002: /);
    const sections = `k,item,v\n${`${section}Summa,,5000\n`.repeat(2)}`;
    expect(await refusalOf('group', { in: sections }, { sum: 'v' }, options)).toMatch(/^in:4002: /);
    expect(await read(`${sections}Alla,,10000`, { totals: 'skip' }, options)).toEqual({
      count: 8000,
      'sum(v)': 10_000,
      notes: [
        'Read a.csv as CSV with commas, header on line 1: 8,000 rows. Left out lines 4002 (total), 8003-8004 (total).',
      ],
    });
  });

  test('is looked for with the figures that the step would read', () => {
    const written = fc.stringMatching(/^(-|\()?(\$|EUR )?[1-9]\d{0,2}(,\d{3}){0,2}(\.\d{1,4})?(e-?\d)?$/);
    const property = fc.property(written, (given) => {
      const text = given.startsWith('(') ? `${given.replace(/e.*/, '')})` : given;
      const { units, scale } = readNumber(text, { decimal: 'point', currency: /\$|EUR/.exec(text)?.[0] }, 'v');
      const bytes = Buffer.from(`7${text}7`);
      expect(figureAt(bytes, 1, bytes.length - 1, '.'.charCodeAt(0)) / Number(`${units}e-${scale}`)).toBeCloseTo(1, 10);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('a job says how it read', () => {
  test('a table, with what it left out and its missing values', async () => {
    const text = 'Rain\n\nk;v\na;1\n# wet\nb;NA\nk;v\nc;-999\nd;\n\nSource: the gauge;\nx;y\n';
    for (const options of VARIED) {
      expect(await read(text, { missing: '-999', 'last-row': 11 }, options)).toEqual({
        count: 4,
        'sum(v)': 1,
        notes: [
          'Read a.csv as CSV with semicolons, header on line 3: 4 rows. Left out lines 1-2 (above the header), 5 (comment), 7 (header again), 11 (note), 12 (below last-row).',
          'The column "v" has 3 missing values.',
        ],
      });
    }
  });

  test('the first of many tables, beginning with those that left lines out', async () => {
    const files = Object.fromEntries(
      Array.from({ length: 30 }, (_, n) => [`f${n}`, n === 27 ? 'k,v\na,1\n#x' : '{"v":1}']),
    );
    for (const seed of [undefined, 1]) {
      const { tables } = (await runBuiltin('group', files, { sum: 'v' }, { seed })).progress;
      expect(tables.shown.map(({ file }) => file).slice(0, 3)).toEqual(['f27', 'f0', 'f1']);
      expect([tables.shown.length, tables.more]).toEqual([20, { files: 10, leftOut: 0 }]);
    }
  });
});

test.each([
  ['k,v\na,lots', 'parameter missing'],
  ['k;v\na;1.234', 'parameter decimal'],
  ['k,v\na,$1\nb,€2', 'a column of its own'],
  ['k,v\na,1\nb,c,2', 'parameter delimiter'],
  ['k,w,v\na,1,1\nb,2', 'parameter last-row'],
])('the advice on %j is not to skip its good cells', async (text, advice) => {
  const refusal = await refusalOf('group', { in: text }, { sum: 'v' });
  expect(refusal).toContain(advice);
  expect(refusal).not.toContain('--skip-bad');
});

test.each([{}, { totals: 'skip' }])('an untidy table never crashes or hangs, however it is damaged (%o)', (options) => {
  const table = 'Sales\n\nk;day;v\n"a ""b""";1.3.2025;1,5\n# c\nd;2.3.2025;(2)\nSum;;-0,5\n\nPrinted on 6 May\n';
  return expectNoCrash('a.csv', table, { records: 'csv', ...options });
});
