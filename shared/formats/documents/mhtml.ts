import type { Content } from '../content.ts';
import type { SourceFile } from '../converter.ts';
import { CannotRead, unreadable } from '../faults.ts';
import { parseMarkup } from '../markup.ts';
import { declaredEncoding, htmlHandler } from './html.ts';
import { DocumentText } from './text.ts';

/** The page is decoded in memory. The pictures and styles that follow it are never read. */
const MOST_PAGE_MB = 16;
const TOO_LONG = unreadable(`a web archive whose page is longer than ${MOST_PAGE_MB} MB`, 'Save it as HTML (.html)');

interface Part {
  headers: string;
  /** A character for each byte. */
  body: string;
}

function partOf(text: string): Part {
  const blankLine = /\r?\n\r?\n/.exec(text);
  const end = blankLine ? blankLine.index + blankLine[0].length : text.length;
  return { headers: text.slice(0, end).replace(/\r?\n[ \t]/g, ' '), body: text.slice(end) };
}

/** A parameter of the part's Content-Type, such as its `charset`. */
function parameterOf({ headers }: Part, name: string): string | undefined {
  const [type] = /^content-type:.*/im.exec(headers) ?? [''];
  const [, quoted, plain] = new RegExp(`${name}=(?:"([^"]+)"|([^\\s;]+))`, 'i').exec(type) ?? [];
  return quoted ?? plain;
}

/** Finds the first part that is HTML. `text` is the start of a message, or all of it if `isWhole`. */
function pageIn(text: string, isWhole: boolean, depth = 0): Part | undefined {
  const part = partOf(text);
  if (/^content-type:[ \t]*(text\/html|application\/xhtml)/im.test(part.headers)) return isWhole ? part : undefined;
  const boundary = parameterOf(part, 'boundary');
  if (!boundary || depth > 2) return undefined;
  const [, ...inner] = `\n${part.body}`.split(`\n--${boundary}`);
  for (const [index, each] of inner.entries()) {
    const page = pageIn(each, index < inner.length - 1, depth + 1);
    if (page) return page;
  }
  return undefined;
}

async function findPage(content: Content): Promise<Part> {
  for (let wanted = 1 << 18; wanted <= MOST_PAGE_MB << 20; wanted *= 4) {
    const end = await content.reach(wanted);
    const page = pageIn(content.read(0, end).toString('latin1'), end < wanted);
    if (page) return page;
    if (end < wanted) throw new Error('it holds no whole page');
  }
  throw new CannotRead(TOO_LONG);
}

function bytesOf({ headers, body }: Part): Buffer {
  const [, transfer = ''] = /^content-transfer-encoding:[ \t]*(\S+)/im.exec(headers) ?? [];
  if (/base64/i.test(transfer)) return Buffer.from(body, 'base64');
  if (!/quoted-printable/i.test(transfer)) return Buffer.from(body, 'latin1');
  const byte = (_: string, hex?: string): string => (hex ? String.fromCharCode(Number.parseInt(hex, 16)) : '');
  return Buffer.from(body.replace(/=(?:([\da-f]{2})|[ \t]*\r?(?:\n|$))/gi, byte), 'latin1');
}

/** Reads the page that a browser or Word has saved as one MIME message. */
export async function* convert({ content, options, text }: SourceFile): AsyncGenerator<Buffer> {
  const page = await findPage(content);
  const bytes = bytesOf(page);
  const out = new DocumentText(options);
  const encoding = declaredEncoding(bytes, parameterOf(page, 'charset'));
  yield* out.during(parseMarkup(text(encoding, bytes), 'html', htmlHandler(out)));
}
