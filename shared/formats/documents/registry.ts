import type { Converter } from '../converter.ts';

const document = { holds: 'document', layout: { isDocument: true } } as const;
const markup = { ...document, isMarkup: true };

/** Knows a file by its start, or by its extension. A compressed file keeps its name, so that may end in `.gz` too. */
function byStartOrName(start: RegExp, extensions: string): Converter['recognises'] {
  const name = new RegExp(`\\.(${extensions})(\\.(gz|bz2|xz|zst))?$`, 'i');
  return (text, file) => start.test(text) || name.test(file);
}

const HTML_START = /^\s*(<\?xml[^>]*>\s*)?(<!--(?:(?!-->).)*-->\s*)*<(!doctype\s+html|html)[\s>]/is;
const SUBTITLES_START = /^(WEBVTT([ \t].*)?[\r\n]|\s*\d+[ \t]*[\r\n]+\d+:\d\d:\d\d[,.]\d+ *--> )/;

export const DOCUMENTS: readonly Converter[] = [
  { ...document, what: 'a Word document', zipEntry: /^word\/document\d*\.xml$/, load: () => import('./word.ts') },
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
