import type { InputOptions } from '../../model/input-options.ts';
import { LINE_BREAK, PARAGRAPH_BREAK } from './format.ts';

/** What lies between the latest text and the next. A wider gap takes the place of a narrower one. */
const [NONE, SPACE, LINE, PARAGRAPH] = [0, 1, 2, 3];

/**
 * Writes a document's text as its converter finds it. White space is tidied, and empty paragraphs are left out. For a
 * step that counts lines, the text is laid out as `format.ts` describes. Any other step gets plain text,
 * with a blank line between paragraphs.
 */
export class DocumentText {
  isEmpty = true;
  private readonly numbersPlaces: boolean;
  /** What is written for each gap. */
  private readonly gaps: string[];
  private gap = NONE;
  private endedPages = 0;
  private written = '';

  constructor({ records, numbersPlaces = false }: InputOptions) {
    this.numbersPlaces = numbersPlaces || records === 'lines' || records === 'paragraphs';
    this.gaps = this.numbersPlaces ? ['', ' ', LINE_BREAK, '\n'] : ['', ' ', '\n', '\n\n'];
  }

  /** Makes pages the document's places, where they would be its paragraphs. */
  numberPages(): void {
    if (this.numbersPlaces) this.gaps[PARAGRAPH] = PARAGRAPH_BREAK;
  }

  /** Adds text to the paragraph. Line ends and other control characters in it are spaces. */
  add(text: string): void {
    const spaced = text.replace(/[\p{Cc} ]{2,}|\p{Cc}/gu, ' ');
    const start = spaced.startsWith(' ') ? 1 : 0;
    const end = spaced.length - (spaced.endsWith(' ') ? 1 : 0);
    if (start > 0) this.widen(SPACE);
    if (start >= end) return;
    const startsPage = this.numbersPlaces && this.endedPages > 0;
    const gap = startsPage ? '\n'.repeat(this.endedPages) : this.isEmpty ? '' : this.gaps[this.gap];
    this.written += gap + spaced.slice(start, end);
    this.gap = end < spaced.length ? SPACE : NONE;
    this.endedPages = 0;
    this.isEmpty = false;
  }

  /** Adds text whose line ends are its own. A blank line ends a paragraph. */
  addLines(text: string): void {
    for (const [index, line] of text.split('\n').entries()) {
      if (index > 0) this.breakLine();
      this.add(line);
    }
  }

  /** Two breaks in a row leave a blank line, and so end the paragraph. */
  breakLine(): void {
    this.widen(this.gap === LINE ? PARAGRAPH : LINE);
  }

  endParagraph(): void {
    this.widen(PARAGRAPH);
  }

  endPage(): void {
    this.endParagraph();
    this.endedPages++;
  }

  /** Runs a converter's work, and gives the text that has been added each time that the work yields. */
  async *during(work: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
    for await (const _ of work) {
      // The two halves of a surrogate pair must be encoded together.
      const end = this.written.length - (/[\ud800-\udbff]/.test(this.written.slice(-1)) ? 1 : 0);
      yield Buffer.from(this.written.slice(0, end));
      this.written = this.written.slice(end);
    }
    if (!this.isEmpty) yield Buffer.from(`${this.written}\n`);
  }

  private widen(gap: number): void {
    this.gap = Math.max(this.gap, gap);
  }
}
