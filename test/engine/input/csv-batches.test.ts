import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isMissing, readNumber } from '../../../shared/columns/number-parse.ts';
import { plainValue } from '../../../shared/columns/value-codec.ts';
import { CsvReader } from '../../../shared/formats/csv/records.ts';
import { CsvRows } from '../../../shared/formats/csv/rows.ts';
import { StoredCsvReader } from '../../../shared/formats/csv/stored-records.ts';
import { BadRecord, InputError } from '../../../shared/model/failure.ts';
import { BatchScan } from '../../../shared/operators/user-code/batch-scan.ts';

const PLAIN = ['x', '12', 'é', 'long '.repeat(30), '"p,q"', '""'];
const ODD = [
  '',
  ' ',
  ' y ',
  '\t',
  'a',
  'B',
  'b',
  '\ufeffz',
  '"',
  '"""',
  '"u\nv"',
  ' "w" ',
  '"k"l',
  'm"n',
  'total',
  '# x',
  '"\\""',
  '\0',
  '\x01',
];
const field = fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...PLAIN) }, fc.constantFrom(...ODD));
const ending = fc.oneof({ weight: 9, arbitrary: fc.constantFrom('\n', '\r\n') }, fc.constantFrom('\r', '\n\n', ''));

const table = fc.integer({ min: 1, max: 3 }).chain((width) => {
  const whole = fc.array(field, { minLength: width, maxLength: width });
  const row = fc.oneof({ weight: 20, arbitrary: whole }, fc.array(field, { maxLength: 4 }), fc.constant(['a', 'B']));
  return fc.record({
    columns: fc.constant(['a', 'b', 'c'].slice(0, width)),
    rows: fc.array(fc.tuple(row, ending), { maxLength: 40, size: 'max' }),
    times: fc.constantFrom(1, 1, 1, 60),
    delimiter: fc.constantFrom(',', ',', '\t', ' ', '\0'),
    quotes: fc.constantFrom(undefined, false),
    totals: fc.constantFrom(undefined, undefined, undefined, 'skip'),
  });
});

/** Every row that `take` finds in the reader, and every refusal, in order. */
function readAll(reader, take) {
  const seen = [];
  for (;;) {
    try {
      if (!reader.next()) return seen;
      seen.push(...take());
    } catch (error) {
      if (error instanceof InputError) return [...seen, error.message];
      if (!(error instanceof BadRecord)) throw error;
      seen.push([reader.line, error.message, reader.text()]);
    }
  }
}

test('batches hold the rows, lines and refusals of CsvRows, whatever is read between them', () => {
  let largest = 0;
  const style = { decimal: 'point' };
  const agrees = ({ rows, times, ...layout }, lastType, interleaves) => {
    const text = rows.map(([fields, end]) => fields.join(layout.delimiter) + end).join('');
    const { columns } = layout;
    // Only the first column is needed, so rows may stop short of the others.
    const csv = { ...layout, needed: ['a'], numbers: columns.map(() => style) };
    const chunk = { bytes: Buffer.from(text.repeat(times)), file: 'a.csv', line: 2, csv };
    const last = columns.at(-1);
    const single = new CsvRows(chunk, csv);
    const expected = readAll(single, () => {
      const cells = columns.map((_, at) => single.field(at));
      if (lastType === 'number' && !isMissing(cells.at(-1))) readNumber(cells.at(-1), style, last);
      return [[single.line, ...cells]];
    });

    const schema = { ...Object.fromEntries(columns.map((name) => [name, 'text'])), [last]: lastType };
    const other = { ...chunk, bytes: Buffer.from('1,2\n'), csv: { ...csv, delimiter: ',', columns: ['a', 'b'] } };
    const found = [];
    const reject = (reason, place) => found.push([place.line, reason, place.text]);
    for (const batch of new BatchScan('step', { records: 'csv', schema }).read(chunk, reject)) {
      if (interleaves) new BatchScan('other', { records: 'csv', columns: ['a'] }).read(other, reject).next();
      largest = Math.max(largest, batch.size);
      for (let row = 0; row < batch.size; row++)
        found.push([batch.lines[row], ...columns.map((name) => batch.text(name).get(row))]);
    }
    expect(found).toEqual(expected);
  };
  const types = fc.constantFrom('text', 'text', 'number');
  fc.assert(fc.property(table, types, fc.constantFrom(false, false, false, true), agrees), { seed: 1, numRuns: 1000 });
  expect(largest).toBeGreaterThan(100);
});

test.each([
  ['records', CsvReader],
  ['stored records', StoredCsvReader],
])('%s hold the rows, lines and refusals of CsvRows, whatever is read between them', (_, Reader) => {
  const agrees = ({ rows, times, ...layout }, interleaves) => {
    const text = rows.map(([fields, end]) => fields.join(layout.delimiter) + end).join('');
    const { columns } = layout;
    const csv = { ...layout, needed: ['a'], numbers: columns.map(() => ({ decimal: 'point' })) };
    const chunk = { bytes: Buffer.from(text.repeat(times)), file: 'a.csv', line: 2, csv };
    const single = new CsvRows(chunk, csv);
    const expected = readAll(single, () => [
      [single.line, single.text(), Object.fromEntries(columns.map((name, at) => [name, single.field(at)]))],
    ]);

    const other = { ...chunk, bytes: Buffer.from('1,2\n3,4\n'), csv: { ...csv, delimiter: ',', columns: ['a', 'b'] } };
    const reader = new Reader(chunk, csv);
    const found = readAll(reader, () => {
      if (interleaves) readAll(new CsvReader(other, other.csv), () => []);
      return [[reader.line, reader.text(), plainValue(reader.record)]];
    });
    expect(found).toEqual(expected);
    expect(reader.nextLine).toBe(single.nextLine);
  };
  fc.assert(fc.property(table, fc.constantFrom(false, false, false, true), agrees), { seed: 2, numRuns: 400 });
});
