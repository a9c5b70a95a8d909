import { describe, expect, test } from 'vitest';
import { pageOf, pdf } from '../../support/pdf.ts';
import { docx, epub, HTML, latin1, MHTML, odf, RTF, SRT, VTT, WORD } from './document-samples.ts';
import { expectNoCrash } from './fuzz.ts';
import { load } from './support.ts';

const LINES = { records: 'lines' } as const;

describe('a document that cannot be read', () => {
  const locked = `/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <${'1'.repeat(64)}> /U <${'2'.repeat(64)}> >>`;
  const book = pdf([pageOf(['oak'])]);

  test.each([
    ['scan.pdf', pdf(['0 0 99 99 re f']), /scan.*OCR/],
    ['scan.docx', docx('<w:p/>', { 'word/media/1.png': 'x' }), /scan.*OCR/],
    ['locked.pdf', pdf([pageOf(['oak'])], { trailer: locked }), /password/],
    ['locked.odt', odf('', '<manifest:encryption-data/>'), /password/],
    ['locked.docx', latin1('\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1'), /password/],
    ['locked.epub', epub({ 'META-INF/encryption.xml': '<CipherReference URI="book/text/a%201.xhtml"/>' }), /DRM/],
    ['cut.pdf', book.subarray(0, -20), /cut off/],
    ['cut.mhtml', MHTML.slice(0, 200), /cut off/],
    ['deep.html', '<div>'.repeat(9000), /nested/],
    ['bomb.docx', docx(Buffer.alloc(300 << 20, ' ')), /expands/],
  ])('%s is refused by name, and can be left out of a folder', async (name, content, cause) => {
    const { message } = await load({ [name]: content }, LINES).catch((error) => error);
    expect(message).toContain(`${name} is `);
    expect(message).toMatch(cause);
    const loaded = await load({ [name]: content, book }, { ...LINES, skipUnreadable: '*' }, { found: true });
    expect(loaded).toMatchObject({ files: 1, skipped: [{ file: name }] });
  });

  test.each([
    ['cut.rtf', `${RTF.slice(0, -1)}${' oak'.repeat(100_000)}`],
    ['cut.docx', docx(WORD.slice(0, 200))],
    ['bad.pdf', pdf([pageOf(['oak']), pageOf(['elm']), latin1('x\x9c\xff\xff\xff\xff')])],
  ])('%s fails the job, since its first part has been read', async (name, content) => {
    const loading = load({ [name]: content }, { ...LINES, skipUnreadable: '*' }, { found: true });
    await expect(loading).rejects.toThrow(new RegExp(`^${name} is .* cut off or damaged`));
  });

  test('a step that reads tables refuses it', async () => {
    await expect(load({ book }, { records: 'table' })).rejects.toThrow(
      'book is a PDF file, not a table. Save it as CSV',
    );
  });
});

test.each([
  ['a.rtf', RTF],
  ['a.html', HTML],
  ['a.mhtml', MHTML],
  ['a.srt', SRT],
  ['a.vtt', VTT],
  ['a.docx', WORD, docx],
  ['a.odt', '<office:text><text:h>a</text:h><text:p>b<text:s text:c="3"/>c<text:tab/></text:p></office:text>', odf],
  ['a.pdf', pageOf(['oak ex-', 'tra', '', 'elm']), (page) => pdf([page.toString('latin1')])],
])('%s never crashes or hangs, however it is damaged', (name, sample, wrap) =>
  expectNoCrash(name, sample, LINES, { wrap }),
);
