import { type Chunk, type Emit, mapReduce, type Params, type Scanner, type ValuesOf } from '../index.ts';
import { TokenWalker } from './token-walker.ts';
import { everyWord, wordLister } from './word-list.ts';
import { wordFormat, wordParams } from './word-rule.ts';

const params = {
  n: { type: 'integer', default: 2, min: 1, max: 20, description: 'The number of words in a phrase.' },
  ...wordParams,
} as const satisfies Params;

const BLANK_LINE = /(?:\n|\r\n|\r(?!\n))[ \t]*[\r\n]/;
const LINE_END = /[\r\n]/;
const FIRST_LOOKBACK_BYTES = 256;

/**
 * A phrase belongs to the chunk that holds its last word, so each chunk starts by reading back for the words that lead
 * up to it. Text may then be cut anywhere between words, and a paragraph may be of any length.
 */
class PhraseScanner implements Scanner {
  /** A token's words, with `null` for one that is left out, and so ends a phrase. */
  private readonly walker: TokenWalker<(string | null)[]>;
  private readonly breaks: Set<string>;
  private readonly n: number;
  /** The latest words, fewer than `n`, that the next one would follow. */
  private recent: string[] = [];

  constructor(
    values: ValuesOf<typeof params>,
    memoryBytes: number,
    private readonly emit: Emit<string, number>,
  ) {
    const wordsOf = wordLister(everyWord(values));
    const keptWordsOf = wordLister(values);
    this.walker = new TokenWalker(values, memoryBytes, (token) => {
      const kept = new Set(keptWordsOf(token));
      return wordsOf(token).map((word) => (kept.has(word) ? word : null));
    });
    this.breaks = new Set(wordFormat(values).breakAfter);
    this.n = values.n;
  }

  scan({ bytes, before }: Chunk): number {
    this.recent = [];
    const gap = before ? this.readBack(before) : '';
    return this.read(bytes, gap, before ? BLANK_LINE : LINE_END, true).words;
  }

  flush(): void {}

  /** Fills `recent`, and returns the separators between its last word and the chunk. */
  private readBack(before: (length: number) => Buffer): string {
    for (let length = FIRST_LOOKBACK_BYTES; ; length *= 4) {
      const bytes = before(length);
      const isAll = bytes.length < length;
      const text = bytes.toString();
      let start = 0;
      if (!isAll) while (start < text.length && !this.breaks.has(text[start++]));
      const whole = Buffer.from(text.slice(start));
      this.recent = [];
      const { words, end } = this.read(whole, '', BLANK_LINE, false);
      if (isAll || words >= this.n - 1) return whole.toString('latin1', end);
    }
  }

  /** `earlierGap` is the separators just before the bytes. Gives the number of words, and where the last token ends. */
  private read(bytes: Buffer, earlierGap: string, phraseEnd: RegExp, emits: boolean): { words: number; end: number } {
    const { n, emit, recent } = this;
    let words = 0;
    const end = this.walker.walk(bytes, bytes.length, (meaning, gapStart, gapEnd) => {
      const isSpace = gapEnd - gapStart === 1 && bytes[gapStart] === 0x20 && gapStart > 0;
      if (!isSpace && phraseEnd.test((gapStart === 0 ? earlierGap : '') + bytes.toString('latin1', gapStart, gapEnd))) {
        recent.length = 0;
      }
      for (const word of meaning) {
        words++;
        if (word === null) recent.length = 0;
        else if (recent.push(word) === n) {
          if (emits) emit(recent.join(' '), 1);
          recent.shift();
        }
      }
    });
    return { words, end };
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
