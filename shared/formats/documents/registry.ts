import type { Converter } from '../converter.ts';

const document = { holds: 'document', layout: { isDocument: true } } as const;
const markup = { ...document, isMarkup: true };

/** Knows a file by its start, or by its extension. A compressed file keeps its name, so that may end in `.gz` too. */
function byStartOrName(start: RegExp, extensions: string): Converter['recognises'] {
  const name = new RegExp(`\\.(${extensions})(\\.(gz|bz2|xz|zst))?$`, 'i');
  return (text, file) => start.test(text) || name.test(file);
}

const HTML_START = /^\s*(<\?xml[^>]*>\s*)?(<!--(?:(?!-->).)*-->\s*)*<(!doctype\s+html|html)[\s>]/is;
const MHTML_START = /^(From: [<"]Saved by |MIME-Version: 1\.0\s+Content-Type: multipart\/related)/;
const SUBTITLES_START = /^(WEBVTT([ \t].*)?[\r\n]|\s*\d+[ \t]*[\r\n]+\d+:\d\d:\d\d[,.]\d+ *--> )/;

/** Readers of PDF allow other bytes before the header. A text that only quotes the header has no object after it. */
const PDF_START = /^%PDF-\d|%PDF-\d\.\d\s+%[\x80-\xff]{4}\s+\d+ 0 obj/;

export const DOCUMENTS: readonly Converter[] = [
  { ...document, what: 'a PDF file', recognises: (start) => PDF_START.test(start), load: () => import('./pdf.ts') },
  {
    ...document,
    what: 'a rich text (RTF) document',
    recognises: (start) => start.startsWith('{\\rtf'),
    load: () => import('./rtf.ts'),
  },
  { ...document, what: 'a Word document', zipEntry: /^word\/document\d*\.xml$/, load: () => import('./word.ts') },
  {
    ...document,
    what: 'a PowerPoint presentation',
    zipEntry: /^ppt\/presentation\.xml$/,
    load: () => import('./powerpoint.ts'),
  },
  { ...document, what: 'an EPUB book', zipEntry: /^META-INF\/container\.xml$/, load: () => import('./epub.ts') },
  {
    ...document,
    what: 'an OpenDocument file',
    zipEntry: /^META-INF\/manifest\.xml$/,
    load: () => import('./open-document.ts'),
  },
  {
    ...markup,
    what: 'a web archive (MHTML)',
    recognises: byStartOrName(MHTML_START, 'mhtml?|mht'),
    load: () => import('./mhtml.ts'),
  },
  {
    ...markup,
    what: 'a web page',
    recognises: byStartOrName(HTML_START, 'x?html|htm'),
    load: () => import('./html.ts'),
  },
  {
    ...markup,
    what: 'a file of subtitles',
    recognises: byStartOrName(SUBTITLES_START, 'srt|vtt'),
    load: () => import('./subtitles.ts'),
  },
];
