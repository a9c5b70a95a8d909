import fc from 'fast-check';
import { BadRecord, CsvBatches, CsvRows } from 'smelt-mapreduce';
import { expect, test } from 'vitest';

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
  '\0',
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
      if (!(error instanceof BadRecord)) throw error;
      seen.push([reader.line, error.message, reader.text()]);
    }
  }
}

test('batches hold the rows, lines and refusals of CsvRows, however they are shortened or interleaved', () => {
  let largest = 0;
  const agrees = ({ rows, times, ...layout }, most) => {
    const text = rows.map(([fields, end]) => fields.join(layout.delimiter) + end).join('');
    const chunk = { bytes: Buffer.from(text.repeat(times)), file: 'a.csv', line: 2 };
    const csv = { ...layout, needed: layout.columns, numbers: [] };
    const single = new CsvRows(chunk, csv);
    const expected = readAll(single, () => [[single.line, ...csv.columns.map((_, at) => single.field(at))]]);
    const batch = new CsvBatches(chunk, csv);
    const other = new CsvBatches(
      { ...chunk, bytes: Buffer.from('1,2\n'.repeat(9)) },
      { ...csv, delimiter: ',', columns: ['a', 'b'], needed: [] },
    );
    const found = readAll(batch, () => {
      batch.shorten(most);
      largest = Math.max(largest, batch.size);
      const fields = (row) => csv.columns.map((_, at) => batch.field(row * batch.width + at));
      const taken = Array.from({ length: batch.size }, (_, row) => [batch.line + row, ...fields(row)]);
      if (most === 2) other.next();
      return taken;
    });
    expect(found).toEqual(expected);
  };
  fc.assert(fc.property(table, fc.constantFrom(1, 2, 1000, 1000), agrees), { seed: 1, numRuns: 1500 });
  expect(largest).toBeGreaterThan(100);
});
