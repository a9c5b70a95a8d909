import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import type { InputOptions } from '../../../shared/model/input-options.ts';
import { filesOf, pairsOf, refusalOf, runBuiltin } from '../../support/builtins.ts';
import { load, placedRecords, records, zip } from './support.ts';

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 40, size: 'max' });
const prose = textOf('to', 'be', 'é', '日本', '𝒳', 'Ċ', '\ufeff', ' ', ' ', '\n', '\n', '\r\n', '\r', '"');
const cell = fc.constantFrom('a', 'é', '', '"x\ny"', '"x,""\r\n\n"""', '5" nail', '"Big" Jim', '"open');
const figure = fc.constantFrom('1', '20', '', '1.234', '"1,234"', '2.5', '"2,5"', '$3');
const table = fc
  .tuple(
    fc.constantFrom('', 'Sales\n\n', '# from: here\n'),
    fc.array(fc.tuple(cell, figure), { maxLength: 8 }),
    fc.constantFrom(',', ';', '\t'),
    fc.constantFrom('\n', '\r\n', '\r'),
    fc.boolean(),
  )
  .map(([title, rows, delimiter, ending, endsLine]) => {
    const lines = [['k', 'v'], ...rows].map((row) => row.join(delimiter));
    return title + lines.join(ending) + (endsLine ? ending : '');
  });
const jsonLines = fc
  .array(fc.constantFrom('{"k":"é","v":1}\n', '{"k":"b"}\r\n', '\n', '{"v":2.5}\n'))
  .map((lines) => lines.join(''));

/** Rows of any width and delimiter, in which later ones often change what the first seem to be. */
const unevenRows = fc
  .array(fc.constantFrom('k', 'k,v', 'k;v;w', 'k,v,w,x,y', 'a,1', 'a;1;2', 'a,1,2,3,4', 'a;b,c', ''), { maxLength: 8 })
  .map((lines) => `${lines.join('\n')}\n`);

/** A report with sections, totals, notes and comments in any order. */
const report = fc
  .array(
    fc.constantFrom('a,x,1', 'b,y,2.5', 'c,,1', 'Summa,,3.5', 'Total,,7', 'd,z,NA', '', 'Part two', '# x', 'p,q,r'),
    { maxLength: 9, size: 'max' },
  )
  .map((lines) => `k,item,v\n${lines.join('\n')}`);

const savings = fc.constantFrom<{ encoding?: string; save(text: string): Buffer }>(
  { save: (text) => Buffer.from(text) },
  { save: (text) => Buffer.from(`\ufeff${text}`) },
  { save: (text) => iconv.encode(text, 'utf-16le', { addBOM: true }) },
  { save: (text) => iconv.encode(text, 'utf-32be', { addBOM: true }) },
  { save: (text) => iconv.encode(text, 'utf-16be'), encoding: 'utf-16be' },
  { save: (text) => iconv.encode(text, 'gb18030'), encoding: 'gb18030' },
  { save: (text) => gzipSync(text) },
  { save: (text) => zip({ inner: text }) },
);
const pieceSizes = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1 });
const chunkSizes = fc.option(fc.integer({ min: 1, max: 30 }), { nil: undefined });

/** Cuts bytes into pieces of the sizes, in turn. The last piece is empty, as the command's is. */
function cut(bytes: Buffer, sizes: number[]): Buffer[] {
  const pieces: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += pieces[pieces.length - 1].length) {
    pieces.push(bytes.subarray(at, at + sizes[pieces.length % sizes.length]));
  }
  return [...pieces, Buffer.alloc(0)];
}

const batchesOf = (pieces: (string | Buffer)[], ends = true) =>
  pieces.map((pipe, index) => filesOf({ pipe }, { continues: index > 0, more: !ends || index < pieces.length - 1 }));

const outcome = (promise: Promise<unknown>) => promise.catch((error) => ({ refused: error.message }));

describe('however a file is cut into pieces', () => {
  test.each<[InputOptions, fc.Arbitrary<string>]>([
    [{ records: 'lines' }, prose],
    [{ records: 'paragraphs' }, prose],
    [{ records: 'file' }, prose],
    [{ records: 'csv', columns: ['k', 'v'] }, table],
    [{ records: 'csv' }, unevenRows],
    [{ records: 'csv', columns: ['k'] }, unevenRows],
    [{ records: 'csv', headerRow: 1 }, unevenRows],
    [{ records: 'csv', header: ['k', 'v'] }, unevenRows],
    [{ records: 'table', columns: ['k', 'v'] }, jsonLines],
  ])('the records and line numbers of %j are those of one upload', async (given, texts) => {
    const property = fc.asyncProperty(
      texts,
      savings,
      pieceSizes,
      chunkSizes,
      async (text, saving, sizes, chunkSize) => {
        const pipe = saving.save(text);
        const format = { ...given, encoding: saving.encoding };
        const pieces = cut(pipe, sizes).map((piece) => ({ pipe: piece }));
        expect(await outcome(placedRecords(pieces, format, { chunkSize, pieces: 'ended' }))).toEqual(
          await outcome(placedRecords({ pipe }, format)),
        );
      },
    );
    await fc.assert(property, { seed: 16, numRuns: 150 });
  });

  test.each([
    ['phrases', { n: '3' }, prose],
    ['group', { by: 'k', sum: 'v' }, table],
    ['group', { by: 'k', sum: 'v' }, report],
    ['group', { by: 'k', sum: 'v', totals: 'skip' }, report],
  ])('the rows of %s are those of one upload', async (name, given, texts) => {
    const property = fc.asyncProperty(texts, savings, pieceSizes, async (text, { save, encoding }, sizes) => {
      const pipe = save(text);
      const params = { ...given, ...(encoding && { encoding }) };
      const streamed = pairsOf(name, {}, params, { batches: batchesOf(cut(pipe, sizes)), skipBad: 100 });
      expect(await outcome(streamed)).toEqual(await outcome(pairsOf(name, { pipe }, params, { skipBad: 100 })));
    });
    await fc.assert(property, { seed: 16, numRuns: 60 });
  });

  test('a long text keeps its phrases, and a bad byte in it is named by its line', async () => {
    const pipe = Buffer.from('to be\r\nor not\r\n'.repeat(20_000));
    const pieces = cut(pipe, [70_001, 6]);
    expect(await pairsOf('phrases', {}, {}, { batches: batchesOf(pieces) })).toEqual(
      await pairsOf('phrases', { pipe }),
    );
    const batches = batchesOf([...pieces, Buffer.from('caf\xe9\n', 'latin1')]);
    expect(await refusalOf('phrases', {}, {}, { batches })).toContain('pipe:40001:');
  });

  test('a record over the limit is refused before its file ends', async () => {
    const pieces = Array.from({ length: 9 }, () => ({ pipe: 'x\n'.repeat(1000) }));
    const loading = load(pieces, { records: 'paragraphs' }, { pieces: 'open', limits: { recordBytes: 100 } });
    await expect(loading).rejects.toThrow('pipe:1: this paragraph is longer than the record limit');
  });
});

describe('while a file goes on', () => {
  const soFar = (format: InputOptions, ...pieces: (string | Buffer)[]) =>
    records(
      pieces.map((pipe) => ({ pipe })),
      format,
      { pieces: 'open' },
    );

  test('each record is read as soon as it is whole', async () => {
    expect(await soFar({ records: 'lines' }, 'a\nb', 'c\nd')).toEqual(['a', 'bc']);
    expect(await soFar({ records: 'lines' }, Buffer.from('\ufeffa\nb', 'utf16le'))).toEqual(['a']);
    expect(await soFar({ records: 'paragraphs' }, 'a\n', 'b\n\nc\n')).toEqual(['a\nb']);
    expect(await soFar({ records: 'jsonl' }, '{"a":1}\n{')).toEqual([{ a: 1 }]);
    expect(await soFar({ records: 'csv', headerRow: 1 }, 'k,v\na,"x\n', 'y"\nb,5" nail\nc,"z\n')).toEqual([
      { k: 'a', v: 'x\ny' },
      { k: 'b', v: '5" nail' },
    ]);
  });

  test('a number that could be read in two ways waits for one that shows the decimal mark', async () => {
    const format: InputOptions = { records: 'csv', columns: ['v'] };
    expect(await soFar(format, 'k\tv\na\t1.234\n')).toEqual([]);
    expect(await soFar(format, 'k\tv\na\t1.234\n', 'b\t2,5\n')).toHaveLength(2);
  });

  test('lines that could be notes above a table wait for the table', async () => {
    const [notes, table] = ['by,me\non,Monday\n', `\nk,v,w,x,y\n${'a,1,2,3,4\n'.repeat(100)}`];
    expect(await soFar({ records: 'csv' }, notes)).toEqual([]);
    expect(await soFar({ records: 'csv' }, notes, table)).toEqual(
      await records({ pipe: notes + table }, { records: 'csv' }),
    );
  });

  test('closing the stream reads the whole lines that were held, and leaves out a part of one', async () => {
    const batches = batchesOf(['k\tv\na\t1.234\n', 'a\t1'], false);
    const params = { by: 'k', sum: 'v' };
    expect(await pairsOf('group', {}, params, { batches })).toEqual(
      await pairsOf('group', { pipe: 'k\tv\na\t1.234\n' }, params),
    );
  });
});

describe('a stream of many files', () => {
  const names = Array.from({ length: 300 }, (_, index) => `f${index}`);
  const each = (text: string) => Object.fromEntries(names.map((name) => [name, text]));

  test('continues any of them, and its cursor stays small', async () => {
    const batches = [each('k,v\na,1\n'), each('b,2\n'), { f0: 'c,3\n' }];
    const placed = await placedRecords(batches, { records: 'csv' });
    expect(placed.slice(300)).toEqual([
      ...names.map((name) => [name, 3, { k: 'b', v: '2' }]),
      ['f0', 4, { k: 'c', v: '3' }],
    ]);
    expect(JSON.stringify((await load(batches, { records: 'csv' })).cursor).length).toBeLessThan(6000);
  });

  test('keeps what it needs of them when unused blobs are removed', async () => {
    const batches = [
      filesOf(each('k\na\n')),
      filesOf({ other: 'k\na\n' }),
      filesOf({ f0: 'b\n' }, { continues: true }),
    ];
    const { results } = await runBuiltin('group', {}, { by: 'k' }, { batches });
    expect(results.result).toHaveLength(2);
  });
});
