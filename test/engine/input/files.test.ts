import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { load, placedRecords, records, tar, zip } from './support.ts';

const LINES = { records: 'lines' } as const;
const latin1 = (text) => Buffer.from(text, 'latin1');
const noise = (length) => createHash('shake256', { outputLength: length }).digest();
const long = Array.from({ length: 200_000 }, (_, index) => `line ${index}\n`).join('');

describe('archives', () => {
  const inside = {
    'd/a.txt': 'oak',
    'd/résumé.log.gz': gzipSync('elm\n'),
    'd/empty.txt': '',
    'd/.DS_Store': 'junk',
    '__MACOSX/d/._a.txt': 'junk',
    'd/noise.bin': noise(700_000),
    'd/noise.gz': gzipSync(noise(700_000)),
    'd/inner.zip': zip({ 'b.txt': 'fir' }),
  };

  test.each([
    ['zip', () => zip(inside)],
    ['zip without compression', () => zip(inside, { method: 0 })],
    ['zip in gzip', () => gzipSync(zip(inside))],
    ['tar', () => tar(inside)],
    ['tar.gz', async () => gzipSync(await tar(inside))],
  ])('%s gives its texts, and lists the rest', async (_, make) => {
    const files = { first: 'ash', pack: await make() };
    expect(await placedRecords(files, LINES)).toEqual([
      ['first', 1, 'ash'],
      ['pack/d/a.txt', 1, 'oak'],
      ['pack/d/résumé.log.gz', 1, 'elm'],
      ['pack/d/inner.zip/b.txt', 1, 'fir'],
    ]);
    const loaded = await load(files, LINES, { arrivalBytes: 300_000, stopsOften: true });
    expect(loaded).toMatchObject({ files: 5, skippedCount: 4 });
    expect(loaded.skipped).toEqual([
      { file: 'pack/d/.DS_Store', reason: 'a hidden or system file' },
      { file: 'pack/__MACOSX/d/._a.txt', reason: 'a hidden or system file' },
      { file: 'pack/d/noise.bin', reason: 'a binary file, not text' },
      { file: 'pack/d/noise.gz', reason: 'a binary file, not text' },
    ]);
  });

  test('large entries are streamed whole', async () => {
    for (const pack of [zip({ a: long, b: 'end' }), gzipSync(await tar({ a: long, b: 'end' }))]) {
      const { chunks } = await load({ pack }, LINES);
      expect(chunks.map((chunk) => chunk.bytes).join('') === `${long}end`).toBe(true);
    }
  });

  test("GNU tar's own format is read, with its long names", async () => {
    const packed =
      'H4sIAAAAAAACA+3TvQmAMBBA4RslE+iFRNM6QJawEhEU/BnKOVxMRBAsLFXE912R49rwkjRJi9i1VazbRu6hu6tXbbDHvt9DyLyYKA+YhrHsjZGfWuZ3RvCb/9+izr2/7F/VnfvPrHMqRun/dl3ZEAEAAAAAAAAAAAAAAMCHrdRiNqEAKAAA';
    expect(await placedRecords({ 'x.tgz': Buffer.from(packed, 'base64') }, LINES)).toEqual([
      [`x.tgz/${'é'.repeat(60)}`, 1, 'oak'],
    ]);
  });

  test('an archive of many files is listed over several pages and blobs', async () => {
    const names = Array.from({ length: 5000 }, (_, index) => String(index).padStart(250, 'n'));
    const pack = zip(Object.fromEntries(names.map((name, index) => [name, `${index}\nx\ny`])), { method: 0 });
    const read = await placedRecords({ pack }, LINES, { chunkSize: 1 });
    const expected = names.flatMap((name, index) =>
      [index, 'x', 'y'].map((line, at) => [`pack/${name}`, at + 1, line]),
    );
    expect(read.join() === expected.join()).toBe(true);
  });

  test('a link is listed, and a folder is not', async () => {
    const others = [
      { name: 'd', type: 'directory' },
      { name: 'b', type: 'symlink', linkname: 'a' },
    ];
    const { skipped, files } = await load({ 'x.tar': await tar({ './a': 'oak' }, others) }, LINES);
    expect(files).toBe(1);
    expect(skipped.map(({ file }) => file)).toEqual(['x.tar/b']);
  });

  test('gzip goes by content, and gives all its members', async () => {
    const members = Buffer.concat([gzipSync('oak\n'), gzipSync(''), gzipSync('elm\n'), Buffer.alloc(600_000)]);
    expect(await records({ 'a.txt': members, 'b.gz': 'fir' }, LINES)).toEqual(['oak', 'elm', 'fir']);
  });

  test.each([
    ['x.gz', () => gzipSync(long.slice(0, 3000))],
    ['x.zip', () => zip({ a: 'oak', b: 'elm' })],
    ['x.tgz', async () => gzipSync(await tar({ a: 'oak', b: long.slice(0, 3000) }))],
  ])('%s fails by name wherever it is cut off', async (name, make) => {
    const whole = await make();
    for (let length = 4; length < whole.length; length += length > whole.length - 30 ? 1 : 13) {
      await expect(load({ [name]: whole.subarray(0, length) }, LINES)).rejects.toThrow(`${name} is cut off or damaged`);
    }
  });

  test('a tar file fails by name, even if cut between two entries', async () => {
    const whole = await tar({ a: 'oak', b: 'elm' });
    for (const length of [300, 512, 514, 1024, 1100, 1536, 2048]) {
      await expect(load({ 'x.tar': whole.subarray(0, length) }, LINES)).rejects.toThrow('x.tar is cut off or damaged');
    }
  });

  test("a zip entry's checksum is checked", async () => {
    const pack = zip({ a: 'oak' }, { method: 0 });
    pack.write('elm', pack.indexOf('oak'));
    await expect(load({ 'x.zip': pack }, LINES)).rejects.toThrow('x.zip/a is cut off or damaged (its checksum');
  });

  test('an entry that cannot be unpacked says why', async () => {
    await expect(load({ 'x.zip': zip({ a: 'oak' }, { flags: 1 }) }, LINES)).rejects.toThrow(/x.zip\/a .*password/);
    await expect(load({ 'x.zip': zip({ a: 'oak' }, { method: 14 }) }, LINES)).rejects.toThrow(/x.zip\/a .*Unpack/);
  });

  test('limits hold across a batch, and name their setting', async () => {
    const three = { a: 'oak', b: 'elm', c: 'fir' };
    const packs = { zip: zip(three), tar: await tar(three) };
    await expect(load(packs, LINES, { limits: { archiveEntries: 2 } })).rejects.toThrow(/^zip .*SMELT_MAX_ENTRIES/);
    const five = { limits: { archiveEntries: 5 }, stopsOften: true };
    await expect(load(packs, LINES, five)).rejects.toThrow(/^tar .*SMELT_MAX_ENTRIES/);
    expect(await records([{ zip: packs.zip }, { tar: packs.tar }], LINES, five)).toHaveLength(6);
    for (const big of [gzipSync(long), zip({ long })]) {
      await expect(load({ big }, LINES, { limits: { expandedBytes: 1 << 20 } })).rejects.toThrow(
        /^big .*1 MB.*SMELT_MAX_EXPANDED/,
      );
    }
    const onion = Array(12)
      .fill()
      .reduce((inner) => gzipSync(inner), 'oak');
    await expect(load({ onion }, LINES)).rejects.toThrow('onion is packed more than 8 times');
  });
});

describe('files that are not text', () => {
  const refusals = [
    ['paper.pdf', '%PDF-1.7\n1 0 obj', /PDF.*plain text/],
    ['sheet.xlsx', zip({ 'xl/workbook.xml': '<a/>', '[Content_Types].xml': '<a/>' }), /Excel workbook.*CSV/],
    ['sheet.xls', latin1('\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1'), /Excel.*CSV/],
    [
      'book.epub',
      zip({ mimetype: 'application/epub+zip', 'META-INF/container.xml': '<a/>' }),
      /EPUB book that is cut off or damaged/,
    ],
    ['sheet.ods', zip({ 'content.xml': '<spreadsheet/>', 'META-INF/manifest.xml': '<a/>' }), /OpenDocument.*CSV/],
    ['renamed.txt.gz', gzipSync(zip({ 'Index/Document.iwa': '' })), /Pages/],
    ['a.7z', latin1('7z\xbc\xaf\x27\x1c'), /7z x/],
    ['a.jpg', latin1('\xff\xd8\xff\xe0'), /picture/],
    ['program', latin1('\x7fELF\x02\x01\x01\0\0\0\0\0'), /binary/],
    ['noise.txt', noise(5000), /binary/],
    ['zeros', Buffer.alloc(5000), /binary/],
  ];

  test.each(refusals)('%s is refused by name', async (name, content, remedy) => {
    const { message } = await load({ [name]: content }, LINES).catch((error) => error);
    expect(message).toContain(`${name} is `);
    expect(message).toMatch(remedy);
  });

  const holdsNoData = ['a.jpg', 'program', 'zeros'];

  test.each([
    ...refusals.filter(([name]) => !holdsNoData.includes(name)),
    ['a.avro', latin1('Obj\x01\x04\x14avro.codec\x08null\0\x93'), /\.avro/],
    ['a.csv.br', noise(5000), /binary/],
  ])('%s holds data, so it is refused in a folder and in an archive too', async (name, content, remedy) => {
    await expect(load({ [name]: content }, LINES, { found: true })).rejects.toThrow(remedy);
    await expect(load({ pack: zip({ [name]: content }) }, LINES)).rejects.toThrow(`pack/${name} is `);
  });

  test('in a folder, media and programs are skipped', async () => {
    const files = Object.fromEntries([
      ...refusals.filter(([name]) => holdsNoData.includes(name)),
      ['song', latin1('fLaC\0\0\0\x22\x10\0\x10\0')],
    ]);
    expect(await load(files, LINES, { found: true })).toMatchObject({ chunks: [], skippedCount: 4 });
  });

  test('text that starts like a signature is read', async () => {
    const lines = ['BMW München', 'PAR1 für', 'GIF für', 'ID3 für', 'MZ für', '<?xml für'];
    const files = Object.fromEntries(lines.map((line, at) => [`f${at}`, latin1(line)]));
    expect(await records(files, { ...LINES, encoding: 'latin1' }, { found: true })).toEqual(lines);
  });

  test('where that is allowed, they are all skipped and listed, with the clutter', async () => {
    const files = Object.fromEntries([
      ...refusals,
      ['d/.git/HEAD', 'ref'],
      ['d/Thumbs.db', 'x'],
      ['.books/a.txt', 'oak'],
    ]);
    const loaded = await load(files, { ...LINES, skipUnreadable: '*' }, { found: true });
    expect(loaded.chunks.map(({ file }) => file)).toEqual(['.books/a.txt']);
    expect(loaded.skipped.map(({ file }) => file)).toEqual(Object.keys(files).slice(0, -1));
  });

  test('text with stray control characters, or a hidden name that the user gave, is read', async () => {
    const lines = ['\x1b[32mok\x1b[0m', 'fixed width\0', 'PK is a team', 'BZh is not bzip2'];
    expect(await records(Object.fromEntries(lines.map((line, at) => [`.f${at}`, line])), LINES)).toEqual(lines);
  });
});

describe('encodings', () => {
  test.each([
    ['windows-1252', 'café it’s €5'],
    ['koi8-r', 'мир'],
    ['shift_jis', '日本語のテキスト'],
    ['gbk', '我们喜欢音乐'],
    ['utf-16be', 'Ċaw 𐐨'],
  ])('%s is read when named', async (encoding, line) => {
    const lines = Array(40_000).fill(line);
    const read = await records({ a: iconv.encode(lines.join('\n'), encoding) }, { ...LINES, encoding });
    expect(read.join() === lines.join()).toBe(true);
  });

  test.each(['utf-8', 'utf-16le', 'utf-16be', 'utf-32le'])('a %s mark outranks the parameter', async (marked) => {
    const a = iconv.encode('café 𐐨', marked, { addBOM: true });
    expect(await records({ a }, { ...LINES, encoding: 'koi8-r' })).toEqual(['café 𐐨']);
  });

  test.each(['16le', '16be', '32le', '32be'])('the byte order of utf-%s is found if it is not named', async (form) => {
    const a = iconv.encode('café 𐐨\n日本', `utf-${form}`);
    expect(await records({ a }, { ...LINES, encoding: `utf-${form.slice(0, 2)}` })).toEqual(['café 𐐨', '日本']);
  });

  test('each file can have its own', async () => {
    const files = {
      'new.txt': 'é',
      'd/old.txt': latin1('é'),
      'x.zip': zip({ 'ru.log': iconv.encode('мир', 'koi8-r') }),
    };
    expect(await records(files, { ...LINES, encoding: 'old.txt:latin1, *.log:koi8-r' })).toEqual(['é', 'é', 'мир']);
    expect(await records(files, { ...LINES, encoding: 'koi8-r,new.txt:UTF8,old.txt:latin1' })).toEqual([
      'é',
      'é',
      'мир',
    ]);
  });

  test.each(['lines', 'text', 'file', 'csv'])(
    'bad bytes in %s give the file, the line and the remedy',
    async (kind) => {
      for (const bad of ['caf\xe9 x', 'caf\xef', '\xef\xbf', '\xed\xa0\x80', '\x80']) {
        const content = Buffer.concat([Buffer.from('a\r\n\ufffd\r\n'), latin1(`${bad}\r\nb`)]);
        for (const chunkSize of [undefined, 1, 2, 3, 4, 9]) {
          await expect(load({ 'old.txt': content }, { records: kind }, { chunkSize, found: true })).rejects.toThrow(
            /^old.txt:3: this line is not valid UTF-8.*parameter encoding/,
          );
        }
      }
    },
  );

  test('bytes that a named encoding forbids are refused with their file', async () => {
    const utf16 = Buffer.from(`\ufeff${long}\ud800x\nend`, 'utf16le');
    await expect(load({ a: utf16 }, LINES)).rejects.toThrow('a is not valid utf-16le');
    await expect(load({ a: latin1('\xff\xfea\0\n\0b') }, LINES)).rejects.toThrow('a is not valid utf-16le');
    await expect(load({ a: latin1('a\nb\xaa') }, { ...LINES, encoding: 'windows-1253' })).rejects.toThrow(
      'a is not valid windows-1253',
    );
    await expect(load({ a: 'oak' }, { ...LINES, encoding: 'klingon' })).rejects.toThrow('"klingon" is not known');
  });

  test('UTF-16 with no mark is neither guessed nor skipped', async () => {
    const files = { a: Buffer.from('oak elm', 'utf16le') };
    await expect(load(files, LINES, { found: true })).rejects.toThrow(/^a is not UTF-8.*UTF-16.*parameter encoding/);
  });
});

describe('a file whose only line is an array of other things than objects', () => {
  const large = JSON.stringify(Array(400_000).fill([1]));

  test.each(['jsonl', 'table'] as const)('is refused as %s, with the command that converts it', async (kind) => {
    for (const content of ['\n["oak", "elm"]\r\n', '[1,2]\n', '[[1],[2]]', large]) {
      await expect(load({ in: content }, { records: kind })).rejects.toThrow(/^in:1: .*JSON array.*jq -c/);
    }
  });

  test('is one record if its name says so, and several lines of arrays are JSON Lines', async () => {
    const files = { 'a.jsonl': '[1,2]', b: '[3]\n[4]' };
    expect(await records(files, { records: 'jsonl' })).toEqual([[1, 2], [3], [4]]);
  });
});
