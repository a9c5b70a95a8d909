import { type Chunk, type Emit, mapReduce, type Params, type Scanner, type ValuesOf } from '../index.ts';
import { bytesWithoutCodes } from './plain-letters.ts';
import { TokenWalker } from './token-walker.ts';
import { everyWord, wordLister } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';

const params = {
  n: { type: 'integer', default: 2, min: 1, max: 20, description: 'The number of words in a phrase.' },
  ...wordParams,
} as const satisfies Params;

/** `null` for one that is left out, and so ends a phrase. */
type Word = string | null;

const FIRST_LOOKBACK_BYTES = 256;
const [TAB, LF, CR, SPACE] = Buffer.from('\t\n\r ');

/**
 * A phrase belongs to the chunk that holds its last word, so each chunk starts by reading back for the words that lead
 * up to it. Text may then be cut anywhere between words, and a paragraph may be of any length.
 */
class PhraseScanner implements Scanner {
  /** A token's words. Most have one, which is then not in an array, to spare two trips to memory. */
  private readonly walker: TokenWalker<Word | Word[]>;
  private readonly breaks: Set<string>;
  private readonly n: number;
  /** The latest words, fewer than `n`, that the next one would follow. */
  private readonly recent: string[] = [];
  /** The line ends passed with only blanks between them, and how many of those end a phrase. */
  private lineEnds = 0;
  private endingLineEnds = 2;
  private afterCr = false;

  constructor(
    values: ValuesOf<typeof params>,
    memoryBytes: number,
    private readonly emit: Emit<string, number>,
  ) {
    const wordsOf = wordLister(everyWord(values));
    const keptWordsOf = wordLister(values);
    this.walker = new TokenWalker(values, memoryBytes, (token) => {
      const words = wordsOf(token);
      if (words.length === 1) return keptWordsOf(token)[0] ?? null;
      const kept = new Set(keptWordsOf(token));
      return words.map((word) => (kept.has(word) ? word : null));
    });
    this.breaks = new Set(wordFormat(values).breakAfter);
    this.n = values.n;
  }

  scan({ bytes, before }: Chunk): number {
    this.forget();
    // Lines from another step stand alone, since where they are gathered into chunks is not fixed.
    this.endingLineEnds = before ? 2 : 1;
    if (before) this.readBack(before);
    return this.read(bytes, true);
  }

  flush(): void {}

  private forget(): void {
    this.recent.length = 0;
    this.lineEnds = 0;
    this.afterCr = false;
  }

  /** Takes in enough of the text before a chunk to know what its first word follows. */
  private readBack(before: (length: number) => Buffer): void {
    for (let length = FIRST_LOOKBACK_BYTES; ; length *= 4) {
      const bytes = before(length);
      const isAll = bytes.length < length;
      const text = bytes.toString();
      let start = 0;
      if (!isAll) while (start < text.length && !this.breaks.has(text[start++]));
      if (this.read(Buffer.from(text.slice(start)), false) >= this.n - 1 || isAll) return;
      this.forget();
    }
  }

  /** Returns the number of words. */
  private read(text: Buffer, emits: boolean): number {
    const bytes = bytesWithoutCodes(text);
    const { n, emit, recent } = this;
    let words = 0;
    const take = (word: Word): void => {
      words++;
      if (word === null) recent.length = 0;
      else if (recent.length < n - 1) recent.push(word);
      else {
        const phrase = this.advance(word);
        if (emits) emit(phrase, 1);
      }
    };
    const end = this.walker.walk(bytes, bytes.length, (meaning, gapStart, gapEnd) => {
      this.cross(bytes, gapStart, gapEnd);
      this.lineEnds = 0;
      this.afterCr = false;
      if (Array.isArray(meaning)) for (const word of meaning) take(word);
      else take(meaning);
    });
    this.cross(bytes, end, bytes.length);
    return words;
  }

  /** Gives the phrase that ends with a word, which then takes its place in `recent`. */
  private advance(word: string): string {
    const { recent } = this;
    let phrase = '';
    for (let at = 0; at < recent.length; at++) {
      phrase += `${recent[at]} `;
      recent[at] = at + 1 < recent.length ? recent[at + 1] : word;
    }
    return phrase + word;
  }

  /** Passes the separators between two tokens. */
  private cross(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === CR || (byte === LF && !this.afterCr)) {
        if (++this.lineEnds >= this.endingLineEnds) this.recent.length = 0;
      } else if (byte !== LF && byte !== SPACE && byte !== TAB) this.lineEnds = 0;
      this.afterCr = byte === CR;
    }
  }
}

export default mapReduce({
  description: 'Counts each run of n words, most popular first. A phrase may cross a line break, but not a blank line.',
  example: 'smelt run phrases book.txt -p n=3',
  params,
  input: wordFormat,
  scan: (emit: Emit<string, number>, context) => new PhraseScanner(context.params, context.memoryBytes, emit),
  combine: (earlier: number, later: number) => earlier + later,
  order: 'highest-first',
  columns: { key: ['phrase'], value: 'count' },
});
