import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { countLineEnds } from '../../../shared/formats/text/lines.ts';
import { load, placedRecords, records, zip } from './support.ts';

const LINES = { records: 'lines' } as const;
const TEXT = { records: 'text' } as const;
const MB = 1 << 20;

const text = fc.string({
  unit: fc.constantFrom('a', 'bc', 'é', '𐐨', '。', ' ', '\t', '\n', '\r', '\r\n'),
  maxLength: 40,
});
/** A long first line takes the rest past the head that must arrive before anything is cut. */
const file = fc.tuple(fc.constantFrom('', `${'x'.repeat(1030)}\n`), text).map((parts) => parts.join(''));
const saving = fc.constantFrom(
  (content) => content,
  (content) => `\ufeff${content}`,
  (content) => gzipSync(content),
  (content) => Buffer.from(`\ufeff${content}`, 'utf16le'),
  (content) => gzipSync(Buffer.from(`\ufeff${content}`, 'utf16le').swap16()),
);
const options = fc.record(
  {
    chunkSize: fc.integer({ min: 1, max: 30 }),
    arrivalBytes: fc.integer({ min: 7, max: 300 }),
    stopsOften: fc.boolean(),
  },
  { requiredKeys: [] },
);

function holdsForAnyCut(check) {
  const property = fc.asyncProperty(fc.array(fc.tuple(file, saving), { maxLength: 3 }), options, (saved, how) => {
    const files = Object.fromEntries(saved.map(([content, save], index) => [`f${index}`, save(content)]));
    return check(
      files,
      saved.map(([content], index) => [`f${index}`, content]),
      how,
    );
  });
  return fc.assert(property, { seed: 5, numRuns: 250 });
}

const linesOf = (content) =>
  (content.match(/[^\r\n]*(\r\n|\r|\n)|[^\r\n]+$/g) ?? []).map((line) => line.replace(/[\r\n]/g, ''));

describe('at any chunk size, arrival and stop', () => {
  test('lines know their file and number', () =>
    holdsForAnyCut(async (files, contents, how) => {
      const expected = contents.flatMap(([name, content]) => linesOf(content).map((line, at) => [name, at + 1, line]));
      expect(await placedRecords(files, LINES, how)).toEqual(expected);
    }));

  test('paragraphs end at a blank line', () =>
    holdsForAnyCut(async (files, contents, how) => {
      const expected = [];
      for (const [name, content] of contents) {
        linesOf(content).forEach((line, at, lines) => {
          if (line.trim() === '') return;
          if (lines[at - 1]?.trim()) expected.at(-1)[2] += `\n${line}`;
          else expected.push([name, at + 1, line]);
        });
      }
      expect(await placedRecords(files, { records: 'paragraphs' }, how)).toEqual(expected);
    }));

  test('a whole file is one record, even an empty one', () =>
    holdsForAnyCut(async (files, contents, how) => {
      const expected = contents.map(([name, content]) => [name, 1, content]);
      expect(await placedRecords(files, { records: 'file' }, how)).toEqual(expected);
    }));

  test('text is cut only after a break, and each chunk can read back', () =>
    holdsForAnyCut(async (files, contents, how) => {
      const loaded = await load(files, { records: 'text', breakAfter: ' 。' }, how);
      expect(loaded.files).toBe(contents.length);
      for (const [name, content] of contents) {
        let seen = '';
        for (const chunk of loaded.chunks.filter((each) => each.file === name)) {
          expect(seen).toMatch(/^$|[ 。]$/);
          expect(chunk.before(MB).toString()).toBe(seen);
          seen += chunk.bytes;
        }
        expect(seen).toBe(content);
      }
    }));
});

test('line ends are counted as a pattern counts them', () => {
  const bytes = fc.array(fc.constantFrom(10, 13, 0, 0x8a, 0x8d, 11, 0xff), { maxLength: 700, size: 'max' });
  const property = fc.property(
    fc.oneof(
      bytes,
      fc.nat(2000).map((count) => Array(count).fill(10)),
    ),
    (codes) => {
      const buffer = Buffer.from([0, ...codes]).subarray(1);
      expect(countLineEnds(buffer)).toBe(buffer.toString('latin1').match(/\r\n|\r|\n/g)?.length ?? 0);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('lines that straddle blobs come whole, packed or not', async () => {
  const lines = Array.from({ length: 30_000 }, (_, index) => `${index} ${'é'.repeat(index % 90)}`);
  const content = lines.join('\r\n');
  for (const saved of [content, gzipSync(content), Buffer.from(`\ufeff${content}`, 'utf16le')]) {
    const read = await placedRecords({ a: 'x', b: saved }, LINES, { arrivalBytes: 1_300_000 });
    expect(read.join('|') === [['a', 1, 'x'], ...lines.map((line, at) => ['b', at + 1, line])].join('|')).toBe(true);
  }
});

test.each([
  ['text', { in: Buffer.alloc(20 * MB, 'word ') }, TEXT],
  ['CSV', { in: Buffer.alloc(20 * MB, `k,"${'v'.repeat(90)}"\n`) }, { records: 'csv', header: ['a', 'b'] }],
  ['gzip', { in: gzipSync(Buffer.alloc(9 * MB, 'a line\n'), { level: 0 }) }, LINES],
  ['zip', { in: zip({ a: Buffer.alloc(5 * MB, 'a\n'), b: Buffer.alloc(6 * MB, 'b\n') }, { method: 0 }) }, LINES],
] as const)(
  'a large file of %s is listed from a look at its ends, and is never stored again',
  async (_, files, format) => {
    const { chunks, prepareReads, io } = await load(files, format);
    expect(chunks.length).toBeGreaterThan(9);
    expect(prepareReads).toBeLessThanOrEqual(3);
    expect([...io.blobs.keys()].filter((name) => !name.startsWith('input/'))).toEqual(['work/0/splits/0']);
  },
);

test('many small files are listed unread, and mapping them costs a read for each blob', async () => {
  const save = (index) => (index % 100 === 0 ? gzipSync(`line ${index}\n`) : `line ${index}\n`);
  const files = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`f${index}`, save(index)]));
  const loaded = await load(files, LINES);
  expect(loaded).toMatchObject({ files: 10_000, calls: 1, prepareReads: 0 });
  expect(loaded.io.reads).toBeLessThan(10);
  expect(JSON.stringify(loaded.cursor).length).toBeLessThan(1000);
});

test('a file is read as far as it has arrived', async () => {
  const { calls, chunks } = await load({ a: 'some words\n'.repeat(9000) }, LINES, { arrivalBytes: 30_000 });
  expect(calls).toBe(5);
  expect(chunks.map((chunk) => chunk.line)).toEqual([1, 1239, 3967, 6694, 7512]);
});

test("a stream's lines count on, and the end of a batch ends a line", async () => {
  const batches = [{ log: 'a\nb' }, { other: 'x\n' }, { log: '' }, { log: gzipSync('c\n') }, { log: 'd\n' }];
  expect(await placedRecords(batches, LINES)).toEqual([
    ['log', 1, 'a'],
    ['log', 2, 'b'],
    ['other', 1, 'x'],
    ['log', 3, 'c'],
    ['log', 4, 'd'],
  ]);
});

describe('the record limit', () => {
  const limits = { recordBytes: 100 };
  const sizes = [undefined, 1, 7, 50, 99, 1000];

  test.each([
    ['lines', `ok\n${'x'.repeat(101)}\nok\n`, 'in:2: this line'],
    ['lines', `ok\n${'x'.repeat(90_000)}`, 'in:2: this line'],
    ['text', `ok ${'x'.repeat(101)} ok`, 'in: the unbroken run of characters at byte 3'],
    ['paragraphs', `ok\n\n${'line\n'.repeat(30)}`, 'in:3: this paragraph'],
    ['file', 'word\n'.repeat(30), 'in:1: the file'],
    ['csv', `k,v\na,b\nc,"${'x\n'.repeat(9000)}`, 'in:3: this row'],
  ])('refuses %s by name at any chunk size', async (kind, content, subject) => {
    for (const chunkSize of sizes) {
      await expect(records({ in: content }, { records: kind }, { limits, chunkSize })).rejects.toThrow(
        new RegExp(`^${subject} is longer than the record limit of 100 B.*SMELT_MAX_RECORD`),
      );
    }
  });

  test('lets through records that reach it', async () => {
    for (const chunkSize of sizes) {
      expect(await records({ in: `${'x'.repeat(99)}\n`.repeat(5) }, LINES, { limits, chunkSize })).toHaveLength(5);
    }
  });
});
