import type { SourceFile } from '../converter.ts';
import { CannotRead, NO_TEXT } from '../faults.ts';
import { pagesOf } from './pdf-file.ts';
import { type Line, linesOf } from './pdf-layout.ts';
import { DocumentText } from './text.ts';

/** Some programs add bytes after the mark that ends a file. */
const END_BYTES = 1 << 16;
/** A heading, a page number or a footer may stand between the two parts of a word that is broken across pages. */
const MARGIN_LINES = 3;
const MOST_COMPOUNDS = 20_000;

const BROKEN_WORD = /(\p{L}{1,40})([-‐\u00ad])$/u;
const COMPOUND = /(?<!\p{L})\p{L}{1,40}-\p{L}{1,40}/gu;
/** The lines of these scripts break anywhere, and with no space. */
const UNSPACED = /^[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]{2}$/u;

const brokenWordOf = ({ text }: Line): RegExpExecArray | null => BROKEN_WORD.exec(text.slice(-41));

/** Mends the words that are broken at the ends of lines. */
class Hyphens {
  /** The words that the file writes with a hyphen within a line. Those keep it at the end of a line too. */
  private readonly compounds = new Set<string>();

  learn(lines: Line[]): void {
    if (this.compounds.size > MOST_COMPOUNDS) this.compounds.clear();
    for (const { text } of lines) {
      if (text.includes('-')) for (const word of text.match(COMPOUND) ?? []) this.compounds.add(word.toLowerCase());
    }
  }

  /** Moves the rest of a broken word up from the next line. Returns whether there was one. */
  mend(line: Line, next: Line): boolean {
    const [, start, hyphen] = brokenWordOf(line) ?? [];
    const [rest, end] = /^(\p{L}+)\S*/u.exec(next.text) ?? [];
    if (!start || !rest) return false;
    const startsName = /\p{Ll}$/u.test(start) && /^\p{Lu}/u.test(end);
    const keepsHyphen = hyphen !== '\u00ad' && (startsName || this.compounds.has(`${start}-${end}`.toLowerCase()));
    line.text = line.text.slice(0, keepsHyphen ? undefined : -1) + rest;
    next.text = next.text.slice(rest.length);
    return true;
  }

  mendAcrossPages(page: Line[], nextPage: Line[]): void {
    const line = page.slice(-MARGIN_LINES).findLast(brokenWordOf);
    const next = nextPage.slice(0, MARGIN_LINES).find(({ text }) => /^\p{Ll}(?!.*\s\d+$)/u.test(text));
    if (line && next) this.mend(line, next);
  }

  /** Returns the lines that still hold text. */
  mendPage(lines: Line[]): Line[] {
    const kept: Line[] = [];
    for (const line of lines) {
      const above = kept.at(-1);
      const mayContinue = !line.startsParagraph || /^\p{Ll}/u.test(line.text);
      if (above && mayContinue && this.mend(above, line)) line.startsParagraph = false;
      if (line.text !== '') kept.push(line);
    }
    return kept;
  }
}

function writePage(out: DocumentText, lines: Line[]): void {
  let lastCharacter = '';
  for (const { text, startsParagraph } of lines) {
    if (startsParagraph) out.endParagraph();
    out.add(UNSPACED.test(lastCharacter + text[0]) ? text : ` ${text}`);
    lastCharacter = text.slice(-1);
  }
  out.endPage();
}

export async function* convert({ options, store }: SourceFile): AsyncGenerator<Buffer> {
  const content = await store();
  // PDF.js would make do with the pages that a cut file still has.
  const tail = content.read(Math.max(0, content.size - END_BYTES), content.size);
  if (!tail.includes('%%EOF')) throw new Error('its end is missing');

  const out = new DocumentText(options);
  out.numberPages();
  const hyphens = new Hyphens();
  async function* read(): AsyncGenerator<void> {
    let earlier: Line[] | undefined;
    for await (const runs of pagesOf(content)) {
      const lines = linesOf(runs);
      hyphens.learn(lines);
      if (earlier) {
        hyphens.mendAcrossPages(earlier, lines);
        writePage(out, earlier);
      }
      earlier = hyphens.mendPage(lines);
      yield;
    }
    writePage(out, earlier ?? []);
  }
  yield* out.during(read());
  if (out.isEmpty) throw new CannotRead(NO_TEXT);
}
