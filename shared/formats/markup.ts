// Parses XML and HTML as a stream of events. Only converters import this, so other jobs never load the parser.
import { Parser } from 'htmlparser2';

export type Attributes = Record<string, string | undefined>;

/** In XML, an element's name comes without its namespace prefix, and an attribute's name keeps it. */
export interface MarkupHandler {
  open?(name: string, attributes: Attributes): void;
  close?(name: string): void;
  /** One run of text may come in several calls. */
  text?(text: string): void;
}

/** The parser's work for a tag grows with the depth. */
const MOST_DEPTH = 5000;
/** The parser holds a tag or a comment until it ends. A picture that is written into a tag can be megabytes long. */
const LONGEST_TAG_CHARACTERS = 32 << 20;

/** Old pages leave thousands of these open. Taking them for empty elements keeps such a page shallow. */
const INLINE_ELEMENTS = new Set('a b big em font i nobr s small span strong tt u'.split(' '));

class HtmlParser extends Parser {
  protected override isVoidElement(name: string): boolean {
    return INLINE_ELEMENTS.has(name) || super.isVoidElement(name);
  }
}

/** Parses the text. It yields after each piece, so that the caller can pass on what its handler has gathered. */
export async function* parseMarkup(
  pieces: AsyncIterable<string> | Iterable<string>,
  language: 'xml' | 'html' | 'xhtml',
  handler: MarkupHandler,
): AsyncGenerator<void> {
  const xmlMode = language === 'xml';
  const nameOf = (name: string): string => (xmlMode ? name.slice(name.indexOf(':') + 1) : name);
  let depth = 0;
  const parser = new (xmlMode ? Parser : HtmlParser)(
    {
      onopentag(name, attributes) {
        if (++depth > MOST_DEPTH) throw new Error(`its elements are nested more than ${MOST_DEPTH} deep`);
        handler.open?.(nameOf(name), attributes);
      },
      onclosetag(name) {
        depth--;
        handler.close?.(nameOf(name));
      },
      ontext: (text) => handler.text?.(text),
    },
    { xmlMode, recognizeSelfClosing: language !== 'html', recognizeCDATA: language !== 'html' },
  );
  let written = 0;
  for await (const piece of pieces) {
    parser.write(piece);
    written += piece.length;
    if (written - parser.endIndex > LONGEST_TAG_CHARACTERS) throw new Error('a tag or a comment does not end');
    yield;
  }
  if (xmlMode && depth > 0) throw new Error('its XML stops within an element');
  parser.end();
  yield;
}

/** Turns character references such as `&amp;` into their characters, in text that has no tags. */
export function decodeEntities(text: string): string {
  if (!text.includes('&')) return text;
  let decoded = '';
  const ontext = (part: string): void => {
    decoded += part;
  };
  new Parser({ ontext }).end(text.replaceAll('<', '&lt;'));
  return decoded;
}
