import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { pairsOf } from '../../support/builtins.ts';
import { pageOf, pdf } from '../../support/pdf.ts';
import { docx, epub, HTML, latin1, MHTML, odf, RTF, run, SRT, VTT, WORD } from './document-samples.ts';
import { placedRecords, records, zip } from './support.ts';

const LINES = { records: 'lines' } as const;
const PARAGRAPHS = { records: 'paragraphs' } as const;

/** These all hold the same three paragraphs. */
const BY_PARAGRAPH = Object.entries({
  Word: docx(WORD, {
    'word/footnotes.xml': `<w:p>${run('Note')}</w:p>`,
    'word/header1.xml': `<w:p>${run('Top')}</w:p>`,
  }),
  OpenDocument: odf(`<office:text><text:tracked-changes><text:p>gone</text:p></text:tracked-changes>
    <text:h>Sa<text:span>lt</text:span> &amp; café</text:h><text:p>oak<text:s text:c="3"/>elm<text:line-break/>fir</text:p>
    <text:p>No<office:annotation><text:p>Sure?</text:p></office:annotation>te</text:p></office:text>`),
  EPUB: epub(),
  RTF,
  HTML,
  'HTML in UTF-16': iconv.encode(HTML, 'utf-16'),
  'HTML in gzip': gzipSync(HTML),
  MHTML,
  SRT,
  WebVTT: VTT,
});

test.each(BY_PARAGRAPH)('%s gives its text, with paragraphs as places', async (_, file) => {
  const paragraphs = ['Salt & café', 'oak elm\nfir', 'Note'];
  for (const chunkSize of [undefined, 1]) {
    expect(await placedRecords({ file }, PARAGRAPHS, { chunkSize })).toEqual(
      paragraphs.map((text, index) => ['file', index + 1, text]),
    );
  }
  expect((await placedRecords({ file }, LINES)).map(([, line, text]) => `${line} ${text}`)).toEqual([
    '1 Salt & café',
    '2 oak elm',
    '2 fir',
    '3 Note',
  ]);
  expect(await records({ file }, { records: 'file' })).toEqual([`${paragraphs.join('\n\n')}\n`]);
  expect((await pairsOf('phrases', { file })).map(([phrase]) => phrase)).toEqual(['elm fir', 'oak elm', 'salt café']);
});

const slide = (...paragraphs) => paragraphs.map((text) => `<a:p><a:r><a:t>${text}</a:t></a:r></a:p>`).join('');

test.each(
  Object.entries({
    PDF: pdf([pageOf([]), pageOf(['oak', 'elm', '', '', 'fir']), pageOf([]), pageOf(['ash'])]),
    PowerPoint: zip({
      'ppt/presentation.xml': `<p>${[1, 4, 1, 2].map((id) => `<p:sldId id="9" r:id="r${id}"/>`).join('')}<p14:sldId id="9"/></p>`,
      'ppt/_rels/presentation.xml.rels': [1, 2, 4]
        .map((id) => `<Relationship Id="r${id}" Target="slides/${id}.xml"/>`)
        .join(''),
      'ppt/slides/1.xml': '<a:p><a:fld><a:t>1</a:t></a:fld></a:p>',
      'ppt/slides/2.xml': slide('ash'),
      'ppt/slides/4.xml': slide('oak elm'),
      'ppt/slides/_rels/4.xml.rels': '<Relationship Type="x/diagramData" Target="../diagrams/1.xml"/>',
      'ppt/diagrams/1.xml': slide('fir'),
    }),
    OpenDocument: odf(
      `<office:presentation>${['', slide('oak elm', 'fir'), '', slide('ash')].map((page) => `<draw:page>${page}</draw:page>`).join('')}</office:presentation>`,
    ),
  }),
)('%s has pages as places', async (_, file) => {
  for (const chunkSize of [undefined, 1]) {
    expect(await pairsOf('grep', { file }, { pattern: '.' }, { chunkSize })).toEqual([
      [['file', 2], 'oak elm'],
      [['file', 2], 'fir'],
      [['file', 4], 'ash'],
    ]);
  }
});

describe('PDF', () => {
  test('words that are broken at the end of a line or a page are whole', async () => {
    const file = pdf([
      pageOf(['A well-known and ex-', 'traordinary, well-', 'known Anglo-', 'Saxon whale -', 'or por-', '', '', '1']),
      pageOf(['whales 2', '', '', 'poise, at sea']),
    ]);
    expect(await records({ file }, LINES)).toEqual([
      'A well-known and extraordinary, well-known Anglo-Saxon whale - or porpoise,',
      '1',
      'whales 2',
      'at sea',
    ]);
  });

  test('a font that names a standard character map is read', async () => {
    const font = `/Subtype /Type0 /BaseFont /STSong-Light /Encoding /GBK-EUC-H /DescendantFonts [<< /Type /Font
      /Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor << /FontName /STSong-Light /Flags 6 >>
      /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>]`;
    const lines = ['我们喜', '欢音乐'].map((line) => iconv.encode(line, 'gbk').toString('latin1'));
    expect(await records({ file: pdf([pageOf(lines)], { font }) }, LINES)).toEqual(['我们喜欢音乐']);
  });

  test('pages keep their numbers in a file that is too long to keep open', async () => {
    const file = pdf(Array.from({ length: 502 }, (_, index) => pageOf([`p${index + 1}`])));
    const read = await placedRecords({ file }, LINES);
    expect(read.filter(([, page, text]) => text === `p${page}`)).toHaveLength(502);
  });
});

test('RTF is read in the code page of each font, wherever its pieces end', async () => {
  const fonts = String.raw`{\fonttbl{\f1\fcharset204 A;}{\f2\fcharset128 B;}}`;
  const line = String.raw`{\f1 \'ec\'e8\'f0} {\f2 \'95\\\'8e\'a6} \uc2\u-10179\'3f?\u-8704?? it\rquote s\par `;
  const read = await records({ file: `{\\rtf1${fonts}${line.repeat(7000)}}` }, LINES);
  expect([read.length, ...new Set(read)]).toEqual([7000, 'мир 表示 😀 it’s']);
});

describe('markup', () => {
  const files = { 'a.html': '<p>oak\n<b>elm</b></p>', 'b.srt': SRT.split('\r\n\r\n')[0] };

  test('grep and sort read the lines of a text file, unless markup is false', async () => {
    expect(await pairsOf('grep', files, { word: 'elm' })).toEqual([[['a.html', 2], '<b>elm</b></p>']]);
    expect(await pairsOf('grep', files, { word: 'elm', markup: 'false' })).toEqual([[['a.html', 1], 'oak elm']]);
    expect(await pairsOf('sort', files)).toHaveLength(5);
  });

  test('any other step can ask for it', async () => {
    expect(await pairsOf('words', files, { markup: 'true' })).toContainEqual(['p', 2]);
    expect(await records(files, { ...LINES, markup: true })).toContain('<p>oak');
  });

  test('a page is in the encoding that it declares, unless the job names another', async () => {
    const page = (charset) => ({ 'a.htm': latin1(`<meta charset="${charset}"><p>it\x92s caf\xe9`) });
    expect(await records(page('ISO-8859-1'), LINES)).toEqual(['it’s café']);
    expect(await records(page('utf-8'), { ...LINES, encoding: 'windows-1252' })).toEqual(['it’s café']);
    await expect(pairsOf('words', page('utf-8'))).rejects.toThrow('encoding=a.htm:windows-1252');
  });

  test('a page with thousands of tags left open is read', async () => {
    expect(await records({ 'a.html': '<font><b>oak<br>'.repeat(9000) }, LINES)).toHaveLength(9000);
  });
});

test('a step that is interrupted within a paragraph still maps each of its lines once', async () => {
  const files = { 'a.html': `<p>${'oak<br>'.repeat(50)}</p>`.repeat(4) };
  for (let seed = 0; seed < 10; seed++) {
    expect(await pairsOf('sort', files, { distinct: true, markup: false }, { seed })).toEqual([['oak', 200]]);
  }
});

test('the format bytes gives each file as it is', async () => {
  const files = {
    'a.docx': docx(WORD),
    'b.png': latin1('\x89PNG\r\n\x1a\n\0'),
    'c.txt': latin1('\xef\xbb\xbfoak'),
    d: latin1(''),
  };
  const expected = Object.values(files).map((bytes) => [...bytes]);
  // The apps' export gives bytes in base64.
  const bytesOf = (value) => (value.base64 === undefined ? value : Buffer.from(value.base64, 'base64'));
  const read = async (...given) => (await records(...given)).map((bytes) => [...bytesOf(bytes)]);
  expect(await read(files, { records: 'bytes' }, { found: true, chunkSize: 1 })).toEqual(expected);
  const pieces = [files['a.docx'].subarray(0, 300), files['a.docx'].subarray(300)].map((piece) => ({ a: piece }));
  expect(await read(pieces, { records: 'bytes' }, { pieces: 'ended' })).toEqual([expected[0]]);
});
