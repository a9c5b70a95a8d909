import iconv from 'iconv-lite';
import { piecesOf } from '../content.ts';
import type { SourceFile } from '../converter.ts';
import { DocumentText } from './text.ts';

/** A control word with its number, a byte in hexadecimal, a control symbol, a brace, text, or line ends, which mean nothing. */
const TOKEN = /\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([\da-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)|[\r\n]+/sy;
const LONGEST_CONTROL = 48;
const MOST_DEPTH = 5000;

const wordsIn = (list: string): Set<string> => new Set(list.split(/\s+/));

/** The groups that hold no text of the document's body. So do those that start with `\*`, unless they are `SHOWN`. */
const HIDDEN = wordsIn(`colortbl fldinst fonttbl footer footerf footerl footerr header headerf headerl headerr info
  listtext nonesttables pict pntext shprslt sp stylesheet tc xe`);
const SHOWN = wordsIn('footnote shpinst');
const ENDS_PARAGRAPH = wordsIn('cell nestcell nestrow page par row sect \r \n');
const CHARACTERS = new Map(
  Object.entries({
    ...{ '~': '\u00a0', _: '-', bullet: '•', emdash: '—', endash: '–' },
    ...{ lquote: '‘', rquote: '’', ldblquote: '“', rdblquote: '”', zwj: '\u200d', zwnj: '\u200c' },
    ...{ tab: ' ', emspace: ' ', enspace: ' ', qmspace: ' ', footnote: ' ', shptxt: ' ' },
  }),
);
/** The code page for each value of `\fcharset`. */
const CODE_PAGES: Record<number, number | undefined> = {
  ...{ 0: 1252, 77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258 },
  ...{ 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 255: 437 },
};

/** What holds until the end of a group. */
interface Group {
  isHidden?: boolean;
  /** True for text that a tracked change removed. */
  isDeleted?: boolean;
  isFootnote?: boolean;
  font?: number;
  /** How many characters follow each `\u`, for programs that do not know Unicode. */
  fallbackLength: number;
}

class RtfParser {
  hasEnded = false;
  private group: Group = { fallbackLength: 1 };
  private readonly outer: Group[] = [];
  private codePage = 1252;
  private defaultFont: number | undefined;
  private readonly fontCodePages = new Map<number | undefined, number | undefined>();
  /** Text that has yet to be decoded, a character for each byte. A character of the text may take several. */
  private bytes = '';
  private fallbackLeft = 0;
  private binaryLeft = 0;
  private followsStar = false;

  constructor(private readonly out: DocumentText) {}

  /** Returns the end of the text, if that may be only part of a control word. */
  parse(text: string, isLast: boolean): string {
    let at = 0;
    while (at < text.length && !this.hasEnded) {
      if (this.binaryLeft > 0) {
        const length = Math.min(this.binaryLeft, text.length - at);
        this.binaryLeft -= length;
        at += length;
        continue;
      }
      if (!isLast && text[at] === '\\' && at + LONGEST_CONTROL > text.length) break;
      TOKEN.lastIndex = at;
      const [token = '\\', word, number, hex, symbol, brace, plain] = TOKEN.exec(text) ?? [];
      at += token.length;
      if (hex ?? plain) this.addBytes(plain ?? String.fromCharCode(Number.parseInt(hex, 16)));
      else if (brace) this.passBrace(brace);
      // These three may be the second byte of a character, so they are decoded with the rest.
      else if (symbol && '\\{}'.includes(symbol)) this.addBytes(symbol);
      else if (word ?? symbol) this.control(word ?? symbol, Number(number ?? 1));
    }
    return text.slice(at);
  }

  private addBytes(bytes: string): void {
    const skipped = Math.min(this.fallbackLeft, bytes.length);
    this.fallbackLeft -= skipped;
    if (!this.group.isHidden) this.bytes += bytes.slice(skipped);
    // No character goes on after a byte below 128. Only a run of megabytes with none is cut elsewhere.
    const endsCharacter = bytes.charCodeAt(bytes.length - 1) < 0x80;
    if (this.bytes.length > (endsCharacter ? 1 << 16 : 1 << 22)) this.decodeBytes();
  }

  private decodeBytes(): void {
    const { bytes } = this;
    if (bytes === '') return;
    this.bytes = '';
    const codePage = this.fontCodePages.get(this.group.font ?? this.defaultFont) ?? this.codePage;
    const encoding = codePage === 10000 ? 'macintosh' : codePage === 65001 ? 'utf-8' : `cp${codePage}`;
    this.write(/[\x80-\xff]/.test(bytes) ? iconv.decode(Buffer.from(bytes, 'latin1'), encoding) : bytes);
  }

  private write(text: string): void {
    if (!this.group.isHidden && !this.group.isDeleted) this.out.add(text);
  }

  private passBrace(brace: string): void {
    this.decodeBytes();
    this.fallbackLeft = 0;
    if (brace === '{') {
      if (this.outer.push(this.group) > MOST_DEPTH)
        throw new Error(`its groups are nested more than ${MOST_DEPTH} deep`);
      this.group = { ...this.group, isFootnote: false };
    } else {
      if (this.group.isFootnote) this.write(' ');
      this.group = this.outer.pop() as Group;
      this.hasEnded = this.outer.length === 0;
    }
  }

  private control(word: string, number: number): void {
    const { group } = this;
    this.decodeBytes();
    if (HIDDEN.has(word) || (this.followsStar && !SHOWN.has(word))) group.isHidden = true;
    this.followsStar = word === '*';
    if (word === 'u') {
      this.write(String.fromCharCode(number));
      this.fallbackLeft = group.fallbackLength;
    } else if (word === 'uc') group.fallbackLength = Math.max(0, number);
    else if (word === 'bin') this.binaryLeft = number;
    else if (word === 'f') group.font = number;
    else if (word === 'deff') this.defaultFont = number;
    else if (word === 'fcharset' && this.fontCodePages.size < MOST_DEPTH)
      this.fontCodePages.set(group.font, CODE_PAGES[number]);
    else if (word === 'ansicpg' && number > 0) this.codePage = number;
    else if (word === 'mac') this.codePage = 10000;
    else if (word === 'deleted') group.isDeleted = number !== 0;
    else if (word === 'plain') Object.assign(group, { font: undefined, isDeleted: false });
    else if (group.isHidden) return;
    else if (word === 'line') this.out.breakLine();
    else if (ENDS_PARAGRAPH.has(word)) this.out.endParagraph();
    else this.write(CHARACTERS.get(word) ?? '');
    group.isFootnote ||= word === 'footnote';
  }
}

/** Reads rich text. A footnote stands where its mark does. */
export function convert({ content, options }: SourceFile): AsyncIterable<Buffer> {
  const out = new DocumentText(options);
  const parser = new RtfParser(out);
  async function* read(): AsyncGenerator<void> {
    let rest = '';
    for await (const piece of piecesOf(content)) {
      rest = parser.parse(rest + piece.toString('latin1'), false);
      if (parser.hasEnded) break;
      yield;
    }
    parser.parse(rest, true);
    if (!parser.hasEnded) throw new Error('its end is missing');
  }
  return out.during(read());
}
