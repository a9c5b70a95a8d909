import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SharedStrings } from '../../../shared/formats/xlsx/shared-strings.ts';
import { XlsxWriter } from '../../../shared/formats/xlsx/writer.ts';
import { InputError } from '../../../shared/model/failure.ts';
import { pairsOf, refusalOf, runBuiltin } from '../../support/builtins.ts';
import { placedRecords, records, zip } from './support.ts';

const TABLE = { records: 'table' } as const;
const relation = (id, type, target) => `<Relationship Id="${id}" Type="http://x/${type}" Target="${target}"/>`;
const CODES = ['dd/mm/yyyy\\ hh:mm', '[h]:mm', '00000', '0.00&quot; days&quot;;[Red]0', '[$-409]mmm'];
const STYLES = `<styleSheet><numFmts>${CODES.map((code, n) => `<numFmt numFmtId="${164 + n}" formatCode="${code}"/>`).join('')}</numFmts>
  <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
  <cellXfs>${[0, 14, 164, 165, 166, 167, 168].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs></styleSheet>`;

/** The parts of a workbook, whose sheets are the XML of their rows by name. A name that starts with a dot is hidden. */
function partsOf(sheets: Record<string, string>, strings: string[] = [], properties = '') {
  const names = Object.keys(sheets);
  const listed = names.map(
    (name, n) => `<sheet name="${name}" r:id="s${n}"${name[0] === '.' ? ' state="hidden"' : ''}/>`,
  );
  return {
    'xl/workbook.xml': `<workbook><workbookPr ${properties}/><sheets>${listed.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${names.map((_, n) => relation(`s${n}`, 'worksheet', `/xl/s${n}.xml`)).join('')}
      ${relation('t', 'sharedStrings', 't.xml')}${relation('y', 'styles', 'y.xml')}</Relationships>`,
    'xl/t.xml': `<sst>${strings.map((xml) => `<si>${xml}</si>`).join('')}</sst>`,
    'xl/y.xml': STYLES,
    ...Object.fromEntries(
      names.map((name, n) => [`xl/s${n}.xml`, `<worksheet><sheetData>${sheets[name]}</sheetData></worksheet>`]),
    ),
  };
}

const workbook = (...given: Parameters<typeof partsOf>) => ({ 'a.xlsx': zip(partsOf(...given)) });
const cell = (value) =>
  typeof value === 'number' ? `<c><v>${value}</v></c>` : value[0] === '<' ? value : `<c t="str"><v>${value}</v></c>`;
const rows = (...table) => table.map((cells) => `<row>${cells.map(cell).join('')}</row>`).join('');
const styled = (style, stored) => `<c s="${style}"><v>${stored}</v></c>`;

describe('a cell', () => {
  test('gives what it shows, with dates in ISO 8601', async () => {
    const cells = [
      [styled(1, 45717), '2025-03-01'],
      [styled(1, 1), '1900-01-01'],
      [styled(2, 45717.4375), '2025-03-01T10:30:00'],
      [styled(3, 1.5), '36:00:00'],
      [styled(4, 501), '00501'],
      [styled(5, 2.5), '2.5'],
      [styled(6, 45717), '2025-03-01'],
      [styled(0, '0.30000000000000004'), '0.3'],
      [styled(0, '1.5E-2'), '0.015'],
      ['<c t="b"><v>1</v></c>', 'TRUE'],
      ['<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', '#DIV/0!'],
      ['<c><f>A1</f></c>', '=(a formula with no saved value)'],
      ['<c t="s"><v>0</v></c>', '東京 &\t"x"'],
      ['<x:c t="inlineStr"><x:is><x:t>a_x000D_\nb</x:t></x:is></x:c>', 'a\nb'],
    ];
    const rich = '<r><t>東京 </t></r><r><t>&amp;\t"x"</t></r><rPh><t>とうきょう</t></rPh>';
    const files = workbook({ A: rows(['k', 'v'], ...cells.map(([xml]) => ['a', xml])) }, [rich]);
    const read = await placedRecords(files, { ...TABLE, columns: ['v'] });
    expect(read.map(([, line, { v }]) => [line, v])).toEqual(cells.map(([, text], row) => [row + 2, text]));
  });

  test('counts its days from 1904 if the workbook does', async () => {
    const files = workbook({ A: rows(['day'], [styled(1, 0)]) }, [], 'date1904="1"');
    expect(await records(files, TABLE)).toEqual([{ day: '1904-01-01' }]);
  });

  test('that is a number is never read by the decimal mark of text', async () => {
    const files = workbook({ A: rows(['k', 'v'], ['a', '2,5'], ['a', 1.234]) });
    expect(await refusalOf('group', files, { sum: 'v' })).toContain('parameter decimal');
    expect(await pairsOf('group', files, { sum: 'v', decimal: 'comma' })).toEqual([
      [null, { count: 2, 'sum(v)': 3.734 }],
    ]);
  });
});

test('a sheet may have a title, gaps, a note at its side and a total', async () => {
  const sheet = `${rows(['Sales'])}<row r="3">${['<c r="B3"/>', 'k', 'item', 'v'].map(cell).join('')}</row>${rows(
    ['<c r="B4"/>', 'a\nb', 'x', 1.5, '', 'check this'],
    ['<c r="B5"/>', 'c'],
    ['<c r="B6"/>', 'c', 'y', 2],
    ['<c r="B7"/>', 'Summa', '', 3.5],
  )}`;
  const files = workbook({ A: sheet });
  expect(await refusalOf('group', files, { by: 'k', sum: 'v' })).toMatch(/^a.xlsx:7: .*total/);
  for (const seed of [undefined, 1]) {
    const { results, progress } = await runBuiltin(
      'group',
      files,
      { by: 'k', sum: 'v', totals: 'skip' },
      { seed, chunkSize: seed },
    );
    expect(results.result.map(({ key, value }) => [key, value.count, value['sum(v)']])).toEqual([
      ['a\nb', 1, 1.5],
      ['c', 2, 2],
    ]);
    expect(progress.tables.shown).toMatchObject([{ format: 'xlsx', headerLine: 3, rows: 3 }]);
  }
});

test('several sheets need a choice, unless the others are empty, hidden or notes', async () => {
  const table = (value) => rows(['k', 'v'], ['a', value]);
  const sum = async (files, params = {}) => (await pairsOf('group', files, { sum: 'v', ...params }))[0][1]['sum(v)'];
  const files = workbook({ 'May 2025': table(1), Empty: '<row/>', June: table(2), '.Lists': table(3) });
  expect(await refusalOf('group', files, { sum: 'v' })).toBe(
    'a.xlsx has 2 sheets. Set the parameter sheet to one of "May 2025", "June".',
  );
  expect([await sum(files, { sheet: 'june' }), await sum(files, { sheet: '4' })]).toEqual([2, 3]);
  expect(await refusalOf('group', files, { sheet: 'July' })).toContain('has no sheet "July"');
  expect(await sum(workbook({ Empty: '', About: rows(['By Al'], ['In May']), '.Lists': table(3), A: table(1) }))).toBe(
    1,
  );
});

test('any text that Smelt writes to a workbook comes back', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a"\t\n<&\x01é𝒳', '_x0041_') }).map((each) => `x${each}x`);
  const property = fc.asyncProperty(fc.array(fc.tuple(text, text), { minLength: 1 }), async (table) => {
    const writer = new XlsxWriter(['k', 'v']);
    writer.survey(table);
    const bytes = Buffer.concat([writer.opening(), writer.block(0, table), writer.closing()]);
    expect(await records({ in: bytes }, { ...TABLE, columns: ['k', 'v'] })).toEqual(table.map(([k, v]) => ({ k, v })));
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('texts past those that are kept plain come back in any order', () => {
  const strings = new SharedStrings(1000);
  const texts = Array.from({ length: 2000 }, (_, number) => (number % 7 === 0 ? '' : `é${number}`));
  for (const text of texts) strings.add(text);
  expect(texts.map((_, number) => strings.get(1999 - number))).toEqual(texts.toReversed());
  expect(() => strings.get(2000)).toThrow('not there');
});

test('a workbook that expands past the limit is refused', async () => {
  const files = workbook({ A: rows(...Array(500).fill(['<c t="s"><v>0</v></c>'])) }, [`<t>${'x'.repeat(30_000)}</t>`]);
  await expect(records(files, TABLE, { limits: { expandedBytes: 1 << 20 } })).rejects.toThrow(
    'a.xlsx expands past the limit',
  );
});

test('a workbook with damaged XML is read, or refused by name', async () => {
  const parts = partsOf(
    {
      A: `${rows(['k', 'v'], ['<c t="s"><v>0</v></c>', styled(2, 45717.5)])}<row r="9"><c r="B9" s="3"><v>1</v></c></row>`,
    },
    ['<t>a</t>'],
  );
  const damage = fc.tuple(
    fc.constantFrom(...Object.keys(parts)),
    fc.nat(),
    fc.nat(9),
    fc.constantFrom('', '9999999999', '-1', '<', '"', 'e', '</row>'),
  );
  let refused = 0;
  const property = fc.asyncProperty(damage, async ([path, place, length, text]) => {
    const at = place % parts[path].length;
    const changed = { ...parts, [path]: parts[path].slice(0, at) + text + parts[path].slice(at + length) };
    await records({ 'a.xlsx': zip(changed) }, TABLE).catch((error) => {
      expect([error instanceof InputError || error.failure?.kind === 'input', error.message]).toEqual([
        true,
        expect.stringMatching(/^a\.xlsx/),
      ]);
      refused++;
    });
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect(refused).toBeGreaterThan(20);
});
