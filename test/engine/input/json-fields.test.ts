import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toJson } from '../../../shared/columns/text.ts';
import { jsonLines } from '../../../shared/formats/json/format.ts';
import { jsonField } from '../../../shared/formats/json/parse.ts';
import { BadRecord } from '../../../shared/model/failure.ts';
import { BatchScan } from '../../../shared/operators/user-code/batch-scan.ts';

const NAMES = ['a', 'b c', 'u.a', 'u.0', 'u.length', 'é'];

const oneOf = (...texts) => fc.constantFrom(...texts);
const gap = oneOf('', '', '', ' ', '\t ');
const name = oneOf('"a"', '"A"', '"\\u0061"', '"b_c"', '"u"', '"u.a"', '"é"', '"\\":"', '"__proto__"', '""');
const scalar = oneOf(
  ...['0', '-0', '12', '1.50', '-2E+3', '1e-2', '12345678901234567890', 'true', 'false', 'null', 'NaN', '"NaN"'],
  ...['""', '"x"', '"a long, long text: {0}"', '"한"', '"\\""', '"\\\\"', '"\\u00e9\\n\\/"', '"\\ud83d"'],
);
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, scalar, scalar, tie('object'), tie('array')),
  array: fc.array(tie('value'), { maxLength: 2 }).map((items) => `[${items}]`),
  object: fc
    .array(fc.tuple(gap, name, gap, oneOf(':'), gap, tie('value'), gap), { maxLength: 3 })
    .map((members) => `{${members.map((parts) => parts.join(''))}}`),
}));
const damage = fc.tuple(fc.nat(), fc.nat(1), oneOf('', ...'"\\,:{}] 01-.eux\x01\t\r\ufeff'));

/** Each line comes whole, so that its names are predicted, and then damaged in several ways. */
const lines = fc
  .tuple(oneOf('', '', '\ufeff'), fc.oneof({ weight: 9, arbitrary: object }, scalar, gap), fc.array(damage))
  .map(([mark, line, damages]) => [
    mark + line,
    ...damages.map(
      ([at, cut, put]) => line.slice(0, at % (line.length + 1)) + put + line.slice((at % (line.length + 1)) + cut),
    ),
  ]);

function readAll(reader, take) {
  const seen = [];
  for (;;) {
    try {
      if (!reader.next()) return seen;
      seen.push([reader.line, take()]);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      seen.push([reader.line, reader.text(), error.message]);
    }
  }
}

/** Numbers keep their spelling in a batch, and lose it when they are parsed. */
const cellOf = (text) => (/^-?\d/.test(text) ? Number(text) : text);

function described(value) {
  if (value === undefined || value === null) return null;
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  return cellOf(typeof value === 'string' ? value.toWellFormed() : toJson(value));
}

function readBatches(scan, names, chunk, cell) {
  const found = [];
  for (const batch of scan.read(chunk, (reason, { line, text }) => found.push([line, text, reason]))) {
    for (let row = 0; row < batch.size; row++)
      found.push([batch.lines[row], names.map((name) => cell(batch.text(name).get(row)))]);
  }
  return found;
}

test('the fields, lines and refusals are those of parsing each line', () => {
  const scan = new BatchScan('step', { records: 'jsonl', columns: NAMES });
  const property = fc.property(fc.array(lines), oneOf('\n', '\r\n', '\r'), fc.boolean(), (groups, ending, isEnded) => {
    const chunk = { bytes: Buffer.from(groups.flat().join(ending) + (isEnded ? ending : '')), file: 'a', line: 3 };
    const parsed = jsonLines.readRecords(chunk);
    const expected = readAll(parsed, () => {
      if (typeof parsed.record !== 'object' || parsed.record === null)
        throw new BadRecord('The line is not a JSON object.');
      return NAMES.map((wanted) => described(jsonField(parsed.record, wanted)));
    });
    expect(readBatches(scan, NAMES, chunk, cellOf)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('numbers stay as written, among more names than it keeps', () => {
  const written = (row) => `${row}.50E0`;
  const text = Array.from({ length: 3000 }, (_, row) => `{"${'k'.repeat(row % 2000)}":1,"a":${written(row)}}`).join(
    '\n',
  );
  const scan = new BatchScan('step', { records: 'jsonl', columns: ['a'] });
  const found = readBatches(scan, ['a'], { bytes: Buffer.from(text), file: 'a', line: 0 }, String);
  expect(found).toEqual(Array.from({ length: 3000 }, (_, row) => [row, [written(row)]]));
});
