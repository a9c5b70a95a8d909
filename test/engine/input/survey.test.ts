import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { survey } from '../../../shared/connectors/upload/survey.ts';
import { UnreadableFile } from '../../../shared/formats/faults.ts';
import type { Failure } from '../../../shared/model/failure.ts';
import { MemoryIo, writeWhole } from '../../../shared/store/blob-io.ts';
import { type Files, filesOf, runBuiltin } from '../../support/builtins.ts';
import { tar, zip } from './support.ts';

const latin1 = (text: string): Buffer => Buffer.from(text, 'latin1');
const SEVEN_ZIP = latin1('7z\xbc\xaf\x27\x1c\0\x04');
const OLD = latin1('München');

const runFolder = (files: Files, params = {}) =>
  runBuiltin('words', {}, params, { batches: [filesOf(files, { found: true })] });
const failureOf = (files: Files, params = {}): Promise<Failure> =>
  runFolder(files, params).then(
    () => expect.unreachable('The job succeeded.'),
    (error) => error.failure,
  );
const wordsOf = async (files: Files, params = {}) =>
  Object.fromEntries((await runFolder(files, params)).results.result.map(({ key, value }) => [key, value]));

describe('files that cannot be read', () => {
  test('one failure lists them all, with the bad bytes, and its advice gets the job through', async () => {
    const files = {
      'd/a.7z': SEVEN_ZIP,
      'd/b.txt': 'oak',
      'd/c.tgz': gzipSync(await tar({ 'in, here.7z': SEVEN_ZIP, 'old.txt': OLD, 'e.txt': 'oak' })),
      'd/p.png': latin1('\x89PNG\r\n\x1a\n'),
      'd/z.zip': zip({ 'a.pdf': '%PDF-1.7' }),
    };
    const { message, advisedParams, adjustable } = await failureOf(files);
    expect(message).toMatch(/^4 files .*\n.*a\.7z.*7z x.*\n.*here\.7z.*\n.*old\.txt:1.*\n.*z\.zip\/a\.pdf.*plain text/);
    expect(message).toContain('skip-unreadable=d/a.7z,d/c.tgz/in* here.7z,d/z.zip/a.pdf');
    expect(adjustable).toBe(true);
    expect(await wordsOf(files, advisedParams)).toEqual({ oak: 2, münchen: 1 });
  });

  test('allowing some does not allow the others, and leaves out no file that can be read', async () => {
    const files = { 'a.7z': SEVEN_ZIP, 'b.pdf': '%PDF-1.7', 'c.pdf': 'oak' };
    const { advisedParams } = await failureOf(files, { 'skip-unreadable': '*.pdf' });
    expect(advisedParams).toEqual({ 'skip-unreadable': '*.pdf,a.7z' });
    expect(await wordsOf(files, advisedParams)).toEqual({ oak: 1 });
  });

  test('very many are advised by their extension', async () => {
    const files = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`logs/${at}.7z`, SEVEN_ZIP]));
    expect(await failureOf(files)).toMatchObject({
      message: expect.stringContaining('and 400 more'),
      advisedParams: { 'skip-unreadable': '*.7z' },
    });
  });

  test('the rest of an upload is awaited, unless the faulty file is its last', async () => {
    const bytes = SEVEN_ZIP;
    const io = new MemoryIo();
    const files = [0, bytes.length].map((offset) => ({ name: `f${offset}`, offset, found: true }));
    const batch = { extents: [writeWhole(io, 'in', bytes)], files, size: bytes.length, accepted: false };
    const limits = { recordBytes: 1 << 20, expandedBytes: 1 << 20, archiveEntries: 10 };
    const request = { format: { records: 'text' } as const, input: 'input', through: 1, limits, folder: 'work', io };
    const explain = (file: string) =>
      survey({ ...request, batch: () => batch, shouldStop: () => false }, 1, new UnreadableFile(file, '', { file }));
    expect(await explain('f0')).toMatchObject({ retryWhen: 'uploaded' });
    expect(await explain(files[1].name)).not.toHaveProperty('retryWhen');
  });
});

describe('the advice for bad bytes', () => {
  test('names just the files that failed, wherever their bad byte lies', async () => {
    const files = {
      'a.txt': OLD,
      'b.txt': 'München',
      'late.gz': gzipSync(latin1(`${'oak\r\n'.repeat(200_000)}München`)),
      'wide.txt': Buffer.from('München', 'utf16le'),
      'x.txt': `${' '.repeat((1 << 18) - 2)}München`,
    };
    const { message, advisedParams } = await failureOf(files);
    expect(message).toContain('late.gz:200001: ');
    expect(advisedParams).toEqual({ encoding: 'a.txt:windows-1252,late.gz:windows-1252,wide.txt:utf-16le' });
    expect(await wordsOf(files, advisedParams)).toEqual({ münchen: 5, oak: 200_000 });
  });

  test('spares a UTF-8 file of the same name, and keeps the encodings that were given', async () => {
    const files = { 'a.txt': OLD, 'new/a.txt': 'München', 'ru.txt': latin1('\xcd\xc9\xd2') };
    const { advisedParams } = await failureOf(files, { encoding: 'ru.txt:koi8-r' });
    expect(await wordsOf(files, advisedParams)).toEqual({ münchen: 2, мир: 1 });
  });

  test('names the exceptions where too many files failed to name each', async () => {
    const old = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`old/${at}.txt`, OLD]));
    const files = { ...old, 'new.txt': 'München', 'plain.txt': 'oak' };
    const { advisedParams } = await failureOf(files);
    expect(advisedParams).toEqual({ encoding: 'new.txt:utf-8,windows-1252' });
    expect(await wordsOf(files, advisedParams)).toEqual({ münchen: 301, oak: 1 });
  });
});
