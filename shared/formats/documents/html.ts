import type { SourceFile } from '../converter.ts';
import { type MarkupHandler, parseMarkup } from '../markup.ts';
import { rolesOf, textHandler } from './elements.ts';
import { DocumentText } from './text.ts';

/** Browsers look for the encoding in the first kilobyte, and then again if they meet it later in the head. */
const DECLARATION_BYTES = 1 << 16;

const roleOf = rolesOf({
  paragraph: `address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p section summary table td th tr ul`,
  preformatted: 'pre textarea xmp listing plaintext',
  'line-break': 'br',
  space: 'button img input label select',
  // `rt` and `rp` spell out the sound of the text beside them, and `annotation` is the source of a formula.
  hidden: 'annotation datalist iframe noembed noframes noscript rp rt script style svg template title',
});

/** Writes the text that a browser shows on the page. */
export const htmlHandler = (out: DocumentText): MarkupHandler => textHandler(out, roleOf);

/** The encoding that a page declares, in the header that it came with or at its start, as browsers take it. */
export function declaredEncoding(bytes: Buffer, inHeader?: string): string | undefined {
  const start = bytes.toString('latin1', 0, DECLARATION_BYTES).replace(/<!--.*?(-->|$)/gs, '');
  const [, inPage] = /<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)/i.exec(start) ?? [];
  const name = inHeader ?? inPage;
  // A page whose declaration can be read a byte at a time is not in UTF-16.
  if (/^(utf|unicode)/i.test(name)) return 'utf-8';
  return /^(iso-?8859-1|latin-?1|(us-)?ascii)$/i.test(name) ? 'windows-1252' : name;
}

export async function* convert({ content, options, text }: SourceFile): AsyncGenerator<Buffer> {
  const start = content.read(0, await content.reach(DECLARATION_BYTES));
  const language = /^\W*<\?xml/.test(start.toString('latin1', 0, 16)) ? 'xhtml' : 'html';
  const out = new DocumentText(options);
  yield* out.during(parseMarkup(text(declaredEncoding(start)), language, htmlHandler(out)));
}
