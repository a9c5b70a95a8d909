import type { Chunk, Params, Scanner, ValuesOf } from '../index.ts';
import { bytesWithoutCodes } from './plain-letters.ts';
import { isAbbreviation, SentenceEnds } from './sentence-ends.ts';
import { TokenWalker } from './token-walker.ts';
import { everyWord, wordLister, wordPlacer } from './word-list.ts';
import { type WordParams, wordFormat, wordParams } from './word-rule.ts';

export const sequenceParams = {
  sentences: { type: 'boolean', default: false, description: 'Stops at the end of each sentence.' },
  ...wordParams,
} as const satisfies Params;

/** `null` for one that `stop-words` or `min-length` leaves out. */
export type Word = string | null;

/** Where sentences count, a token also has the text before its first word, and that after each. */
class Punctuated {
  constructor(
    readonly before: string,
    readonly words: { word: Word; isAbbreviation: boolean; after: string }[],
  ) {}
}

/** Most tokens have one word, which is then not in an array, to spare two trips to memory. */
type Meaning = Word | Word[] | Punctuated;

/** A `Punctuated` takes about this many times the memory that a walker allows for a token. */
const PUNCTUATED_WEIGHT = 4;
const FIRST_LOOKBACK_BYTES = 256;
const [TAB, LF, CR, SPACE] = Buffer.from('\t\n\r ');
/** Under some values of `split`, a word holds its punctuation. */
const LETTERS = /[\p{L}\p{N}](?:.*[\p{L}\p{M}\p{N}])?/su;

function wordsMeant(params: WordParams): (token: string) => Meaning {
  const wordsOf = wordLister(everyWord(params));
  const keptWordsOf = wordLister(params);
  return (token) => {
    const words = wordsOf(token);
    if (words.length === 1) return keptWordsOf(token)[0] ?? null;
    const kept = new Set(keptWordsOf(token));
    return words.map((word) => (kept.has(word) ? word : null));
  };
}

function punctuatedWordsMeant(params: WordParams): (token: string) => Meaning {
  const place = wordPlacer(params);
  const keptWordsOf = wordLister(params);
  return (token) => {
    const { text, words } = place(token);
    const kept = new Set(keptWordsOf(token));
    const punctuated = words.map(({ word, start, end }, index) => {
      const { 0: letters = '', index: offset = 0 } = LETTERS.exec(text.slice(start, end)) ?? {};
      const after = text.slice(start + offset + letters.length, words[index + 1]?.start);
      return { word: kept.has(word) ? word : null, isAbbreviation: isAbbreviation(letters), after };
    });
    return new Punctuated(text.slice(0, words[0]?.start), punctuated);
  };
}

/**
 * Gives a text's words in order, for work on words that stand near each other. Such work belongs to the chunk that holds
 * its last word, so each chunk starts by reading back for the words that lead up to it. Text may then be cut anywhere
 * between words, and a paragraph may be of any length.
 */
export abstract class SequenceScanner implements Scanner {
  private readonly walker: TokenWalker<Meaning>;
  private readonly breaks: Set<string>;
  private readonly sentenceEnds: SentenceEnds | undefined;
  /** The line ends passed with only blanks between them, and how many of those end a sequence. */
  private lineEnds = 0;
  private endingLineEnds = 2;
  private afterCr = false;

  /** `lookback` is how many words before a chunk can affect the work on it. */
  constructor(
    values: ValuesOf<typeof sequenceParams>,
    memoryBytes: number,
    private readonly lookback: number,
  ) {
    this.walker = values.sentences
      ? new TokenWalker(values, memoryBytes / PUNCTUATED_WEIGHT, punctuatedWordsMeant(values))
      : new TokenWalker(values, memoryBytes, wordsMeant(values));
    this.breaks = new Set(wordFormat(values).breakAfter);
    this.sentenceEnds = values.sentences ? new SentenceEnds() : undefined;
  }

  /** Takes the next word. One that is not `isNew` lies before the chunk, and another chunk has done its work. */
  protected abstract take(word: Word, isNew: boolean): void;

  /** The next word does not follow the earlier ones. */
  protected abstract endSequence(): void;

  scan({ bytes, before }: Chunk): number {
    this.forget();
    // Lines from another step stand alone, since where they are gathered into chunks is not fixed.
    this.endingLineEnds = before ? 2 : 1;
    if (before) this.readBack(before);
    return this.read(bytes, true);
  }

  private forget(): void {
    this.endSequence();
    this.sentenceEnds?.start(false);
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
      if (this.read(Buffer.from(text.slice(start)), false) >= this.lookback || isAll) return;
      this.forget();
    }
  }

  /** Returns the number of words. */
  private read(text: Buffer, isNew: boolean): number {
    const bytes = bytesWithoutCodes(text);
    let words = 0;
    const take = (word: Word): void => {
      words++;
      this.take(word, isNew);
    };
    const end = this.walker.walk(bytes, bytes.length, (meaning, gapStart, gapEnd) => {
      this.cross(bytes, gapStart, gapEnd);
      this.lineEnds = 0;
      this.afterCr = false;
      if (typeof meaning === 'string' || meaning === null) take(meaning);
      else if (Array.isArray(meaning)) for (const word of meaning) take(word);
      else this.takePunctuated(meaning, take);
    });
    this.cross(bytes, end, bytes.length);
    return words;
  }

  private takePunctuated({ before, words }: Punctuated, take: (word: Word) => void): void {
    this.punctuate(before);
    for (const { word, isAbbreviation, after } of words) {
      take(word);
      this.sentenceEnds?.start(isAbbreviation);
      this.punctuate(after);
    }
  }

  private punctuate(between: string): void {
    if (between !== '' && this.sentenceEnds?.endsIn(between)) this.endSequence();
  }

  /** Passes the separators between two tokens. */
  private cross(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === CR || (byte === LF && !this.afterCr)) {
        if (++this.lineEnds >= this.endingLineEnds) this.endSequence();
      } else if (byte !== LF && byte !== SPACE && byte !== TAB) this.lineEnds = 0;
      this.afterCr = byte === CR;
      if (this.sentenceEnds) this.punctuate(String.fromCharCode(byte));
    }
  }
}
